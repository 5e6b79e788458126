import json
from dataclasses import replace

import numpy as np
import pytest
from commands import printed
from ngram.oracles import backed_off, entries, random_lines, same_model, write_lines

import cesura
from cesura.corpus.vocabulary import END
from cesura.store.records import write_record
from cesura.tasks.ngram import score_plain_text

SENTENCES = random_lines(1, lines=60, types=400)


@pytest.fixture(scope="module", params=[1, 3, 6])
def model(request, tmp_path_factory):
    text = write_lines(tmp_path_factory.mktemp("text") / "t.txt", random_lines())
    return cesura.train("ngram", text, order=request.param)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return cesura.read(write_lines(tmp_path_factory.mktemp("text") / "t.txt", SENTENCES))


def test_distributions_are_the_backed_off_probabilities(model, corpus):
    table, words = entries(model), model.vocabulary.words
    history = ["<s>", *(words[word] for word in model.vocabulary.encode(corpus)[: corpus.bounds[1]])]
    for position, row in enumerate(model.distribution(corpus, range(corpus.bounds[1]))):
        expected = [np.exp(backed_off(table, tuple(history[: position + 1]), word)) for word in words]
        np.testing.assert_allclose(row, expected, rtol=1e-5, atol=1e-30)


def test_every_way_of_scoring_agrees(model, corpus):
    scores, ids = model.score(corpus), model.vocabulary.encode(corpus)
    rows = model.distribution(corpus, range(len(corpus)))
    np.testing.assert_allclose(scores.words, np.log(rows[np.arange(len(ids)), ids]), atol=1e-5)
    np.testing.assert_allclose(scores.going_on, np.log1p(-rows[:, END]), atol=1e-5)
    np.testing.assert_allclose(scores.ends, np.log(model.distributions_after(SENTENCES)[:, END]), atol=1e-5)
    totals = np.add.reduceat(scores.words, corpus.bounds[:-1]) + scores.ends
    np.testing.assert_allclose(model.score_sentences(SENTENCES), totals)
    states, following = [], None
    for position, word in enumerate(ids):
        states += [model.begin()] if position in corpus.bounds else [following]
        score, following = model.advance(states[-1], word)
        assert score == pytest.approx(scores.words[position])
    np.testing.assert_allclose(model.advance_all(states, ids)[0], scores.words)


def test_streamed_text_scores_as_its_corpus_does(model, tmp_path):
    path = write_lines(tmp_path / "t.txt", [*SENTENCES, "", "<s> W1 <unk> w2, </s> <S> w1"])
    (scores, ids), corpus = score_plain_text(model, [path], None), cesura.read(path)
    np.testing.assert_array_equal(ids, model.vocabulary.encode(corpus))
    np.testing.assert_equal(vars(scores), vars(model.score(corpus)))


def test_histories_that_the_model_cannot_tell_apart_share_a_state(model):
    first, second, unknown = model.vocabulary.lookup(["w1", "w2", "unseen"])
    _, states = model.advance_all(model.begin(), [first, second])
    assert len(set(model.advance_all(states, unknown)[1].tolist())) == 1


def test_odd_strings_score_as_their_plain_forms(model):
    odd = ["<s> w1 w2 </s>", " w1\nw2\r\n", "w1\u00a0w2", "w1 W2,"]
    np.testing.assert_allclose(model.score_sentences(odd), model.score_sentences(["w1 w2"] * 4))
    assert model.score_sentences([""]) == pytest.approx(np.log(model.distributions_after([""])[0, END]))
    assert model.score_sentences([]).shape == (0,)
    assert np.isfinite(model.score_sentences(["\ud800 \0"])).all()


def test_ids_and_states_out_of_range_are_refused(model):
    for call in (
        lambda: model.advance(model.begin(), 10**6),
        lambda: model.advance(10**9, 3),
        lambda: model.advance_all([model.begin()], [-1]),
        lambda: model.score_ids([10**6], [0, 1]),
        lambda: model.score_ids([3, 4], [0, 5]),
        lambda: model.score_sentences("one string"),
    ):
        with pytest.raises(cesura.CesuraError):
            call()


def test_a_saved_model_is_the_same_model(model, tmp_path):
    cesura.save(model, tmp_path / "m.cesura")
    loaded = cesura.load(tmp_path / "m.cesura")
    assert same_model(loaded, model)
    assert loaded.recipe == model.recipe


@pytest.mark.parametrize("name", ["words", "children", "starts", "logprobs", "vocabulary"])
def test_a_damaged_file_is_refused_before_any_kernel_reads_it(model, tmp_path, name):
    record = model.to_record()
    damaged = record.arrays[name][:-1] if name == "logprobs" else record.arrays[name].copy()
    damaged[len(damaged) // 2] = 255 if name == "vocabulary" else 60000
    write_record(replace(record, arrays=record.arrays | {name: damaged}), tmp_path / "m.cesura")
    with pytest.raises(cesura.CesuraError, match=r"m\.cesura: is damaged"):
        cesura.load(tmp_path / "m.cesura")


def test_predictions_are_the_top_of_the_distribution(model):
    row = model.distributions_after(["w1"])[0]
    predicted = cesura.predict(model, "w1", top=5)["next"]
    assert [entry["probability"] for entry in predicted] == sorted(row, reverse=True)[:5]
    assert predicted[0]["word"] == model.vocabulary.words[row.argmax()]


def test_samples_follow_the_distribution_and_the_seed(model):
    samples = cesura.predict(model, "w1", sample=4000, max_words=1)["samples"]
    row = model.distributions_after(["w1"])[0]
    for text, word in (("w1", "</s>"), ("w1 w2", "w2")):
        assert samples.count(text) / 4000 == pytest.approx(row[model.vocabulary.ids[word]], abs=0.025)
    assert (
        cesura.predict(model, sample=9)
        == cesura.predict(model, sample=9)
        != cesura.predict(model, sample=9, seed=1)
    )


def test_the_commands_that_work_on_models(tmp_path, run):
    for name, seed in (("a", 0), ("b", 1)):
        text = write_lines(tmp_path / f"{name}.txt", random_lines(seed))
        cesura.save(cesura.train("ngram", text), tmp_path / f"{name}.arpa")
    mix = ["mix", "a.arpa", "b.arpa", "--dev", "b.txt", "-o", "m.arpa.gz"]
    assert json.loads(printed(tmp_path, *mix, "--json"))["weights"][1] > 0.9
    assert "\ndev\n  words " in printed(tmp_path, *mix)
    assert "ngrams" in printed(tmp_path, "prune", "m.arpa.gz", "--size", 500, "-o", "p.arpa")
    assert not printed(tmp_path, "convert", "p.arpa", "-o", "p.cesura")
    assert 450 < sum(json.loads(printed(tmp_path, "info", "p.cesura", "--json"))["ngrams"]) <= 500
    for option in ("--top", "--sample"):
        assert len(printed(tmp_path, "predict", "p.cesura", "w1", "w2", option, 3).splitlines()) == 3
    assert "nowhere.arpa: does not exist" in run("info", "nowhere.arpa", status=1).stderr
