"""A recogniser's weights tuned on held-out speech, and its accuracy and cost at each width of the beam."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import gaussian_filter

from cesura.acoustic.model import AcousticModel
from cesura.audio.tracks import FRAMES_PER_SECOND
from cesura.decode.search import Search
from cesura.hypotheses.lattice import Lattice
from cesura.hypotheses.paths import best_paths
from cesura.metrics.word_errors import WordErrors, word_errors
from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.threads import parallel_map

BEAM_SHARES = (0.3, 0.4, 0.5, 0.65, 0.85, 1.1)  # of the search's own beam
_WEIGHTS = np.arange(8.0, 21, 2)
_PENALTIES = np.arange(-60.0, 11, 10)
_SMOOTHING = 1.0  # in steps of the grid
_TIE = 0.5  # errors
_TUNING_BEAM = 100.0


@dataclass(frozen=True)
class Trial:
    """Stretches of speech, and the words that count in each."""

    cepstra: Sequence[Floats]
    references: Sequence[Sequence[str]]
    ignored: frozenset[str]  # a recogniser may write these freely

    def errors(self, lattices: Sequence[Lattice]) -> WordErrors:
        texts = (best_paths(lattice)[0].text.split() for lattice in lattices)
        return word_errors(
            self.references, [[word for word in text if word not in self.ignored] for text in texts]
        )


@dataclass(frozen=True)
class Point:
    beam: float
    errors: WordErrors
    cpu: float  # seconds for each second of speech, to score the frames and to search


def tuned(search: Search, model: AcousticModel, trial: Trial) -> Search:
    """With the weight and penalty that do best on one pass's lattices."""

    def decode(cepstra: Floats) -> Lattice:
        return search.lattice(
            model.log_likelihoods(cepstra), 1 / FRAMES_PER_SECOND, lattice_beam=_TUNING_BEAM
        )

    def errors(weight: float, penalty: float) -> int:
        return trial.errors(
            [replace(each, lm_weight=weight, word_penalty=penalty) for each in lattices]
        ).errors

    lattices = list(parallel_map(decode, trial.cepstra, "Tuning"))
    counts = np.array([[errors(weight, penalty) for penalty in _PENALTIES] for weight in _WEIGHTS])
    start = search.settings
    distances = np.abs(_WEIGHTS - start.lm_weight)[:, None] + np.abs(_PENALTIES - start.word_penalty) / 4
    row, column = calmest_point(counts, distances)
    settings = start.but(lm_weight=float(_WEIGHTS[row]), word_penalty=float(_PENALTIES[column]))
    return replace(search, settings=settings)


def calmest_point(errors: Ints, distances: Floats) -> tuple[int, int]:
    """The row and column of a grid that do best along with their neighbours; of near ties, the nearest.

    Errors on a small dev set are jagged, so the very lowest is often a fluke.
    """
    smooth = gaussian_filter(errors.astype(float), _SMOOTHING, mode="nearest")
    return divmod(int(np.where(smooth <= smooth.min() + _TIE, distances, np.inf).argmin()), errors.shape[1])


def sweep(search: Search, model: AcousticModel, trial: Trial) -> list[Point]:
    """The limit on active tokens grows with the square of the beam. BLAS must be held to one thread."""
    beam, most = search.settings.beam, search.settings.max_active
    narrowed = [
        search.settings.but(beam=share * beam, max_active=round(share**2 * most)) for share in BEAM_SHARES
    ]

    def decode(cepstra: Floats) -> list[tuple[Lattice, float]]:
        began = time.thread_time()
        scores, results = model.log_likelihoods(cepstra), []
        scoring = time.thread_time() - began
        for settings in narrowed:
            began = time.thread_time()
            lattice = replace(search, settings=settings).lattice(
                scores, 1 / FRAMES_PER_SECOND, lattice_beam=0
            )
            results.append((lattice, scoring + time.thread_time() - began))
        return results

    seconds = sum(map(len, trial.cepstra)) / FRAMES_PER_SECOND
    by_beam = zip(narrowed, *parallel_map(decode, trial.cepstra, "Sweeping the beam"), strict=True)
    return [
        Point(
            settings.beam,
            trial.errors([lattice for lattice, _ in runs]),
            sum(cpu for _, cpu in runs) / seconds,
        )
        for settings, *runs in by_beam
    ]
