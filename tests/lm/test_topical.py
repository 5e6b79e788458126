import pickle
import re
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest
from commands import printed

import cesura
from cesura.corpus.build import build_corpus
from cesura.corpus.table import Corpus
from cesura.corpus.vocabulary import BEGIN, END
from cesura.lm.mixture import Mixture
from cesura.lm.registry import model_from_record
from cesura.lm.rivals import Rivals
from cesura.lm.topical.history import BLOCK_WORDS, MEMORY
from cesura.lm.topical.passages import Training
from cesura.lm.topical.tuning import fit_weights
from cesura.runtime.threads import jobs

KINDS = {"cache": "cache", "triggers": "triggers", "plsa": "topics", "lda": "topics"}
KINDS |= dict.fromkeys(["rm", "trm", "prm", "tprm"], "relevance")
RELEVANCE = ["rm", "trm", "prm", "tprm"]


def said(random, topic, count):
    """Half common words, and half from one of six topics of forty words."""
    return [
        f"c{random.integers(8)}" if random.random() < 0.5 else f"t{topic}_{random.integers(40)}"
        for _ in range(count)
    ]


def corpus_of(talks):
    """From each name to its utterances, which two speakers say in turn."""
    rows = [
        {
            "conversation": name,
            "utterance": f"{name}-{turn}",
            "speaker": "AB"[turn % 2],
            "text": word,
            "word": word,
        }
        for name, utterances in talks.items()
        for turn, words in enumerate(utterances)
        for word in words
    ]
    return build_corpus(pl.DataFrame(rows))


def talks(seed, count, turns=16):
    random = np.random.default_rng(seed)
    return {
        f"{seed}-{n:02}": [said(random, n % 6, random.integers(1, 22)) for _ in range(turns)]
        for n in range(count)
    }


TRAIN, DEV, TEST = corpus_of(talks(0, 24, 24)), corpus_of(talks(1, 6)), corpus_of(talks(2, 6))


@cache
def trained(method, **options):
    return cesura.train(KINDS[method], TRAIN, dev=DEV, method=method, order=2, **options)


def gain(model, corpus):
    return model.score(corpus).words - model.base.score(corpus).words


@pytest.mark.parametrize("method", KINDS)
def test_each_method_alone_finds_the_planted_topics(method):
    assert gain(trained(method, no_cache=True), TEST).mean() > (0.05 if method == "cache" else 0.35)


@pytest.mark.parametrize(
    ("method", "options"),
    [
        *((method, {"no_cache": True}) for method in KINDS),
        ("tprm", {}),
        ("tprm", {"linear": True}),
        ("prm", {"linear": True}),
    ],
)
def test_scores_are_those_of_whole_distributions_and_survive_saving(method, options, tmp_path):
    model, rows = trained(method, **options), np.random.default_rng(0).permutation(len(TEST))
    probs, scores = model.distribution(TEST, rows), model.score(TEST)
    np.testing.assert_allclose(probs.sum(axis=1), 1, atol=1e-5)
    assert probs.min() >= 0
    assert not probs[:, BEGIN].any()
    np.testing.assert_allclose(np.log1p(-probs[:, END]), scores.going_on[rows], atol=1e-5)
    chosen = probs[np.arange(len(rows)), model.vocabulary.encode(TEST)[rows]]
    np.testing.assert_allclose(np.log(chosen), scores.words[rows], atol=1e-4)
    cesura.save(model, tmp_path / "model")
    for copy in (loaded := cesura.load(tmp_path / "model")), pickle.loads(pickle.dumps(loaded)):
        np.testing.assert_array_equal(copy.score(TEST).words, scores.words)
    assert cesura.info(loaded) == cesura.info(model)


def test_the_cache_equals_its_formula():
    model, corpus = trained("cache"), corpus_of(talks(3, 1, turns=110))
    tuning, words, voices = model.tunings["cache"], model.vocabulary.encode(corpus), corpus.voice_ids
    assert len(corpus) > MEMORY + 100
    for position in [0, 1, 30, 77, len(corpus) - 2]:
        opening = corpus.bounds[np.searchsorted(corpus.bounds, position, "right") - 1]
        anchor = position - (position - opening) % BLOCK_WORDS
        counts = np.bincount(words[anchor:position], minlength=len(model.vocabulary)).astype(float)
        for lag, place in enumerate(reversed(range(max(0, anchor - MEMORY), anchor))):
            counts[words[place]] += (1 if voices[place] == voices[position] else tuning.others) / (
                1 + lag / tuning.span
            )
        base = model.base.distribution(corpus, [position])[0]
        weights = base * (1 + tuning.weight * counts / model.unigram**tuning.power)
        expected = weights[words[position]] / (weights.sum() - base[END]) * (1 - base[END])
        assert model.score(corpus).words[position] == pytest.approx(np.log(expected), abs=1e-4)


@pytest.mark.parametrize("method", KINDS)
def test_the_future_changes_no_score_even_when_it_is_training_text(method):
    model, past, known = trained(method, no_cache=True), talks(2, 1)["2-00"], talks(0, 1, 24)["0-00"]
    short, long = corpus_of({"a": [*past[:-1], past[-1][:1]]}), corpus_of({"a": past + known})
    np.testing.assert_allclose(model.score(long).words[: len(short)], model.score(short).words, atol=1e-5)


