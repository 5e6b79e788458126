"""N-best lists, lattices and confusion networks as batches for `index`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from cesura.formats.alternatives.hypothesis_files import hypothesis_files, kind_of
from cesura.formats.assembly.recordings import Recordings, durations_and_channels
from cesura.formats.parsing.file_names import bare_name
from cesura.formats.transcripts.registry import format_of_name
from cesura.runtime.errors import CesuraError
from cesura.runtime.failures import by_halving
from cesura.tasks.index_batches import Batch, Spoken

if TYPE_CHECKING:
    from cesura.hypotheses.alternatives import Alternatives

_BATCH_WORDS = 100_000  # on the best paths
_LISTS = ("nbest", "espnet", "srilm")


def rival_files(path: Path) -> list[Path]:
    """A cloud service's JSON is read as a transcript, and so is whatever is named like one."""
    found = hypothesis_files(path) if path.is_file() or path.is_dir() else ()
    return [
        file
        for kind, file in found
        if kind != "cloud" and format_of_name(bare_name(file).lower()) in (None, "text", "json")
    ]


def read_rivals(paths: list[Path], reading: dict[str, Any], errors: list[CesuraError]) -> Iterator[Batch]:
    """A recording's utterances may have a file each, so all are read together, less those that fail."""
    from cesura.tasks.hypotheses import read_hypotheses

    def attempt(paths: list[Path]) -> Alternatives:
        return read_hypotheses(paths, nbest=1, encoding=reading.get("encoding"))  # Lists stay whole.

    sorts: dict[bool, list[Path]] = {}
    for path in dict.fromkeys(paths):
        sorts.setdefault(kind_of(path) in _LISTS, []).append(path)
    for files in sorts.values():
        tried = list(by_halving(attempt, files))
        errors += [result for _, result in tried if isinstance(result, CesuraError)]
        pieces = [(some, result) for some, result in tried if not isinstance(result, CesuraError)]
        try:
            if good := [path for some, _ in pieces for path in some]:
                alternatives = pieces[0][1] if len(pieces) == 1 else attempt(good)
                yield from rival_batches(alternatives, good[0], reading.get("audio"))
        except CesuraError as error:
            errors.append(error)


def rival_batches(alternatives: Alternatives, path: Path | None, audio: Path | None) -> Iterator[Batch]:
    names = _recording_names(alternatives)
    alternatives = replace(alternatives, utterances=alternatives.utterances.with_columns(names))
    owners = names.cast(pl.Enum(names.unique(maintain_order=True))).to_physical().to_numpy()
    words = np.bincount(owners, alternatives.words.sizes[alternatives.bounds[:-1]] + 1)
    batches, order = (words.cumsum() // _BATCH_WORDS)[owners], np.argsort(owners, kind="stable")
    recordings = Recordings(Path(audio) if audio else None) if path or audio else None
    for rows in np.split(order, np.flatnonzero(np.diff(batches[order])) + 1):
        part = alternatives.take(rows)
        yield Spoken(part, path, _audio_of(part.utterances, recordings, path) if recordings else None)


def _recording_names(alternatives: Alternatives) -> pl.Series:
    """Each utterance's recording: its conversation, unless its words are timed on a clock of its own."""
    timed = alternatives.hypotheses["starts"].gather(alternatives.bounds[:-1]).is_not_null()
    apart = (pl.col("start").is_null() & pl.col("timed")).any().over("conversation")
    table = alternatives.utterances.with_columns(timed=timed)
    return table.select(conversation=pl.when(apart).then("id").otherwise("conversation")).to_series()


def _audio_of(utterances: pl.DataFrame, recordings: Recordings, path: Path | None) -> pl.DataFrame:
    """The recording of each conversation's name, for each of its speakers."""
    voices = utterances.select("conversation", "speaker").unique(maintain_order=True)
    files = {
        name: file
        for name in set(voices["conversation"])
        if (file := recordings.find([name], str(path or "")))
    }
    facts = durations_and_channels(list(files.values()))
    rows = [(name, str(file), 0.0, facts[file][0]) for name, file in files.items()]
    table = pl.DataFrame(
        rows, {"conversation": str, "path": str, "offset": float, "duration": float}, orient="row"
    )
    return voices.join(table, "conversation", maintain_order="left")
