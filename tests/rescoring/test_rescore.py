import json
import pickle

import numpy as np
import polars as pl
import pytest
from commands import printed

import cesura
from cesura import CesuraError
from cesura.corpus.build import build_corpus
from cesura.hypotheses.words import spoken_words
from cesura.lm.ngram.totals import utterance_totals
from cesura.lm.protocol import Model, Scores
from cesura.rescoring.tuning import tune

SENTENCES = ["i want a car", "i want a cheap car", "a red car please", "thank you", "i want to go"]
CONFUSED = {"want": "wand", "car": "card", "a": "uh", "thank": "tank", "red": "read", "go": "goat"}


def write(path, utterances):
    path.write_text("".join(json.dumps(each) + "\n" for each in utterances))
    return path


def listed(name, *rivals, **facts):
    return {"id": name, "hyps": [{"text": text, "score": score} for text, score in rivals]} | facts


def noisy(path, seed, count=120):
    """The truth and three confusions of it, scored almost at random. `hint` knows more; `noise` nothing."""
    rng, utterances = np.random.default_rng(seed), []
    for number in range(count):
        truth = rng.choice(SENTENCES).split()
        rivals = [
            [CONFUSED.get(w, w) if rng.random() < 0.5 * (n > 0) else w for w in truth] for n in range(4)
        ]
        hyps = [
            {"text": " ".join(words), "score": rng.normal() - 0.3 * wrong}
            | {"hint": 100 * (wrong + rng.normal(0, 0.5)), "noise": rng.normal()}
            for words in rivals
            for wrong in [sum(map(str.__ne__, words, truth))]
        ]
        utterances.append({"id": f"c{seed}x{number // 6}-{number}", "ref": " ".join(truth), "hyps": hyps})
    return write(path, utterances)


def without_columns(path):
    utterances = [json.loads(line) for line in path.read_text().splitlines()]
    return write(
        path, [u | {"hyps": [{k: h[k] for k in ("text", "score")} for h in u["hyps"]]} for u in utterances]
    )


def errors(lists):
    return lists.errors()[lists.bounds[:-1]].sum()


def ngram_of(sentences, path=None, order=3):
    words = (
        pl.DataFrame({"text": sentences})
        .with_row_index("utterance")
        .with_columns(pl.col("text").str.split(" "))
    )
    model = cesura.train("ngram", build_corpus(words.explode("text").with_columns(word="text")), order=order)
    if path:
        cesura.save(model, path)
    return path or model


@pytest.fixture(scope="module")
def good():
    return ngram_of(SENTENCES * 3)


class Echo(Model):
    """Likes the word that its history ended with."""

    kind = "echo"
    describe = to_record = from_record = None

    def __init__(self, vocabulary):
        self.vocabulary = vocabulary

    def score(self, corpus):
        word = pl.col("word")
        echoes = corpus.words.select((word == word.shift().over("conversation")).fill_null(False)).to_series()
        return Scores(10.0 * echoes.to_numpy() - 10, np.zeros(len(corpus)), np.zeros(len(corpus.bounds) - 1))


def test_the_command_tunes_saves_and_reuses_weights(tmp_path):
    dev, test = (without_columns(noisy(tmp_path / f"{seed}.jsonl", seed)) for seed in (1, 2))
    models = ngram_of(SENTENCES * 3, tmp_path / "good.arpa"), ngram_of(["goat card"], tmp_path / "bad.cesura")
    options = ("--model", *models, "--tune", dev, "--weights", "w.json", "-o", "a.txt", "--json")
    report = json.loads(printed(tmp_path, "rescore", test, *options))
    assert report["weights"]["good"] > 0 == report["weights"]["bad"]
    assert report["tuning"]["first_pass_wer"] > 10 > 1 > report["tuning"]["wer"]
    again = cesura.rescore(test, models[::-1], tmp_path / "b.txt", weights=tmp_path / "w.json")
    assert (tmp_path / "a.txt").read_text() == (tmp_path / "b.txt").read_text()
    assert errors(again) == 0
    with pytest.raises(CesuraError, match="has a weight for good"):
        cesura.rescore(test, models[1], weights=tmp_path / "w.json")


