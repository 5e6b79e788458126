"""Choosing each source's tuning, and the weights, on held-out words."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from cesura.corpus.table import Corpus
from cesura.corpus.vocabulary import END
from cesura.lm.conversation.context import Context
from cesura.lm.protocol import NormalisedModel
from cesura.lm.scaling import chunks
from cesura.lm.topical.history import History
from cesura.lm.topical.model import TopicalModel
from cesura.lm.topical.sources import Follower, Tuning
from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.progress import log
from cesura.runtime.threads import parallel_map, spans

_MOST_WORDS, _STRETCH, _BATCH_WORDS = 40_000, 256, 1 << 13
_KNOBS = {  # each one's step, least and most
    "sharpness": (2.0, 0.01, 130.0),
    "power": (1.1, 0.5, 1.4),
    "span": (2.0, 2.0, 1000.0),
    "others": (1.7, 0.03, 20.0),
}
_LEAST_GAIN_NATS = 2.0
_DOUBTING_WORDS = 5  # imagined words that no source foresaw, which keep the weights small on little evidence
_ROUNDS, _SETTLED, _NEGLIGIBLE = 500, 1e-4, 1e-3


def tune(model: TopicalModel, names: list[str], dev: Corpus, ngram: NormalisedModel) -> float:
    """Tune the named sources in turn, and return the log likelihood gained.

    If the base is slow to ask, `ngram` stands in for it until the weights are fitted.
    """
    history, quick = History(Context(dev, model.vocabulary)), model if model.is_sparse else model.on(ngram)
    footing = quick.footing(quick.base.score(dev), dev.bounds, history.words)
    positions = np.flatnonzero(np.arange(len(dev)) // _STRETCH % (len(dev) // _MOST_WORDS + 1) == 0)
    batches = [positions[span] for span in spans(len(positions), _BATCH_WORDS)]
    followers = [model.follower(name, history) for name in names]

    def terms_of(follower: Follower, tuning: Tuning) -> Floats:
        return np.hstack(list(parallel_map(partial(footing.terms, follower, tuning), batches)))

    tunings: list[Tuning] = []
    terms: list[Floats] = []
    with threadpool_limits(1, "blas"):
        for name, follower in zip(names, followers, strict=True):
            log.info("Tuning %s", name)
            start = Tuning(sharpness=model.sources[name].sharpness or 1.0)
            tuning, chosen = _climb(partial(terms_of, follower), start, model.knobs(name), terms)
            tunings.append(tuning)
            terms.append(chosen)
        if quick is not model:
            terms = list(_dense_terms(model.base, dev, positions, list(zip(followers, tunings, strict=True))))
        weights, gain = fit_weights(np.array(terms))
    model.tunings = {n: replace(t, weight=float(w)) for n, t, w in zip(names, tunings, weights, strict=True)}
    return gain


def _climb(
    terms_of: Callable[[Tuning], Floats], best: Tuning, knobs: list[str], settled: list[Floats]
) -> tuple[Tuning, Floats]:
    """Turn one knob at a time, for as long as that helps beside the sources that are settled."""
    terms = terms_of(best)
    gain = fit_weights(np.array([*settled, terms]))[1]
    for knob in filter(knobs.__contains__, _KNOBS):
        step, least, most = _KNOBS[knob]
        began = best
        for factor in (step, 1 / step):
            while least <= (value := getattr(best, knob) * factor) <= most:
                tried = replace(best, **{knob: value})
                tried_terms = terms_of(tried)
                tried_gain = fit_weights(np.array([*settled, tried_terms]))[1]
                if tried_gain < gain + _LEAST_GAIN_NATS:
                    break
                best, terms, gain = tried, tried_terms, tried_gain
            if best is not began:
                break
    return best, terms


def fit_weights(terms: Floats) -> tuple[Floats, float]:
    """The weights that maximise sum log((1 + weights . own) / (1 + weights . mean)), and that sum.

    `terms` has shape (sources, 2, words). Each round multiplies a weight by a power of the ratio of the two
    parts of its gradient.
    """
    scales = np.maximum(terms[:, 1].mean(axis=1), 1e-6)
    own, mean = terms[:, 0] / scales[:, None], terms[:, 1] / scales[:, None]
    weights = np.full(len(terms), 0.5)
    for _ in range(_ROUNDS):
        doubt = _DOUBTING_WORDS / (1 + weights.sum())
        ratios = (own @ (1 / (1 + weights @ own))) / (mean @ (1 / (1 + weights @ mean)) + doubt)
        previous, weights = weights, weights * ratios**1.5
        if np.abs(weights - previous).max() < _SETTLED:
            break
    weights[weights < _NEGLIGIBLE] = 0  # so that scoring skips the source
    return weights / scales, float(np.log((1 + weights @ own) / (1 + weights @ mean)).sum())


def _dense_terms(
    base: NormalisedModel, dev: Corpus, positions: Ints, parts: list[tuple[Follower, Tuning]]
) -> Floats:
    predict, words = base.predictor(dev), base.vocabulary.encode(dev)

    def terms(chunk: Ints) -> Floats:
        rows = positions[chunk]
        probs = predict(rows)
        probs[:, END] = 0
        probs /= probs.sum(axis=1, keepdims=True)
        boosts = [follower.rows(tuning, rows) for follower, tuning in parts]
        return np.array([[s[chunk - chunk[0], words[rows]], np.vecdot(s, probs)] for s in boosts], float)

    pieces = parallel_map(terms, chunks(len(positions), len(base.vocabulary)), "Weighing against the base")
    return np.concatenate(list(pieces), axis=2)
