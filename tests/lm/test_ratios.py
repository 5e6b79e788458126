import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from commands import printed
from planted import paused_dialogue, write_words

import cesura
from cesura import CesuraError, Layout
from cesura.corpus.build import build_corpus
from cesura.corpus.vocabulary import END
from cesura.lm.ratios.model import RatiosModel
from cesura.prosody.layout import Window

PAUSE = Window("pause", "speaker", "past")
VOLUME = Window("volume", "speaker", "past", 0, 50)
TRAIN, DEV, TEST = paused_dialogue(0, 12), paused_dialogue(1), paused_dialogue(2)


def train(**options):
    return cesura.train("ratios", TRAIN, dev=DEV, **options)


def cut(model, corpus=TEST):
    return cesura.evaluate(model, corpus)["cut"]


def with_exponents(model, exponents):
    ratios = replace(model.ratios, exponents=exponents.astype(np.float32))
    return RatiosModel(model.base, model.reference, model.layout, model.rotation, ratios)


@pytest.fixture(scope="module")
def model():
    return train()


@pytest.mark.parametrize("basis", ["both", "raw", "components"])
def test_finds_a_planted_effect_and_saves_it(basis, tmp_path):
    model = train(basis=basis)
    assert cut(model) > 8
    assert (model.needs, model.look_ahead) == ({"times"}, False)
    cesura.save(model, tmp_path / "model")
    assert np.array_equal(cesura.load(tmp_path / "model").score(TEST).words, model.score(TEST).words)


def test_distributions_follow_the_formula(model):
    rows, ratios = np.arange(300), model.ratios
    expected = model.base.distribution(TEST, rows).astype(float)
    stops, expected[:, END] = expected[:, END].copy(), 0
    for exponent, table, bins in zip(ratios.exponents, ratios.log_ratios, model.bins(TEST), strict=True):
        expected *= np.exp(table[bins[rows]][:, ratios.classes]) ** exponent
    expected *= ((1 - stops) / expected.sum(1))[:, None]
    expected[:, END] = stops
    np.testing.assert_allclose(model.distribution(TEST, rows), expected, rtol=1e-4)


@pytest.mark.parametrize(
    "options", [{"min_count": 1}, {"min_count": 60, "order": 4}, {"vocab_size": 9, "order": 1}]
)
def test_scores_equal_the_distributions(options):
    model = train(**options)
    rows = np.arange(len(TEST))
    expected = np.log(model.distribution(TEST, rows)[rows, model.vocabulary.encode(TEST)])
    np.testing.assert_allclose(model.score(TEST).words, expected, atol=2e-5)


@pytest.mark.parametrize("options", [{"components": 4}, {"layout": Layout((PAUSE,))}])
def test_tuned_exponents_are_at_the_peak_of_the_exact_likelihood(options):
    model = train(**options)
    tuned = model.ratios.exponents
    steps = 0.25 * np.vstack([np.eye(len(tuned)), -np.eye(len(tuned))])
    assert max(cut(with_exponents(model, tuned + step), DEV) for step in steps) < cut(model, DEV) + 0.02


def test_shuffled_prosody_gives_no_cut():
    assert cut(train(layout=replace(Layout.load("timing"), shuffled=True))) < 0.3


def test_the_thesis_recipe():
    facts = train(components=5, bins=4, exponent=0.3, pseudocount=1, marginal=True).describe()
    assert (facts["bins"], list(facts["exponents"].values())) == (4, [0.3] * 5)
    assert all(name.startswith("component") for name in facts["exponents"])


def test_no_prosody_scores_as_the_base_and_needs_no_times(model, tmp_path):
    cesura.save(train(no_prosody=True, look_ahead=True), tmp_path / "plain")
    plain = cesura.load(tmp_path / "plain")
    assert (cut(plain), plain.needs, plain.look_ahead) == (0, set(), False)
    assert np.array_equal(plain.score(TEST).words, model.without_prosody().score(TEST).words)
    np.testing.assert_allclose(plain.distribution(TEST, [3]), model.base.distribution(TEST, [3]), rtol=1e-5)


def test_builds_on_a_model_that_is_no_ngram():
    base = train(layout=Layout((Window("activity", "interlocutor", "past", 0, 500),)))
    assert cut(train(base=base)) > cut(base) + 8


def test_one_job_and_two_agree(model):
    for count in (1, 2):
        with cesura.jobs(count):
            assert np.array_equal(train().ratios.exponents, model.ratios.exponents)


@pytest.mark.parametrize("words", [2, 5, 30, 300])
@pytest.mark.parametrize("options", [{}, {"look_ahead": True}, {"components": 25, "exponent": 0.3}])
def test_tiny_corpora_with_no_dev(words, options):
    model = cesura.train("ratios", paused_dialogue(3, 1, words), **options)
    np.testing.assert_allclose(model.distribution(TEST, range(50)).sum(1), 1, rtol=1e-5)


def test_words_without_times_are_scored(model):
    untimed = build_corpus(pl.DataFrame({"conversation": "plain", "text": ["so", "w1", "unheard"]}))
    assert np.isfinite(model.score(cesura.Corpus.concat([TEST, untimed])).words).all()


def test_says_what_it_needs(caplog):
    text = build_corpus(pl.DataFrame({"text": ["a", "b", "c"] * 9}))
    with pytest.raises(CesuraError, match="needs word times, and the corpus has none"):
        cesura.train("ratios", text)
    with pytest.raises(CesuraError, match="--dev has none"):
        cesura.train("ratios", TRAIN, dev=text)
    with pytest.raises(CesuraError, match="each needs audio"):
        train(layout="thesis", look_ahead=True)
    with pytest.raises(CesuraError, match="each needs --look-ahead"):
        train(layout=Layout((PAUSE._replace(direction="future"),)))
    assert train(layout=Layout((PAUSE, VOLUME))).input_names == [PAUSE.name]
    assert "Using 1 of the layout's 2 windows; the rest need audio" in caplog.text


@pytest.mark.parametrize(
    "options", [{"bins": 1}, {"bins": 300}, {"exponent": np.nan}, {"basis": "x"}, {"components": 0}]
)
def test_bad_options_are_refused(options):
    with pytest.raises(CesuraError):
        train(**options)


@pytest.mark.parametrize("name", ["classes", "windows", "exponents", "edges"])
def test_arrays_that_do_not_fit_are_refused(model, name):
    record = model.to_record()
    array = record.arrays[name]
    record.arrays[name] = array + 1000 if array.dtype.kind in "iu" else array[1:]
    with pytest.raises(ValueError, match="do not fit"):
        RatiosModel.from_record(record)


def test_command(tmp_path):
    words = write_words(TRAIN, tmp_path / "words.csv")
    assert re.search(
        r"exponents\n.*speaker past pause",
        printed(tmp_path, "train", "ratios", words, "-o", "model"),
        re.DOTALL,
    )
    with pytest.raises(CesuraError, match=r"model\.arpa: only n-gram models"):
        printed(tmp_path, "train", "ratios", "unread.csv", "-o", "model.arpa")
    assert cut(tmp_path / "model") > 8
