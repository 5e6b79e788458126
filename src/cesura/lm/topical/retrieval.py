"""Chen's (2011) four relevance models, as sources. The history H = h_1..h_L retrieves passages D.

Each keeps only what it predicts beyond the non-relevance model, which here is the whole collection.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import vstack

from cesura.lm.topical.boosts import Boost, DenseBoost, SparseBoost
from cesura.lm.topical.passages import Passages
from cesura.lm.topical.sources import Pairs, Recipe, Source, masses
from cesura.lm.topical.topics import topics_from_record
from cesura.runtime.arrays import Floats
from cesura.runtime.threads import spans
from cesura.store.records import Record
from cesura.topics.counts import Counts, counts_from_arrays, counts_to_arrays, normalised
from cesura.topics.documents import DocumentModels
from cesura.topics.latent import Topics, fit_topics
from cesura.topics.pairs import associations
from cesura.topics.relevance import retrieve, topical_relevance

_PRIOR_WORDS = 500  # of the Dirichlet prior that smooths each passage
_COMMON_WORD = 2e-3  # A likelier word says little about the topic, and has the longest postings.
_RETRIEVED_FOR_TOPICS = 32
_TOPIC_EVIDENCE = 0.1  # A topic is far sharper than a smoothed passage, so it is tempered more.
_SCORES_AT_ONCE = 1 << 19


@dataclass(frozen=True)
class Rm(Source):
    """P(H, w) = sum_m P(D_m) P(w | D_m) prod_l P(h_l | D_m)."""

    counts: Counts
    retrieved: int
    passage_words, sharpness = 800, 0.25

    @classmethod
    def estimate(cls, passages: Passages, recipe: Recipe) -> Self:
        return cls(passages.counts, recipe.size)

    @cached_property
    def documents(self) -> DocumentModels:
        return DocumentModels(self.counts, _PRIOR_WORDS)

    @cached_property
    def excess(self) -> Counts:
        excess = normalised(self.counts).copy()
        excess.data = np.maximum(excess.data - self.documents.background[excess.indices], 0, dtype=np.float32)
        excess.eliminate_zeros()
        return excess

    @cached_property
    def telling(self) -> Floats:
        """1 for the words that a query keeps. A small vocabulary, whose words are all likely, keeps most."""
        background = self.documents.background
        common = max(_COMMON_WORD, 5 / max(len(np.unique(self.counts.indices)), 1))
        return (background < common).astype(np.float32)

    def tempered(self, queries: Counts, sharpness: float) -> Counts:
        queries = queries * sharpness
        queries.data *= self.telling[queries.indices]
        queries.eliminate_zeros()
        return queries

    def posteriors(self, queries: Counts) -> Counts:
        parts = spans(queries.shape[0], _SCORES_AT_ONCE // self.counts.shape[0] + 1)
        scores = (self.documents.log_likelihoods(queries[part]) for part in parts)
        return vstack([retrieve(part, self.retrieved) for part in scores], format="csr")

    def boost(self, queries: Counts, sharpness: float) -> Boost:
        weights = self.posteriors(self.tempered(queries, sharpness))
        weights.data *= np.repeat(masses(queries), np.diff(weights.indptr))
        return SparseBoost(weights, self.excess, by_word=False)

    def to_record(self) -> Record:
        return Record("rm", {"retrieved": self.retrieved}, counts_to_arrays(self.counts))

    @classmethod
    def from_record(cls, record: Record, vocabulary_size: int) -> Self:
        counts, retrieved = counts_from_arrays(record.arrays, vocabulary_size), record.settings["retrieved"]
        if not counts.shape[0] or int(retrieved) < 1:
            raise ValueError("there is nothing to retrieve")
        return cls(counts, int(retrieved))


class Prm(Pairs):
    """P(w | H) = sum_l a_l P(w | h_l), where P(h, w) = sum_m P(D_m) P(w | D_m) P(h | D_m)."""

    passage_words = 40

    @classmethod
    def estimate(cls, passages: Passages, recipe: Recipe) -> Self:
        return cls(associations(passages.counts, passages.counts, recipe.size))


@dataclass(frozen=True)
class Tprm(Source):
    """As PRM, where P(h, w) = sum_m sum_k P(D_m) P(T_k | D_m) P(w | T_k) P(h | T_k).

    P(T | h) is a table, so there is nothing to infer.
    """

    topics: Topics
    prior: Floats  # sum_m P(D_m) P(T_k | D_m)
    passage_words = 400

    @classmethod
    def estimate(cls, passages: Passages, recipe: Recipe) -> Self:
        topics, shares = fit_topics(passages.counts, recipe.size, seed=recipe.seed)
        return cls(topics, _mean_share(passages.counts, shares))

    @cached_property
    def given_word(self) -> Floats:
        joint = self.topics.terms * self.prior
        return joint / np.maximum(joint.sum(axis=1, keepdims=True), 1e-30)

    def boost(self, queries: Counts, sharpness: float) -> Boost:
        excess = queries @ self.given_word - masses(queries) * self.prior
        return DenseBoost(np.maximum(excess, 0), self.topics.terms)

    def to_record(self) -> Record:
        return Record("tprm", {}, {"prior": self.prior}, {"topics": self.topics.to_record()})

    @classmethod
    def from_record(cls, record: Record, vocabulary_size: int) -> Self:
        topics = topics_from_record(record.parts["topics"], vocabulary_size)
        return cls(topics, _checked_shares(record.arrays["prior"], topics.terms.shape[1:]))


@dataclass(frozen=True)
class Trm(Source):
    """P(H, w) = sum_m sum_k P(D_m) P(T_k | D_m) P(w | T_k) prod_l P(h_l | T_k), over retrieved passages."""

    retriever: Rm
    topics: Topics
    shares: Floats  # P(T_k | D_m)
    passage_words, sharpness = 400, 0.125

    @classmethod
    def estimate(cls, passages: Passages, recipe: Recipe) -> Self:
        retriever = Rm(passages.counts, _RETRIEVED_FOR_TOPICS)
        return cls(retriever, *fit_topics(passages.counts, recipe.size, seed=recipe.seed))

    @cached_property
    def prior(self) -> Floats:
        return _mean_share(self.retriever.counts, self.shares)

    def boost(self, queries: Counts, sharpness: float) -> Boost:
        evidence = self.retriever.tempered(queries, sharpness)
        retrieved = self.retriever.posteriors(evidence)
        shares = topical_relevance(retrieved, self.shares, self.topics, evidence * _TOPIC_EVIDENCE)
        return DenseBoost(np.maximum(shares - self.prior, 0) * masses(queries), self.topics.terms)

    def to_record(self) -> Record:
        parts = {"retriever": self.retriever.to_record(), "topics": self.topics.to_record()}
        return Record("trm", {}, {"shares": self.shares}, parts)

    @classmethod
    def from_record(cls, record: Record, vocabulary_size: int) -> Self:
        retriever = Rm.from_record(record.parts["retriever"], vocabulary_size)
        topics = topics_from_record(record.parts["topics"], vocabulary_size)
        shape = retriever.counts.shape[0], topics.terms.shape[1]
        return cls(retriever, topics, _checked_shares(record.arrays["shares"], shape))


def _mean_share(counts: Counts, shares: Floats) -> Floats:
    return np.average(shares, axis=0, weights=counts.sum(axis=1) + 1e-6).astype(np.float32)


def _checked_shares(shares: np.ndarray, shape: tuple[int, ...]) -> Floats:
    if shares.shape != shape or not ((shares >= 0) & (shares <= 1.001)).all():
        raise ValueError("the topics' shares do not fit the topics")
    return np.asarray(shares, np.float32)
