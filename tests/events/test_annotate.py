"""`annotate` with the bundled model."""

import csv
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import soundfile
from commands import printed

import cesura
from cesura.corpus.build import build_corpus
from cesura.tasks.demo import SAMPLE

SAID = "A: so i i think we should uh go to london | A: what do you think | B: yeah that sounds good"


@pytest.fixture(scope="module")
def model():
    return cesura.load("en-events")


def timed(script, conversation="talk"):
    rows, now = [], 0.0
    for turn in script.split(" | "):
        speaker, words = turn.split(": ")
        for word in words.split():
            rows.append(
                (conversation, speaker, round(now, 2), round(now := now + 0.08 + 0.05 * len(word), 2), word)
            )
        now += 0.9
    return pl.DataFrame(rows, ["conversation", "speaker", "start", "end", "text"], orient="row")


def view(words, name):
    return " ".join(words[name].drop_nulls()).replace(",", "")


def test_the_command_writes_a_row_for_every_word_with_its_time(tmp_path):
    table = timed(SAID)
    table.rename({"text": "word"}).write_csv(tmp_path / "in.csv")
    printed(tmp_path, "annotate", "in.csv", "-o", "out.csv")
    header, *rows = csv.reader((tmp_path / "out.csv").read_text().splitlines())
    promised = "conversation,speaker,start,end,word,sentence_end,disfluent,p_sentence_end,p_disfluent"
    assert ",".join(header[:9]) == promised
    assert [(*row[:2], float(row[2]), float(row[3]), row[4]) for row in rows] == table.rows()
    assert [n for n, row in enumerate(rows) if row[5] == "1"] == [9, 13, 17]
    assert [n for n, row in enumerate(rows) if row[6] == "1"] == [1]
    assert printed(tmp_path, "annotate", "in.csv", "--clean").replace(",", "") == (
        "A: So I think we should go to London. What do you think?\n\nB: Yeah that sounds good.\n"
    )
    with pytest.raises(cesura.CesuraError, match="part of the corpus"):
        printed(tmp_path, "annotate", "in.csv", "-o", "in.csv")


def test_posteriors_ignore_case_punctuation_and_utterances(model):
    table = timed(SAID)
    dressed = table.with_columns(
        pl.col("text").str.to_uppercase() + "?", utterance=pl.int_range(pl.len()) // 2
    )
    assert model.posteriors(build_corpus(dressed)).equals(model.posteriors(build_corpus(table)))


@pytest.mark.parametrize(
    ("columns", "opening"),
    [
        (("text", "start", "end"), "So I think we should go to London. What do you think?"),
        (("text", "speaker"), "So I think we should go to London"),  # The bundled model misses this stop.
        (("text",), "So I think we should go to London. What do you think?"),
    ],
)
def test_it_works_without_speakers_or_times(model, columns, opening):
    words = cesura.annotate(build_corpus(timed(SAID.upper()).select(columns)), model=model)
    assert view(words, "clean").startswith(opening)
    assert (words["question"] == 1).arg_true().to_list() == [13]


def test_punctuated_input_loses_nothing(model, tmp_path):
    text = (
        'Um, I I told Dr. McCoy: "no iPhones, in the U.S. at all!" [laughter] he paid $3.50, uh. Did he...?'
    )
    (tmp_path / "in.txt").write_text(text)
    words = cesura.annotate(tmp_path / "in.txt", tmp_path / "out.txt", model=model)
    assert (tmp_path / "out.txt").read_text() == text + "\n"
    assert words.filter(sentence_end=1)["word"].to_list() == ["all", "uh", "he"]
    clean = 'I told Dr. McCoy: "no iPhones, in the U.S. at all!" he paid $3.50. Did he...?'
    assert " ".join(words["clean"].drop_nulls()) == clean


def test_a_stretch_that_has_lost_its_punctuation_gets_some(model):
    corpus = build_corpus(
        timed("A: Hello there. How. Are you? | " + " | ".join([SAID.replace("B:", "A:")] * 3))
    )
    words = cesura.annotate(corpus, model=model)
    assert view(words, "verbatim").startswith(
        "Hello there. How. Are you? So I I think we should uh go to London."
    )
    assert not cesura.annotate(corpus, model=model, repunctuate=True)["sentence_end"][2]


def test_german_keeps_um_and_its_doubled_words(model, caplog):
    corpus = build_corpus(timed("A: äh die die um acht uhr kommen"), language="de")
    assert view(cesura.annotate(corpus, model=model), "clean") == "Die die um acht uhr kommen."
    assert "The model is for 'en'" in caplog.text


