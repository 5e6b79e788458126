import numpy as np
import pytest
from scipy.special import digamma, softmax

from cesura.runtime.threads import jobs
from cesura.topics import latent, pairs
from cesura.topics.counts import Counts, count_terms
from cesura.topics.documents import DocumentModels
from cesura.topics.latent import Topics, exp_digamma, fit_topics
from cesura.topics.relevance import non_relevance_model, relevance_model, retrieve, topical_relevance

PLANTED = np.kron(np.eye(3), np.full(10, 0.1))


@pytest.fixture(scope="module")
def counts():
    random = np.random.default_rng(0)
    rows = [random.multinomial(80, share @ PLANTED) for share in random.dirichlet([0.2] * 3, 60)]
    return Counts(np.array(rows, np.float32))


def test_occurrences_add_up():
    counts = count_terms(np.array([0, 0, 2]), np.array([1, 1, 0]), (3, 2), np.array([0.5, 0.25, 1]))
    assert counts.toarray().tolist() == [[0, 0.75], [0, 0], [1, 0]]


def test_likelihoods_equal_the_dense_formula(counts):
    dense = counts.toarray()
    models = (dense + 50 * dense.sum(0) / dense.sum()) / (dense.sum(1, keepdims=True) + 50)
    found = DocumentModels(counts, 50).log_likelihoods(counts[:4])
    np.testing.assert_allclose(found, dense[:4] @ np.log(models).T, rtol=1e-5)


def test_exp_digamma_matches_scipy():
    values = np.geomspace(0.1, 1e6, 500, dtype=np.float32)
    exp_digamma(values, results := np.empty_like(values))
    np.testing.assert_allclose(results, np.exp(digamma(values)), rtol=3e-3)


@pytest.mark.parametrize("method", ["plsa", "lda"])
def test_planted_topics_are_found_and_folded_in(counts, method):
    topics, documents = fit_topics(counts, 3, method)
    assert (PLANTED @ topics.terms).max(axis=1).min() > 0.095
    np.testing.assert_allclose(topics.fold_in(counts), documents, atol=0.02)
    np.testing.assert_allclose(topics.fold_in(Counts((1, 30), dtype=np.float32)), 1 / 3, rtol=1e-5)
    np.testing.assert_array_equal(Topics.from_record(topics.to_record()).terms, topics.terms)


def test_threads_do_not_change_the_topics(counts, monkeypatch):
    monkeypatch.setattr(latent, "_THREADED_CELLS", 0)
    fits = []
    for count in (1, 3):
        with jobs(count):
            fits.append(fit_topics(counts, 4, "lda", passes=6)[0].terms)
    np.testing.assert_array_equal(*fits)


def test_relevance_models_equal_their_formulas(counts):
    queries, dense = counts[:2] / 20, counts.toarray() / 80
    scores = DocumentModels(counts, 50).log_likelihoods(queries)
    scores[:, 0] = -np.inf
    retrieved, (topics, shares) = retrieve(scores, 5), fit_topics(counts, 3)
    for query, row in enumerate(scores):
        order = np.argsort(-row)
        best, weights = order[:5], softmax(row[order[:5]])
        rm = relevance_model(retrieved, counts).toarray()[query]
        np.testing.assert_allclose(rm, weights @ dense[best], atol=1e-6)
        joint = weights @ shares[best] * np.prod(topics.terms.T.astype(float) ** queries.toarray()[query], 1)
        trm = topical_relevance(retrieved, shares, topics, queries)[query]
        np.testing.assert_allclose(trm, joint / joint.sum(), atol=1e-4)
        nr = non_relevance_model(scores, 4, counts).toarray()[query]
        np.testing.assert_allclose(nr, dense[order[-5:-1]].mean(0), atol=1e-6)


def test_a_query_with_every_document_barred_retrieves_nothing(counts):
    assert relevance_model(retrieve(np.full((1, 60), -np.inf), 5), counts).sum() == 0


def test_associations_equal_the_dense_formula(counts, monkeypatch):
    monkeypatch.setattr(pairs, "_PRODUCTS_PER_JOB", 2_000)
    cues, models = counts[:-1].toarray(), counts[1:].toarray() / 80
    given, chance = cues.T @ models / cues.sum(0)[:, None], models.mean(0)
    information = np.where(given > chance, given * np.log(given / chance) - given + chance, 0)
    kept = (information > 0) & (information >= np.sort(information, axis=1)[:, [-4]])
    found = pairs.associations(counts[:-1], counts[1:], 4).toarray()
    np.testing.assert_allclose(found, (given - chance) * kept, atol=1e-6)
