"""`lattice`: prune, rescore, decode, measure and convert rival transcripts."""

import os
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from cesura.formats.cnet import write_networks
from cesura.formats.hypothesis_files import hypothesis_files
from cesura.formats.tables import write_table
from cesura.hypotheses.alternatives import Alternatives
from cesura.hypotheses.nbest import NBestLists
from cesura.hypotheses.paths import check_count
from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike
from cesura.tasks import lattice_files
from cesura.tasks.decoding import Decoding, for_each
from cesura.tasks.hypotheses import Source, read_hypotheses, symbols_beside, with_references, write_hypotheses

_LIST_LENGTH = 10


def lattice(
    source: Source,
    output: PathLike | Iterable[PathLike] = (),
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
    """
    outputs, folder = _paths(output), Path(lattices) if lattices else None
    kinds = [lattice_files.kind_to_write(path) for path in outputs]
    check_count(_LIST_LENGTH if nbest is None else nbest)
    if not ((beam is None or beam >= 0) and (scale is None or 0 < scale < np.inf) and 0 <= lm_share <= 1):
        raise CesuraError("--beam cannot be negative, --scale must be above 0, and --lm-share from 0 to 1")
    if not isinstance(source, NBestLists):
        source = _paths(source)
        others = [
            Path(each) for each in (ref, lm, reading.get("words")) if isinstance(each, str | os.PathLike)
        ]
        files = [each for path in source for each in hypothesis_files(path)]
        tables = filter(None, (symbols_beside(file) for kind, file in files if kind == "kaldi"))
        inputs = [*(file for _, file in files), *tables]
        lattice_files.refuse_inputs([*inputs, *others], outputs, folder)
    found = read_hypotheses(source, nbest=1, **reading)
    found = with_references(found, ref, reading.get("encoding")) if ref else found
    found = _pruned(found, beam) if beam is not None else found
    found = with_ngram(found, lm, lm_share, nbest=1) if lm is not None else found
    if found.lattices and (nbest or "lists" in kinds):
        found = Alternatives.of_lattices(found.utterances, found.lattices, nbest or _LIST_LENGTH)
    elif nbest:
        found = found.keep(np.flatnonzero(np.arange(len(found.words)) - found.bounds[found.owners] < nbest))
    decoding = Decoding(found, mbr, scale)
    _write(decoding, zip(kinds, outputs, strict=True), folder, reading.get("words"))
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


def _paths(given: PathLike | Iterable[PathLike]) -> list[Path]:
    return [Path(given)] if isinstance(given, str | os.PathLike) else list(map(Path, given))


def _pruned(found: Alternatives, beam: float) -> Alternatives:
    if found.lattices:
        return replace(found, lattices=[each.pruned(beam) for each in found.lattices])
    scores = found.scale * found.hypotheses["score"].to_numpy()
    return found.keep(np.flatnonzero(scores >= scores[found.bounds[found.owners]] - beam))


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
        else:
            decoded = kind == "best" and (decoding.mbr or path.suffix.lower() == ".ctm")
            write_hypotheses(decoding.best if decoded else found, path)
    if folder:
        lattice_files.write_folder(zip(names, decoding.lattices, strict=True), folder)
