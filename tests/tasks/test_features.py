from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import soundfile
from commands import printed
from pytest import approx  # noqa: PT013
from signals import noise, voice

import cesura
from cesura.corpus.build import build_corpus

WORDS = [("A", 0.5, 1.0, "one"), ("A", 1.4, 1.9, "two"), ("A", 1.9, 2.4, "three")]


def sound(*parts, rate=8000, hiss=1e-4):
    """Four seconds, with a voice for each (start, end, f0, gain)."""
    samples = hiss * noise(4, rate)
    for start, end, f0, gain in parts:
        part = gain * voice(f0, end - start, rate)
        samples[round(start * rate) :][: len(part)] += part
    return samples


def speech(*extra, **options):
    return sound(
        (0.5, 1, 100, 1), (1.4, 1.9, 200, 0.5), (1.9, 2.4, lambda t: 140 + 40 * t, 1), *extra, **options
    )


@pytest.fixture
def table(tmp_path):
    def table(words, samples=None, rate=8000, subtype=None, **options):
        pl.DataFrame(words, ["speaker", "start", "end", "word"], orient="row").write_csv(
            tmp_path / "call.csv"
        )
        if samples is not None:
            soundfile.write(tmp_path / "call.wav", samples, rate, subtype)
        return cesura.features(tmp_path / "call.csv", **options)

    return table


def test_timing_from_times_alone(table):
    found = table([*WORDS, ("B", 0.0, 0.2, "so"), ("B", 0.9, 1.5, "yes"), ("C", 0.8, 1.0, "no")])
    assert found.columns[:5] == ["conversation", "speaker", "start", "end", "word"]
    assert "f0_mean_hz" not in found.columns
    own = found.filter(speaker="A")
    assert own["pause_before"].to_list() == [None, 0.4, 0]
    assert own["pause_after"].to_list() == [0.4, 0, None]
    assert own["overlap"].to_list() == [0.4, 0.2, 0]
    assert own["time_since_other"].to_list() == [0.3, 0, 0.4]
    assert table(WORDS)["time_in_utterance"].to_list() == [0, 0.9, 1.4]
    assert table(WORDS)["speaking_rate"].to_list() == approx([3 / 1.9] * 3, abs=1e-4)


def test_pitch_and_energy_are_those_of_the_signal(table):
    found = table(WORDS, speech())
    assert found["f0_mean_hz"].to_list() == approx([100, 200, 150], rel=0.01)
    assert found["f0_mean_st"].to_list() == approx(12 * np.log2([100 / 150, 200 / 150, 1]), abs=0.3)
    assert found["f0_slope_hz"].to_list() == approx([0, 0, 40], abs=8)
    assert found["f0_range_hz"][2] == approx(20, abs=3)
    assert found["energy_relative_db"].to_list() == approx([0, -6, 0], abs=0.4)
    assert found["voiced_share"].min() > 0.95


@pytest.mark.parametrize("hiss", [0, 1e-4, 5e-3])
@pytest.mark.parametrize("boundary", [1.0, 1.2, 1.4, 1.45])
def test_pauses_come_from_the_audio_when_times_are_gapless(table, boundary, hiss):
    found = table([("A", 0.1, boundary, "one"), ("A", boundary, 1.9, "two"), WORDS[2]], speech(hiss=hiss))
    assert found["pause_before"][1:].to_list() == approx([0.4, 0], abs=0.035)
    assert found["spoken_duration"][0] == approx(0.5, abs=0.035)
    assert found["f0_mean_hz"][0] == approx(100, rel=0.02)


def test_the_other_channels_bleed_does_not_hide_a_pause(table):
    other = sound((1.0, 1.4, 250, 1))
    words = [("A", 0.5, 1.4, "one"), *WORDS[1:], ("B", 1.0, 1.4, "yes")]
    found = table(words, np.column_stack([speech() + 0.15 * other, other]))
    assert found.filter(word="one")["pause_after"].item() == approx(0.4, abs=0.035)
    assert found.filter(word="yes")["f0_mean_hz"].item() == approx(250, rel=0.01)