def test_saved_weights_never_go_to_a_namesake(tmp_path, good, caplog):
    dev, weights = without_columns(noisy(tmp_path / "dev.jsonl", 1)), tmp_path / "w.json"
    models = ngram_of(SENTENCES * 3, tmp_path / "lm.arpa"), ngram_of(["goat card"], tmp_path / "lm.cesura")
    tuned = cesura.rescore(dev, models, tune=dev, weights=weights)
    assert "120 of these utterances are also tuned on" in caplog.text
    assert cesura.rescore(dev, models[::-1], weights=weights).best == tuned.best
    with pytest.raises(CesuraError, match=r"has a weight for lm\.arpa"):
        cesura.rescore(dev, models[1], weights=weights)
    with pytest.raises(CesuraError, match="kind ngram, and not echo"):
        cesura.rescore(dev, {"lm.arpa": Echo(good.vocabulary)}, weights=weights)
    assert cesura.rescore(dev, {"renamed": good, "lm.cesura": models[1]}, weights=weights).best == tuned.best


def test_rescoring_a_result_again_counts_no_model_twice(tmp_path, good):
    once = cesura.rescore(noisy(tmp_path / "a.jsonl", 1), good, tmp_path / "b.jsonl")
    twice = cesura.rescore(tmp_path / "b.jsonl", good)
    assert twice.hypotheses["score"].to_list() == pytest.approx(once.hypotheses["score"].to_list(), abs=1e-3)


def test_a_file_in_an_input_folder_is_not_replaced(tmp_path, good):
    (text := tmp_path / "text").write_text("u a car\n")
    with pytest.raises(CesuraError, match="one of the inputs"):
        cesura.rescore(tmp_path, good, text)
    assert text.read_text() == "u a car\n"


def test_ngram_columns_are_sentence_probabilities_whatever_the_style(tmp_path):
    model = ngram_of([sentence.upper() for sentence in SENTENCES])
    rivals = (
        ("I wand a card.", 0),
        ("I want a car.", -0.1),
        ("i want a car", -0.2),
        ("", -9),
        ("[noise] Go!", -9),
    )
    result = cesura.rescore(write(tmp_path / "a.jsonl", [listed("u", *rivals)]), model)
    assert result.hypotheses["text"].to_list()[:2] == ["I want a car.", "I wand a card."]
    table = result.hypotheses.sort("first_pass", "text", descending=True)
    expected = model.score_sentences(["I WAND A CARD", "I WANT A CAR", "GO", ""])
    assert table["ngram"].to_list() == pytest.approx(expected)
    assert table["ngram:unknown"].to_list() == [2, 0, 0, 0]


@pytest.mark.parametrize("order", [1, 2, 3, 5])
def test_sharing_ngrams_between_rivals_changes_no_total(order):
    rng = np.random.default_rng(order)
    texts = [" ".join(rng.choice([*"abcde"], rng.integers(0, 12))) for _ in range(3000)]
    model, words = ngram_of([text for text in texts[:99] if text], order=order), spoken_words(texts)
    totals, _ = utterance_totals(model.trie, model.vocabulary.lookup(words.types), words.ids, words.bounds)
    assert totals == pytest.approx(model.score_sentences(texts))


def test_a_beam_drops_what_lies_far_below(tmp_path, good):
    path = write(tmp_path / "a.jsonl", [listed("u", ("uh card", 0), ("a card", -1), ("a car", -1.5))])
    assert cesura.rescore(path, good).best == ["a car"]
    assert cesura.rescore(path, good, beam=1).hypotheses["text"].to_list() == ["a card", "uh card"]


@pytest.mark.parametrize("name", ["en", "en-events", "mixture"])
def test_untuned_weights_do_not_favour_a_misspelling(tmp_path, good, name):
    model = cesura.mix([cesura.load("en").reference, good], weights=[9, 1]) if name == "mixture" else name
    path = write(tmp_path / "a.jsonl", [listed("u", ("i liked the water", 0), ("i liked the watr", -0.1))])
    assert cesura.rescore(path, model).best == ["i liked the water"]


def test_outside_scores_of_any_scale_and_sign_are_tuned_and_useless_ones_get_nothing(tmp_path):
    dev, test = noisy(tmp_path / "dev.jsonl", 1, 300), noisy(tmp_path / "test.jsonl", 2)
    result = cesura.rescore(test, tune=dev)
    assert result.weights["hint"] < 0 == result.weights["noise"]
    assert errors(result) < errors(cesura.read_hypotheses(test)) / 4


