"""The compiled decoder against the enumeration of every sequence of events."""

from functools import cache
from itertools import product

import numpy as np
import pytest

from cesura.corpus.vocabulary import END, Vocabulary
from cesura.lm.events import hidden as hidden_module
from cesura.lm.events.completion import complete
from cesura.lm.events.hidden import HiddenEvents
from cesura.lm.events.summing import Utterances
from cesura.lm.ngram.recipe import Recipe

VOCABULARY, EVENTS = Vocabulary("abcde"), 4
RECIPES = [Recipe(2), Recipe(3), Recipe(4), Recipe(3, prune=3e-3)]


def trained(recipe):
    rng = np.random.default_rng(0)
    ids = rng.integers(3, 8, 600)
    events = np.where(rng.random(600) < 0.5, (ids + np.roll(ids, -1)) % EVENTS, 0)
    return HiddenEvents.fit(ids, events, np.arange(600) % 100 == 99, VOCABULARY, EVENTS, recipe)


def enumerated(hidden, ids, weights):
    """Every sequence of events, and its P(W, E) times its weights, from the n-gram's own distributions."""
    after = cache(lambda history: hidden.ngram.distributions_after([history])[0].astype(float))
    names, tokens = hidden.ngram.vocabulary.words, hidden.tokens
    paths, scores = np.array(list(product(range(EVENTS), repeat=len(ids)))), []
    for path in paths:
        history, score = "", 1.0
        for place, (word, event) in enumerate(zip(ids, path, strict=True)):
            score *= after(history)[word] / (1 - after(history)[tokens[1:]].sum())
            history += f" {names[word]}"
            chances = after(history)[tokens[1:]]
            score *= weights[place, event] * (chances[event - 1] if event else 1 - chances.sum())
            if event:
                history = "" if tokens[event] == END else f"{history} {names[tokens[event]]}"
        scores.append(score)
    return paths, np.array(scores)


@pytest.mark.parametrize("recipe", RECIPES, ids=str)
def test_posteriors_and_viterbi_equal_brute_force(recipe):
    hidden, rng = trained(recipe), np.random.default_rng(1)
    bounds = np.array([0, 5, 6, 10])
    ids, weights = rng.choice([0, 3, 4, 5, 6, 7], 10), rng.lognormal(0, 1, (10, EVENTS))
    weights[2, :2] = 0
    posteriors, best = hidden.posteriors(ids, bounds, weights), hidden.viterbi(ids, bounds, weights)
    for span in map(slice, bounds, bounds[1:]):
        paths, scores = enumerated(hidden, ids[span], weights[span])
        wanted = [np.bincount(column, scores) / scores.sum() for column in paths.T]
        np.testing.assert_allclose(posteriors[span], wanted, atol=1e-5)
        assert best[span].tolist() == paths[scores.argmax()].tolist()


def test_samples_follow_the_posterior():
    hidden, ids, copies = trained(Recipe(3)), np.array([3, 5, 4]), 20_000
    weights = np.array([[1, 2, 1, 0], [1, 1, 3, 1], [1, 1, 1, 1.0]])
    paths, scores = enumerated(hidden, ids, weights)
    tiled = np.tile(ids, copies), 3 * np.arange(copies + 1), np.tile(weights, (copies, 1))
    drawn = hidden.sample(*tiled, np.random.default_rng(0)).reshape(-1, 3) @ [EVENTS**2, EVENTS, 1]
    np.testing.assert_allclose(
        np.bincount(drawn, minlength=len(paths)) / copies, scores / scores.sum(), atol=0.01
    )
    assert (scores[drawn] > 0).all()


def test_a_long_stream_in_pieces_equals_the_whole(monkeypatch):
    hidden, rng = trained(Recipe(3)), np.random.default_rng(2)
    given = rng.integers(3, 8, 3_000), np.array([0, 2_500, 3_000]), rng.lognormal(0, 1, (3_000, EVENTS))
    posteriors, path = hidden.posteriors(*given), hidden.viterbi(*given)
    monkeypatch.setattr(hidden_module, "_PIECE", 300)
    np.testing.assert_allclose(hidden.posteriors(*given), posteriors, atol=1e-12)
    assert (hidden.viterbi(*given) == path).all()


@pytest.mark.parametrize("recipe", RECIPES, ids=str)
def test_the_language_model_sums_over_events_and_to_one(recipe):
    hidden, rng, ending = trained(recipe), np.random.default_rng(3), np.array([0.02, 0.6, 0.1, 0.05])
    ids, bounds, likelihoods = rng.integers(3, 8, 9), np.array([0, 4, 5, 9]), rng.lognormal(0, 1, (9, EVENTS))
    utterances = Utterances(hidden, ending, ids, bounds, likelihoods)
    weights = likelihoods[:4] * [1 - ending, 1 - ending, 1 - ending, ending]
    assert utterances.scores(joint=True).totals(bounds)[0] == pytest.approx(
        np.log(enumerated(hidden, ids[:4], weights)[1].sum()), abs=1e-4
    )

    rows, scores = utterances.predictor()(np.arange(9)), utterances.scores()
    np.testing.assert_allclose(rows.sum(axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(np.log(rows[np.arange(9), ids]), scores.words, atol=1e-4)
    np.testing.assert_allclose(np.log1p(-rows[:, END]), scores.going_on, atol=1e-5)

    deaf = Utterances(hidden, ending, ids, bounds, np.ones_like(likelihoods))
    assert deaf.scores(joint=True).totals(bounds) == pytest.approx(deaf.scores().totals(bounds))


def test_em_learns_from_unlabelled_text_what_the_labels_never_showed():
    """Sentences end in a or b, and begin with c or d. The labels show only a and c, and b never meets d."""
    rng = np.random.default_rng(0)
    ids = VOCABULARY.lookup(list("ceea" * 100 + "deeaceebceeaceea" * 250))
    places = np.arange(len(ids))
    allowed = np.column_stack([places % 4 != 3, places % 4 == 3]) | (places >= 400)[:, None]

    def chance(rows):
        given = ids[rows], places[rows] % 200 == 199, allowed[rows], np.ones(allowed[rows].shape)
        hidden, _ = complete(*given, VOCABULARY, Recipe(3), 6, rng)
        return hidden.posteriors(np.array([7, 7, 4, 6, 7, 7]), np.array([0, 6]), np.ones((6, 2)))[2, 1]

    assert chance(slice(400)) < 0.5 < 0.8 < chance(slice(None))
