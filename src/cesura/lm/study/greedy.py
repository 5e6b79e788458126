"""Forward selection: take the window that adds most to those already chosen, retune, and repeat."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
from threadpoolctl import threadpool_limits

from cesura.lm.ratios.contest import PRECISION, Contest
from cesura.lm.ratios.trials import Bench, Trial
from cesura.lm.study.grid import STEP
from cesura.prosody.layout import Window
from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.kernels import vector_kernel
from cesura.runtime.progress import track
from cesura.runtime.threads import parallel_map

_BEST_OF_EACH = 8
_LEAST_GAIN = 8.0  # nats: four standard errors, which chance rarely gives in a thousand tries
_MOST_WINDOWS = 100
_RESCORE_ALL_EVERY = 8
_RESCORE_AT_ONCE = 16


def select_greedily(bench: Bench, cuts: dict[Window, float], size: int | None) -> list[Window]:
    """Windows in the order chosen: `size` of them, or as many as clearly add something."""
    pool = _shortlist(cuts)
    trials = list(bench.try_windows(pool, "Shortlisting"))
    contest = Contest(bench.ngram, bench.dev, bench.estimator.classes)
    chosen: list[int] = []
    exponents: Floats = np.zeros(0)
    gains = np.zeros(len(pool))
    for step in track(range(min(size or _MOST_WINDOWS, len(pool))), "Selecting", size):
        # A window's gain mostly falls as others are chosen, so an old gain serves as a bound. Not always.
        if step % _RESCORE_ALL_EVERY == 0 or step == 1:
            gains[:] = np.inf
        gains[chosen] = -np.inf
        best = _best(_Margin(contest, [trials[index] for index in chosen], exponents), trials, gains)
        if size is None and gains[best] < _LEAST_GAIN:
            break
        chosen.append(best)
        exponents, _ = contest.tune([trials[index] for index in chosen], np.append(exponents, 0))
    return [pool[index] for index in chosen]


def _shortlist(cuts: dict[Window, float]) -> list[Window]:
    """Each feature's best windows, and a thinned grid whose windows widen with their distance."""
    kept = set()
    for _, windows in groupby(sorted(cuts), lambda window: window[:3]):
        kept.update(sorted(windows, key=lambda window: -cuts[window])[:_BEST_OF_EACH])
    for window in cuts:
        width = window.far - window.near
        if width <= STEP:
            spaced = window.near <= 6 * STEP
        else:
            spaced = width in (100, 200, 400, 1000, 2000) and window.near % (width // 2) == 0
        if spaced and window.near <= 6 * width:
            kept.add(window)
    return sorted(kept)


class _Margin:
    """What one more window would add to a tuned set, by the score test: no exponent is refitted."""

    def __init__(self, contest: Contest, chosen: Sequence[Trial], exponents: Floats):
        self._contest, self._chances = contest, contest.chances(chosen, exponents)
        slopes = np.array([self._slopes(trial) for trial in chosen], np.float32)
        self._explained = np.linalg.qr(slopes.reshape(len(chosen), len(contest.positions)).T).Q
        self._explained_sums = self._explained.sum(0, float)

    def _slopes(self, trial: Trial) -> Floats:
        """Each position's derivative of log-likelihood in this trial's exponent."""
        contest, slopes = self._contest, np.empty(len(self._chances), np.float32)
        _fill_slopes(
            trial.log_ratios, trial.dev_bins[contest.positions], contest.entrants, self._chances, slopes
        )
        return slopes

    def gain(self, trial: Trial) -> float:
        slopes = self._slopes(trial)
        shared = slopes @ self._explained
        gradient = float(slopes.sum(dtype=float) - shared @ self._explained_sums)
        return gradient**2 / (2 * (max(float(slopes @ slopes - shared @ shared), 0) + PRECISION))


def _best(margin: _Margin, trials: Sequence[Trial], gains: Floats) -> int:
    """Bring the largest of `gains` up to date until one stays on top."""
    fresh = gains == -np.inf
    with threadpool_limits(1, "blas"):
        while not fresh[np.argmax(gains)]:
            stale = np.flatnonzero(~fresh)
            stale = stale[np.argsort(-gains[stale], kind="stable")[:_RESCORE_AT_ONCE]]
            gains[stale] = list(parallel_map(margin.gain, [trials[i] for i in stale.tolist()]))
            fresh[stale] = True
    return int(np.argmax(gains))


@vector_kernel
def _fill_slopes(log_ratios: Floats, bins: Ints, entrants: Ints, chances: Floats, slopes: Floats) -> None:
    for position in range(len(bins)):
        row, expected = log_ratios[bins[position]], np.float32(0)
        for entrant in range(entrants.shape[1]):
            expected += chances[position, entrant] * row[entrants[position, entrant]]
        slopes[position] = row[entrants[position, 0]] - expected
