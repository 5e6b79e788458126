"""Word errors, counted as NIST's sclite counts them."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from cesura.metrics.edit_paths import INSERTION, SUBSTITUTION, TABLE_CELLS, align_long, align_short
from cesura.metrics.percent import percent
from cesura.runtime.arrays import Ints
from cesura.runtime.errors import CesuraError
from cesura.runtime.ragged import bounds_of

# The costs of a substitution and of a gap. sclite's prefer a deletion and an insertion to two substitutions.
SCLITE, LEVENSHTEIN = (4, 3), (1, 1)
LONGEST = 500_000
_RESAMPLES = 10_000


@dataclass(frozen=True, eq=False)
class WordErrors:
    """The alignment of each pair of a reference and a hypothesis."""

    edits: Ints  # CORRECT, SUBSTITUTION, DELETION or INSERTION, in spoken order
    bounds: Ints  # the first edit of each pair, and then their number
    counts: Ints  # a row for each pair and a column for each kind of edit

    @property
    def per_pair(self) -> Ints:
        return self.counts[:, SUBSTITUTION:].sum(axis=1)

    @property
    def errors(self) -> int:
        return int(np.count_nonzero(self.edits))

    @property
    def words(self) -> int:
        """In the references."""
        return int(np.count_nonzero(self.edits != INSERTION))

    @property
    def rate(self) -> float | None:
        return percent(self.errors, self.words)


def word_errors(
    references: Sequence[Sequence[Hashable]], hypotheses: Sequence[Sequence[Hashable]]
) -> WordErrors:
    """Each item is a list of words, compared exactly. Strings give character errors."""
    ids = {word: index for index, word in enumerate(dict.fromkeys(chain(*references, *hypotheses)))}

    def encoded(items: Sequence[Sequence[Hashable]]) -> tuple[Ints, Ints]:
        flat = np.fromiter(map(ids.__getitem__, chain.from_iterable(items)), np.int32)
        return flat, bounds_of([len(item) for item in items])

    return align_ids(*encoded(references), *encoded(hypotheses))


def align_ids(
    said: Ints, said_bounds: Ints, heard: Ints, heard_bounds: Ints, costs: tuple[int, int] = SCLITE
) -> WordErrors:
    """`word_errors` for int32 ids, where reference i is `said[said_bounds[i] : said_bounds[i + 1]]`."""
    pairs = len(said_bounds) - 1
    if len(heard_bounds) - 1 != pairs:
        sizes = f"{pairs:,} references and {len(heard_bounds) - 1:,} hypotheses"
        raise CesuraError(f"there are {sizes}; give one of each for every utterance")
    if max(np.diff(each).max(initial=0) for each in (said_bounds, heard_bounds)) > LONGEST:
        raise CesuraError(f"an utterance has over {LONGEST:,} words or characters; cut it into segments")
    gains, table = (2 * costs[1], 2 * costs[1] - costs[0]), np.empty(TABLE_CELLS, np.int32)
    edits, counts = np.zeros(len(said) + len(heard), np.uint8), np.zeros((pairs, 4), np.int64)
    bounds, pair = np.zeros(pairs + 1, np.int64), -1
    texts = (said, said_bounds, heard, heard_bounds)
    while (pair := align_short(*texts, gains, table, edits, counts, bounds, pair + 1)) < pairs:
        reference, hypothesis = (ids[ends[pair] : ends[pair + 1]] for ids, ends in (texts[:2], texts[2:]))
        found = align_long(reference, hypothesis, gains)
        bounds[pair + 1], counts[pair] = bounds[pair] + len(found), np.bincount(found, minlength=4)
        edits[bounds[pair] : bounds[pair + 1]] = found
    return WordErrors(edits[: bounds[-1]], bounds, counts)


def paired_p_value(first: WordErrors, second: WordErrors) -> float:
    return bootstrap_p_value(first.per_pair - second.per_pair)


def bootstrap_p_value(differences: Ints) -> float:
    """Two-sided, for no difference between two systems, from the difference in errors on each utterance.

    Resampling overstates what a few utterances show, so it is never below the chance that all those which
    differ favour one system.
    """
    totals = resampled_totals(differences)
    rarer = int(min((totals <= 0).sum(), (totals >= 0).sum()))
    return min(1.0, max(2 * (rarer + 1) / (_RESAMPLES + 1), 2 * 0.5 ** int(np.count_nonzero(differences))))


def resampled_totals(differences: Ints) -> Ints:
    values, counts = np.unique(differences, return_counts=True)
    return np.random.default_rng(0).multinomial(len(differences), counts / counts.sum(), _RESAMPLES) @ values
