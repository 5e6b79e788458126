from dataclasses import replace
from itertools import product

import numpy as np
import polars as pl
import pytest
from commands import printed
from planted import paused_dialogue, write_words

import cesura
from cesura.corpus.build import build_corpus
from cesura.corpus.vocabulary import BEGIN, END
from cesura.lm.forest.model import ForestModel
from cesura.lm.rivals import Rivals
from cesura.lm.steps import Steps

TRAIN, DEV, TEST = paused_dialogue(0), paused_dialogue(1, 3), paused_dialogue(2, 2)
FORMS = {
    "words": {"no_prosody": True},
    "breaks": {},
    "windows": {"layout": "timing", "breaks": 2, "look_ahead": True},
    "tuples": {"joint": "tuples", "breaks": 3},
    "decomposed": {"joint": "decomposed", "breaks": 3},
    "tuples-kn": {"joint": "tuples", "breaks": 2, "trees": 0, "order": 4},
    "decomposed-kn": {"joint": "decomposed", "breaks": 12, "trees": 0, "order": 2},
}


def trained(corpus=TRAIN, **options):
    return cesura.train("forest", corpus, **{"dev": DEV, "trees": 12} | options)


@pytest.fixture(scope="module")
def models():
    return {name: trained(**options) for name, options in FORMS.items()}


def labelled(corpus):
    """A 4 before each pause, and else a 1."""
    paused = pl.col("start").shift(-1) - pl.col("end") > 0.1
    return replace(corpus, tokens=corpus.tokens.with_columns(event=(1 + 3 * paused).cast(pl.String)))


@pytest.mark.parametrize("name", FORMS)
def test_distributions_are_normalised_and_agree_with_a_saved_models_scores(models, name, tmp_path):
    model, rows = models[name], np.arange(0, len(TEST), 7)
    cesura.save(model, tmp_path / "m.cesura")
    scores, found = cesura.load(tmp_path / "m.cesura").score(TEST), model.distribution(TEST, rows)
    assert found.sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert not found[:, BEGIN].any()
    assert np.log(found[range(len(rows)), model.vocabulary.encode(TEST)[rows]]) == pytest.approx(
        scores.words[rows], abs=1e-4
    )
    assert np.log1p(-found[:, END]) == pytest.approx(scores.going_on[rows], abs=1e-5)
    assert len(cesura.predict(model, "w0 w1", top=3)["next"]) == 3


def test_breaks_find_a_planted_pause_unless_they_are_masked(models):
    cuts = {name: cesura.evaluate(models[name], TEST)["cut"] for name in ("words", "breaks")}
    assert cuts["breaks"] > cuts["words"] + 4
    assert cesura.evaluate(trained(mask=["break2"]), TEST)["cut"] > cuts["words"] + 4
    assert cesura.evaluate(trained(mask="break1"), TEST)["cut"] < cuts["words"] + 2
    assert cesura.evaluate(models["breaks"], TEST, no_prosody=True)["cut"] < cuts["words"] + 2


@pytest.mark.parametrize("options", [{}, {"layout": "timing"}], ids=["breaks", "windows"])
def test_changing_the_future_leaves_a_causal_score_alone(models, options):
    model, talk = trained(**options) if options else models["breaks"], TEST.select(TEST.conversations[:1])
    assert not model.look_ahead
    before = model.score(talk)
    for position in (40, 41, 203):
        onset = talk.starts[position]
        later = [
            pl.when(pl.col(n) > onset).then(3 * pl.col(n) - 2 * onset).otherwise(n).alias(n)
            for n in ("start", "end")
        ]
        words = pl.when(pl.col("start") > onset).then(pl.lit("w9")).otherwise("word").alias("word")
        after = model.score(replace(talk, tokens=talk.tokens.with_columns(*later, words)))
        assert np.array_equal(before.words[: position + 1], after.words[: position + 1])
        assert not np.allclose(before.words, after.words)


def test_breaks_that_hear_the_next_word_say_so_and_report_no_cut(models):
    heard, tobi = (
        trained(look_ahead=True, trees=1),
        trained(labelled(TRAIN), dev=labelled(DEV), break_labels=True),
    )
    for model in (heard, tobi):
        result = cesura.evaluate(model, labelled(TEST))
        assert (result["look_ahead"], result["hears_word"], result["cut"]) == (True, True, None)
    assert result["word_perplexity"] < 0.9 * cesura.evaluate(models["words"], TEST)["word_perplexity"]
    assert (models["windows"].look_ahead, models["windows"].hears_word) == (True, False)


def test_the_end_of_an_utterance_is_not_given_away_by_its_pause(models):
    model = models["breaks"]
    assert np.array_equal(model.score(TEST).ends, model.reference.score(TEST).ends)


