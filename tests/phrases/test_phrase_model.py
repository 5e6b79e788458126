from itertools import product

import numpy as np
import polars as pl
import pytest
from commands import printed

import cesura
from cesura.acoustic.lexicon import LETTERS, Lexicon
from cesura.acoustic.model import SILENCES, AcousticModel
from cesura.corpus.build import build_corpus
from cesura.corpus.vocabulary import BEGIN, END
from cesura.decode.hmm import hmm_network
from cesura.decode.search import Settings
from cesura.hypotheses.paths import best_paths
from cesura.lm.ngram.model import NgramModel
from cesura.lm.phrases.book import Phrasebook, numbered
from cesura.lm.steps import Steps
from cesura.tasks.ctc_decoder import search_with

DIGITS = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "42"]


def corpus_of(lines):
    return build_corpus(pl.DataFrame({"text": lines, "utterance": range(len(lines))}))


def requests(seed, count=300):
    """Set phrases whose middles a bigram confuses. A breath comes before "please", and never before "now"."""
    generator = np.random.default_rng(seed)
    openings = ["i want to call", "you have to pay", "i have a card", "uh call number {} {}"]
    lines = (
        f"{generator.choice(openings)} {generator.choice(['[breath] please', 'now'])}" for _ in range(count)
    )
    return corpus_of([line.format(*generator.choice(DIGITS, 2)) for line in lines])


TRAIN, DEV, TEST = requests(0), requests(1), requests(2, 40)


def segmentations(book, tokens):
    """Each one's log probability, from the n-gram over units."""
    ngram = NgramModel(numbered(book.units.starts[1]), book.units)
    units = {phrase: unit for unit, phrase in enumerate(book.phrases, book.tokens)}
    units |= {(token,): token for token in range(book.tokens)}
    found = {}
    for cuts in product([False, True], repeat=len(tokens) - 1):
        parts = [units.get(tuple(part)) for part in np.split(tokens, np.flatnonzero(cuts) + 1)]
        if None not in parts:
            scores = ngram.score_ids(parts, [0, len(parts)])
            found[tuple(parts)] = scores.words.sum() + scores.ends.sum()
    return found


@pytest.mark.parametrize("order", [1, 2, 3])
def test_the_sum_and_the_best_of_the_segmentations_equal_brute_force(order):
    generator, phrases = (
        np.random.default_rng(order),
        [(3, 4), (4, 3), (3, 3), (3, 4, 5), (4, 5, 3, 4), (5, 5, 5)],
    )
    book = Phrasebook.count(Steps(generator.integers(3, 11, 120), np.arange(0, 121, 4)), 6, phrases, order)
    text = Steps(
        np.append([3, 4, 5, 3, 4, 3, 3], generator.choice([0, 3, 3, 4, 4, 5, 5], 133)), np.arange(0, 141, 7)
    )
    scores, best = book.score(text), book.segment(text)
    for index, tokens in enumerate(text.ids.reshape(-1, 7)):
        each = segmentations(book, tokens)
        total = scores.words[7 * index : 7 * index + 7].sum() + scores.ends[index]
        assert total == pytest.approx(np.logaddexp.reduce(list(each.values())), abs=1e-4)
        chosen = tuple(best.ids[best.bounds[index] : best.bounds[index + 1]])
        assert each[chosen] == pytest.approx(max(each.values()), abs=1e-4)


@pytest.mark.parametrize("options", [{}, {"events": "drop"}, {"order": 1}, {"order": 3, "dev": None}])
def test_distributions_are_normalised_and_agree_with_a_saved_models_scores(options, tmp_path):
    model = cesura.train("phrases", TRAIN, **{"dev": DEV, "numbers": True} | options)
    cesura.save(model, tmp_path / "m.cesura")
    scores, found = cesura.load(tmp_path / "m.cesura").score(TEST), model.distribution(TEST, range(len(TEST)))
    assert found.sum(axis=1) == pytest.approx(1, abs=1e-4)
    assert not found[:, BEGIN].any()
    assert np.log(found[range(len(TEST)), model.vocabulary.encode(TEST)]) == pytest.approx(
        scores.words, abs=1e-3
    )
    assert 1 - found[:, END] == pytest.approx(np.exp(scores.going_on), abs=1e-4)


