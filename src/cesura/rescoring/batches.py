"""Whole conversations in spoken order, with each hypothesis's words on the conversation's clock."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import polars as pl

from cesura.audio.tracks import FRAMES_PER_SECOND
from cesura.hypotheses.alternatives import Alternatives
from cesura.hypotheses.words import Words
from cesura.rescoring.lists import spread
from cesura.runtime.arrays import Bools, Floats, Ints
from cesura.runtime.ragged import runs

_OVERLAP_SECONDS = 0.5  # more than a speaker's own utterances can share, if they are on one clock
# For each utterance; null where it has no recording. A clip holds that utterance alone.
RECORDINGS = pl.Schema({"path": pl.String(), "duration": pl.Float64(), "is_clip": pl.Boolean()})


@dataclass(frozen=True, eq=False)
class Batch:
    """It holds no references, so nothing that scores it can read one."""

    lists: Alternatives
    rows: Ints  # where its hypotheses stand among all
    language: str
    times: Floats  # two rows: each word's start and end, or NaN
    after_join: Bools  # for each utterance: it has a clock of its own, so the pause before it is unknown
    sounds: pl.DataFrame  # for each utterance, the columns of a corpus's `audio`, and its `start` and `end`

    @property
    def audio(self) -> pl.DataFrame:
        return self.sounds.drop_nulls("path").drop("start", "end").unique(maintain_order=True)


def batches(lists: Alternatives, recordings: pl.DataFrame, language: str, words: int) -> Iterator[Batch]:
    """Runs of conversations with about so many words. Utterances go by their starts, if all have one."""
    start = pl.col("start")
    keys = lists.utterances.with_row_index().select(
        "index",
        talk=pl.col("index").first().over("conversation"),
        time=pl.when(start.is_not_null().all().over("conversation")).then(start),
    )
    order, talks = keys.sort("talk", "time", "index")["index", "talk"].to_numpy().astype(np.int64).T
    sizes = np.diff(lists.words.bounds[lists.bounds])[order] + 1
    firsts = np.flatnonzero(np.diff(talks, prepend=-1))
    firsts = firsts[np.diff((np.cumsum(sizes) - sizes)[firsts] // words, prepend=-1) > 0]
    blind = replace(
        lists, utterances=lists.utterances.with_columns(ref=pl.lit(None, pl.String)), lattices=None
    )
    for first, stop in pairwise([*firsts, len(order)]):
        chosen = order[first:stop]
        part = blind.take(chosen)
        rows = runs(lists.bounds[chosen], np.diff(part.bounds))
        part = replace(part, words=_own_types(part.words))
        yield Batch(part, rows, language, *_on_one_clock(part, recordings[chosen]))


def _own_types(words: Words) -> Words:
    """So that the work on a batch does not grow with the vocabulary of the whole set."""
    used, ids = np.unique(words.ids, return_inverse=True)
    return Words([words.types[word] for word in used.tolist()], ids.astype(np.int32), words.bounds)


def _on_one_clock(lists: Alternatives, recordings: pl.DataFrame) -> tuple[Floats, Bools, pl.DataFrame]:
    """Clips, and utterances that each count their time from 0, are laid end to end."""
    times, bounds = np.array(lists.word_times()), lists.words.bounds[lists.bounds]
    owners = spread(np.arange(len(lists)), bounds)
    # Rivals must be judged alike, so a list keeps its times only if they are whole.
    times[:, (np.bincount(owners, np.isnan(times).any(axis=0), len(lists)) > 0)[owners]] = np.nan
    times[1] = np.maximum(*times)
    edges = np.full((2, len(lists)), np.nan)
    np.fmin.at(edges[0], owners, times[0])
    np.fmax.at(edges[1], owners, times[1])
    first, last, start, clip = map(pl.col, ("first", "last", "start", "is_clip"))
    goes_back = (
        first < last.forward_fill().shift().over("conversation", "speaker", "channel") - _OVERLAP_SECONDS
    )
    unplaced = (goes_back & start.is_null()).any().over("conversation")
    length = (pl.coalesce("duration", "last", 0.0) * FRAMES_PER_SECOND).round(6).ceil() / FRAMES_PER_SECOND
    relative = (first < start - _OVERLAP_SECONDS).fill_null(False)
    table = (
        lists.utterances.hstack(recordings)
        .with_columns(first=pl.Series(edges[0], nan_to_null=True), last=pl.Series(edges[1], nan_to_null=True))
        .with_columns(laid=pl.coalesce(clip, unplaced))
        .with_columns(
            offset=pl.when("laid").then((length.cum_sum() - length).over("conversation")).otherwise(0)
        )
        .with_columns(
            shift=pl.col("offset") + start.fill_null(0) * (relative.cast(int) - pl.col("laid").cast(int)),
            channel=pl.when(~clip).then("channel"),
            start=pl.when(clip).then("offset").otherwise(pl.coalesce(start, first, 0.0)),
            end=pl.when(clip)
            .then(pl.col("offset") + pl.col("duration"))
            .otherwise(pl.coalesce("end", last, "duration")),
        )
    )
    sounds = table.select("conversation", "speaker", "path", "channel", "offset", "duration", "start", "end")
    return times + table["shift"].to_numpy()[owners], table["laid"].to_numpy(), sounds
