"""Weights that minimise word errors on lists with references.

The count of errors is a rough staircase whose lowest step is mostly luck, so the search descends a smooth
stand-in: the errors expected when each list's hypotheses are drawn by the softmax of their scores.
"""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
from scipy.optimize import minimize

from cesura.rescoring.lists import posteriors, spread, winners
from cesura.rescoring.weights import FIRST_PASS
from cesura.runtime.arrays import Bools, Floats, Ints

_PENALTIES = (0.3, 0.03, 0.003)  # on the squared weights; a lighter one follows the staircase more closely
_REAL_GAIN = 0.01  # the share of the errors that makes a lighter penalty, or a doubtful score, worth having
_LEAST_FIRST_PASS = 1e-3
_FARTHEST = 50  # typical differences; recognisers mark hopeless hypotheses with scores such as -5e9


def tune(
    columns: Mapping[str, Floats],
    errors: Ints,
    bounds: Ints,
    *,
    positive: Collection[str],
    sources: Sequence[Collection[str]],
) -> dict[str, float]:
    """A weight for each column, with 1 for the first pass's. Those in `positive` are at least 0.

    Each of `sources` is a group of columns, which all get 0 unless they clearly help.
    """
    names = list(columns)
    floors = [_LEAST_FIRST_PASS if name == FIRST_PASS else 0 if name in positive else None for name in names]
    search = _Search(np.column_stack(list(columns.values())), errors, bounds, floors)
    used = np.ones(len(names), bool)
    weights = search.best(used)
    for source in sources:
        fewer = used & ~np.isin(names, list(source))
        if not search.clearly_beats(weights, without := search.best(fewer)):
            used, weights = fewer, without
    first_pass = np.equal(names, FIRST_PASS).astype(float)
    if search.count(weights) >= search.count(first_pass):
        weights = first_pass
    weights = weights / search.units
    return {
        name: float(f"{weight:.6g}")
        for name, weight in zip(names, weights / (weights @ first_pass), strict=True)
    }


class _Search:
    def __init__(self, values: Floats, errors: Ints, bounds: Ints, floors: list[float | None]):
        values = values - spread(values[bounds[:-1]], bounds)
        self.units = np.array([np.median(np.abs(row[row != 0])) if row.any() else 1 for row in values.T])
        self.values = (values / self.units).clip(-_FARTHEST, _FARTHEST)
        self.errors, self.bounds, self.floors = errors, bounds, floors

    def count(self, weights: Floats) -> int:
        return int(self.errors[winners(self.values @ weights, self.bounds)].sum())

    def expected(self, weights: Floats) -> tuple[Floats, Floats]:
        """Each list's expected errors, and each hypothesis's posterior."""
        shares = posteriors(self.values @ weights, self.bounds)
        return np.add.reduceat(shares * self.errors, self.bounds[:-1]), shares

    def best(self, used: Bools) -> Floats:
        limits = [(floor, None) if free else (0, 0) for floor, free in zip(self.floors, used, strict=True)]
        best = weights = np.zeros(len(limits))
        for penalty in _PENALTIES:
            weights = minimize(self._risk, weights, (penalty,), "L-BFGS-B", jac=True, bounds=limits).x
            if penalty == _PENALTIES[0] or self.count(weights) < (1 - _REAL_GAIN) * self.count(best):
                best = weights
        return best

    def clearly_beats(self, weights: Floats, others: Floats) -> bool:
        """By a real gain in errors, or by more than a standard error in expected errors."""
        own, theirs = self.count(weights), self.count(others)
        gains = self.expected(others)[0] - self.expected(weights)[0]
        likely = gains.sum() > max(np.linalg.norm(gains), 1) and own <= (1 + _REAL_GAIN) * theirs
        return bool(likely or own < (1 - _REAL_GAIN) * theirs)

    def _risk(self, weights: Floats, penalty: float) -> tuple[float, Floats]:
        risks, shares = self.expected(weights)
        slopes = (shares * (self.errors - spread(risks, self.bounds))) @ self.values
        return risks.sum() + penalty * weights @ weights, slopes + 2 * penalty * weights