@pytest.mark.parametrize("seed", range(8))
def test_tuning_never_raises_the_errors_and_nears_a_grid_search(seed):
    rng, bounds = np.random.default_rng(seed), np.arange(0, 4 * [3, 200][seed % 2] + 1, 4)
    wrong = rng.integers(0, 4, bounds[-1])
    score = -np.sort(rng.exponential(size=(len(bounds) - 1, 4))).ravel()
    score[-1], model = -5e9, rng.normal(size=len(wrong)) - wrong * (seed % 4) / 2
    weights = tune({"score": score, "m": model}, wrong, bounds, positive=["m"], sources=[["m"]])

    def count(weight):
        return wrong[bounds[:-1] + (score + weight * model).reshape(-1, 4).argmax(1)].sum()

    assert weights["score"] == 1
    assert weights["m"] >= 0
    assert count(weights["m"]) <= min(count(0), 1.06 * min(map(count, np.geomspace(0.01, 100, 80))) + 2)


def test_a_turn_hears_earlier_choices_in_its_own_conversation_and_never_references(tmp_path, good):
    def turn(name, start):
        return listed(name, ("no", 0), ("yes", -1), ref="no", start=start, end=start + 1)

    opening = listed("a-1", ("no", 0), ("yes yes", -1), ref="no", start=0, end=1)
    path = write(tmp_path / "a.jsonl", [turn("a-3", 4), opening, turn("b-1", 3), turn("a-2", 2)])

    def best(passes):
        weights = {"echo": 1, "words": 2}
        return cesura.rescore(path, Echo(good.vocabulary), weights=weights, passes=passes).best

    assert best(1) == ["no", "yes yes", "no", "no"]
    assert best(2) == ["no", "yes yes", "no", "yes"]
    assert best(9) == ["yes", "yes yes", "no", "yes"]


def test_the_conversation_model_hears_prompts_wherever_it_runs(tmp_path):
    rivals = ("thai food", 0), ("chinese food", 0), ("", 0)
    utterances = [listed("a-1", *rivals, prompt="Chinese?"), listed("b-1", *rivals), listed("b-2", ("", 0))]
    path, model = write(tmp_path / "a.jsonl", utterances), cesura.load("en")
    table = cesura.rescore(path, model).hypotheses
    model = pickle.loads(pickle.dumps(model))  # as a cluster would, once it has been used
    prompted, plain = table.filter(text="chinese food")["conversation"]
    assert prompted > plain + 2
    assert table["conversation"].is_between(-60, 0).all()
    with cesura.jobs(1):
        assert cesura.rescore(path, model).hypotheses.equals(table)


def test_a_long_conversation_scores_alike_in_windows_and_batches(tmp_path, monkeypatch):
    path, model = noisy(tmp_path / "a.jsonl", 1, 12), cesura.load("en")
    whole = cesura.rescore(path, model).hypotheses["conversation"].to_list()
    monkeypatch.setattr("cesura.rescoring.corpus._WINDOW_WORDS", 20)
    monkeypatch.setattr("cesura.tasks.rescore_inputs._BATCH_WORDS", 10)
    assert cesura.rescore(path, model).hypotheses["conversation"].to_list() == pytest.approx(whole, abs=1e-3)


def test_a_reranker_learns_the_recognisers_habits_and_is_saved(tmp_path):
    train, dev, test = (without_columns(noisy(tmp_path / f"{seed}.jsonl", seed)) for seed in (1, 2, 3))
    result = cesura.rescore(test, tune=dev, rerank=train, weights=tmp_path / "w.json")
    assert errors(result) == 0
    assert cesura.rescore(test, weights=tmp_path / "w.json").best == result.best
    stored = json.loads((tmp_path / "w.json").read_text())
    stored["reranker"]["profiles"][1][0] = 10**6
    (tmp_path / "w.json").write_text(json.dumps(stored))
    with pytest.raises(CesuraError, match="damaged reranker"):
        cesura.rescore(test, weights=tmp_path / "w.json")


