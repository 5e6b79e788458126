"""Scoring every hypothesis at once must equal scoring each one alone after its history."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import cesura
from cesura.corpus.build import build_corpus
from cesura.corpus.table import Corpus
from cesura.corpus.vocabulary import Vocabulary
from cesura.lm.mixture import Mixture
from cesura.lm.ngram.model import NgramModel
from cesura.lm.protocol import Model, NormalisedModel
from cesura.lm.ratios.model import Ratios, RatiosModel
from cesura.lm.ratios.rotation import Rotation
from cesura.lm.rival_features import measure_rivals
from cesura.lm.rivals import Rivals
from cesura.lm.widened import Widened
from cesura.prosody.layout import Layout, Window
from cesura.prosody.measure import measure

WORDS = ["i", "think", "so", "the", "uh", "you", "know", "zyzzyva"]


def make_rivals(timed):
    """Two conversations of two speakers, with prompts, shared prefixes, and turns with nothing chosen."""
    rng, parts, turns, chosen = np.random.default_rng(0), [], [], []
    for turn in range(16):
        speaker, prompt = rng.choice(["a", "a", "b"]), rng.choice([None, "What do you think?", "So, Qwxz"])
        opening, count = [*rng.choice(WORDS, 2)], rng.integers(1, 4)
        for _ in range(count):
            words = [*opening[: rng.integers(3)], *rng.choice(WORDS, rng.integers(1, 4))]
            starts = 2.0 * (turn % 8) + 0.3 * np.arange(len(words))
            times = {"start": starts, "end": starts + [0.1 + len(w) / 50 for w in words]} if timed else {}
            table = pl.DataFrame({"text": list(map(str, words))} | times).with_columns(
                conversation=pl.lit(f"c{turn // 8}"),
                speaker=pl.lit(speaker),
                prompt=pl.lit(prompt),
                utterance=0,
            )
            parts.append(build_corpus(table))
        turns += [turn] * count
        chosen += [*(np.arange(count) == rng.integers(count + (turn % 3 == 0)))]
    return Rivals(Corpus.concat(parts), np.array(turns), np.array(chosen)), parts


def alone(rivals, parts):
    """Each hypothesis after its history. Where a turn has nothing chosen, its prompt is still heard."""
    for own, turn in zip(parts, rivals.turns, strict=True):
        earlier = rivals.chosen & (rivals.turns < turn) & (rivals.turns // 8 == turn // 8)
        yield Corpus.concat([*(parts[index] for index in np.flatnonzero(earlier)), own]), len(own)


@pytest.fixture(scope="module", params=[False, True], ids=["untimed", "timed"])
def case(request):
    rivals, parts = make_rivals(request.param)
    answered = np.isin(rivals.turns, rivals.turns[rivals.chosen])
    parts = [
        part if kept else replace(part, utterances=part.utterances.with_columns(prompt=pl.lit(None, str)))
        for part, kept in zip(parts, answered, strict=True)
    ]
    rivals = replace(rivals, corpus=Corpus.concat(parts))
    return rivals, list(alone(rivals, parts))


@pytest.fixture(scope="module")
def english():
    return cesura.load("en")


def variants(english):
    settings = replace(english.network.settings, without=("others",))
    wider = Vocabulary([*english.vocabulary.words, "zyzzyva"])
    yield english
    yield english.varied(settings=settings)
    yield Widened(Mixture([english, english.reference], [0.6, 0.4]), wider, [0.1])


def test_all_at_once_equals_one_at_a_time(english, case):
    rivals, singles = case
    for model in variants(english):
        expected = [(model.score(corpus), size) for corpus, size in singles[::3]]
        found, bounds = model.score_rivals(rivals), rivals.corpus.bounds
        for first, end, (scores, size) in zip(bounds[::3], found.ends[::3], expected, strict=False):
            assert found.words[first : first + size] == pytest.approx(scores.words[-size:], abs=2e-4)
            assert end == pytest.approx(scores.ends[-1], abs=2e-4)
        positions = np.arange(len(rivals.corpus))
        rows = model.rival_predictor(rivals)(positions)
        spoken = rows[positions, model.vocabulary.encode(rivals.corpus)]
        assert np.log(spoken) == pytest.approx(found.words, abs=2e-4)


def test_the_protocols_defaults_agree_with_a_models_own_way(english, case):
    rivals, _ = case
    own, default = english.score_rivals(rivals), Model.score_rivals(english, rivals)
    assert default.words == pytest.approx(own.words, abs=2e-4)
    assert default.ends == pytest.approx(own.ends, abs=2e-4)
    rows = np.arange(0, len(rivals.corpus), 9)
    expected = english.rival_predictor(rivals)(rows)
    np.testing.assert_allclose(NormalisedModel.rival_predictor(english, rivals)(rows), expected, atol=1e-5)


def test_timing_features_come_from_each_hypothesis_and_its_history(case):
    rivals, singles = case
    for layout in (Layout.load(), Layout.load().keep(lambda window: window.far < 500)):
        expected = np.concatenate([measure(corpus, layout)[-size:] for corpus, size in singles])
        np.testing.assert_allclose(measure_rivals(rivals, layout), expected, atol=1e-6)


def test_twins_are_the_common_prefixes_of_a_turn(case):
    rivals, _ = case
    words, seen = rivals.corpus.words["word"].to_list(), {}
    for position, owner in enumerate(rivals.owners):
        prefix = rivals.turns[owner], *words[rivals.corpus.bounds[owner] : position + 1]
        assert rivals.twins[position] == seen.setdefault(prefix, position)
    assert len(seen) < len(words)


def test_ratios_score_rivals_on_their_own_times(english):
    rivals, _ = make_rivals(timed=True)
    counted, layout = english.reference, Layout((Window("duration", "speaker", "past"),))
    ids, ones = np.arange(len(counted.vocabulary)), np.ones(1, np.float32)
    logs = np.random.default_rng(0).normal(size=(1, 3, 40)) * (np.arange(40) > 0)
    inputs = np.zeros(1, np.int32), np.zeros(0, np.int32), np.float32([[0.17]])
    ratios = Ratios(*inputs, np.float32(logs), ones, np.uint32(ids * (ids > 2) * (ids < 40)))
    rotation = Rotation(ones, ones, np.zeros((0, 1), np.float32), ones[:0])
    for base in (counted, NgramModel(counted.vocabulary, counted.trie)):
        model = RatiosModel(base, None, layout, rotation, ratios)
        found = model.score_rivals(rivals).words
        assert found == pytest.approx(Model.score_rivals(model, rivals).words, abs=2e-4)
        assert np.abs(found - base.score_rivals(rivals).words).max() > 0.1
