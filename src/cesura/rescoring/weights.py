"""The names of the scores that rescoring weighs, and their sum."""

from collections.abc import Mapping

import numpy as np

from cesura.lm.protocol import Model
from cesura.runtime.arrays import Floats

FIRST_PASS, WORDS, EMPTY, RERANKER = "score", "words", "empty", "reranker"
OLD_SCORE = "first_pass"  # the column in which rescored lists keep the recogniser's score
PROPOSED = "proposed"  # a column that marks the hypotheses that the reranker added
PARTS = ("acoustic", "language")  # of the first pass's score, where the recogniser gave them
_DEFAULT_WEIGHT = 0.4  # for all the models together
_DEFAULT_NATS_A_WORD = 3.0  # given back, or a model's costs would favour leaving words out
_RARE_WORD = -11.5  # its log probability

Weights = Mapping[str, float]


def unknown_words(model: str) -> str:
    """The name of the count of words that a model does not know."""
    return f"{model}:unknown"


def default_weights(models: Mapping[str, object], scale: float) -> dict[str, float]:
    """Cautious weights, for first-pass scores that `scale` turns into log posteriors."""
    weight = _DEFAULT_WEIGHT / scale
    weights = {FIRST_PASS: 1.0, WORDS: _DEFAULT_NATS_A_WORD * weight * bool(models)}
    for name, model in models.items():
        weights[name] = weight / len(models)
        # A capped vocabulary's <unk> stands for many words, and any one of them earns only its share.
        if isinstance(model, Model) and (excess := model.unknown_logprob() - _RARE_WORD) > 0:
            weights[unknown_words(name)] = -round(float(excess) * weights[name], 3)
    return weights


def weighted_sum(columns: Mapping[str, Floats], weights: Weights) -> Floats:
    total = np.zeros(len(columns[FIRST_PASS]))
    for name, values in columns.items():
        if weight := weights.get(name):
            total += weight * values
    return total
