"""Who said each word: from a diariser's turns, or from which channel is louder."""

import numpy as np
import polars as pl

from cesura.runtime.arrays import Floats, Ints

NOBODY = -1
CLEARLY_LOUDER_DB = 6.0
_DECISIVE_LEAD = 10  # words
_FARTHEST_TURN_SECONDS = 5.0
_CONTEXT_SECONDS = 2.0


def spans_to_judge(rows: pl.DataFrame) -> tuple[Floats, Floats]:
    """Each row's start and end; but its whole utterance's, where no word of that has times of its own."""
    utterance = ("utterance", "name")
    in_utterance = pl.any_horizontal(pl.col(utterance).is_not_null())
    rough = pl.col("timing").eq_missing("estimated").all().over(utterance) & in_utterance
    start, end = rows.select(
        pl.when(rough).then(pl.col("start").min().over(utterance)).otherwise("start"),
        pl.when(rough).then(pl.col("end").max().over(utterance)).otherwise("end"),
    )
    return start.to_numpy(), end.to_numpy()


def with_speakers(rows: pl.DataFrame, speakers: pl.Series) -> pl.DataFrame:
    """The source's utterances are cut where the speaker changes."""
    rows = rows.with_columns(speaker=speakers)
    part = pl.struct("utterance", "name", "speaker").rle_id().cast(pl.Int64)
    return rows.with_columns(
        utterance=pl.when(pl.any_horizontal(pl.col("utterance", "name").is_not_null())).then(part)
    )


def speakers_by_turn(starts: Floats, ends: Floats, turns: pl.DataFrame) -> pl.Series:
    """The speaker whose turns cover most of each word, or else lie nearest; null if none is near.

    Where two cover it alike, the one who has lately spoken more keeps the floor.
    """
    best, names = np.full(len(starts), -_FARTHEST_TURN_SECONDS), list[str]()
    choice = np.full(len(starts), NOBODY)
    for (name,), own in turns.sort("start").group_by("speaker", maintain_order=True):
        until = np.maximum.accumulate(own["end"].to_numpy())
        since = np.maximum(own["start"].to_numpy(), np.append(-np.inf, until[:-1]))
        edges = np.column_stack([since, until]).ravel()
        spoken = np.cumsum(np.column_stack([np.zeros(len(since)), until - since]).ravel())
        lately, at_start, at_end = (
            np.interp(time, edges, spoken) for time in (starts - _CONTEXT_SECONDS, starts, ends)
        )
        following = np.searchsorted(until, starts)
        distance = np.minimum(
            starts - np.append(-np.inf, until)[following], np.append(since, np.inf)[following] - ends
        )
        score = at_end - at_start - np.maximum(distance, 0) + 1e-4 * (at_start - lately)
        choice[score > best] = len(names)
        best = np.fmax(best, score)
        names.append(name)
    return pl.Series([*names, None], dtype=pl.String).gather(choice)


def louder_channels(
    starts: Floats, ends: Floats, energy: Floats, frames_per_second: int
) -> tuple[Ints, Floats]:
    """The loudest channel in each span, and its lead in dB: NaN if the span is silent or has no times.

    `energy` is in dB, with a row for each channel.
    """
    totals = np.pad(np.cumsum(10 ** (energy.astype(np.float64) / 10), axis=1), ((0, 0), (1, 0)))
    frames = energy.shape[1]
    first = np.clip(np.nan_to_num(starts) * frames_per_second, 0, max(frames - 1, 0)).astype(np.int64)
    stop = np.clip(np.nan_to_num(ends) * frames_per_second, first + 1, frames).astype(np.int64)
    power = totals[:, stop] - totals[:, first]
    second, loudest = np.sort(power, axis=0)[-2:]
    with np.errstate(divide="ignore", invalid="ignore"):
        lead = 10 * np.log10(loudest / second)
    return power.argmax(axis=0), np.where(np.isnan(starts), np.nan, lead)


def elect(votes: Ints) -> int:
    """The first choice to take a decisive lead, or else the commonest; `NOBODY` if there are no votes.

    Stopping early keeps later speech from changing how earlier speech is heard.
    """
    choices = np.union1d(votes, [NOBODY, NOBODY - 1])[::-1]
    if not len(votes):
        return NOBODY
    counts = np.cumsum(votes[:, None] == choices, axis=0)
    second, first = np.sort(counts, axis=1)[:, -2:].T
    decided = np.flatnonzero(first - second >= _DECISIVE_LEAD)
    return int(choices[counts[decided[0] if len(decided) else -1].argmax()])
