"""Relevance feedback: the best passages lend their words to the query, and the worst count against theirs."""

import numpy as np

from cesura.retrieval.concepts import Concepts
from cesura.retrieval.index import Index
from cesura.retrieval.postings import ONCE
from cesura.retrieval.queries import Queries
from cesura.retrieval.ranking import Ranking, idf
from cesura.runtime.arrays import Floats, Ints
from cesura.topics.counts import Counts, count_terms, normalised
from cesura.topics.relevance import posteriors, relevance_model, topical_relevance

DEPTH = 1000  # of the first ranking, whose end is taken for non-relevant
TOP, BOTTOM = 10, 50
TERMS = 30
SHARE = 0.4  # of the relevance model in the new query
AGAINST = 0.1  # the weight of KL(NR || D)
SHARPNESS = 4.0
TOPICAL = 0.5


def expanded(
    index: Index, queries: Queries, first: Ranking, concepts: Concepts | None, non_relevance: bool
) -> Queries:
    """(1 - s) P(w | Q) + s P(w | RM) - a P(w | NR), scaled to the query's own weight. `concepts` makes it TRM."""
    found = (first.passages >= 0).sum(axis=1, keepdims=True)
    places = np.arange(first.passages.shape[1])
    top = places < np.minimum(found, TOP)
    bottom = (places >= np.maximum(found - BOTTOM, 2 * TOP)) & (places < found) & non_relevance
    if not top.any():
        return queries
    used, columns = np.unique(first.passages[top | bottom], return_inverse=True)
    keys, counts = _stem_counts(index, used)
    numbers = np.zeros_like(first.passages)
    numbers[top | bottom] = columns

    def retrieved(chosen: np.ndarray, weights: Floats) -> Counts:
        return count_terms(np.nonzero(chosen)[0], numbers[chosen], (len(queries), len(used)), weights[chosen])

    best = np.maximum(np.abs(np.where(top, first.scores, 0)).max(axis=1, keepdims=True), 1e-6)
    relevant = retrieved(top, posteriors(np.where(top, SHARPNESS * first.scores / best, -np.inf)))
    masses = np.bincount(queries.owners, queries.weights, len(queries))
    models = [(keys, relevance_model(relevant, counts), SHARE * (1 - TOPICAL if concepts else 1))]
    if concepts:
        models.append((concepts.keys, _topical(queries, relevant, used, concepts), SHARE * TOPICAL))
    if bottom.any():
        models.append((keys, relevance_model(retrieved(bottom, bottom), counts), -AGAINST))
    entries = [(queries.owners, queries.keys[queries.terms], (1 - SHARE) * queries.weights)]
    for own_keys, model, share in models:
        cells = _strongest(model, idf(index.frequencies(own_keys)[1], len(index.owners))).tocoo()
        entries.append((cells.row, own_keys[cells.col], share * masses[cells.row] * cells.data))
    owners, all_keys, weights = map(np.concatenate, zip(*entries, strict=True))
    return Queries.of(owners, all_keys, weights, len(queries))


def _stem_counts(index: Index, passages: Ints) -> tuple[Ints, Counts]:
    terms, places = index.terms(passages, subwords=False)
    keys, columns = np.unique(terms.keys, return_inverse=True)
    counts = count_terms(terms.owners, columns, (len(passages), len(keys)), terms.all_shares / ONCE)
    return keys, counts[places]


def _topical(queries: Queries, relevant: Counts, used: Ints, concepts: Concepts) -> Counts:
    rows = np.minimum(np.searchsorted(concepts.keys, queries.keys), len(concepts.keys) - 1)[queries.terms]
    listed = concepts.keys[rows] == queries.keys[queries.terms]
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
        values[np.argsort(-values * rarities[kept.indices[first:stop]], kind="stable")[TERMS:]] = 0
    kept.eliminate_zeros()
    return normalised(kept)
