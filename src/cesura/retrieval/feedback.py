"""Relevance feedback: the best passages lend their words to the query, and the worst count against theirs."""

import numpy as np

from cesura.retrieval.concepts import Concepts
from cesura.retrieval.index import Index
from cesura.retrieval.postings import ONCE, places_in
from cesura.retrieval.queries import Queries
from cesura.retrieval.ranking import Ranking, idf
from cesura.runtime.arrays import Floats, Ints
from cesura.topics.counts import Counts, count_terms, normalised
from cesura.topics.relevance import posteriors, relevance_model, topical_relevance

DEPTH = 1000  # of the first ranking
_TOP, _BOTTOM = 10, 50  # passages taken for relevant, and for non-relevant
_TERMS = 50  # kept of each model
_SHARE = 0.4  # s
_AGAINST = 0.3  # a
_SHARPNESS = 6.0  # of P(D | Q), which is a softmax of scores relative to the best
_TOPICAL = 0.5  # the share of TRM that goes through topics; they are too blunt to take it all


def expanded(
    index: Index, queries: Queries, first: Ranking, concepts: Concepts | None, non_relevance: bool
) -> Queries:
    """(1 - s) P(w | Q) + s P(w | RM) - a P(w | NR), scaled to the query's weight. `concepts` gives TRM.

    The last term adds a KL(NR || D) to a KL score.
    """
    top = first.passages[:, :_TOP]
    if (top < 0).all():
        return queries
    bottom = _worst(first.passages, len(index.owners)) if non_relevance else top[:, :0]
    used = np.setdiff1d(np.hstack([top, bottom]), [-1])
    keys, counts = _stem_counts(index, used)

    def retrieved(passages: Ints, weights: Floats) -> Counts:
        rows, places = np.nonzero(passages >= 0)
        columns = np.searchsorted(used, passages[rows, places])
        return count_terms(rows, columns, (len(queries), len(used)), weights[rows, places])

    scores = first.scores[:, :_TOP]
    best = np.abs(np.where(top >= 0, scores, 0)).max(axis=1, keepdims=True, initial=1e-6)
    relevant = retrieved(top, posteriors(_SHARPNESS * scores / best))
    models = [(keys, relevance_model(relevant, counts), _SHARE * (1 - _TOPICAL if concepts else 1))]
    if concepts:
        models.append((concepts.keys, _topical(queries, relevant, used, concepts), _SHARE * _TOPICAL))
    if (bottom >= 0).any():
        models.append((keys, relevance_model(retrieved(bottom, np.ones(bottom.shape)), counts), -_AGAINST))
    masses = np.bincount(queries.owners, queries.weights, len(queries))
    entries = [(queries.owners, queries.keys[queries.terms], (1 - _SHARE) * queries.weights)]
    for own_keys, model, share in models:
        cells = _strongest(model, idf(index.frequencies(own_keys)[1], len(index.owners))).tocoo()
        entries.append((cells.row, own_keys[cells.col], share * masses[cells.row] * cells.data))
    owners, all_keys, weights = map(np.concatenate, zip(*entries, strict=True))
    return Queries.of(owners, all_keys, weights, len(queries))


def _worst(ranked: Ints, passages: int) -> Ints:
    """The end of each ranking, with -1 for none. For a short one, passages that do not match at all."""
    worst = np.full((len(ranked), _BOTTOM), -1)
    spread = np.unique(np.linspace(0, passages - 1, DEPTH).astype(int))
    for row, found in zip(worst, ranked, strict=True):
        if found[0] < 0:
            continue
        if found[-1] < 0:
            unmatched = np.setdiff1d(spread, found)
            end = unmatched[:: max(len(unmatched) // _BOTTOM, 1)][-_BOTTOM:]
        else:
            end = found[max(len(found) // 2, _TOP) :][-_BOTTOM:]
        row[: len(end)] = end
    return worst


def _stem_counts(index: Index, passages: Ints) -> tuple[Ints, Counts]:
    terms, places = index.terms(passages, subwords=False)
    keys, columns = np.unique(terms.keys, return_inverse=True)
    counts = count_terms(terms.owners, columns, (len(passages), len(keys)), terms.all_shares / ONCE)
    return keys, counts[places]


def _topical(queries: Queries, relevant: Counts, used: Ints, concepts: Concepts) -> Counts:
    rows = places_in(concepts.keys, queries.keys)[queries.terms]
    listed = rows >= 0
    shape = (len(queries), len(concepts.keys))
    asked = normalised(count_terms(queries.owners[listed], rows[listed], shape, queries.weights[listed]))
    mixtures = topical_relevance(relevant, concepts.passages[used], concepts.topics, asked)
    return Counts(
        (mixtures @ concepts.topics.terms.T * (relevant.sum(axis=1)[:, None] > 0)).astype(np.float32)
    )


def _strongest(model: Counts, rarities: Floats) -> Counts:
    """Each row's most telling terms, as a distribution."""
    kept = model.sorted_indices()
    for first, stop in zip(kept.indptr[:-1], kept.indptr[1:], strict=True):
        values = kept.data[first:stop]
        values[np.argsort(-values * rarities[kept.indices[first:stop]], kind="stable")[_TERMS:]] = 0
    kept.eliminate_zeros()
    return normalised(kept)
