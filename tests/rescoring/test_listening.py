"""Word times: from the lists, laid on one clock, or aligned with recordings."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import cesura
from cesura import CesuraError
from cesura.lm.ratios.model import RatiosModel
from cesura.rescoring.aligning import _shared_runs
from cesura.tasks.rescore_inputs import prepared_batches

SAMPLE = Path(cesura.__file__).parent / "bundled" / "sample.mp3"


@pytest.fixture(scope="module")
def english():
    return cesura.load("en")


def write(path, *utterances):
    path.write_text("".join(json.dumps(each) + "\n" for each in utterances))
    return path


def timed(name, *starts, **facts):
    hyps = [
        {"text": text, "score": 0, "starts": starts, "ends": [start + 0.2 for start in starts]}
        for text in ("so well", "so we")
    ]
    return {"id": name, "hyps": hyps} | facts


def batch_of(path, model, audio=None):
    return prepared_batches(cesura.read_hypotheses(path), path, {"m": model}, audio, "en")[0]


def test_utterances_that_each_count_from_zero_are_laid_end_to_end(tmp_path, english):
    utterances = [timed("a-1", 0.1, 2), timed("a-2", 0.3, 1), timed("b-1", 1, 2), timed("b-2", 5, 6)]
    utterances += [timed("c-1", 0, 1, start=7, end=9)]
    batch = batch_of(write(tmp_path / "a.jsonl", *utterances), english)
    assert batch.times[0, ::4] == pytest.approx([0.1, 2.5, 1, 5, 7])
    assert batch.after_join.tolist() == [True, True, False, False, False]


def test_a_pause_changes_the_choice_unless_prosody_is_off(tmp_path, english):
    def lead(pause, **options):
        path = write(tmp_path / "a.jsonl", timed("a", 0, 0.2 + pause))
        well, we = cesura.rescore(path, english, **options).hypotheses.sort("text", descending=True)[
            "conversation"
        ]
        return well - we

    assert lead(1.5) > lead(0) + 0.5
    assert lead(1.5, no_prosody=True) == pytest.approx(lead(0, no_prosody=True))


def test_a_prosodic_model_says_what_it_needs(tmp_path, english):
    model = RatiosModel.unscaled(english.reference, None)
    model.needs = frozenset({"times", "audio"})
    path = write(tmp_path / "a.jsonl", {"id": "a", "hyps": [{"text": "so", "score": 0}]})
    with pytest.raises(CesuraError, match=r"needs word times.*--audio"):
        cesura.rescore(path, model)
    with pytest.raises(CesuraError, match="no recording for the utterance a"):
        cesura.rescore(path, model, audio=SAMPLE.parent)
    with pytest.raises(CesuraError, match="needs the recordings"):
        cesura.rescore(write(path, timed("a", 0, 1)), model)
    with pytest.raises(CesuraError, match=r"a\.jsonl.*sample\.mp3"):
        cesura.rescore(write(path, timed("sample", 0, 9999)), model, audio=SAMPLE.parent)


def test_models_of_words_alone_need_no_recording(tmp_path, english):
    path = write(tmp_path / "a.jsonl", {"id": "a", "ref": "qwxz", "hyps": [{"text": "so", "score": 0}]})
    mixture = cesura.mix([english.reference, cesura.train("ngram", path)], weights=[1, 1])
    models = [mixture, cesura.train("cache", SAMPLE.with_suffix(".csv"))]
    assert cesura.rescore(path, models, audio=SAMPLE.parent).best == ["so"]


def test_shared_runs_keep_a_word_away_from_each_change():
    assert _shared_runs(list("abcdefgh"), list("abcxxefgh")) == [(0, 0, 2), (5, 6, 3), (8, 9, 0)]
    assert _shared_runs(list("ab"), []) == [(2, 0, 0)]


def test_untimed_rivals_are_aligned_with_their_recording(tmp_path, english):
    corpus = cesura.read(SAMPLE.with_suffix(".csv"))
    first = corpus.words.filter(pl.col("utterance") == corpus.words["utterance"].mode().min())
    words = first["word"].to_list()
    rivals = [words, [*words[:3], "banana", *words[4:]], words[1:], []]
    span = {"start": max(0, first["start"][0] - 0.1), "end": first["end"][-1] + 0.1, "conversation": "sample"}
    hyps = [{"text": " ".join(each), "score": -rank} for rank, each in enumerate(rivals)]
    path = write(tmp_path / "a.jsonl", {"id": "u", "hyps": hyps} | span)
    times = batch_of(path, english, SAMPLE.parent).times
    best, swapped, shorter = np.split(times, [len(words), 2 * len(words)], axis=1)
    assert np.median(np.abs(best[0] - first["start"].to_numpy())) < 0.05
    assert (swapped[:, :2] == best[:, :2]).all()
    assert (swapped[:, 5:] == best[:, 5:]).all()
    assert (swapped[:, 2:5] != best[:, 2:5]).any()
    assert (np.diff(shorter.T.ravel()) >= 0).all()
    heard, deaf = (cesura.rescore(path, english, audio=audio).hypotheses for audio in (SAMPLE.parent, None))
    assert abs(heard["conversation"].sum() - deaf["conversation"].sum()) > 1
