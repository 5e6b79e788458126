"""Word errors, counted as NIST's sclite counts them."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from cesura.runtime.arrays import Ints
from cesura.runtime.errors import CesuraError
from cesura.runtime.kernels import kernel

CORRECT, SUBSTITUTION, DELETION, INSERTION = range(4)
_SUBSTITUTION_COST, _GAP_COST = (
    4,
    3,
)  # sclite's, which prefer a deletion and an insertion to two substitutions
_MOST_CELLS = 1 << 31
_RESAMPLES = 10_000


@dataclass(frozen=True, eq=False)
class WordErrors:
    """The alignment of each pair of a reference and a hypothesis."""

    edits: Ints  # CORRECT, SUBSTITUTION, DELETION or INSERTION, in spoken order
    bounds: Ints  # the first edit of each pair, and then their number

    @property
    def counts(self) -> Ints:
        """A row for each pair and a column for each kind of edit. Rows add up."""
        pairs = np.repeat(np.arange(len(self.bounds) - 1), np.diff(self.bounds))
        return np.bincount(4 * pairs + self.edits, minlength=4 * (len(self.bounds) - 1)).reshape(-1, 4)

    @property
    def errors(self) -> int:
        return int(np.count_nonzero(self.edits))

    @property
    def words(self) -> int:
        """In the references."""
        return int(np.count_nonzero(self.edits != INSERTION))

    @property
    def rate(self) -> float | None:
        """In percent; None when the references are empty."""
        return 100 * self.errors / self.words if self.words else None


def word_errors(
    references: Sequence[Sequence[Hashable]], hypotheses: Sequence[Sequence[Hashable]]
) -> WordErrors:
    """Each item is a list of words, compared exactly. Strings give character errors."""
    ids = {word: index for index, word in enumerate(dict.fromkeys(chain(*references, *hypotheses)))}

    def encoded(items: Sequence[Sequence[Hashable]]) -> Iterable[Ints]:
        yield np.fromiter(map(ids.__getitem__, chain.from_iterable(items)), np.int32)
        yield np.cumsum([0, *map(len, items)])

    return align_ids(*encoded(references), *encoded(hypotheses))


def align_ids(said: Ints, said_bounds: Ints, heard: Ints, heard_bounds: Ints) -> WordErrors:
    """`word_errors` for ids, where pair i's reference is `said[said_bounds[i] : said_bounds[i + 1]]`."""
    if len(said_bounds) != len(heard_bounds):
        counts = f"{len(said_bounds) - 1:,} references and {len(heard_bounds) - 1:,} hypotheses"
        raise CesuraError(f"there are {counts}; give one of each for every utterance")
    rows, columns = np.diff(said_bounds) + 1, np.diff(heard_bounds) + 1
    if (cells := int((rows * columns).max(initial=1))) > _MOST_CELLS:
        raise CesuraError("an utterance is too long to align (over about 46,000 words); cut it into segments")
    edits, bounds = np.empty(len(said) + len(heard), np.uint8), np.zeros(len(said_bounds), np.int64)
    moves, costs = np.empty(cells, np.uint8), np.empty(columns.max(initial=1), np.int32)
    _align(said, said_bounds, heard, heard_bounds, moves, costs, edits, bounds)
    return WordErrors(edits[: bounds[-1]], bounds)


def count_edits(said: Ints, said_bounds: Ints, heard: Ints, heard_bounds: Ints) -> Ints:
    """A row for each pair and a column for each kind of edit."""
    return align_ids(said, said_bounds, heard, heard_bounds).counts


def paired_p_value(first: WordErrors, second: WordErrors) -> float:
    return bootstrap_p_value((first.counts - second.counts)[:, SUBSTITUTION:].sum(axis=1))


def bootstrap_p_value(differences: Ints) -> float:
    """Two-sided, for no difference between two systems, from the difference in errors on each utterance."""
    values, counts = np.unique(differences, return_counts=True)
    totals = (
        np.random.default_rng(0).multinomial(len(differences), counts / counts.sum(), _RESAMPLES) @ values
    )
    return min(1.0, 2 * (int(min((totals <= 0).sum(), (totals >= 0).sum())) + 1) / (_RESAMPLES + 1))


@kernel
def _align(
    said: Ints,
    said_bounds: Ints,
    heard: Ints,
    heard_bounds: Ints,
    moves: Ints,
    costs: Ints,
    edits: Ints,
    bounds: Ints,
) -> None:
    for pair in range(len(bounds) - 1):
        reference = said[said_bounds[pair] : said_bounds[pair + 1]]
        hypothesis = heard[heard_bounds[pair] : heard_bounds[pair + 1]]
        width = len(hypothesis) + 1
        for column in range(width):
            costs[column], moves[column] = column * _GAP_COST, INSERTION
        for row in range(1, len(reference) + 1):
            diagonal, left = costs[0], row * _GAP_COST
            costs[0], moves[row * width] = left, DELETION
            for column in range(1, width):
                differs = reference[row - 1] != hypothesis[column - 1]
                best, move = diagonal + differs * _SUBSTITUTION_COST, differs + CORRECT
                diagonal = costs[column]
                if left + _GAP_COST < best:
                    best, move = left + _GAP_COST, INSERTION
                if diagonal + _GAP_COST < best:
                    best, move = diagonal + _GAP_COST, DELETION
                costs[column] = left = best
                moves[row * width + column] = move
        row, column, first, end = len(reference), len(hypothesis), bounds[pair], bounds[pair]
        while row or column:
            edits[end] = move = moves[row * width + column]
            row -= move != INSERTION
            column -= move != DELETION
            end += 1
        bounds[pair + 1] = end
        for step in range((end - first) // 2):
            edits[first + step], edits[end - 1 - step] = edits[end - 1 - step], edits[first + step]
