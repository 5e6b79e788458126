"""Relevance and non-relevance models, from the documents that queries have retrieved (Chen, 2011).

Each function takes a batch. `retrieved` has a row for each query and a column for each document.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.ragged import owners_of
from cesura.topics.counts import Counts, count_terms, normalised

if TYPE_CHECKING:
    from cesura.topics.latent import Topics


def posteriors(log_likelihoods: Floats) -> Floats:
    """Each row's softmax. A row that is -inf throughout gives zeros."""
    peaks = log_likelihoods.max(axis=1, keepdims=True, initial=np.finfo(log_likelihoods.dtype).min)
    weights = np.exp(log_likelihoods - peaks)
    return weights / np.maximum(weights.sum(axis=1, keepdims=True), 1)


def retrieve(log_likelihoods: Floats, count: int) -> Counts:
    """P(D_m | Q) over the `count` likeliest documents, from (tempered) log P(Q | D); -inf bars a document."""
    queries, documents = log_likelihoods.shape
    count = min(count, documents)
    best = np.argpartition(log_likelihoods, -count, axis=1)[:, documents - count :]
    weights = posteriors(np.take_along_axis(log_likelihoods, best, axis=1))
    return count_terms(
        np.repeat(np.arange(queries), count), best.ravel(), (queries, documents), weights.ravel()
    )


def relevance_model(retrieved: Counts, counts: Counts) -> Counts:
    """RM: P(w | Q) = sum_m P(D_m | Q) c(w, D_m) / |D_m|, with shape (queries, terms)."""
    used, weights = _used_columns(retrieved)
    return normalised(weights @ normalised(counts[used]))


def topical_relevance(retrieved: Counts, document_topics: Floats, topics: Topics, queries: Counts) -> Floats:
    """TRM: P(T_k | Q), in proportion to sum_m P(D_m) P(T_k | D_m) prod_l P(q_l | T_k).

    P(w | Q) is `topics.terms @ result.T`. Scale a long query's counts down, or one topic takes everything.
    """
    used, terms = _used_columns(queries)
    likelihoods = terms @ np.log(np.maximum(topics.terms[used], 1e-30))
    return posteriors(likelihoods + np.log(np.maximum(retrieved @ document_topics, 1e-30)))


def non_relevance_model(log_likelihoods: Floats, count: int, counts: Counts) -> Counts:
    """NR: the mean model of each query's `count` least likely documents, with shape (queries, terms)."""
    bottom = retrieve(np.where(np.isfinite(log_likelihoods), -log_likelihoods, -np.inf), count)
    rows = owners_of(np.diff(bottom.indptr))
    bottom.data = np.isfinite(log_likelihoods[rows, bottom.indices]).astype(np.float32)
    return relevance_model(bottom, counts)


def _used_columns(matrix: Counts) -> tuple[Ints, Counts]:
    """The columns that hold an entry, and the matrix of those alone."""
    used, columns = np.unique(matrix.indices, return_inverse=True)
    return used, Counts((matrix.data, columns, matrix.indptr), (matrix.shape[0], len(used)))
