"""Smoothed unigram models of documents, and ranking by likelihood or by KL divergence."""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from cesura.runtime.arrays import Floats
from cesura.topics.counts import Counts, collection_model


class DocumentModels:
    """P(w | D) = (c(w, D) + mu P(w | C)) / (|D| + mu), with a Dirichlet prior of `mu` words.

    Its log is  log P(w | C) + floors[D] + gains[D, w],  and `gains` is as sparse as the counts.
    """

    def __init__(self, counts: Counts, mu: float, background: Floats | None = None):
        self.counts, self.mu = counts, mu
        self.background = collection_model(counts) if background is None else background
        self.lengths = counts.sum(axis=1, dtype=np.float64)
        self.floors = np.log(mu / (self.lengths + mu))

    @cached_property
    def gains(self) -> Counts:
        counts = self.counts
        gains = np.log1p(counts.data / (self.mu * self.background[counts.indices]))
        return csr_array((gains.astype(np.float32), counts.indices, counts.indptr), counts.shape)

    @cached_property
    def postings(self) -> Counts:
        """`gains` with a row for each term."""
        return self.gains.T.tocsr()

    def log_likelihoods(self, queries: Counts) -> Floats:
        """sum_w q(w) log P(w | D), with shape (queries, documents).

        For counts this is log P(Q | D). For a query model it is -KL(Q || D), less the query's entropy.
        """
        shared = queries @ np.log(self.background)
        floors = np.outer(queries.sum(axis=1), self.floors)
        return (queries @ self.postings).toarray() + floors + shared[:, None]