def test_a_word_is_not_heard_until_it_ends():
    def score(overlapping):
        words = ["t0_1", overlapping, "t1_1", "t1_1"]
        rows = {
            "speaker": list("BBAA"),
            "utterance": list("bbac"),
            "start": [0.0, 1, 2, 4],
            "end": [1.0, 3, 2.5, 5],
        }
        return trained("tprm").score(build_corpus(pl.DataFrame(rows | {"text": words, "word": words}))).words

    same_topic, other_topic = score("t1_1"), score("t2_2")
    assert same_topic[2] == other_topic[2]
    assert same_topic[3] > other_topic[3]


@pytest.fixture(scope="module")
def rivalry():
    """Three turns of rivals; and each rival alone after the earlier turns' last, with its length."""
    random = np.random.default_rng(4)
    shared = said(random, 0, 10)
    turns = [[said(random, 0, 5), said(random, 1, 12)], [[*shared, *said(random, n, 9)] for n in range(3)]]
    turns.append([said(random, 0, 3), ["unseen", "t0_1", "t0_1"], shared])
    prompts = ["t0_3 t0_4", None, "t0_5"]

    def build(chosen):
        rows = [
            (f"{n}-{k}", word)
            for n, turn in enumerate(chosen)
            for k, words in enumerate(turn)
            for word in words
        ]
        corpus = build_corpus(
            pl.DataFrame(rows, ["utterance", "text"], orient="row").with_columns(word="text")
        )
        asked = pl.Series("prompt", [prompts[n] for n, turn in enumerate(chosen) for _ in turn])
        return replace(corpus, utterances=corpus.utterances.with_columns(asked))

    rivals = Rivals(
        build(turns), np.array([0, 0, 1, 1, 1, 2, 2, 2]), np.array([0, 1, 0, 0, 1, 1, 0, 0], bool)
    )
    return rivals, [
        (build([*(earlier[-1:] for earlier in turns[:n]), [words]]), len(words))
        for n, turn in enumerate(turns)
        for words in turn
    ]


@pytest.mark.parametrize("method", KINDS)
def test_rivals_score_as_if_each_alone_followed_the_history(method, rivalry):
    model, (rivals, alone) = trained(method, no_cache=True), rivalry
    expected = [model.score(corpus).words[-length:] for corpus, length in alone]
    np.testing.assert_allclose(model.score_rivals(rivals).words, np.concatenate(expected), atol=1e-5)
    positions, words = np.arange(len(rivals.corpus)), model.vocabulary.encode(rivals.corpus)
    probs = model.rival_predictor(rivals)(positions)[positions, words]
    np.testing.assert_allclose(np.log(probs), np.concatenate(expected), atol=1e-4)


