"""`align` with the bundled model, on the bundled sample, whose times are known."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import soundfile
from commands import printed

import cesura
from cesura import CesuraError
from cesura.decode import align_anchors
from cesura.tasks.align import with_times

SAMPLE = Path(cesura.__file__).parent / "bundled" / "sample.csv"
RATE = 8000
UNSAID = "quarterly revenue exceeded analysts expectations despite significant currency fluctuations"


@pytest.fixture(scope="module")
def truth():
    return pl.read_csv(SAMPLE)


@pytest.fixture(scope="module")
def sound():
    from scipy.signal import resample_poly

    samples, rate = soundfile.read(SAMPLE.with_suffix(".mp3"))
    return resample_poly(samples, RATE, rate)


@pytest.fixture
def side(truth, sound, tmp_path):
    """The first speaker alone, as talk.wav."""
    soundfile.write(tmp_path / "talk.wav", sound[:, 0], RATE)
    return truth.filter(speaker="A")


def align_text(folder, words, **options):
    (folder / "talk.txt").write_text(" ".join(words))
    return cesura.align(folder / "talk.txt", **options)


def near(found, expected, seconds=0.1):
    """The share of onsets within so many seconds."""
    return ((found["start"] - expected["start"]).abs() <= seconds).mean()


def test_text_beside_a_recording_keeps_its_spelling(side, tmp_path):
    words = side["word"].to_list()
    words[0], words[9] = '"So,', 'that?"'
    (tmp_path / "talk.lab").write_text(" ".join(words[:10]) + "\n\n" + " ".join(words[10:]) + " !\n")
    counts = json.loads(printed(tmp_path, "align", "talk.lab", "-o", "talk.csv", "--json"))
    found = cesura.read(tmp_path / "talk.csv").words
    assert counts["words"] == counts["aligned"] == len(words)
    assert found["text"].to_list() == [*words[:-1], words[-1] + "!"]
    assert found["word"].to_list() == side["word"].to_list()
    assert set(found["timing"]) == {"aligned"}
    assert near(found, side) > 0.9
    assert found["confidence"].median() > 0.8


def test_phones_fill_their_words_and_reach_a_textgrid(side, tmp_path):
    aligned = align_text(tmp_path, side["word"], output=tmp_path / "out" / "talk.TextGrid")
    garden = aligned.words.filter(word="garden").row(0, named=True)
    phones = cesura.read(tmp_path / "out").phones.filter(
        pl.col("start").is_between(garden["start"], garden["end"], "left")
    )
    assert phones["phone"].to_list() == ["G", "AA", "R", "D", "AH", "N"]
    assert [*phones["start"], garden["end"]] == [garden["start"], *phones["end"]]


def test_fragments_numbers_names_and_other_alphabets(side, tmp_path):
    odd = {
        "garden": "Gardunn",
        "uh-huh": "um-hum",
        "opposite": "oppo-",
        "to": "2",
        "summer": "夏天",
        "first": "1st",
    }
    found = align_text(tmp_path, side["word"].replace(odd)).words
    assert set(found["timing"]) == {"aligned"}
    assert near(found, side) > 0.9


@pytest.mark.parametrize("longest_piece", [500, 10_000])
@pytest.mark.parametrize("kept", [(30, 30), (30, 55)])
def test_a_wrong_stretch_harms_only_itself(side, tmp_path, monkeypatch, longest_piece, kept):
    monkeypatch.setattr(align_anchors, "LONGEST_PIECE", longest_piece)
    before, after = side[: kept[0]], side[kept[1] :]
    wrong = [
        "quarterly",
        "revenue",
        "exceeded",
        "analysts",
        "expectations",
        "despite",
        "significant",
        "currency",
        "fluctuations",
    ] * 40
    found = align_text(tmp_path, [*before["word"], *wrong, *after["word"]]).words
    assert (
        near(pl.concat([found.head(before.height), found.tail(after.height)]), pl.concat([before, after]))
        > 0.85
    )
    assert (found[before.height : -after.height]["confidence"] < 0.5).mean() > 0.97
    assert found["start"].is_sorted()


def whisper_json(path, words, shift=0.0):
    """Each word ends where the next starts."""
    rows = words.select(
        word=" " + pl.col("word"),
        start=pl.col("start") - shift,
        end=pl.col("start").shift(-1).fill_null(pl.col("end")) - shift,
    )
    path.write_text(
        json.dumps({"segments": [{"words": rows.with_columns(pl.col("start", "end").clip(0)).to_dicts()}]})
    )
    return path


@pytest.mark.parametrize("shift", [0.3, 6.0])
def test_a_recognisers_times_are_repaired_and_its_dropped_filler_marked(side, tmp_path, shift):
    said = side.filter(pl.col("word") != "um")
    aligned = cesura.align(whisper_json(tmp_path / "talk.json", said, shift))
    assert near(aligned.words, said) > 0.9
    assert ((aligned.words["end"] - said["end"]).abs() < 0.15).mean() > 0.9
    filler = side.filter(word="um").row(0, named=True)
    marks = aligned.tokens.filter(kind="unknown_speech")
    assert marks.filter(pl.col("start") < filler["end"], pl.col("end") > filler["start"]).height == 1
    assert marks.height <= 3


@pytest.mark.parametrize("mixed", [False, True])
def test_a_call_with_utterance_times(truth, sound, tmp_path, mixed):
    soundfile.write(tmp_path / "call.wav", sound.mean(1) if mixed else sound, RATE)
    turns = truth.group_by("utterance", maintain_order=True).agg(
        pl.col("speaker", "start").first(), pl.col("end").last(), text=pl.col("word").str.join(" ")
    )
    turns.write_csv(tmp_path / "call.csv")
    timed = with_times(cesura.read(tmp_path / "call.csv"))
    found, expected = (table.sort("speaker", maintain_order=True) for table in (timed.words, truth))
    assert found["word"].equals(expected["word"])
    assert near(found, expected) > 0.9


def test_with_times_leaves_alone_what_needs_nothing(side, tmp_path):
    (tmp_path / "other.txt").write_text("no audio here")
    (tmp_path / "talk.txt").write_text("um acht Uhr")
    for corpus in (
        cesura.read(SAMPLE),
        cesura.read(tmp_path / "other.txt"),
        cesura.read(tmp_path / "talk.txt", language="de"),
    ):
        assert with_times(corpus) is corpus


def test_ctm_is_keyed_and_timed_by_clip(side, sound, tmp_path):
    folder = tmp_path / "1" / "2"
    folder.mkdir(parents=True)
    clips = {"1-2-0000": (0, 4), "1-2-0001": (12, 15)}
    lines = []
    for name, (start, end) in clips.items():
        soundfile.write(folder / f"{name}.flac", sound[start * RATE : end * RATE, 0], RATE)
        lines.append(" ".join([name, *side.filter(pl.col("start").is_between(start, end))["word"]]).upper())
    (folder / "1-2.trans.txt").write_text("\n".join(lines))
    cesura.align(folder, tmp_path / "out.ctm")
    rows = [line.split() for line in (tmp_path / "out.ctm").read_text().splitlines()]
    name, channel, start, _, word, _ = next(row for row in rows if row[0] == "1-2-0001")
    assert (name, channel, word) == ("1-2-0001", "1", "OH")
    assert float(start) == pytest.approx(0.82, abs=0.1)


@pytest.mark.parametrize("samples", [1, 300, 3 * RATE])
def test_a_recording_without_the_words_is_named_and_still_timed(tmp_path, caplog, samples):
    soundfile.write(tmp_path / "talk.wav", np.zeros(samples), RATE)
    found = align_text(
        tmp_path, ["nothing", "of", "this", "was", "ever", "said"], output=tmp_path / "out.TextGrid"
    ).words
    assert (found["confidence"] < 0.5).all()
    assert found["end"].max() <= samples / RATE
    assert "talk.wav: most words" in caplog.text


def test_a_lexicon_adds_words(side, tmp_path):
    (tmp_path / "my.dict").write_text("庭  G AA1 R D AH0 N\n")
    aligned = align_text(tmp_path, side["word"].replace("garden", "庭"), lexicon=tmp_path / "my.dict")
    assert "G AA R D AH N" in " ".join(aligned.phones["phone"])
    (tmp_path / "my.dict").write_text("garden g a: d n\n")
    with pytest.raises(CesuraError, match=r"my\.dict: uses 'a:'"):
        cesura.align(tmp_path / "talk.txt", lexicon=tmp_path / "my.dict")


def test_english_training_cuts_a_long_recording_by_aligning_it(side, tmp_path, monkeypatch):
    monkeypatch.setattr("cesura.acoustic.examples.LONGEST_SECONDS", 30)
    (tmp_path / "talk.txt").write_text(" ".join(side["word"]))
    model = cesura.train("acoustic", tmp_path / "talk.txt", gaussians=1)
    assert "BSD" in cesura.info(model)["dictionary"]
    assert near(cesura.align(tmp_path / "talk.txt", model=model).words, side, 0.2) > 0.7


def test_refusals(side, tmp_path):
    with pytest.raises(CesuraError, match="cannot say most"):
        align_text(tmp_path, ["你好", "世界"])
    with pytest.raises(CesuraError, match="part of the corpus"):
        align_text(tmp_path, ["hello"], output=tmp_path / "talk.txt")
    (tmp_path / "lone.txt").write_text("hello")
    with pytest.raises(CesuraError, match="no recordings"):
        cesura.align(tmp_path / "lone.txt")
    with pytest.raises(CesuraError, match="'lone' has no recording"):
        cesura.align(tmp_path, tmp_path / "out.ctm")
    whole = (SAMPLE.parent / "en-acoustic.cesura").read_bytes()
    assert len(whole) <= 5_000_000
    (tmp_path / "cut.cesura").write_bytes(whole[:-1000])
    with pytest.raises(CesuraError, match=r"cut\.cesura: is truncated"):
        cesura.align(tmp_path / "talk.txt", model=tmp_path / "cut.cesura")


def test_real_clips_agree_with_another_aligner(data):
    chapter = cesura.read(sorted((data / "librispeech" / "dev-other").glob("*/*"))[0])
    assert near(cesura.align(chapter).words, chapter.words, 0.051) > 0.85
