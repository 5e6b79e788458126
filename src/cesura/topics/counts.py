"""Sparse matrices with a row for each document and a column for each term."""

from typing import TypeAlias

import numpy as np
from scipy.sparse import csr_array

from cesura.runtime.arrays import Floats, Ints

Counts: TypeAlias = csr_array  # float32, so that a count may be an expectation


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


def counts_to_arrays(counts: Counts) -> dict[str, np.ndarray]:
    columns = counts.indices.astype(np.uint16 if counts.shape[1] <= 2**16 else np.int32)
    return {"starts": counts.indptr, "columns": columns, "values": counts.data}


def counts_from_arrays(arrays: dict[str, np.ndarray], terms: int) -> Counts:
    """Neither kernels nor SciPy check their indices, so refuse arrays that would lead one out of bounds."""
    starts, columns = (np.asarray(arrays[name], np.int32) for name in ("starts", "columns"))
    values = np.asarray(arrays["values"], np.float32)
    sound = (
        starts.ndim == 1
        and starts[:1].tolist() == [0]
        and columns.shape == values.shape == (starts[-1],)
        and not (starts[1:] < starts[:-1]).any()
        and ((columns >= 0) & (columns < terms) & (values >= 0) & (values < 1e12)).all()
    )
    if not sound:
        raise ValueError("the arrays of a sparse table do not fit together")
    return csr_array((values, columns, starts), (len(starts) - 1, terms))
