"""Reading and writing rival transcripts, whatever their format."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from cesura.formats.alternatives import cloud, cnet, espnet, kaldi_lattice, slf, srilm
from cesura.formats.alternatives.best_paths import write_best
from cesura.formats.alternatives.hypothesis_files import hypothesis_files, refuse
from cesura.formats.alternatives.nbest import read_nbest, write_nbest
from cesura.formats.parsing.file_names import opening_of, stem
from cesura.hypotheses.alternatives import Alternatives
from cesura.hypotheses.lattice import Lattice
from cesura.hypotheses.nbest import NBestLists
from cesura.hypotheses.paths import check_count
from cesura.hypotheses.repair import spoken_order, with_conversations, with_scores
from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike
from cesura.runtime.paths import Paths, path_list
from cesura.runtime.progress import track

Source = Paths | NBestLists
_LIST_READERS = {"nbest": read_nbest, "espnet": espnet.read_espnet, "cloud": cloud.read_cloud}
_LATTICE_READERS = {"slf": slf.read_slf, "mesh": srilm.read_mesh, "cnet": cnet.read_networks}
_LATTICE_KINDS = (*_LATTICE_READERS, "kaldi")
_SYMBOL_FILES = ("{}.words.txt", "words.txt", "syms.txt", "../graph/words.txt")
_BEST_ENDINGS = ("", ".txt", ".text", ".trn", ".ctm")


def read_hypotheses(
    source: Source,
    *,
    nbest: int = 100,
    words: PathLike | None = None,
    lm_weight: float | None = None,
    word_penalty: float | None = None,
    frame_seconds: float = 0.01,
    encoding: str | None = None,
) -> Alternatives:
    """N-best lists, lattices or confusion networks, from files or folders.

    A lattice also gives a list of its `nbest` best paths. `lm_weight` and `word_penalty` replace the
    recogniser's. `words` and `frame_seconds` are for Kaldi's lattices, whose words.txt may lie beside them.
    """
    if isinstance(source, Alternatives):
        return source
    if isinstance(source, NBestLists):
        return Alternatives.tidy(source)
    check_count(nbest)
    if not np.isfinite([lm_weight or 0, word_penalty or 0, frame_seconds]).all():
        raise CesuraError("--lm-weight, --word-penalty and --frame-seconds must be finite")
    paths = path_list(source)
    files = _files(paths)
    if files[0][0] in _LATTICE_KINDS:
        utterances, lattices = _read_lattices(files, words, frame_seconds, encoding)
        given = {"lm_weight": lm_weight, "word_penalty": word_penalty}
        if weights := {key: value for key, value in given.items() if value is not None}:
            lattices = [replace(lattice, **weights) for lattice in lattices]  # type: ignore[arg-type]
        table = with_conversations(NBestLists.of(utterances, []), paths[0]).utterances
        order = spoken_order(table)
        return Alternatives.of_lattices(table[order], [lattices[row] for row in order], nbest)
    lists = NBestLists.concat(list(_read_lists(files, encoding)))
    if not len(lists):
        raise CesuraError("holds no utterances; check that it was written in full", paths[0])
    if lm_weight is None and files[0][0] == "srilm" and lists.hypotheses["score"].has_nulls():
        lm_weight = srilm.LM_WEIGHT
    lists = with_conversations(with_scores(lists, lm_weight, word_penalty, paths[0]), paths[0])
    return Alternatives.tidy(lists, scale=1 / max(lm_weight or 1, 1))


def _files(paths: list[Path]) -> list[tuple[str, Path]]:
    files = []
    for path in paths:
        found = list(hypothesis_files(path))
        if not found and path.is_file() and opening_of(path).lstrip().startswith("{"):
            # The likeliest reader will say what the file lacks.
            found = [("nbest" if ".jsonl" in path.name.lower() else "cloud", path)]
        if all(file.is_file() and not opening_of(file).strip() for _, file in found):
            raise refuse(path)
        files += found
    if not files:
        raise CesuraError("no hypotheses were given; name a file or folder")
    if len(sorts := {kind in _LATTICE_KINDS: path for kind, path in files}) > 1:
        raise CesuraError(
            f"holds lattices, and {sorts[False]} holds N-best lists; give one kind", sorts[True]
        )
    return files


def _read_lists(files: Sequence[tuple[str, Path]], encoding: str | None) -> Iterator[NBestLists]:
    """SRILM has a file for each utterance, so its files make one table."""
    yield from (_LIST_READERS[kind](path, encoding) for kind, path in files if kind != "srilm")
    if paths := [path for kind, path in files if kind == "srilm"]:
        rivals = (srilm.read_list(path, encoding) for path in track(paths, "Reading", len(paths)))
        yield NBestLists.of([{"id": stem(path)} for path in paths], rivals)


def _read_lattices(
    files: Sequence[tuple[str, Path]], words: PathLike | None, frame_seconds: float, encoding: str | None
) -> tuple[list[dict[str, Any]], list[Lattice]]:
    read_symbols = cache(kaldi_lattice.read_symbols)
    utterances, lattices = [], []
    for kind, path in track(files, "Reading", len(files)):
        if kind == "kaldi":
            table = words or symbols_beside(path)
            symbols = read_symbols(Path(table), encoding) if table else None
            entries = kaldi_lattice.read_kaldi(path, encoding, symbols, frame_seconds)
        else:
            entries = _LATTICE_READERS[kind](path, encoding)
        for utterance, lattice in entries:
            utterances.append(utterance)
            lattices.append(lattice)
    if not lattices:
        raise refuse(files[0][1])
    return utterances, lattices


def symbols_beside(path: Path) -> Path | None:
    return next(filter(Path.is_file, (path.parent / name.format(stem(path)) for name in _SYMBOL_FILES)), None)


def with_references(
    alternatives: Alternatives, references: PathLike, encoding: str | None = None
) -> Alternatives:
    """The same, with each `ref` taken from Kaldi text, TRN, or N-best lists."""
    from cesura.tasks.pairing import references_for

    texts = references_for(alternatives.utterances["id"].to_list(), references, encoding)
    return replace(alternatives, utterances=alternatives.utterances.with_columns(ref=pl.Series(texts)))


def within_beam(lists: Alternatives, beam: float) -> Alternatives:
    """The hypotheses within `beam` nats of their list's best."""
    scores = lists.scale * lists.hypotheses["score"].to_numpy()
    return lists.keep(np.flatnonzero(scores >= scores[lists.bounds[lists.owners]] - beam))


def check_output(path: PathLike) -> None:
    """Refuse a name that `write_hypotheses` would, before the long work."""
    if Path(path).suffix.lower() not in (".jsonl", *_BEST_ENDINGS):
        raise CesuraError("the name's ending picks the format; use .txt, .trn, .ctm or .jsonl", path)


def write_hypotheses(lists: NBestLists, path: PathLike) -> None:
    """Whole lists as `.jsonl`; each utterance's best as `.txt` (a line `id words`), `.trn` or `.ctm`."""
    check_output(path)
    if Path(path).suffix.lower() == ".jsonl":
        write_nbest(lists, path)
    else:
        write_chosen(lists, Path(path))


def write_chosen(lists: NBestLists, path: Path) -> None:
    """Each utterance's best hypothesis."""
    best = lists.hypotheses.filter(pl.col("utterance").is_first_distinct())
    # A score from outside may be called "confidences" too.
    per_word = best.schema.get("confidences") == pl.List(pl.Float64)
    columns = ["text", "starts", "ends", *(["confidences"] if per_word else [])]
    write_best(lists.utterances.hstack(best.select(columns)), path)