def test_a_voiced_gap_is_not_silence(table):
    assert table(WORDS, speech((1.05, 1.35, 110, 0.7)))["pause_after"][0] == approx(0.1, abs=0.04)


def test_laughter_is_not_silence_and_a_join_is_unknown():
    tokens = pl.DataFrame(
        {
            "text": ["a", "ha", "b", "c"],
            "kind": ["word", "laughter", "word", "word"],
            "start": [0.0, 1.0, 2.0, 4.0],
            "end": [1.0, 1.75, 3.0, 5.0],
            "utterance": [0, 0, 0, 1],
            "after_join": [False, False, False, True],
        }
    )
    assert cesura.features(build_corpus(tokens))["pause_before"].to_list() == [None, 0.25, None]


@pytest.mark.parametrize(("rate", "subtype"), [(16000, "PCM_16"), (22050, "FLOAT"), (44100, "PCM_24")])
def test_rate_encoding_and_gain_do_not_matter(table, rate, subtype):
    expected, found = table(WORDS, speech()), table(WORDS, 0.1 * speech(rate=rate), rate, subtype)
    for column, tolerance in ("f0_mean_hz", 1), ("energy_relative_db", 0.1), ("spoken_duration", 0.011):
        assert found[column].to_list() == approx(expected[column].to_list(), abs=tolerance)
    assert (expected["energy_db"] - found["energy_db"]).to_list() == approx([20] * 3, abs=0.1)


def test_odd_words_get_rows_and_no_infinities(table):
    spans = [
        (0.2, 0.22),
        (0.3, 0.3),
        (0.3, 0.3),
        (0.5, 1.5),
        (2.0, 2.5),
        (None, None),
        (3.99, 4.0),
        (4.0, 4.0),
    ]
    found = table([("A", *span, "x") for span in spans], sound((0, 1, 180, 1), hiss=0), layout="default")
    assert found["f0_mean_hz"][:4].to_list() == approx([180] * 4, rel=0.01)
    assert found["f0_mean_hz"][4:].null_count() == found["energy_db"][4:].null_count() == 4
    assert np.isfinite(found.select(pl.selectors.float()).fill_null(0).to_numpy()).all()
    assert any("past_volume" in name for name in found.columns)


def test_a_silent_recording_leaves_the_given_times(table):
    found = table(WORDS, np.zeros(32000))
    assert found["pause_before"].to_list() == [None, 0.4, 0]
    assert found["energy_db"].null_count() == 3


def test_a_conversation_without_audio_keeps_its_rows(table, tmp_path):
    table(WORDS, speech())
    (tmp_path / "other.ctm").write_text("other A 0 1 so\nother A 1.5 1 on\n")
    found = cesura.features(tmp_path).filter(conversation="other")
    assert found.select("pause_before", "f0_mean_hz").rows() == [(None, None), (0.5, None)]


def test_an_untimed_word_keeps_its_row(table, tmp_path):
    table(WORDS, speech())
    corpus = cesura.read(tmp_path)
    untimed = corpus.tokens.with_columns(pl.when(pl.col("word") != "one").then(pl.col("start", "end")))
    assert cesura.features(replace(corpus, tokens=untimed))["duration"].to_list() == [None, 0.5, 0.5]


def test_the_command_keeps_text_as_text_and_spares_its_input(table, tmp_path):
    table([("=SUM(A1)", 0.0, 1.0, "word")])
    assert printed(tmp_path, "features", "call.csv", "-o", "words.csv").split()[:2] == ["words", "1"]
    assert (tmp_path / "words.csv").read_text().splitlines()[1].startswith("call,'=SUM(A1),0.0,1.0,word,")
    with pytest.raises(cesura.CesuraError, match="part of the corpus"):
        cesura.features(tmp_path / "call.csv", tmp_path / "call.csv")
    with pytest.raises(cesura.CesuraError, match="no word times"):
        cesura.features(build_corpus(pl.DataFrame({"text": ["a"]})))