@pytest.fixture(scope="module")
def kept():
    return cesura.train("phrases", TRAIN, dev=DEV)


def test_it_learns_phrases_with_classes_and_events_and_beats_the_word_bigram(kept):
    dropped = cesura.train("phrases", TRAIN, dev=DEV, events="drop")
    learned = kept.phrases["phrase"]
    assert all(
        learned.str.contains(part, literal=True).any()
        for part in ("have to", "<number> <number>", "[breath] please", "uh call")
    )
    assert not dropped.phrases["phrase"].str.contains("breath|uh").any()
    models = (kept, dropped, cesura.train("ngram", TRAIN, order=2))
    first, second, bigram = (cesura.evaluate(model, TEST)["word_perplexity"] for model in models)
    assert first < 0.95 * second < 0.9 * bigram
    assert cesura.predict(dropped, "you have to", top=1)["next"][0]["word"] == "pay"


def test_a_later_event_leaves_earlier_scores_alone(kept):
    plain, breathy = (
        kept.score(corpus_of([f"i want to call {end}"])).words for end in ("now", "[breath] now")
    )
    assert np.array_equal(plain[:4], breathy[:4])
    assert plain[4] > breathy[4] + 2


def test_a_class_file_lends_tiny_text_its_unseen_words(tmp_path):
    (tmp_path / "text.txt").write_text("see you monday\nsee you friday\nyou see friday\nsee me\n")
    (tmp_path / "classes.csv").write_bytes(b"\xef\xbb\xbfclass,word\r\nDay,Monday,Friday,Sunday\r\n\r\n")
    model = cesura.train("phrases", tmp_path / "text.txt", classes=tmp_path / "classes.csv")
    following = {each["word"]: each["probability"] for each in cesura.predict(model, "see you")["next"]}
    assert cesura.info(model)["classes"] == ["<day>"]
    assert following["friday"] == pytest.approx(5 * following["sunday"])


def test_the_commands_train_and_list(tmp_path):
    cesura.export(TRAIN, tmp_path / "text.csv")
    printed(tmp_path, "train", "phrases", "text.csv", "-o", "m.cesura")
    assert "[breath] please" in printed(tmp_path, "phrases", "m.cesura")


@pytest.fixture(scope="module")
def spelled():
    lines = ["a ab b", "b ab a", "a ab b ba", "bb [noise] a", "b ab a bb"] * 5
    return cesura.train("phrases", corpus_of(lines), dev=corpus_of(lines), classes={"long": ["ba", "bb"]})


def test_the_decoder_scores_each_sentence_by_its_best_segmentation(spelled):
    scores = np.log(np.random.default_rng(0).dirichlet(np.ones(4), 8))
    wide = {"beam": 60, "max_active": 10**6, "lattice_beam": 60, "unknown_rate": 0}
    found = cesura.ctc_decoder(["<pad>", "|", "a", "b"], spelled, **wide).nbest(scores, 200)
    assert len(spelled.phrases)
    assert ("a", "ab", "b") in [each.tokens for each in found]
    for each in (each for each in found if each.tokens):
        ids = spelled.vocabulary.lookup(each.tokens)
        best = max(segmentations(spelled.book, spelled.tokens.of[ids]).values())
        assert each.language == pytest.approx(best + spelled.tokens.shares[ids].sum(), abs=1e-3)


def test_the_hmm_decoder_places_the_models_events(spelled):
    units = {SILENCES[0]: [0], SILENCES[1]: [0], "a": [1], "b": [2], "=noise": [3]}
    acoustic = AcousticModel(units, None, np.full(4, 0.5), Lexicon([], LETTERS), ("[noise]",))
    search = search_with(
        spelled, lambda ngram: hmm_network(acoustic, ngram), Settings(2.0, 0.0, 100, 10**4, 10)
    )
    best = best_paths(search.lattice(50 * np.eye(4)[[2, 2, 3, 1]], 0.01))[0]
    assert best.tokens == ("bb", "[noise]", "a")
    assert best.language > np.log(0.05)
