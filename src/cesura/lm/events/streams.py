"""Each speaker's words as one stream, with what was measured around each gap.

A stream knows nothing of utterances, punctuation or case. Unknown speakers share one stream.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from cesura.corpus.spelling import normalise
from cesura.corpus.table import Corpus
from cesura.runtime.arrays import Bools, Floats, Ints
from cesura.runtime.ragged import bounds_of, owners_of, runs

OTHERS = ("others_in_gap", "others_speaking", "until_others")
_NEVER = 1e9  # seconds


@dataclass(frozen=True)
class Streams:
    """`table` has a row for each word and the gap after it. A measure that is unknown is NaN."""

    table: pl.DataFrame
    types: list[str]  # the words that the column `type` numbers

    def __len__(self) -> int:
        return self.table.height

    def __getitem__(self, column: str) -> np.ndarray:
        return self.table[column].to_numpy()

    @cached_property
    def last(self) -> Bools:
        """Whether each word ends its stream."""
        return np.diff(self["stream"], append=-1) != 0

    @cached_property
    def bounds(self) -> Ints:
        return np.append(0, np.flatnonzero(self.last) + 1)

    def following(self, values: Floats) -> Floats:
        return np.where(self.last, np.nan, np.roll(values, -1))

    def preceding(self, values: Floats) -> Floats:
        return np.roll(np.where(self.last, np.nan, values), 1)

    def filter(self, rows: Bools) -> "Streams":
        return Streams(self.table.filter(rows), self.types)

    def without_times(self) -> "Streams":
        return self.changed(**dict.fromkeys(("duration", "pause", "start", "end", *OTHERS[1:]), np.nan))

    def changed(self, **columns: np.ndarray | pl.Series | float) -> "Streams":
        return Streams(self.table.with_columns(**columns), self.types)

    def by_position(self, values: np.ndarray) -> np.ndarray:
        """From the streams' order to the corpus's."""
        placed = np.empty_like(values)
        placed[self["position"]] = values
        return placed


def streams_of(corpus: Corpus) -> Streams:
    words = corpus.words
    written = words["word"].unique(maintain_order=True)
    types, numbers = np.unique(
        np.array([normalise(word) or word for word in written], object), return_inverse=True
    )
    table = words.select(
        "utterance",
        position=np.arange(len(corpus)),
        talk=corpus.conversation_ids,
        stream=corpus.voice_ids,
        type=pl.col("word").replace_strict(written, numbers, return_dtype=pl.Int64),
        filler=pl.col("kind") == "filler",
        fragment=pl.col("kind") == "fragment",
        start=corpus.starts,
        end=corpus.ends,
        rough=pl.col("timing").is_in(["none", "estimated"]),
        after_join=corpus.utterances["after_join"].gather(words["utterance"]),
    ).sort("stream", maintain_order=True)
    streams = Streams(table, types.tolist())
    table = table.with_columns(**_timing(streams), **_others(streams)).drop("rough", "after_join")
    return Streams(table, streams.types)


def _timing(streams: Streams) -> dict[str, Floats]:
    """Estimated times give no durations, and pauses only between the stretches that they share out."""
    start, end, rough = streams["start"], streams["end"], streams["rough"]
    pause = np.maximum(streams.following(start) - end, 0)
    joined = np.roll(streams["after_join"] & (np.diff(streams["utterance"], prepend=-1) != 0), -1)
    guessed = (rough | np.roll(rough, -1)) & (pause < 0.001)
    return {
        "duration": np.where(rough, np.nan, end - start),
        "pause": np.where(joined | guessed, np.nan, pause),
    }


def _others(streams: Streams) -> dict[str, Floats]:
    """The words that others begin in each gap, whether they speak as it opens, and how soon they begin."""
    talk, stream, position = streams["talk"], streams["stream"], streams["position"]
    timed = ~np.isnan(streams["start"])
    # Complex numbers sort by conversation and then by time, so one search serves all, with no rounding.
    start, end = (talk + 1j * np.where(timed, streams[edge], -1) for edge in ("start", "end"))
    next_start = np.where(streams.last, talk + 1j * _NEVER, np.roll(start, -1))
    by_start = np.argsort(start, kind="stable")
    onsets, speakers = start[by_start], np.append(stream[by_start], -1)
    begun = np.searchsorted(onsets, end)
    in_gap = np.maximum(np.searchsorted(onsets, next_start) - begun, 0)
    in_order = np.where(streams.last, 0, np.roll(position, -1) - position - 1)
    speaking = np.searchsorted(onsets, end - 0.005j) - np.searchsorted(np.sort(end), end + 0.005j)

    turns = np.append(np.flatnonzero(np.diff(speakers)) + 1, len(onsets))
    theirs = np.where(speakers[begun] == stream, turns[np.searchsorted(turns[:-1], begun, "right")], begun)
    wait = np.append(onsets, -1)[theirs] - end
    until = np.where(wait.real == 0, wait.imag, _NEVER)
    alone = np.bincount(talk, streams.last)[talk] == 1
    measures = (
        np.where(timed, in_gap, in_order),
        *(np.where(timed, x, np.nan) for x in (speaking > 0, until)),
    )
    return {name: np.where(alone, np.nan, values) for name, values in zip(OTHERS, measures, strict=True)}


@dataclass(frozen=True)
class Pieces:
    """Streams cut into overlapping pieces. Each word lies in the core of exactly one."""

    rows: Ints
    bounds: Ints
    core: Bools

    @classmethod
    def cut(cls, bounds: Ints, size: int, margin: int) -> "Pieces":
        counts = -(-np.diff(bounds) // size)
        stream = owners_of(counts)
        cores = bounds[stream] + size * runs(np.zeros_like(counts), counts)
        firsts = np.maximum(cores - margin, bounds[stream])
        lengths = np.minimum(cores + size + margin, bounds[stream + 1]) - firsts
        rows = runs(firsts, lengths)
        places = rows - np.repeat(cores, lengths)
        return cls(rows, bounds_of(lengths), (places >= 0) & (places < size))