def test_only_when_asked_does_a_reranker_propose_what_no_list_holds(tmp_path):
    heard = {"Thank you": ("sank you", "sank u"), "A red car": ("bread car", "bread card")}
    utterances = [
        listed(f"c{number}", (first, 0), (second, -1), ref=truth)
        for number, (truth, (first, second)) in enumerate([*heard.items()] * 40)
    ]
    train = write(tmp_path / "a.jsonl", utterances)
    test = write(
        tmp_path / "b.jsonl", [listed("u", ("sank you", 0), ("sank u", -2)), listed("v", ("hello", 0))]
    )
    assert cesura.rescore(test, tune=train, rerank=train).best == ["sank you", "hello"]
    cesura.rescore(test, tune=train, rerank=train, propose=True, weights=tmp_path / "w.json")
    assert cesura.rescore(test, weights=tmp_path / "w.json").best == ["Thank you", "hello"]


def test_lists_whose_references_the_reranker_has_read_get_a_warning(tmp_path, caplog):
    dev, test = (noisy(tmp_path / f"{seed}.jsonl", seed, 12) for seed in (1, 2))
    cesura.rescore(test, tune=dev, rerank=test)
    assert "12 of these utterances are also given to --rerank" in caplog.text


def test_a_reranker_is_not_trusted_for_having_memorised_the_tuning_lists(tmp_path):
    rng, utterances = np.random.default_rng(0), []
    for number in range(200):
        texts = [f"w{number}a", *(f"w{number}b x{n}" for n in range(3))]
        utterances.append(
            listed(f"c{number}", *zip(texts, (0, -1, -2, -3), strict=True), ref=rng.choice(texts))
        )
    path = write(tmp_path / "a.jsonl", utterances)
    report = cesura.rescore(path, tune=path, rerank=path).tuning
    assert report["oracle_wer"] == 0
    assert report["wer"] > 35


def test_an_ngram_finds_a_path_beyond_a_lattices_first_pass_list(tmp_path, good):
    slots = [("i", "eye"), ("want", "wand"), ("a", "uh"), ("car", "card")]
    arcs = [
        f"J={2 * node + wrong} S={node} E={node + 1} W={word} a={wrong - 2} l=-1"
        for node, words in enumerate(slots)
        for wrong, word in enumerate(words)
    ]
    nodes = [f"I={node} t={node / 2}" for node in range(5)]
    (tmp_path / "u.slf").write_text("\n".join(["VERSION=1.0", "lmscale=2", "N=5 L=8", *nodes, *arcs, ""]))
    result = cesura.rescore(tmp_path / "u.slf", good, tmp_path / "u.ctm", nbest=2)
    assert result.best == ["i want a car"]
    assert result.hypotheses.row(0, named=True)["first_pass"] == pytest.approx(-8 - 2 * 4, abs=1e-4)
    assert (tmp_path / "u.ctm").read_text().split()[-1] == "car"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"output": "a.jsonl"}, "one of the inputs"),
        ({"output": "a.wav"}, "ending picks the format"),
        ({"tune": "a.jsonl"}, "no reference for 1 utterance"),
        ({"tune": "a.jsonl", "weights": "notes.json"}, "something other than weights"),
        ({"rerank": "a.jsonl"}, "give --tune too"),
        ({"weights": "missing.json"}, "not a file of weights"),
        ({"weights": "notes.json"}, "notes.json"),
        ({"weights": {"ngarm": 1}}, "no score 'ngarm'"),
        ({"weights": {"ngram": np.nan}}, "ordinary number"),
        ({"models": []}, "nothing to rescore with"),
    ],
)
def test_bad_requests_are_explained_and_lose_nothing(tmp_path, monkeypatch, good, options, message):
    monkeypatch.chdir(tmp_path)
    path, notes = (
        write(tmp_path / "a.jsonl", [listed("u", ("a car", 0))]),
        write(tmp_path / "notes.json", [[1]]),
    )
    before = path.read_text(), notes.read_text()
    with pytest.raises(CesuraError, match=message):
        cesura.rescore("a.jsonl", **{"models": good} | options)
    assert (path.read_text(), notes.read_text()) == before


def test_a_trigram_lowers_the_errors_on_real_calls(data):
    model = cesura.train("ngram", data / "nbest/dstc2/train.txt")
    lists = cesura.read_hypotheses(data / "nbest/dstc2/dev.jsonl")
    held_out = lists.take(range(800, len(lists)))
    assert errors(cesura.rescore(held_out, model, tune=lists.take(range(800)))) < 0.92 * errors(held_out)
