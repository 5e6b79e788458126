"""The tagger's cues, its stored form, and the thresholds that follow a conversation."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import cesura
from cesura.corpus.build import build_corpus
from cesura.lm.events.copies import rough_copies
from cesura.lm.events.cues import LATER_CUES, TAGGER_CUES, prosodic_cues, tagger_cues
from cesura.lm.events.model import EventsModel
from cesura.lm.events.network import shapes
from cesura.lm.events.packing import packed, rounded, unpacked
from cesura.lm.events.streams import streams_of
from cesura.lm.events.tagger import Tagger
from cesura.store.records import Record, write_record


@pytest.fixture(scope="module")
def model():
    return cesura.load("en-events")


def network(cues):
    rng = np.random.default_rng(0)
    return {name: rng.normal(0, 0.3, size).astype(np.float32) for name, size in shapes(9, cues, 4, 1).items()}


def copies(text):
    streams = streams_of(build_corpus(pl.DataFrame({"text": text.split()})))
    return rough_copies(streams, np.ones(len(streams), np.float32))


def test_a_rough_copy_is_found_across_a_filler_and_peaks_at_the_interruption():
    found = copies("then we're work- uh we working late")
    assert np.flatnonzero(found[2]).tolist() == [1, 2]  # They come again two words on.
    assert np.flatnonzero(found[10] == 1).tolist() == [2]
    assert np.flatnonzero(found[13] == 1).tolist() == [1]
    assert not copies("nothing here comes again").any()


def test_cues_do_not_depend_on_other_conversations(model):
    def cues(table):
        streams, lexicon = streams_of(build_corpus(table)), model.detector.lexicon
        prosody = prosodic_cues(streams, lexicon.usual_seconds(streams))
        return streams.by_position(tagger_cues(streams, prosody, lexicon, []))

    rng = np.random.default_rng(0)
    starts = np.cumsum(rng.integers(20, 120, 120)) / 200  # so that many edges tie
    table = pl.DataFrame(
        {
            "conversation": np.repeat(["a", "b", "c"], 40),
            "speaker": rng.choice(["A", "B"], 120),
            "text": rng.choice(["we", "w-", "uh", "go"], 120),
            "start": starts,
            "end": starts + 0.1,
        }
    )
    alone = np.concatenate([cues(part) for part in table.partition_by("conversation")])
    np.testing.assert_allclose(cues(table), alone, atol=1e-5)


def test_rounded_weights_pack_into_bytes_and_no_weights_lose_anything():
    exact = network(5)
    near = rounded(exact)
    assert np.abs(near["table"] - exact["table"]).max() < np.abs(exact["table"]).max() / 127
    assert packed(near)["table"].dtype == np.int8
    for weights in exact, near:
        again = unpacked(packed(weights))
        assert all(np.array_equal(again[name], weights[name]) for name in weights)


def test_a_tagger_of_the_first_version_opens_deaf_to_the_later_cues():
    first = network(TAGGER_CUES - LATER_CUES + 2)
    tagger = Tagger.from_record(Record("tagger", {"targets": ["sentence"], "extras": ["vowel"]}, first))
    (weights,) = Tagger.from_record(tagger.to_record()).networks
    assert np.array_equal(weights["input"][:-LATER_CUES], first["input"])
    assert not weights["input"][-LATER_CUES:].any()


def test_a_conversation_of_unsure_posteriors_gets_a_lower_threshold_and_a_better_f1(model):
    rng = np.random.default_rng(0)
    posteriors = np.concatenate([rng.beta(0.6, 4, 20_000), rng.beta(0.05, 0.3, 20_000)])
    wanted, unsure = rng.random(40_000) < posteriors, np.arange(40_000) < 20_000
    corpus = build_corpus(pl.DataFrame({"conversation": np.where(unsure, "a", "b"), "text": "so"}))

    def said(adaptive):
        detector = replace(model.detector, tuning=replace(model.detector.tuning, adaptive=adaptive))
        return EventsModel(detector, model.facts, None).decisions(corpus, "sentence", posteriors)

    def f1(found):
        return 2 * (found & wanted)[unsure].sum() / (found[unsure].sum() + wanted[unsure].sum())

    fixed, adapted = said([]), said(["sentence"])
    assert np.array_equal(fixed, posteriors >= model.threshold("sentence"))
    assert posteriors[adapted & unsure].min() < 0.25 < 0.4 < posteriors[adapted & ~unsure].min()
    assert f1(adapted) > max(f1(posteriors >= level / 20) for level in range(20)) - 0.01 > f1(fixed)


@pytest.mark.parametrize(
    "tuning", [{"blend": {"comma": [1, 0, 0]}}, {"blend": {"sentence": [1]}}, {"thresholds": {"combined": 3}}]
)
def test_a_file_whose_tuning_does_not_fit_is_refused(model, tmp_path, tuning):
    record = model.to_record()
    write_record(replace(record, settings=record.settings | {"tuning": tuning}), tmp_path / "m.cesura")
    with pytest.raises(cesura.CesuraError, match="damaged"):
        cesura.load(tmp_path / "m.cesura")
