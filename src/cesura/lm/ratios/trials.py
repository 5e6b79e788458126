"""Each feature's worth alone: fit on the training words, and score the held-out ones exactly."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from cesura.lm.ngram.model import NgramModel
from cesura.lm.ratios.bins import to_bins
from cesura.lm.ratios.estimate import Estimator, Smoothing
from cesura.lm.ratios.normaliser import Normaliser
from cesura.lm.scaling import SMALLEST_PROBABILITY
from cesura.metrics.perplexity import ROUNDING, percent_cut
from cesura.prosody.layout import Layout, Window
from cesura.prosody.measure import Meter
from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.progress import track
from cesura.runtime.threads import parallel_map, spans

LARGEST_EXPONENT = 2.0
_MOST_CELLS = 1 << 27
_FIRST_EXPONENTS, _LATER_EXPONENTS = (0.5, 1.0), (1.5, 2.0)
_STRONG = 0.01  # a mean gain above which the likelihood is too far from a parabola
_MOST_PROBES = 8
_EXPONENTS = np.linspace(0, LARGEST_EXPONENT, 201).round(2)
_CLOSE_ENOUGH = 1e-5  # the mean log-likelihood still to gain: a thousandth of a point of cut
_STRETCHES = 20


@dataclass(frozen=True, eq=False)
class Trial:
    edges: Floats
    log_ratios: Floats  # log S: (bins + 1, classes)
    dev_bins: Ints
    exponent: float
    cut: float  # in percent, on the held-out words
    error: float  # the cut's standard error, over equal stretches of them
    helped: float  # the percentage of them whose probability rose


class Bench:
    """Tries features against one n-gram. Threads may share it."""

    def __init__(
        self, ngram: NgramModel, train: Meter, dev: Meter, smoothing: Smoothing, exponent: float | None
    ):
        self.ngram, self.train, self.dev, self.exponent = ngram, train.corpus, dev.corpus, exponent
        ids = ngram.vocabulary.encode(self.train)
        self.estimator = Estimator(ids, self.train.bounds, len(ngram.vocabulary), smoothing)
        self._meters = train, dev
        self._normaliser = Normaliser(ngram, self.dev, self.estimator.classes)
        self._spoken = self.estimator.classes[ngram.vocabulary.encode(self.dev)].astype(np.int64)

    def measure(self, layout: Layout) -> tuple[Floats, Floats]:
        """The training values and the held-out values, each with a row for every window."""
        train, dev = (np.ascontiguousarray(meter.measure(layout).T) for meter in self._meters)
        return train, dev

    def try_features(self, train_values: Floats, dev_values: Floats, label: str | None = None) -> list[Trial]:
        rows = list(zip(train_values, dev_values, strict=True))
        return list(parallel_map(lambda pair: self._try(*pair), rows, label))

    def try_windows(self, windows: Sequence[Window], label: str) -> Iterator[Trial]:
        """A trial for each window, measuring a bounded number at a time."""
        size = int(np.clip(_MOST_CELLS // (len(self.train) + len(self.dev)), 8, 1024))
        spaces = [np.empty((min(size, len(windows)), len(c)), np.float32) for c in (self.train, self.dev)]

        def try_batch(span: slice) -> list[Trial]:
            batch = Layout(tuple(windows[span]))
            pairs = zip(self._meters, spaces, strict=True)
            train, dev = (meter.measure(batch, space[: len(batch)]).T for meter, space in pairs)
            return self.try_features(train, dev)

        batches = spans(len(windows), size)
        return chain.from_iterable(track(map(try_batch, batches), label, len(batches)))

    def _try(self, train_values: Floats, dev_values: Floats) -> Trial:
        edges, log_ratios = self.estimator.fit(train_values)
        bins = to_bins(dev_values, edges)
        spoken = log_ratios.take(bins * np.int64(log_ratios.shape[1]) + self._spoken)

        def gains_at(exponents: Sequence[float]) -> dict[float, Floats]:
            """log(S^k / Z) for each k and held-out word, where Z sums P(w | h) S^k over all words."""
            powers = np.array(exponents, np.float32)[:, None]
            excess = self._normaliser.expect(np.exp(powers[:, None] * log_ratios) - 1, bins)
            normalisers = np.log(np.maximum(1 + excess, np.float32(SMALLEST_PROBABILITY)))
            return dict(zip(exponents, powers * spoken - normalisers, strict=True))

        exponent, gains = _peak(gains_at) if self.exponent is None else gains_at([self.exponent]).popitem()
        firsts = np.unique(np.arange(_STRETCHES) * len(gains) // _STRETCHES)
        means = np.add.reduceat(gains, firsts, dtype=float) / np.diff(firsts, append=len(gains))
        cut = float(percent_cut(gains.mean(dtype=float))) + 0.0  # never -0.0
        error = (100 - cut) * float(means.std()) / max(len(means) - 1, 1) ** 0.5
        helped = 100 * np.count_nonzero(gains > ROUNDING) / len(gains)
        return Trial(edges, log_ratios, bins, exponent, cut, error, helped)


def _peak(gains_at: Callable[[Sequence[float]], dict[float, Floats]]) -> tuple[float, Floats]:
    """The best exponent and its gains. The likelihood is smooth and concave, so a polynomial finds it."""
    tried = gains_at(_FIRST_EXPONENTS)
    if tried[_FIRST_EXPONENTS[0]].mean() > _STRONG:
        tried |= gains_at(_LATER_EXPONENTS)
    tried[0.0] = np.zeros_like(tried[_FIRST_EXPONENTS[0]])
    means = {exponent: gains.mean(dtype=float) for exponent, gains in tried.items()}
    while len(tried) < _MOST_PROBES:
        curve = np.polyval(np.linalg.solve(np.vander(list(means)), list(means.values())), _EXPONENTS)
        guess = float(_EXPONENTS[curve.argmax()])
        if guess in tried or curve.max() < max(means.values()) + _CLOSE_ENOUGH:
            break
        tried |= gains_at([guess])
        means[guess] = tried[guess].mean(dtype=float)
    best = max(sorted(means), key=means.__getitem__)
    return best, tried[best]
