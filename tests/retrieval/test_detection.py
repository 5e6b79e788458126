"""Term detection, against brute force."""

import json
from functools import cache
from itertools import product

import numpy as np
import polars as pl
import pytest

import cesura
from cesura.corpus.build import build_corpus
from cesura.retrieval import matching
from cesura.retrieval.analyser import Analyser
from cesura.retrieval.segment import Words
from cesura.retrieval.spellings import Spellings

ENGLISH = Analyser("en")


def opened(source, folder, **options):
    cesura.index(source, folder / "index", **options)
    return cesura.Index(folder / "index")


def lines(path, records):
    path.write_text("\n".join(map(json.dumps, records)))
    return path


def confidences(index, phrase):
    return [hit.confidence for hit in cesura.search(index, f'"{phrase}"', min_confidence=0.01)]


def test_every_literal_occurrence_is_found_with_its_times(tmp_path):
    words = np.random.default_rng(0).choice(["red", "Blue,", "the", "of", "uh", "[noise]", "green"], 900)
    table = pl.DataFrame({"text": words, "start": np.arange(900.0), "end": np.arange(900) + 0.9})
    corpus = build_corpus(table.with_columns(conversation=pl.int_range(900) // 450 + 1))
    index = opened(corpus, tmp_path, subwords=False)
    said = [(row, word.lower().strip(",")) for row, word in enumerate(words) if word not in ("uh", "[noise]")]
    for phrase in ("red", "of the", "the blue", "red blue of"):
        size = len(phrase.split())
        runs = (said[first : first + size] for first in range(len(said)))
        expected = [
            (run[0][0], run[-1][0] + 0.9)
            for run in runs
            if [word for _, word in run] == phrase.split() and run[0][0] // 450 == run[-1][0] // 450
        ]
        hits = cesura.search(index, f'"{phrase}"')
        assert [(hit.start, hit.end) for hit in hits] == expected != []
        assert cesura.search(index, f'"{phrase}"', limit=2) == hits[:2]
        assert index.corpus(hits[-1].recording).tokens["start"][hits[-1].first] == hits[-1].start


def test_confidence_orders_occurrences_and_speakers_do_not_share_one(tmp_path):
    rows = [("A", "net", 0.2), ("A", "profit", 0.4), ("A", "net", 1), ("B", "profit", 1), ("B", "net", 0.9)]
    rows += [("B", "profit", 0.7), ("B", "nett", 1), ("B", "prophet", 1), ("B", "netprofit", 1)]
    table = pl.DataFrame(rows, {"speaker": str, "text": str, "confidence": float}, orient="row")
    table = table.with_columns(start=pl.int_range(9), end=pl.int_range(9) + 1)
    hits = cesura.search(opened(build_corpus(table), tmp_path), '"net profit"', min_confidence=0.25)
    assert [(hit.start, hit.speaker, hit.confidence) for hit in hits] == [
        (8, "B", 0.9),
        (4, "B", 0.8),
        (0, "A", 0.3),
    ]


def test_a_near_match_costs_its_edit_distance():
    costs, whole = matching._COSTS, matching._WHOLE

    def distance(heard, phrase):
        def extra(text, place):
            return matching._DOUBLE if text[place - 1 : place] == text[place] else costs[0, ord(text[place])]

        @cache
        def best(i, j):
            steps = [best(i - 1, j) + extra(heard, i - 1)] if i else []
            steps += [best(i, j - 1) + extra(phrase, j - 1)] if j else []
            if i and j:
                steps.append(
                    best(i - 1, j - 1)
                    + costs[ord(heard[i - 1]), ord(phrase[j - 1])] * (heard[i - 1] != phrase[j - 1])
                )
            return min(steps, default=0)

        return best(len(heard), len(phrase)) / whole / len(phrase)

    random = np.random.default_rng(0)
    for _ in range(40):
        heard, phrase = ("".join(random.choice(list("aikcstd"), random.integers(3, 9))) for _ in range(2))
        words = Words(np.zeros(1, np.int32), Spellings.of([heard], ENGLISH))
        _, _, found = matching.near(
            words, Spellings.of([phrase], ENGLISH), np.array([0]), np.array([1]), 10.0
        )
        assert found == pytest.approx([distance(heard, phrase)])


def test_a_confusion_network_gives_expected_counts_and_phrase_posteriors(tmp_path):
    slots = [
        {"well": 0.5, "!null": 0.5},
        {"cheap": 0.75, "sheep": 0.25},
        {"thai": 0.625, "tie": 0.375},
        {"food": 1},
    ]
    network = [
        [time, time + 1, [[word, np.log(p)] for word, p in slot.items()]] for time, slot in enumerate(slots)
    ]
    index = opened(lines(tmp_path / "a.jsonl", [{"id": "u", "cnet": network}]), tmp_path, subwords=False)
    for (first, p), (second, q) in product(slots[1].items(), slots[2].items()):
        assert confidences(index, f"{first} {second} food") == pytest.approx([p * q], abs=1e-3)
    (hit,) = cesura.search(index, '"sheep"')
    assert (hit.start, hit.end, hit.confidence, hit.utterance) == (1, 2, 0.25, "u")
    keys = Spellings.of(["cheap", "sheep", "tie", "food"], ENGLISH).stems
    assert index.frequencies(keys)[0].tolist() == [0.75, 0.25, 0.375, 1]


def test_lists_find_what_the_best_path_lacks(tmp_path):
    def listed(name, *rivals):
        return {"id": name, "hyps": [{"text": text, "score": np.log(p)} for text, p in rivals]}

    records = [
        listed("b_1", ("I want a tie", 0.6), ("want a Thai", 0.4)),
        listed("a_1", ("Thai please", 0.9), ("tie please", 0.1)),
        listed("b_2", ("", 0.7), ("yes", 0.3)),
        listed("c_1", ("no no", 0.5), ("no no thanks", 0.5)),
        listed("a_2", ("no", 1)),
    ]
    index = opened(lines(tmp_path / "lists.jsonl", records), tmp_path)
    assert [hit.recording for hit in cesura.search(index, "thai")] == ["a", "b"]
    assert [(hit.utterance, hit.confidence) for hit in cesura.search(index, '"thai"')] == [
        ("a_1", 0.9),
        ("b_1", 0.4),
    ]
    assert [confidences(index, each) for each in ("want a", "yes", "no")] == [[1], [0.3], [1, 1, 1]]
    assert confidences(index, "please no") == []
    assert index.corpus("b").words["text"].to_list() == ["I", "want", "a", "tie"]


def test_a_passage_must_hold_what_the_query_quotes(tmp_path):
    texts = {
        "apart": "control the remote budget budget",
        "together": "a remote control for the budget",
        "no": "budget",
    }
    index = opened(
        lines(tmp_path / "d.jsonl", [{"id": name, "text": texts[name]} for name in texts]), tmp_path
    )
    assert [hit.recording for hit in cesura.search(index, 'budget "remote control"')] == ["together"]
    run = cesura.search(
        index, queries={"1": 'budget "remote control"', "2": '"remote control"', "3": '"none" budget'}
    )
    assert run.filter(query="1")["recording"].to_list() == ["together", "apart", "no"]
    assert run.filter(query="1")["score"].is_sorted(descending=True)
    assert run.filter(query="2")["recording"].to_list() == ["together"]
    with pytest.raises(cesura.CesuraError, match="may have 1,000 letters"):
        cesura.search(index, f'"{"ab " * 600}"')


def test_a_phrase_crosses_a_short_pause_between_utterances_but_not_a_long_one(tmp_path):
    starts = pl.Series([0.0, 1, 2, 30])
    table = pl.DataFrame(
        {"text": ["net", "profit"] * 2, "utterance": range(4), "start": starts, "end": starts + 0.5}
    )
    assert [hit.start for hit in cesura.search(opened(build_corpus(table), tmp_path), '"net profit"')] == [0]
