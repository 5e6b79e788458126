"""`train events` on constructed talk, and the model as a language model."""

import json

import numpy as np
import polars as pl
import pytest
from commands import printed

import cesura
from cesura.corpus.build import build_corpus
from cesura.lm.rivals import Rivals


def talk(seed, words=2_400):
    """A pause ends a sentence. Some words are said twice, and the first is a reparandum."""
    rng = np.random.default_rng(seed)
    types, again = rng.integers(30, size=words), (rng.random(words) < 0.15) & (np.arange(words) % 2 == 0)
    types[np.flatnonzero(again) + 1] = types[again]
    stops = (rng.random(words) < 0.15) & ~again
    pauses = np.where(stops, rng.uniform(0.4, 0.8, words), rng.uniform(0, 0.1, words))
    starts = np.cumsum(0.3 + pauses) - pauses - 0.3
    columns = {
        "conversation": [f"{seed}-{n // 300}" for n in range(words)],
        "text": [f"w{n}" for n in types],
        "start": starts.clip(0),
        "end": starts + 0.3,
        "event": np.select([stops, again], ["sentence", "repetition"], "none"),
        "disfluent": again,
    }
    return build_corpus(pl.DataFrame(columns))


@pytest.fixture(scope="module")
def model():
    return cesura.train("events", talk(0), dev=talk(1), epochs=12, width=12)


def test_each_method_finds_what_it_can_hear(model):
    def f1(method, name):
        return cesura.evaluate(model, talk(2), method=method)["events"][name]["f1"]

    assert f1("words", "sentence") < 50
    assert min(f1(method, "sentence") for method in model.detector.methods[1:]) > 90
    assert f1("tagger", "reparandum") > 75 > 40 > f1("tree", "reparandum")


def test_the_same_words_with_another_pause_have_another_posterior(model):
    def posterior(pause, method):
        starts = 0.35 * np.arange(8) + pause * (np.arange(8) > 3)
        table = pl.DataFrame({"text": [f"w{n}" for n in range(8)], "start": starts, "end": starts + 0.3})
        return model.posteriors(build_corpus(table), method)["sentence"][3]

    assert posterior(0, "words") == posterior(0.6, "words")
    for method in "paper", "combined":
        assert posterior(0, method) < 0.2 < 0.6 < posterior(0.6, method)


def test_a_saved_model_gives_the_same_results_and_a_conversation_hears_no_other(model, tmp_path):
    cesura.save(model, tmp_path / "m.cesura")
    loaded, corpus = cesura.load(tmp_path / "m.cesura"), talk(3)
    assert loaded.posteriors(corpus).equals(model.posteriors(corpus))
    assert (loaded.score(corpus).words == model.score(corpus).words).all()
    with cesura.jobs(1):
        alone = loaded.posteriors(corpus.select(["3-1"]))
    np.testing.assert_allclose(alone, model.posteriors(corpus)[300:600], atol=1e-4)
    assert np.mean(np.array(model.likeliest_events(corpus)) == corpus.words["event"].to_numpy()) > 0.9


def test_only_the_model_without_prosody_reports_a_cut_and_both_mix(model):
    corpus = talk(4, 600)
    heard, deaf = cesura.evaluate(model, corpus), cesura.evaluate(model, corpus, no_prosody=True)
    assert (heard["hears_word"], heard["cut"]) == (True, None)
    assert (deaf["hears_word"], deaf["look_ahead"]) == (False, False)
    assert deaf["cut"] is not None
    assert (words_alone := model.without_prosody()).without_prosody() is words_alone  # so nothing is aligned
    mixture = cesura.mix([model, cesura.train("ngram", talk(5))], dev=corpus)
    assert mixture.hears_word
    np.testing.assert_allclose(mixture.distribution(corpus, range(40)).sum(axis=1), 1, atol=1e-5)


def test_a_pause_favours_the_rival_whose_words_explain_it(model):
    """A word is repeated only without a pause, so the repetition gains where there is none."""

    def lead(pause, scorer):
        starts = np.array([0, 0.35, 0.7 + pause, 1.05 + pause])
        times = {"start": starts, "end": starts + 0.3, "utterance": 0}
        rivals = [
            build_corpus(pl.DataFrame({"text": ["w1", "w2", word, "w4"], **times})) for word in ("w2", "w3")
        ]
        return -np.diff(scorer.score_candidates(rivals[0].filter(slice(0)), rivals))[0]

    assert lead(0, model) > lead(0.6, model) + 0.5
    assert lead(0, model.without_prosody()) == lead(0.6, model.without_prosody())


def test_rivals_in_one_batch_get_the_joint_score_of_each_alone(model):
    def said(words, starts):
        columns = {"text": words.split(), "start": starts, "end": np.add(starts, 0.3), "utterance": 0}
        return build_corpus(pl.DataFrame(columns))

    history = said("w5 w6 w7", [0.0, 0.4, 0.9])
    candidates = [said("w1 w2 w2", [2.0, 2.3, 2.65]), said("w1 w2 w3 w4", [2.0, 2.3, 3.2, 3.5])]
    rivals = Rivals(history.concat([history, *candidates]), np.array([0, 1, 1]), np.arange(3) == 0)
    for scorer in model, model.without_prosody():
        totals = scorer.score_rivals(rivals).totals(rivals.corpus.bounds)
        np.testing.assert_allclose(totals[1:], scorer.score_candidates(history, candidates), atol=1e-5)


def test_a_users_own_tags_from_the_command_line(tmp_path):
    rng = np.random.default_rng(0)
    lines = (
        f"we saw {rng.choice(['it', 'them'])} anyway <topic> next we {rng.choice(['go', 'stay'])}"
        for _ in range(60)
    )
    (tmp_path / "tagged.txt").write_text("\n".join(lines))
    (tmp_path / "bare.txt").write_text("we saw it anyway next we go we saw them\n")
    training = ("train", "events", "tagged.txt", "--unlabelled", "bare.txt", "--epochs", 0)
    printed(tmp_path, *training, "-o", "m.cesura")
    scores = json.loads(printed(tmp_path, "eval", "m.cesura", "tagged.txt", "--json"))
    assert scores["words"] == 420
    assert scores["events"]["topic"] == {"precision": 100, "recall": 100, "f1": 100, "count": 60}
    words = cesura.annotate(tmp_path / "bare.txt", model=tmp_path / "m.cesura")
    assert " ".join(words["verbatim"]) == "We saw it anyway next we go. We saw them."
    assert words["event"][3] == "topic"
    assert words["p_topic"][3] > 0.9
    with pytest.raises(cesura.CesuraError, match="trained without"):
        cesura.annotate(tmp_path / "bare.txt", model=tmp_path / "m.cesura", method="paper")


def test_four_short_lines_train_and_timed_words_without_labels_do_not(tmp_path):
    (tmp_path / "few.txt").write_text("a car\na bike\nthe car goes\nit stops\n")
    few = cesura.read(tmp_path / "few.txt")
    np.testing.assert_allclose(
        cesura.train("events", few, epochs=0).distribution(few, range(9)).sum(axis=1), 1, atol=1e-5
    )
    with pytest.raises(cesura.CesuraError, match="no events to learn from"):
        cesura.train("events", build_corpus(talk(0).words.select("text", "start", "end")))
