"""Pairs of terms that occur together more often than chance would have it."""

from itertools import pairwise

import numpy as np
from scipy.sparse import vstack

from cesura.runtime.ragged import bounds_of
from cesura.runtime.threads import parallel_map
from cesura.topics.counts import Counts, count_terms, normalised

_PRODUCTS_PER_JOB = 1 << 22


def associations(cues: Counts, documents: Counts, partners: int) -> Counts:
    """P(w | h) - P(w), for the `partners` terms w that add most to the mutual information with each h.

    P(w | h) = sum_m P(D_m | h) P(w | D_m), where row m of `cues` counts the terms h that lead to document m.
    """
    by_cue, models = cues.T.tocsr(), normalised(documents)
    chance = cues.sum(axis=1) @ models
    chance /= max(chance.sum(), 1e-30)
    work = bounds_of(np.diff(models.indptr)[by_cue.indices])[by_cue.indptr[:-1]]
    cuts = [*np.flatnonzero(np.diff(work // _PRODUCTS_PER_JOB, prepend=-1)).tolist(), by_cue.shape[0]]

    def strongest(span: tuple[int, int]) -> Counts:
        given = (normalised(by_cue[slice(*span)]) @ models).tocoo()
        kept = given.data > chance[given.col]
        rows, terms, probs = given.row[kept], given.col[kept], given.data[kept]
        excess = probs - chance[terms]
        information = np.maximum(probs * np.log(probs / chance[terms]) - excess, 0)
        # Positive floats sort as their bits do, so one key orders by row and then by falling information.
        order = np.argsort((rows.astype(np.int64) << 32) - information.astype(np.float32).view(np.int32))
        best = order[np.arange(len(rows)) - np.searchsorted(rows, rows) < partners]
        return count_terms(rows[best], terms[best], given.shape, excess[best])

    return vstack(list(parallel_map(strongest, list(pairwise(cuts)))), format="csr")
