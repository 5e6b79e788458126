"""Cutting recordings into the passages that are ranked."""

import numpy as np
import polars as pl

from cesura.retrieval.postings import ranges
from cesura.runtime.arrays import Floats, Ints

SPEECH_TOKENS = 100  # about 40 seconds
DOCUMENT_TOKENS = 2000  # so that a document is ranked whole, unless it is a book
_MOST = 3000  # passages in a recording; a longer one gets longer passages, as their numbers have 16 bits
_SLACK = 20  # how many tokens a cut may move, to fall on a break


def cut(bounds: Ints, size: int, breaks: Floats | None = None) -> tuple[Ints, Ints]:
    """How many passages each recording has, and their sizes. `breaks[row]` favours a cut before the row."""
    lengths = np.diff(bounds)
    counts = np.rint(lengths / size).astype(np.int64).clip(1, _MOST)
    places = ranges(np.zeros_like(counts), counts)
    firsts = bounds[:-1].repeat(counts) + places * lengths.repeat(counts) // counts.repeat(counts)
    if breaks is not None:
        moves = np.arange(-_SLACK, _SLACK + 1)
        strengths = breaks[firsts[places > 0, None] + moves] - 0.01 * abs(moves)
        firsts[places > 0] += moves[strengths.argmax(axis=1)]
    return counts, np.diff(firsts, append=bounds[-1])


def breaks_of(tokens: pl.DataFrame) -> Floats:
    """A point each for a new utterance and for a sentence's end, and for each second of pause up to two."""
    pause = (pl.col("start") - pl.col("end").shift()).clip(0, 2)
    opens = pl.col("utterance") != pl.col("utterance").shift()
    stop = pl.col("text").str.contains("[.?!。]$").shift()
    return tokens.select(pl.sum_horizontal(pause, opens, stop).cast(pl.Float32)).to_series().to_numpy()
