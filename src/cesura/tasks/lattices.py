"""`lattice`: prune, rescore, decode, measure and convert rival transcripts."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from cesura.formats.alternatives.cnet import write_networks
from cesura.formats.alternatives.nbest import write_nbest
from cesura.formats.tables import write_table
from cesura.hypotheses.alternatives import Alternatives
from cesura.hypotheses.nbest import NBestLists
from cesura.hypotheses.paths import check_count
from cesura.runtime.errors import CesuraError
from cesura.runtime.failures import Failures
from cesura.runtime.files import PathLike
from cesura.runtime.paths import Paths, path_list, spare_inputs
from cesura.tasks import lattice_files
from cesura.tasks.decoding import Decoding, for_each
from cesura.tasks.hypotheses import Source, read_hypotheses, with_references, within_beam, write_chosen

_LIST_LENGTH = 10


def lattice(
    source: Source,
    output: Paths = (),
    *,
    beam: float | None = None,
    lm: Any = None,
    lm_share: float = 1.0,
    mbr: bool = False,
    nbest: int | None = None,
    scale: float | None = None,
    ref: PathLike | None = None,
    lattices: PathLike | None = None,
    **reading: Any,
) -> Decoding:
    """Read rival transcripts, prune them to `beam`, rescore them with the n-gram `lm`, and write them.

    `mbr` chooses the words with the fewest expected errors, and not the best path. Each output's ending picks
    its format, and `lattices` is a folder for SLF files. `reading` holds the options of `read_hypotheses`.
    If only some files are bad, the others are finished, and then `UnfinishedError` names the bad ones.
    """
    outputs, folder = path_list(output), Path(lattices) if lattices else None
    kinds = [lattice_files.kind_to_write(path) for path in outputs]
    check_count(_LIST_LENGTH if nbest is None else nbest)
    if not ((beam is None or beam >= 0) and (scale is None or 0 < scale < np.inf) and 0 <= lm_share <= 1):
        raise CesuraError("--beam cannot be negative, --scale must be above 0, and --lm-share from 0 to 1")
    failures = Failures()
    if isinstance(source, NBestLists):
        found = read_hypotheses(source)
    else:
        inputs = lattice_files.input_files(paths := path_list(source))
        spare = partial(spare_inputs, [*inputs, ref, lm, reading.get("words")])
        spare(outputs)
        if folder:
            lattice_files.refuse_folder(inputs, folder)
        found = lattice_files.read_sound_files(paths, failures, reading)
        if failures.errors:
            spare(outputs := list(map(failures.output, outputs)))
    found = with_references(found, ref, reading.get("encoding")) if ref else found
    found = _pruned(found, beam) if beam is not None else found
    found = with_ngram(found, lm, lm_share, nbest=1) if lm is not None else found
    if found.lattices and (nbest or "lists" in kinds):
        found = Alternatives.of_lattices(found.utterances, found.lattices, nbest or _LIST_LENGTH)
    elif nbest:
        ranks = np.arange(len(found.words)) - found.bounds[found.owners]
        found = found.keep(np.flatnonzero(ranks < nbest))
    decoding = Decoding(found, mbr, scale)
    _write(decoding, zip(kinds, outputs, strict=True), folder, reading.get("words"))
    failures.check(decoding)
    return decoding


def with_ngram(found: Alternatives, lm: Any, share: float = 1.0, nbest: int = 100) -> Alternatives:
    """The lattices, exactly rescored, and their `nbest` best paths."""
    from cesura.decode.expand import rescore_lattice
    from cesura.tasks.models import as_ngram, load

    if not found.lattices:
        raise CesuraError("--lm rescores lattices; for N-best lists, use `cesura rescore`")
    rescore = partial(rescore_lattice, ngram=as_ngram(load(lm), "used on lattices"), share=share)
    return Alternatives.of_lattices(
        found.utterances, for_each(rescore, found, "Rescoring", found.lattices), nbest
    )


def _pruned(found: Alternatives, beam: float) -> Alternatives:
    if found.lattices:
        return replace(found, lattices=[each.pruned(beam) for each in found.lattices])
    return within_beam(found, beam)


def _write(decoding: Decoding, outputs: Iterable[tuple[str, Path]], folder: Path | None, words: Any) -> None:
    found = decoding.alternatives
    names = found.utterances["id"].to_list()
    for kind, path in outputs:
        if kind == "networks":
            write_networks(zip(found.utterances.to_dicts(), decoding.networks, strict=True), path)
        elif kind == "posteriors":
            write_table(decoding.posteriors.with_columns(pl.col(pl.Float64).round(6)), path)
        elif kind in ("slf", "kaldi"):
            lattice_files.write_archive(zip(names, decoding.lattices, strict=True), path, words)
        elif kind == "lists":
            write_nbest(found, path)
        else:
            write_chosen(decoding.best if decoding.mbr or path.suffix.lower() == ".ctm" else found, path)
    if folder:
        lattice_files.write_folder(zip(names, decoding.lattices, strict=True), folder)
