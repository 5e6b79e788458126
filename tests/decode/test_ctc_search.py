"""The search against enumeration of every alignment."""

from itertools import groupby, product
from math import log

import numpy as np
import pytest

import cesura
from cesura.corpus.vocabulary import END, UNKNOWN
from cesura.decode import search
from cesura.tasks.ctc_decoder import ctc_decoder

WIDE = {"beam": 1e4, "max_active": 10**6, "lattice_beam": 1e4, "lm_weight": 0.7, "word_penalty": -0.4}
LETTERS, PIECES = ["<pad>", "|", "a", "b"], ["▁a", "▁b", "b", "▁ab", "<blank>"]


@pytest.fixture(scope="module")
def ngram(tmp_path_factory):
    path = tmp_path_factory.mktemp("lm") / "text.txt"
    path.write_text("a ab\nab ab b\na a\nabb a b\nb\nbb a ab\n")
    return cesura.train("ngram", path)


def random_scores(seed, frames, labels):
    return np.log(np.random.default_rng(seed).dirichlet(np.full(len(labels), 0.7), frames))


def best_alignments(scores, labels):
    """For each word sequence, the score of its best alignment."""
    best = {}
    for path in product(range(len(labels)), repeat=len(scores)):
        text = "".join(labels[column] for column, _ in groupby(path) if "<" not in labels[column])
        if labels is LETTERS or text[:1] in ("", "▁"):
            words = tuple(text.replace("|", " ").replace("▁", " ").split())
            best[words] = max(best.get(words, -np.inf), scores[range(len(scores)), path].sum())
    return best


def language_score(ngram, words, unknown=None):
    state, total = ngram.begin(), 0.0
    for word in words:
        entry = ngram.vocabulary.ids.get(word, UNKNOWN)
        score, state = ngram.advance(state, entry)
        total += score + (unknown(word) if entry == UNKNOWN else 0)
    return total + ngram.advance(state, END)[0]


@pytest.mark.parametrize("labels", [LETTERS, PIECES], ids=["letters", "pieces"])
@pytest.mark.parametrize("seed", range(3))
def test_the_best_path_is_the_best_of_all_alignments(ngram, labels, seed):
    scores = random_scores(seed, 6, labels)
    acoustic = {
        w: s for w, s in best_alignments(scores, labels).items() if set(w) <= {*ngram.vocabulary.words}
    }
    totals = {w: s + 0.7 * language_score(ngram, w) - 0.4 * len(w) for w, s in acoustic.items()}
    found = ctc_decoder(labels, ngram, unknown_rate=0, **WIDE).nbest(scores, 20)
    assert [each.tokens for each in found[:3]] == sorted(totals, key=totals.get, reverse=True)[:3]
    assert found[0].acoustic == pytest.approx(acoustic[found[0].tokens], abs=1e-4)
    for each in found:
        assert each.language == pytest.approx(language_score(ngram, each.tokens), abs=1e-4)
        assert each.score == pytest.approx(each.acoustic + 0.7 * each.language - 0.4 * len(each.tokens))
        assert each.score <= totals[each.tokens] + 1e-4


@pytest.mark.parametrize("labels", [LETTERS, PIECES], ids=["letters", "pieces"])
def test_with_no_ngram_each_last_word_keeps_its_best_history(labels):
    scores = random_scores(5, 5, labels)
    best = best_alignments(scores, labels)
    found = ctc_decoder(labels, **WIDE | {"word_penalty": 0}).nbest(scores, 1000)
    winners = {words[-1:]: words for words in sorted(best, key=best.get)}.values()
    scored = {each.tokens: each.score for each in found}
    assert [scored[words] for words in winners] == pytest.approx([best[words] for words in winners], abs=1e-4)


def clear(text):
    return np.eye(4)[["_|ab".index(letter) for letter in text]] * 30


def test_an_unknown_word_is_spelled_timed_and_charged(ngram):
    decoder = ctc_decoder(LETTERS, ngram, unknown_rate=0.1)
    best = decoder.nbest(clear("__aab_|_baa_ab__"))[0]
    assert (best.tokens, best.starts, best.ends) == (("ab", "baab"), (0.04, 0.16), (0.1, 0.28))
    letters = decoder.search.network.letter_scores
    cost = log(0.1) - ngram.trie.logprobs[UNKNOWN] + 2 * letters[2] + 2 * letters[3]
    assert best.language == pytest.approx(language_score(ngram, best.tokens, lambda _: cost), abs=1e-4)
    assert best.acoustic == pytest.approx(0, abs=1e-4)


def test_scores_may_be_logits_probabilities_or_a_batch_of_one(ngram):
    scores, decoder = random_scores(1, 15, LETTERS), ctc_decoder(LETTERS, ngram)
    forms = (scores + 7, np.exp(scores), scores[None], np.asfortranarray(scores))
    assert {decoder.text(form) for form in forms} == {decoder.text(scores)}
    assert decoder.text(scores[:0]) == ""


def test_upper_case_labels_and_an_unnamed_blank(ngram):
    assert ctc_decoder([" ", "A", "B"], ngram).text(clear("ab|bab")[:, [1, 2, 3, 0]]) == "ab bab"


def test_buffers_that_grow_give_the_same_result(ngram, monkeypatch):
    scores, decoder = random_scores(2, 12, LETTERS), ctc_decoder(LETTERS, ngram)
    roomy = decoder.nbest(scores)
    monkeypatch.setattr(search, "_FIRST_ROOM", 16)
    monkeypatch.setattr(search, "_room", search._Room())
    assert decoder.nbest(scores) == roomy
    assert min(search._room.sizes) > 16


def test_sound_that_stops_inside_a_word_keeps_the_words_before(ngram):
    assert ctc_decoder(["_", "|", "a", "b"], ngram, unknown_rate=0).text(clear("a|ab|ba")).startswith("a ab")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda lm: ctc_decoder(LETTERS, lm).text(np.zeros((4, 9))), "9 columns"),
        (lambda lm: ctc_decoder(LETTERS, lm).text(np.full((4, 4), np.nan)), "NaN"),
        (lambda lm: ctc_decoder(["_", "|", "я"], lm), "cannot spell"),
        (lambda lm: ctc_decoder(LETTERS, lm, beam=0), "--beam"),
        (lambda lm: ctc_decoder(LETTERS, lm).nbest(np.zeros((4, 4)), 10**6), "--nbest"),
    ],
)
def test_bad_input_is_explained(ngram, call, message):
    with pytest.raises(cesura.CesuraError, match=message):
        call(ngram)
