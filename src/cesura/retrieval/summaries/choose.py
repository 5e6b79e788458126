"""Choosing sentences, best first, until the words are spent."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from cesura.retrieval.summaries.divergence import Divergence, Weights
from cesura.retrieval.summaries.salience import FITTED, Coefficients, Coverage, log_odds, sentence_features
from cesura.retrieval.summaries.sentences import Sentences
from cesura.runtime.arrays import Floats, Ints

SALIENCE, KL = METHODS = ("salience", "kl")
_FEWEST_WORDS, _FEWEST_CONTENT_TERMS = 6, 2
_MOST_CANDIDATES = 2000
_LEAST_FOCUS, _FOCUS_WEIGHT = 0.02, 0.25
_KL_WEIGHT = 0.05  # of a standard deviation of the KL score, against the log of the gain


def choose(
    sentences: Sentences,
    budget: int,
    focus: Floats | None = None,
    method: str = SALIENCE,
    weights: Weights = Weights(),  # noqa: B008
    fitted: Coefficients = FITTED,
) -> pl.DataFrame:
    """Rows of the table, in order, with at most `budget` words. `focus` weighs them for a query."""
    focus = np.ones(len(sentences)) if focus is None else np.maximum(focus, 1e-6)
    coverage = Coverage(sentences, focus, fitted)
    prior = fitted.sentence_weight * log_odds(sentence_features(sentences), fitted.sentences)
    prior += _FOCUS_WEIGHT * np.log(focus) - np.log(sentences.sizes)
    candidates = _candidates(sentences, focus, prior + np.log(coverage.gains()))
    coverage.restrict(candidates)
    divergence = Divergence(sentences, candidates, focus, weights)
    spread = divergence.closeness.std() or 1

    def scores() -> Floats:
        if method == KL:
            return divergence.scores()
        return prior[candidates] + np.log(coverage.gains()) + _KL_WEIGHT * divergence.scores() / spread

    chosen = _greedy(scores, [coverage.take, divergence.take], sentences.sizes[candidates], budget)
    if not chosen:
        return _cut(sentences.table[int(candidates[scores().argmax()])], budget)
    return sentences.table[candidates[sorted(chosen)]]


def _candidates(sentences: Sentences, focus: Floats, merit: Floats) -> Ints:
    """The sentences on the subject that can stand alone, if there are any; one of each wording."""
    table = sentences.table
    fit = focus >= _LEAST_FOCUS
    substantial = sentences.counts.sum(axis=1) >= _FEWEST_CONTENT_TERMS
    for wanted in (substantial, sentences.sizes >= _FEWEST_WORDS):
        fit = fit & wanted if (fit & wanted).any() else fit
    rows = np.flatnonzero(fit)
    rows = rows[np.argsort(-merit[rows], kind="stable")]
    return np.sort(rows[table["text"][rows].is_first_distinct().to_numpy()][:_MOST_CANDIDATES])


def _greedy(
    scores: Callable[[], Floats], takers: Sequence[Callable[[int], None]], sizes: Ints, budget: int
) -> list[int]:
    if sizes.sum() <= budget:
        return list(range(len(sizes)))
    chosen, free = [], sizes <= budget
    while free.any():
        best = int(np.where(free, scores(), -np.inf).argmax())
        chosen.append(best)
        for take in takers:
            take(best)
        budget -= sizes[best]
        free &= sizes <= budget
        free[best] = False
    return chosen


def _cut(sentence: pl.DataFrame, budget: int) -> pl.DataFrame:
    """The opening of a sentence that is longer than the whole summary may be."""
    text, size = sentence["text"].item(), sentence["size"].item()
    words = text.split()
    opening = " ".join(words[:budget]) if len(words) == size else text[:budget]
    return sentence.with_columns(text=pl.lit(opening.rstrip(",;:") + "…"))
