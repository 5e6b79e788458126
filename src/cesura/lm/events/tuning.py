"""Fitting the weight of prosody, the blend with the tagger, and the thresholds, on held-out labels."""

from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression

from cesura.lm.events.detector import HIDDEN, TAGGER, Detector, Hearing, Tuning, logit
from cesura.lm.events.labels import allowed_events
from cesura.lm.events.streams import Streams
from cesura.metrics.detection import best_threshold
from cesura.runtime.arrays import Floats

_EXPONENTS = (0.0, 0.5, 0.75, 1.0, 1.25)
_FEWEST_EXAMPLES = 20  # of a target and of its absence, from which anything is tuned
_LOWEST, _HIGHEST = 0.05, 0.95


def tune(detector: Detector, dev: Streams) -> Detector:
    """`dev` has a column for each target, -1 where unlabelled."""
    tuning = Tuning()
    detector = replace(detector, tuning=tuning)
    hearing, allowed = Hearing(detector, dev), allowed_events(dev.table, detector.events)

    def fit(likelihoods: Floats) -> float:
        posteriors = detector.hidden.posteriors(hearing.ids, dev.bounds, likelihoods)
        return np.log((posteriors * allowed).sum(axis=1) + 1e-9).sum()

    for name in detector.trees:
        fits = [fit(hearing.ratios(name) ** exponent) for exponent in _EXPONENTS]
        tuning.exponents[name] = _EXPONENTS[np.argmax(fits)] if np.ptp(fits) > 1e-6 else 1.0
    counts = {
        name: np.bincount(dev[name] + 1, minlength=3)
        for name in dev.table.columns
        if dev[name].dtype == np.int8
    }
    tunable = [name for name, count in counts.items() if count[1:].min() >= _FEWEST_EXAMPLES]
    if detector.tagger:
        tagged, hidden = hearing.posteriors(TAGGER), hearing.posteriors(HIDDEN)
        for name in (name for name in detector.tagger.targets if name in hidden):
            tuning.blend[name] = [0.5, 0.5, 0.0]
            if name in tunable:
                known = dev[name] >= 0
                opinions = np.column_stack([logit(tagged[name]), logit(hidden[name])])
                learner = LogisticRegression().fit(opinions[known], dev[name][known])
                tuning.blend[name] = [*learner.coef_[0].tolist(), float(learner.intercept_[0])]
                tuning.adaptive.append(name)
    for method in detector.methods:
        found = hearing.posteriors(method)
        tuning.thresholds[method] = {
            name: _threshold(found[name], dev[name]) for name in tunable if name in found
        }
    return detector


def _threshold(posteriors: Floats, labels: np.ndarray) -> float:
    known = labels >= 0
    steps = np.floor(posteriors[known].astype(float) * 50) / 50  # Finer ones would fit the noise of dev.
    return min(max(best_threshold(steps, labels[known] == 1), _LOWEST), _HIGHEST)
