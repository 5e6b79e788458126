"""From one feature's training values to its S-ratios."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from scipy.special import erf

from cesura.corpus.vocabulary import BEGIN
from cesura.lm.ratios.bins import MOST_BINS, quantile_edges, to_bins
from cesura.runtime.arrays import Bools, Floats, Ints
from cesura.runtime.errors import CesuraError
from cesura.runtime.kernels import kernel

_QUANTILE_SAMPLE = 30_000
_LEAST_STRATUM = 100


@dataclass(frozen=True)
class Smoothing:
    """How finely ratios are estimated."""

    bins: int
    min_count: int  # rarer words share one set of ratios
    pseudocount: float
    marginal: bool  # expect words at their overall rates, as the thesis does, whatever word came before

    def __post_init__(self) -> None:
        if not (2 <= self.bins <= MOST_BINS and self.min_count >= 1 and 0 < self.pseudocount < np.inf):
            raise CesuraError(f"give 2 to {MOST_BINS} --bins, and a --min-count and --pseudocount above 0")

    @classmethod
    def for_size(
        cls, words: int, bins: int | None, min_count: int | None, pseudocount: float | None, marginal: bool
    ) -> Self:
        """Fill in the settings that suit a training set of so many words."""
        return cls(
            int(np.clip(round(words**0.5 / 70), 4, 12)) if bins is None else bins,
            max(2, round(words**0.5 / 16)) if min_count is None else min_count,
            5.0 if pseudocount is None else pseudocount,
            marginal,
        )


def log_s_ratios(observed: Floats, expected: Floats, pseudocount: float) -> Floats:
    """log S = q log R, from counts of shape (bins, words).

    R, the thesis's P(w | x) / P(w), is the observed over the expected count, each with `pseudocount`
    added. q = 1 - p, for the p of a chi-squared test of the one against the other.
    """
    chi_squared = (observed - expected) ** 2 / np.maximum(expected, 1e-9)
    return erf(np.sqrt(chi_squared / 2)) * np.log((observed + pseudocount) / (expected + pseudocount))


class Estimator:
    """Counts the training words by bin. Each frequent word is a *class*, and class 0 is all the rest.

    Prosody betrays the previous word, which the n-gram already knows. So expected counts are summed over
    *strata*: the start of an utterance, each frequent previous word, and all the others.
    """

    def __init__(self, ids: Ints, bounds: Ints, vocabulary_size: int, smoothing: Smoothing):
        frequent = np.bincount(ids, minlength=vocabulary_size) >= smoothing.min_count
        self.smoothing = smoothing
        self.classes, self.class_count = _numbered(frequent), int(frequent.sum()) + 1
        self._spoken = self.classes[ids]
        self._sample = sample_positions(len(ids), _QUANTILE_SAMPLE)
        previous = np.roll(ids, 1)
        previous[bounds[:-1]] = BEGIN
        has_own_stratum = (np.bincount(previous) >= _LEAST_STRATUM) & (not smoothing.marginal)
        self._strata = _numbered(has_own_stratum)[previous]
        sizes = np.bincount(self._strata)
        shares = 1 / sizes[self._strata], (self._spoken, self._strata)
        self._rates = csr_array(shares, (self.class_count, len(sizes)))  # P(class | stratum)

    def fit(self, values: Floats) -> tuple[Floats, Floats]:
        """The bins' edges, and log S with shape (bins + 1, classes), from a value at each position."""
        edges = quantile_edges(values[self._sample], self.smoothing.bins)
        observed, by_stratum = (np.zeros((self.smoothing.bins + 1, n), np.int32) for n in self._rates.shape)
        _count(to_bins(values, edges), self._spoken, self._strata, observed, by_stratum)
        expected = (self._rates @ by_stratum.T).T
        log_ratios = log_s_ratios(observed.astype(float), expected, self.smoothing.pseudocount)
        return edges, np.ascontiguousarray(log_ratios, np.float32)


def _numbered(chosen: Bools) -> Ints:
    """1, 2, 3... for the chosen, and 0 for the rest."""
    return np.where(chosen, np.cumsum(chosen), 0).astype(np.uint32)


def sample_positions(positions: int, most: int) -> Ints:
    """A fixed random choice of positions, in order."""
    return np.sort(np.random.default_rng(0).choice(positions, min(positions, most), replace=False))


@kernel
def _count(bins: Ints, classes: Ints, strata: Ints, observed: Ints, by_stratum: Ints) -> None:
    for position in range(len(bins)):
        observed[bins[position], classes[position]] += 1
        by_stratum[bins[position], strata[position]] += 1
