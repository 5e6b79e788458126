"""The names of the scores that rescoring weighs, and their sum."""

from collections.abc import Mapping

import numpy as np

from cesura.runtime.arrays import Floats

FIRST_PASS, WORDS, EMPTY, RERANKER = "score", "words", "empty", "reranker"
PARTS = ("acoustic", "language")  # of the first pass's score, where the recogniser gave them
_DEFAULT_WEIGHT = 0.3  # for all the models together
_DEFAULT_NATS_A_WORD = 2.5  # given back, or a model's costs would favour leaving words out

Weights = Mapping[str, float]


def unknown_words(model: str) -> str:
    """The name of the count of words that a model does not know."""
    return f"{model}:unknown"


def default_weights(models: list[str], scale: float) -> dict[str, float]:
    """Cautious weights, for first-pass scores that `scale` turns into log posteriors."""
    weight = _DEFAULT_WEIGHT / scale
    shares = {name: weight / len(models) for name in models}
    return {FIRST_PASS: 1.0, WORDS: _DEFAULT_NATS_A_WORD * weight * bool(models)} | shares


def weighted_sum(columns: Mapping[str, Floats], weights: Weights) -> Floats:
    total = np.zeros(len(columns[FIRST_PASS]))
    for name, values in columns.items():
        if weight := weights.get(name):
            total += weight * values
    return total
