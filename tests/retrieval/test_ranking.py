"""Ranking, against its formulas written out."""

import json
from collections import Counter
from math import log

import numpy as np
import polars as pl
import pytest

import cesura
from cesura.metrics.ranking import average_precisions, found_at_precision
from cesura.retrieval import ranking
from cesura.retrieval.analyser import Analyser
from cesura.retrieval.proximity import WINDOW
from cesura.topics.counts import count_terms
from cesura.topics.documents import DocumentModels

WORDS = [
    first + second for first in ("bal", "cor", "dun", "fim", "gat") for second in ("ko", "mu", "pa", "zo")
]


def indexed(folder, texts, **options):
    path = folder / "documents.jsonl"
    path.write_text("\n".join(json.dumps({"id": name, "text": text}) for name, text in texts.items()))
    cesura.index(path, folder / "index", **options)
    return cesura.Index(folder / "index")


def scores(index, query, **options):
    return dict(cesura.search(index, queries={"q": query}, **options).select("recording", "score").rows())


def names(index, query, **options):
    return [hit.recording for hit in cesura.search(index, query, **options)]


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    random, shares = np.random.default_rng(0), 0.7 ** np.arange(len(WORDS))
    words = {
        f"d{row:02}": list(random.choice(WORDS, random.integers(1, 90), p=shares / shares.sum()))
        for row in range(25)
    }
    texts = {name: " ".join(each) for name, each in words.items()}
    return words, indexed(tmp_path_factory.mktemp("ranking"), texts, subwords=False)


QUERY = [WORDS[1], WORDS[6], WORDS[9]]


def test_bm25_is_its_formula(collection):
    words, index = collection
    mean, expected = np.mean(list(map(len, words.values()))), Counter()
    for term in QUERY:
        holding = [name for name in words if term in words[name]]
        idf = log(1 + (len(words) - len(holding) + 0.5) / (len(holding) + 0.5))
        for name in holding:
            count, norm = words[name].count(term), 1 - ranking.B + ranking.B * len(words[name]) / mean
            expected[name] += idf * count * (ranking.K1 + 1) / (count + ranking.K1 * norm)
    found = scores(index, " ".join(QUERY))
    assert found == pytest.approx(expected, rel=1e-5)
    assert list(scores(index, " ".join(QUERY), limit=7)) == list(found)[:7]
    assert list(found.values()) == sorted(found.values(), reverse=True)


def test_kl_agrees_with_the_shared_document_models(collection):
    words, index = collection
    rows, terms = zip(
        *((row, WORDS.index(word)) for row, own in enumerate(words.values()) for word in own), strict=True
    )
    counts = count_terms(np.array(rows), np.array(terms), (len(words), len(WORDS)))
    models = DocumentModels(counts, ranking.MU, (counts.sum(axis=0) + 1e-9) / len(terms))
    asked = np.array([WORDS.index(term) for term in QUERY])
    expected = models.log_likelihoods(count_terms(np.zeros(3), asked, (1, len(WORDS))))[0]
    expected = dict(zip(words, expected - np.log(models.background[asked]).sum(), strict=True))
    found = scores(index, " ".join(QUERY), ranking="kl")
    assert min(found.values()) < 0 < max(found.values())
    assert found == pytest.approx({name: expected[name] for name in found}, abs=1e-4)
    assert list(found.values()) == sorted(found.values(), reverse=True)


def test_proximity_adds_the_best_window(collection):
    words, index = collection
    plain, near = (scores(index, " ".join(QUERY), proximity=each) for each in (False, True))
    values = {
        term: log((len(plain) + 1) / (sum(term in own for own in words.values()) + 0.5)) for term in QUERY
    }
    for name, score in plain.items():
        windows = (set(words[name][first : first + WINDOW]) for first in range(len(words[name])))
        best = max(sum(values[term] for term in window & set(QUERY)) for window in windows)
        assert near[name] == pytest.approx(score + best, abs=1e-3)


@pytest.fixture(scope="module")
def two_topics(tmp_path_factory):
    random = np.random.default_rng(1)
    topics = {
        "sea": ["boat", "sail", "harbour", "wave", "anchor"],
        "farm": ["cow", "barn", "hay", "plough", "goat"],
    }
    texts = {
        f"{name}{row}": " ".join(random.choice(words, 30))
        for name, words in topics.items()
        for row in range(30)
    }
    texts |= {"a-silent-farm": "barn hay goat " * 5, "z-silent-sea": "sail harbour wave anchor " * 5}
    return indexed(tmp_path_factory.mktemp("topics"), texts, subwords=False)