@pytest.mark.parametrize("form", ["tuples", "decomposed"])
@pytest.mark.parametrize("trees", [0, 4])
def test_the_sum_over_breaks_equals_brute_force(form, trees):
    model = trained(labelled(TRAIN), dev=labelled(DEV), joint=form, trees=trees, breaks=3, break_labels=True)
    words, sequences = ["w0", "so", "w1", "new"], list(product(["1", "2p", "4"], repeat=4))
    rows = [(word, index) for sequence in sequences for word, index in zip(words, sequence, strict=True)]
    table = pl.DataFrame(rows, ["text", "event"], orient="row").with_columns(
        utterance=pl.int_range(pl.len()) // 4
    )
    corpus = build_corpus(table)
    steps = Steps(model.vocabulary.encode(corpus)[:4], np.array([0, 4]))
    each = [
        model.core.log_joint(steps, corpus.filter(slice(4 * n, 4 * n + 4))) for n in range(len(sequences))
    ]
    scores = model.score(corpus)
    assert scores.words.reshape(-1, 4).sum(axis=1) + scores.ends == pytest.approx(
        np.logaddexp.reduce(each), 1e-5
    )
    assert cesura.evaluate(model, corpus)["joint_perplexity"] == pytest.approx(
        np.exp(-np.mean(each) / 5), 1e-5
    )


def test_eval_prints_the_joint_perplexity_where_there_are_breaks(models, tmp_path):
    cesura.save(models["tuples-kn"], tmp_path / "m.cesura")
    write_words(TEST, tmp_path / "timed.csv")
    (tmp_path / "plain.txt").write_text("w0 w1\n")
    assert "joint perplexity" in printed(tmp_path, "eval", "m.cesura", "timed.csv")
    assert "joint perplexity" not in printed(tmp_path, "eval", "m.cesura", "plain.txt")


def test_a_seed_fixes_the_forest_whatever_the_jobs(models):
    def scores(jobs, seed):
        with cesura.jobs(jobs):
            return trained(seed=seed).score(TEST).words

    alone = scores(1, 5)
    assert np.array_equal(alone, scores(3, 5))
    assert not np.array_equal(alone, models["breaks"].score(TEST).words)


def test_rivals_hear_their_own_times_and_not_each_other(models):
    talk = TEST.select(TEST.conversations[:1])
    first, stop = talk.bounds[1:3]
    history, said = talk.filter(slice(first)), talk.filter(slice(first, stop))
    slower = replace(said, tokens=said.tokens.with_columns(pl.col("start", "end") * 3))
    rivals = Rivals(talk.concat([history, slower, said]), np.array([0, 1, 1]), np.array([True, False, False]))
    scores = models["breaks"].score_rivals(rivals).words[first:].reshape(2, -1)
    assert scores[1] == pytest.approx(models["breaks"].score(talk).words[first:stop])
    assert scores[0] != pytest.approx(scores[1])


def test_four_lines_train_and_mix_through_the_command(tmp_path):
    (tmp_path / "text.txt").write_text("a car\na bike\nthe car\nthe <unk> bus\n")
    printed(tmp_path, "train", "forest", "text.txt", "-o", "m.cesura", "--trees", 3)
    mixture = cesura.mix([tmp_path / "m.cesura", cesura.train("ngram", TEST)], weights=[1, 1])
    assert mixture.distribution(cesura.read(tmp_path / "text.txt"), range(9)).sum(axis=1) == pytest.approx(
        1, 1e-5
    )


def test_tobi_indices_are_read_from_a_table(tmp_path):
    labelled(TRAIN).words.select(
        "conversation", "speaker", "start", "end", "word", break_index="event"
    ).write_csv(tmp_path / "a.csv")
    assert cesura.info(trained(tmp_path / "a.csv", dev=None, break_labels=True))["breaks_from"] == "labels"
    with pytest.raises(cesura.CesuraError, match="no ToBI break indices"):
        trained(write_words(TRAIN, tmp_path / "b.csv"), break_labels=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"breaks": 5}, "2, 3 or 12"),
        ({"mask": ["word3"]}, "choose from word1, word2, break1, break2"),
        ({"mask": ["word1,word2"], "no_prosody": True}, "mask fewer"),
        ({"joint": "tuples", "order": 4}, "lower --order"),
        ({"joint": "tuples", "no_prosody": True}, "leave one"),
    ],
)
def test_impossible_choices_are_explained(options, message):
    with pytest.raises(cesura.CesuraError, match=message):
        trained(**options)


def test_damaged_arrays_are_refused_or_harmless(models):
    generator, refused = np.random.default_rng(0), 0
    for _ in range(60):
        record = models["words"].to_record()
        arrays = record.parts["core"].parts["ladder"].parts["2"].arrays
        name = generator.choice([name for name in list(arrays)[:8] if arrays[name].size])
        arrays[name] = arrays[name].copy()
        arrays[name].view(np.uint8).flat[generator.integers(arrays[name].nbytes)] = 255
        try:
            model = ForestModel.from_record(record)
        except ValueError:
            refused += 1
        else:
            assert np.isfinite(model.score(TEST).words).all()
    assert 0 < refused < 60
