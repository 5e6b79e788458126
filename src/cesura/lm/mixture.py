"""Linear mixtures: P(w|h) = sum over i of weight_i P_i(w|h)."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from cesura.lm.protocol import NormalisedModel, Predictor, Scores
from cesura.lm.registry import model_from_record
from cesura.lm.widened import normalised_model
from cesura.runtime.arrays import Floats, Ints
from cesura.store.records import Record

if TYPE_CHECKING:
    from cesura.corpus.table import Corpus
    from cesura.lm.rivals import Rivals

_MOST_ROUNDS, _SETTLED = 1000, 1e-6


class Mixture(NormalisedModel):
    """Of models with one vocabulary. It looks ahead, or needs times or audio, if any of them does."""

    kind = "mixture"

    def __init__(self, models: Sequence[NormalisedModel], weights: Sequence[float] | Floats):
        self.models, self.weights = list(models), np.asarray(weights, np.float64)
        self.vocabulary = models[0].vocabulary
        if any(model.vocabulary != self.vocabulary for model in models):
            raise ValueError("the models of a mixture must have one vocabulary")
        if self.weights.shape != (len(models),) or not (self.weights >= 0).all():
            raise ValueError("a mixture needs a weight of at least 0 for each model")
        if not np.isclose(self.weights.sum(), 1):
            raise ValueError("the weights of a mixture must sum to 1")
        self.used = [(float(w), model) for w, model in zip(self.weights, models, strict=True) if w]
        self.look_ahead = any(model.look_ahead for _, model in self.used)
        self.hears_word = any(model.hears_word for _, model in self.used)
        self.needs = frozenset().union(*(model.needs for _, model in self.used))
        self.memory = max(model.memory for _, model in self.used)

    def score(self, corpus: Corpus) -> Scores:
        return self._mixed_scores(lambda model: model.score(corpus))

    def score_rivals(self, rivals: Rivals) -> Scores:
        return self._mixed_scores(lambda model: model.score_rivals(rivals))

    def _mixed_scores(self, score: Callable[[NormalisedModel], Scores]) -> Scores:
        parts = [(np.log(weight), score(model)) for weight, model in self.used]

        def mixed(name: str) -> Floats:
            return np.logaddexp.reduce([weight + getattr(scores, name) for weight, scores in parts])

        return Scores(mixed("words"), mixed("going_on"), mixed("ends"))

    def predictor(self, corpus: Corpus) -> Predictor:
        return self._mixed_predictor(lambda model: model.predictor(corpus))

    def rival_predictor(self, rivals: Rivals) -> Predictor:
        return self._mixed_predictor(lambda model: model.rival_predictor(rivals))

    def _mixed_predictor(self, predictor: Callable[[NormalisedModel], Predictor]) -> Predictor:
        parts = [(np.float32(weight), predictor(model)) for weight, model in self.used]

        def mixed(positions: Ints) -> Floats:
            rows = np.zeros((len(positions), len(self.vocabulary)), np.float32)
            for weight, predict in parts:
                rows += weight * predict(positions)
            return rows

        return mixed

    def without_prosody(self) -> Mixture:
        deaf = [normalised_model(model.without_prosody()) for model in self.models]
        return self if deaf == self.models else Mixture(deaf, self.weights)

    def unknown_logprob(self) -> float:
        return np.logaddexp.reduce([np.log(weight) + model.unknown_logprob() for weight, model in self.used])

    def describe(self) -> dict[str, Any]:
        parts = {
            f"model_{n}": {"kind": model.kind} | model.describe() for n, model in enumerate(self.models, 1)
        }
        return {"weights": self.weights.tolist()} | parts

    def to_record(self) -> Record:
        parts = {str(index): model.to_record() for index, model in enumerate(self.models)}
        return Record(self.kind, {"weights": self.weights.tolist()}, {}, parts)

    @classmethod
    def from_record(cls, record: Record) -> Self:
        weights = record.settings["weights"]
        parts = (model_from_record(record.parts[str(index)]) for index in range(len(weights)))
        return cls([normalised_model(part) for part in parts], weights)


def fit_weights(logprobs: Floats) -> Floats:
    """The weights that make held-out events likeliest, by EM, from log probabilities (models, events)."""
    probs = np.exp(logprobs - logprobs.max(axis=0))
    weights = np.full(len(probs), 1 / len(probs))
    for _ in range(_MOST_ROUNDS):
        previous, weights = weights, weights * (probs @ (1 / (weights @ probs))) / probs.shape[1]
        if np.abs(weights - previous).max() < _SETTLED:
            break
    return weights / weights.sum()