@pytest.mark.parametrize(
    "options",
    [{"expand": True}, {"ranking": "plsa"}, {"ranking": "lda"}]
    + [{"ranking": "kl", "feedback": each} for each in ("rm", "rm+nr", "trm", "trm+nr")],
)
def test_feedback_and_concepts_find_a_document_without_the_word(two_topics, options):
    assert "z-silent-sea" not in scores(two_topics, "boat")
    found = scores(two_topics, "boat", **options)
    assert found["z-silent-sea"] > max((found[name] for name in found if "farm" in name), default=-np.inf)
    assert names(two_topics, "boat", **options)[0].startswith("sea")
    assert names(two_topics, "zebra", **options) == []


def test_non_relevance_lowers_what_resembles_the_worst(tmp_path):
    texts = {f"good{row}": "jaguar jaguar jaguar forest" for row in range(20)}
    texts |= {f"bad{row}": "jaguar engine " * 1 + "engine " * 20 for row in range(20)}
    index = indexed(tmp_path, texts | {"a": "jaguar engine", "b": "jaguar river"}, subwords=False)
    without, against = (scores(index, "jaguar", feedback=each) for each in ("rm", "rm+nr"))
    assert without["a"] == without["b"]
    assert against["a"] < against["b"]


@pytest.fixture(scope="module")
def spoken(tmp_path_factory):
    texts = {
        "name": "next we hear from mister gorba chev of moscow",
        "words": "super bowl fifty was in twenty sixteen said the n f l",
        "digits": "Room 237 opened in 1984.",
        "stray": "the telephone rang",
        "stop": "To be, or not to be",
        "chinese": "我们明天在北京大学开会。然后讨论预算问题。",
        "shuffled": "京都的大雪在北方学校",
        "thai": "วันนี้ฉันไปโรงเรียนกับเพื่อน",
        "accent": "Un CAFÉ à Zürich",
        "empty": "",
    }
    return indexed(tmp_path_factory.mktemp("spoken"), texts)


@pytest.mark.parametrize(
    ("query", "name", "marked"),
    [
        ("Gorbachov", "name", ["gorba chev"]),
        ("2016", "words", ["twenty sixteen"]),
        ('"Bowl 50"', "words", ["bowl fifty"]),
        ('"NFL"', "words", ["n f l"]),
        ("nineteen eighty-four", "digits", ["1984."]),
        ("to be or not", "stop", ["To be, or not"]),
        ("北京大学", "chinese", ["北京大学"]),
        ('"预算"', "chinese", ["预算"]),
        ("โรงเรียน", "thai", None),
        ("zurich cafe", "accent", ["CAFÉ", "Zürich"]),
    ],
)
def test_what_is_said_is_found_however_it_is_written(spoken, query, name, marked):
    hit = cesura.search(spoken, query)[0]
    assert hit.recording == name
    assert marked in (None, [hit.text[begin:end] for begin, end in hit.marks])


@pytest.mark.parametrize("query", ["phonetics", "???", '"', '"..."', "\udcff"])
def test_stray_sub_words_and_signs_are_no_hits(spoken, query):
    assert cesura.search(spoken, query) == []


def test_a_document_is_a_query(two_topics, tmp_path):
    similar = names(two_topics, None, like="z-silent-sea", limit=5)
    assert len(similar) == 5
    assert all(name.startswith("sea") for name in similar)
    (tmp_path / "query.txt").write_text('The "cow" is in\nthe barn')
    assert names(two_topics, tmp_path / "query.txt") == names(two_topics, "cow barn")


def test_the_analyser_knows_languages():
    assert Analyser("en").terms("Uh, we're re- redesigning Ann's buttons") == ["redesign", "ann", "button"]
    assert Analyser("German").terms("Die Häuser und äh das Haus") == ["haus", "haus"]
    assert Analyser("xx").terms("The cats") == ["the", "cats"]


def test_metrics():
    run = pl.DataFrame({"query": list("aaab"), "recording": list("xyzx"), "rank": [1, 2, 3, 1]})
    relevant = pl.DataFrame({"query": list("aaab"), "recording": list("xzwy")})
    assert average_precisions(run, relevant)["ap"].to_list() == pytest.approx([(1 + 2 / 3) / 3, 0])
    confidences, correct = np.array([0.9, 0.5, 0.5, 0.1]), np.array([True, True, False, True])
    assert [found_at_precision(confidences, correct, each) for each in (1, 0.75)] == [1, 3]