def test_subtitles_split_at_sentences_fit_the_screen_and_keep_text_as_text(model, tmp_path):
    webvtt = pytest.importorskip("webvtt")
    long = " ".join(["we looked at the design of the buttons"] * 5)
    corpus = build_corpus(timed(f"A: Is it <script> R&D? | B: Yes, a-->b. So {long}."))
    for name, read in ("out.vtt", webvtt.read), ("out.srt", webvtt.from_srt):
        cesura.annotate(corpus, tmp_path / name, model=model)
        cues, written = read(str(tmp_path / name)), (tmp_path / name).read_text()
        assert "<script>" not in written
        assert written.count("-->") == len(cues) > 4
        assert (cues[0].start, cues[0].text[-1], cues[1].text[-2:]) == ("00:00:00.000", "?", "b.")
        assert all(
            len(cue.text.split("\n")) <= 2 and max(map(len, cue.text.split("\n"))) <= 42 for cue in cues
        )
        assert " ".join(cue.text for cue in cues[2:]).replace("B: ", "").split() == f"So {long}.".split()


def test_textgrids_and_tables_read_back(model, tmp_path):
    corpus = build_corpus(pl.concat([timed(SAID, "one"), timed("A: =SUM(A1) okay", "two")]))
    words = cesura.annotate(corpus, tmp_path / "{conversation}.TextGrid", model=model)
    assert cesura.read(tmp_path / "one.TextGrid").words["start"].to_list() == words["start"][:18].to_list()
    textgrid = pytest.importorskip("praatio.textgrid").openTextgrid(str(tmp_path / "one.TextGrid"), False)
    assert textgrid.getTier("A - sentences").entries[1].label == "What do you think?"
    assert [entry.label for entry in textgrid.getTier("A - disfluencies").entries] == ["reparandum", "filler"]
    for name in "out.csv", "out.json":
        cesura.annotate(corpus, tmp_path / name, model=model)
        back = cesura.read(tmp_path / name).words
        assert back.select("text", "event").equals(words.select("text", "event"))
        assert back["disfluent"].to_list() == words["disfluent"].cast(bool).to_list()
    assert ",=" not in (tmp_path / "out.csv").read_text()


@pytest.mark.parametrize(
    ("name", "columns", "message"),
    [
        ("out.srt", ["text"], "need times"),
        ("out.vtt", ["conversation", "text", "start", "end"], "hold one conversation"),
        ("out.docx", ["text"], "ending picks the format"),
    ],
)
def test_what_cannot_be_written_is_explained(model, tmp_path, name, columns, message):
    corpus = build_corpus(pl.concat([timed(SAID, "one"), timed(SAID, "two")]).select(columns))
    with pytest.raises(cesura.CesuraError, match=message):
        cesura.annotate(corpus, tmp_path / name, model=model)
    assert not list(tmp_path.iterdir())


def test_the_bundled_model_is_small_and_credits_its_corpora(model):
    assert (Path(cesura.__file__).parent / "bundled" / "en-events.cesura").stat().st_size < 7.5e6
    assert "AMI Consortium" in cesura.info(model)["training"]["note"]
    assert any("sentence" in line for line in model.tree_lines())


def test_an_ami_meeting_of_dev(model, data):
    corpus = cesura.read(sorted((data / "ami" / "words").glob("TS3006b.*")))
    scores = cesura.evaluate(model, corpus)["events"]
    assert np.greater([scores[name]["f1"] for name in ("sentence", "reparandum")], [78, 60]).all()


def test_untimed_words_beside_audio_are_aligned_first(model, tmp_path):
    sample = cesura.read(SAMPLE).words.filter(pl.col("end") < 3.6)
    sound, rate = soundfile.read(SAMPLE.with_suffix(".mp3"))
    soundfile.write(tmp_path / "talk.wav", sound[: round(3.7 * rate), 0], rate)
    (tmp_path / "talk.txt").write_text(" ".join(sample["word"]))
    np.testing.assert_allclose(
        cesura.annotate(tmp_path / "talk.txt", model=model)["end"], sample["end"], atol=0.2
    )
    cesura.evaluate(model, tmp_path / "talk.txt", tmp_path / "scores.csv")
    np.testing.assert_allclose(pl.read_csv(tmp_path / "scores.csv")["end"], sample["end"], atol=0.2)