@pytest.mark.parametrize("method", RELEVANCE)
def test_a_conversation_never_retrieves_itself(method):
    own, random = talks(0, 12), np.random.default_rng(5)
    own["0-03"] = [said(random, "secret", 20) for _ in range(12)]
    model = trained(method, no_cache=True)
    base = cesura.train("ngram", corpus_of(own), order=1)
    model, tunings = (
        type(model).estimate(base, None, model.recipe, Training(corpus_of(own), base.vocabulary)),
        model.tunings,
    )
    model.tunings = tunings
    secret = np.char.startswith(model.vocabulary.words, "tsecret")

    def raised(utterances, name):
        """At each position, how much likelier than in the base the words of that one conversation are."""
        corpus = corpus_of({name: utterances})
        adapted, plain = (m.distribution(corpus, range(len(corpus)))[:, secret].sum(1) for m in (model, base))
        return adapted / plain

    assert raised([said(random, "secret", 20) for _ in range(4)], "0-03")[20:].min() > 2
    for name in "0-03", "renamed":
        assert raised(own["0-03"], name).max() < 1.02
    assert raised(own["0-03"][5:], "excerpt")[20:].max() < 1.02

    twice = corpus_of({"rescored": [words for words in own["0-03"] for _ in range(2)]})
    rivals = Rivals(twice, np.arange(24) // 2, np.arange(24) % 2 == 0)
    adapted, plain = (
        m.rival_predictor(rivals)(np.arange(len(twice)))[:, secret].sum(1) for m in (model, base)
    )
    assert (adapted / plain).max() < 1.02


@pytest.mark.parametrize("method", RELEVANCE)
def test_a_training_conversation_still_retrieves_the_others(method):
    assert gain(trained(method, no_cache=True), TRAIN.select(["0-00"]))[160:].mean() > 0.2


def test_any_normalised_base_serves_and_the_model_serves_in_turn():
    bigram = trained("tprm").base
    stacked = cesura.train("relevance", TRAIN, dev=DEV, base=Mixture([bigram, bigram], [0.5, 0.5]))
    assert gain(stacked, TEST).mean() == pytest.approx(gain(trained("tprm"), TEST).mean(), abs=0.05)
    on_top = cesura.train("cache", TRAIN, dev=DEV, base=trained("tprm"))
    mixed = Mixture([on_top, trained("lda", no_cache=True)], [0.5, 0.5])
    np.testing.assert_allclose(mixed.distribution(TEST, range(60)).sum(axis=1), 1, atol=1e-5)
    refitted = trained("tprm").refit(TRAIN)
    np.testing.assert_allclose(refitted.score(TEST).words, trained("tprm").score(TEST).words)


def test_the_default_is_the_method_that_does_better_on_dev():
    chosen = cesura.train("relevance", TRAIN, dev=DEV, order=2)
    assert chosen.recipe.method == max(["tprm", "prm"], key=lambda method: gain(trained(method), DEV).sum())


def test_one_job_and_two_agree(monkeypatch):
    monkeypatch.setattr("cesura.lm.topical.model._BATCH_WORDS", 101)
    scores = []
    for count in 1, 2:
        with jobs(count):
            scores.append(trained("tprm").score(TEST).words)
    np.testing.assert_array_equal(*scores)
    monkeypatch.undo()
    np.testing.assert_allclose(trained("tprm").score(TEST).words, scores[0], atol=1e-5)


def test_the_weights_are_the_likeliest():
    random = np.random.default_rng(0)
    terms = np.stack(
        [random.gamma([[0.5], [2.0]], [[5.0], [0.1]], (2, 20_000)), np.ones((2, 20_000))], axis=1
    )
    weights, gained = fit_weights(terms)
    grid = [np.log((1 + w * terms[0, 0]) / (1 + w)).sum() for w in np.geomspace(0.1, 100, 200)]
    assert gained == pytest.approx(max(grid), abs=1)
    assert weights[1] < 0.01


@pytest.fixture(
    scope="module", params=["a car\n", "a car\nthe car is red\na red bike\nthe end\n", "<unk> <unk>\n<unk>\n"]
)
def tiny(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    (folder / "train.txt").write_text(request.param)
    (folder / "test.txt").write_text("a bike\na car a bike\n")
    return cesura.read(folder / "train.txt"), cesura.read(folder / "test.txt")


@pytest.mark.parametrize("method", KINDS)
def test_tiny_plain_text_trains(method, tiny, tmp_path):
    train, test = tiny
    cesura.save(cesura.train(KINDS[method], train, method=method), tmp_path / "model")
    model = cesura.load(tmp_path / "model")
    np.testing.assert_allclose(model.distribution(test, range(6)).sum(axis=1), 1, atol=1e-5)
    assert abs(cesura.evaluate(model, test)["cut"]) < 20
    assert not len(model.score(test.filter(slice(0))).words)


def damaged(record, random):
    """Copies of a record, each with one array of its own or of a source made wrong."""
    for name, array in record.arrays.items():
        for wrong in (
            array[:-1],
            array[:0],
            array[None],
            random.permutation(array.view(np.uint8).ravel()).view(array.dtype).reshape(array.shape),
        ):
            yield replace(record, arrays=record.arrays | {name: wrong})
    for name, part in record.parts.items():
        if name not in ("base", "reference"):
            yield from (
                replace(record, parts=record.parts | {name: wrong}) for wrong in damaged(part, random)
            )


@pytest.mark.parametrize("method", ["lda", *RELEVANCE])
def test_a_damaged_model_is_refused_or_stays_finite(method):
    refused, corpus = 0, TEST.filter(slice(40))
    for record in damaged(trained(method, no_cache=True).to_record(), np.random.default_rng(0)):
        try:
            model = model_from_record(record)
        except ValueError:
            refused += 1
        else:
            assert np.isfinite(model.score(corpus).words).all()
    assert refused >= 8


@pytest.mark.parametrize(
    ("options", "message"), [({"method": "lda"}, "tprm or prm"), ({"size": 0}, "--size")]
)
def test_bad_options_are_named(options, message):
    with pytest.raises(cesura.CesuraError, match=message):
        cesura.train("relevance", TRAIN, **options)


def test_the_command_trains_a_model_that_predicts(tmp_path):
    cesura.export(Corpus.concat([TRAIN, DEV]), tmp_path / "train.txt")
    assert re.search(
        r"\nsize +12\n", printed(tmp_path, "train", "relevance", "train.txt", "--size", 12, "-o", "m.cesura")
    )
    opening = "t3_1 t3_2 t3_3 t3_4 t3_5 t3_6 t3_7 t3_8 c1"
    following = cesura.predict(tmp_path / "m.cesura", opening, top=300)["next"]
    topics = [
        sum(entry["probability"] for entry in following if entry["word"][:2] == f"t{n}") for n in range(6)
    ]
    assert topics[3] > sum(topics) / 2


@pytest.mark.parametrize("wrong", ["many", -1, float("nan"), 1e30])
def test_a_damaged_tuning_is_refused(wrong):
    record = trained("cache").to_record()
    record.settings["tunings"]["cache"]["weight"] = wrong
    with pytest.raises(ValueError, match=r"float|out of range"):
        model_from_record(record)
