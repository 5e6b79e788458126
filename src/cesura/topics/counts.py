"""Sparse matrices with a row for each document and a column for each term."""

import numpy as np
from scipy.sparse import csr_array

from cesura.runtime.arrays import Floats, Ints

Counts = csr_array  # float32, so that a count may be an expectation


def count_terms(
    documents: Ints, terms: Ints, shape: tuple[int, int], weights: Floats | None = None
) -> Counts:
    """Add up occurrences, each given by its document, its term and, if it is uncertain, its weight."""
    values = np.ones(len(terms), np.float32) if weights is None else np.asarray(weights, np.float32)
    return csr_array((values, (np.asarray(documents, np.int32), np.asarray(terms, np.int32))), shape)


def collection_model(counts: Counts) -> Floats:
    """P(w | C). A term that no document holds counts as half an occurrence."""
    totals = np.bincount(counts.indices, counts.data, counts.shape[1])
    totals = np.where(totals > 0, totals, 0.5)
    return totals / totals.sum()


def normalised(counts: Counts) -> Counts:
    """Each row as a distribution. An empty row stays empty."""
    totals = np.repeat(np.maximum(counts.sum(axis=1), 1e-30), np.diff(counts.indptr))
    return csr_array(((counts.data / totals).astype(np.float32), counts.indices, counts.indptr), counts.shape)
