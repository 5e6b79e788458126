import json
from dataclasses import replace

import jax
import numpy as np
import polars as pl
import pytest
from commands import printed
from jax.experimental.compilation_cache import compilation_cache
from planted import paused_dialogue

import cesura
from cesura.corpus.build import build_corpus
from cesura.corpus.vocabulary import UNKNOWN
from cesura.lm.conversation import train as training

TRAIN, DEV, TEST = paused_dialogue(0, 12), paused_dialogue(1, 3), paused_dialogue(2)
SMALL = {"dev": DEV, "width": 16, "embedding": 8, "layers": 1, "epochs": 4, "lanes": 2}


@pytest.fixture(scope="module", autouse=True)
def compile_each_shape_once(tmp_path_factory):
    jax.config.update("jax_compilation_cache_dir", str(tmp_path_factory.mktemp("jax")))
    compilation_cache.reset_cache()


@pytest.fixture(scope="module")
def model():
    return cesura.train("conversation", TRAIN, **SMALL)


def test_it_learns_planted_prosody_and_does_without(model):
    assert cesura.evaluate(model, TEST)["cut"] > 20
    untimed = build_corpus(TEST.words.select("conversation", "speaker", "utterance", "text"))
    assert -5 < cesura.evaluate(model, untimed)["cut"] < 15


def test_shuffled_prosody_is_worth_nothing(model):
    layout = replace(model.network.coder.layout, shuffled=True)
    shuffled = cesura.train("conversation", TRAIN, layout=layout, **SMALL)
    heard, unheard = (cesura.evaluate(each, TEST)["cut"] for each in (shuffled, shuffled.without_prosody()))
    assert heard < unheard + 1


def test_info_names_the_inputs_never_trained_on(model):
    info = cesura.info(model)
    assert "speaker's past times" in info["inputs"]
    assert {"speaker's past audio", "speaker's future times"} <= set(info["untrained_inputs"])


def test_an_unknown_word_never_met_in_training_keeps_its_probability(model):
    rows = np.arange(50)
    np.testing.assert_array_equal(
        *(each.distribution(TEST, rows)[:, UNKNOWN] for each in (model, model.base))
    )


def test_an_interrupted_run_resumes_to_the_same_model(model, tmp_path, monkeypatch):
    save_run, saved = training.save_run, []

    def save_and_stop_once(run, *place):
        save_run(run, *place)
        saved.append(len(run.perplexities) - 1)
        if saved == [1, 2]:
            raise KeyboardInterrupt

    monkeypatch.setattr(training, "save_run", save_and_stop_once)
    with pytest.raises(KeyboardInterrupt):
        cesura.train("conversation", TRAIN, checkpoint=tmp_path / "state", **SMALL)
    resumed = cesura.train("conversation", TRAIN, checkpoint=tmp_path / "state", **SMALL)
    assert saved == [1, 2, 3, 4]
    np.testing.assert_allclose(resumed.score(TEST).words, model.score(TEST).words, atol=1e-5)


def test_adaptation_gives_new_words_a_share(model, tmp_path):
    def with_jargon(corpus):
        return build_corpus(corpus.words.drop("word").with_columns(pl.col("text").replace("w1", "cesura")))

    adapted = cesura.train("conversation", with_jargon(DEV), base=model)
    cesura.save(adapted, tmp_path / "adapted")
    before, after = (cesura.evaluate(each, with_jargon(TEST)) for each in (model, tmp_path / "adapted"))
    assert before["oov"] > 100
    assert after["oov"] == 0
    assert after["word_perplexity"] < 1.1 * cesura.evaluate(model, TEST)["word_perplexity"]
    np.testing.assert_allclose(adapted.distribution(TEST, range(40)).sum(1), 1, atol=1e-5)


def test_four_lines_train_through_the_command_and_are_no_worse_than_the_base(tmp_path):
    (tmp_path / "tiny.txt").write_text("a car\na bike goes\nthe car goes\nthe end\n")
    shown = printed(tmp_path, "train", "conversation", "tiny.txt", "-o", "m", "--width", 8, "--json")
    notes = json.loads(shown)["training"]
    assert notes["dev_word_perplexity"] <= notes["base_dev_word_perplexity"] * 1.00001
    assert sorted(file.name for file in tmp_path.iterdir()) == ["m", "tiny.txt"]


def test_the_bundled_model_beats_its_trigram_on_real_calls(data):
    calls = sorted((data / "switchboard/dev").iterdir())[:8]
    model = cesura.load("en")
    heard, unheard = (cesura.evaluate(each, calls)["cut"] for each in (model, model.without_prosody()))
    assert heard > unheard + 3 > 20
