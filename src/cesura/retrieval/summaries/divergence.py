"""The KL method (Chen, 2011), with sentence models that relevance and non-relevance models enrich."""

from dataclasses import dataclass

import numpy as np

from cesura.retrieval.analyser import Analyser
from cesura.retrieval.summaries.sentences import CONTENT, Sentences, content_terms
from cesura.runtime.arrays import Floats, Ints
from cesura.topics.counts import Counts, normalised
from cesura.topics.documents import DocumentModels
from cesura.topics.relevance import non_relevance_model, relevance_model, retrieve

_FEEDBACK_PASSAGES = 3
_PASSAGE_MU = 200
_OWN_WORDS_WEIGHT, _SHARPNESS = 0.5, 3


@dataclass(frozen=True)
class Weights:
    """Chosen on AMI's dev meetings."""

    balance: float = 0.8  # L
    relevance: float = 0.75
    non_relevance: float = 0.05
    mu: float = 100  # words of a uniform prior in each sentence's model


class Divergence:
    """Scores candidates S by -(L KL(D || S) - (1 - L) KL(chosen || S)), up to a constant."""

    def __init__(self, sentences: Sentences, candidates: Ints, focus: Floats, weights: Weights):
        self._counts, self._balance = sentences.counts[candidates], weights.balance
        enriched = _enriched(self._counts, sentences.passage_counts, weights)
        terms = len(sentences.terms)
        self._models = DocumentModels(enriched, weights.mu, np.full(terms, 1 / terms))
        self.closeness = self._likelihoods(focus @ sentences.counts)
        self._chosen = np.zeros(terms)

    def scores(self) -> Floats:
        return self._balance * self.closeness - (1 - self._balance) * self._likelihoods(self._chosen)

    def take(self, candidate: int) -> None:
        self._chosen += self._counts[[candidate]].toarray()[0]

    def _likelihoods(self, counts: Floats) -> Floats:
        return self._models.log_likelihoods(normalised(Counts(counts[None])))[0]


def _enriched(counts: Counts, passages: Counts, weights: Weights) -> Counts:
    """Each sentence is a query on its own recording: the best passages add terms, and the worst take away."""
    likelihoods = DocumentModels(passages, _PASSAGE_MU).log_likelihoods(counts)
    relevant = relevance_model(retrieve(likelihoods, _FEEDBACK_PASSAGES), passages)
    irrelevant = non_relevance_model(likelihoods, _FEEDBACK_PASSAGES, passages)
    mixed = (1 - weights.relevance) * normalised(counts) + weights.relevance * relevant
    models = normalised((mixed - weights.non_relevance * irrelevant).maximum(0))
    return Counts(models * counts.sum(axis=1)[:, None])


def query_focus(sentences: Sentences, query: str, analyser: Analyser) -> Floats | None:
    """How far each sentence is about the query, up to 1, by its words and its passage's; or None."""
    asked = np.isin(sentences.terms, content_terms(query, analyser)) & (sentences.classes == CONTENT)
    if not asked.any():
        return None
    passages = DocumentModels(sentences.passage_counts, _PASSAGE_MU)
    own = DocumentModels(sentences.counts, _PASSAGE_MU, passages.background).gains @ asked
    around = (passages.gains @ asked)[sentences.passages]
    focus = _OWN_WORDS_WEIGHT * own / own.max() + around / around.max()
    return (focus / focus.max()) ** _SHARPNESS
