"""Operations within each N-best list. List u has the rows from `bounds[u]` up to `bounds[u + 1]`."""

import numpy as np

from cesura.hypotheses.words import Words
from cesura.metrics.word_errors import align_ids
from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.kernels import kernel


def spread(values: np.ndarray, bounds: Ints) -> np.ndarray:
    """A value for each list, repeated for each of its rows."""
    return np.repeat(values, np.diff(bounds), axis=0)


def log_totals(scores: Floats, bounds: Ints) -> Floats:
    """The log of the sum of each list's exponentiated scores."""
    peaks = np.maximum.reduceat(scores, bounds[:-1])
    return peaks + np.log(np.add.reduceat(np.exp(scores - spread(peaks, bounds)), bounds[:-1]))


def posteriors(scores: Floats, bounds: Ints) -> Floats:
    return np.exp(scores - spread(log_totals(scores, bounds), bounds))


def distances(first: Words, second: Words) -> Ints:
    """The edits between each pair of texts."""
    return align_ids(first.ids, first.bounds, second.ids, second.bounds).per_pair


def winners(scores: Floats, bounds: Ints) -> Ints:
    """The row with each list's highest score. Of equals, the first wins."""
    rows = np.empty(len(bounds) - 1, np.int64)
    _mark_winners(np.ascontiguousarray(scores, np.float64), bounds, rows)
    return rows


@kernel
def _mark_winners(scores: Floats, bounds: Ints, rows: Ints) -> None:
    for index in range(len(rows)):
        best = bounds[index]
        for row in range(best + 1, bounds[index + 1]):
            best = row if scores[row] > scores[best] else best
        rows[index] = best
