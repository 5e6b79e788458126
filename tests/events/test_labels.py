"""Each way to write events down gives the same labels."""

import numpy as np
import pytest

import cesura
from cesura.corpus.events import STANDARD_EVENTS
from cesura.formats.transcripts.labels import with_labels, with_lines_as_sentences
from cesura.lm.events.labels import gold
from cesura.metrics.detection import Detection, best_threshold

WORDS = ["i", "i", "uh", "want", "red", "blue", "ones", "do", "you"]
EVENTS = ["repetition", "none", "filled_pause", "none", "repair", "none", "sentence", "none", "sentence"]
DISFLUENT = [True, False, False, False, True, False, False, False, False]


def labelled(tmp_path, text, name="talk.txt", tags=None):
    (tmp_path / name).write_text(text)
    return with_lines_as_sentences(with_labels(cesura.read(tmp_path / name), tags), unlabelled_too=False)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "I <REP> I uh <FP> want red <repair> blue <cough> ones <DEL> <sentence> do you <SU>\n"),
        ("a.txt", "<s> i <REP> i uh <FP> want red <repair> blue ones <s> do you </s>\n"),
        ("a.txt", "[ I, + I ] {F uh, } want [ red + blue ] <laughter> ones. / Do you? /\n"),
        ("a.txt", "[i + i] {F uh} want [red + blue] ones\ndo you\n"),
        ("a.csv", 'speaker,text\nA,"[ i + i ] {F uh } want [ red + blue ] ones /"\nA,do you /\n'),
        (
            "a.csv",
            "word,event\ni,REP\ni,\nuh,Filled pause\nwant,\nred,repair\nblue,\nones,sentence\ndo,\nyou,SU\n",
        ),
    ],
)
def test_tags_markup_and_columns_agree(tmp_path, name, text):
    words = labelled(tmp_path, text, name).words
    assert words["word"].to_list() == WORDS
    assert words["event"].to_list() == EVENTS
    assert words["disfluent"].to_list() == (DISFLUENT if "+" in text else [None] * 9)


def test_switchboard_files_have_speakers_and_brackets_across_turns(tmp_path):
    lines = [
        "TOPIC#: 303",
        "=" * 40,
        "A.1: {D Well, } [ [ we + we ] had, --",
        "B.2: Uh-huh. /",
        "A.3: -- + ] it's",
        "fine. /",
    ]
    corpus = labelled(tmp_path, "\n".join(lines), "sw1.dff")
    assert corpus.conversations == ["sw1"]
    assert corpus.words.select("speaker", "word", "event", "disfluent").rows() == [
        ("A", "well", "none", False),
        ("A", "we", "repetition", True),
        ("A", "we", "none", True),
        ("A", "had", "deletion", True),
        ("B", "uh-huh", "sentence", False),
        ("A", "it's", "none", False),
        ("A", "fine", "sentence", False),
    ]


def test_unpaired_markup_is_reported_and_marks_nothing(tmp_path, caplog):
    words = labelled(tmp_path, "{F uh } [ so we + went home /\n").words
    assert "unpaired markup" in caplog.text
    assert not words["disfluent"].any()


def test_only_the_named_tags_are_events(tmp_path):
    text = "a <topic> b <aside> c <noise> d\n"
    assert labelled(tmp_path, text).words["event"].to_list() == ["topic", "aside", "none", "sentence"]
    assert labelled(tmp_path, text, tags=["Topic"]).words["event"].to_list() == [
        "topic",
        "none",
        "none",
        "sentence",
    ]


def test_punctuation_labels_sentences_and_leaves_disfluencies_unlabelled(tmp_path):
    labels = gold(labelled(tmp_path, 'Ask Dr. Lee , in the U.S. today . "Why not?"\n'), STANDARD_EVENTS)
    assert labels["sentence"].arg_true().to_list() == [6, 8]
    assert labels["question"].arg_true().to_list() == [8]
    assert labels["comma"].arg_true().to_list() == [2]
    assert labels["capital"].to_list() == [None, True, True, False, False, True, False, None, False]
    assert labels["repetition"].null_count() == labels["reparandum"].null_count() == 9
    assert gold(labelled(tmp_path, "in the u. s. today\n"), STANDARD_EVENTS)["sentence"].count() == 0


def test_amis_layer_is_read_and_survives_export(tmp_path):
    def mark(kind, inside):
        return f'<dsfl><nite:pointer role="dsfl-type" href="t.xml#id(ami_dsfl_{kind})"/>{inside}</dsfl>'

    def on(row):
        return f'<nite:child href="w.xml#id(w{row})"/>'

    root = '<nite:root xmlns:nite="http://nite.sourceforge.net/">{}</nite:root>'
    words = (
        f'<w nite:id="w{n}" starttime="{n}" endtime="{n + 1}">{word}</w>' for n, word in enumerate(WORDS)
    )
    marks = (
        mark(12, mark(19, on(0)) + mark(18, on(1)))
        + mark(5, on(2))
        + mark(13, mark(19, on(4)) + mark(18, on(5)))
    )
    (tmp_path / "m.A.words.xml").write_text(root.format("".join(words)))
    (tmp_path / "m.A.disfluency.xml").write_text(root.format(marks))
    corpus = cesura.read(tmp_path / "m.A.words.xml")
    cesura.export(corpus, tmp_path / "m.csv")
    for words in corpus.words, cesura.read(tmp_path / "m.csv").words:
        assert words["event"].to_list() == [event.replace("sentence", "none") for event in EVENTS]
        assert words["disfluent"].to_list() == DISFLUENT

    (tmp_path / "m.A.disfluency.xml").write_text(root.format(mark(5, on(99))))
    with pytest.raises(cesura.CesuraError, match=r"m\.A\.disfluency\.xml.*points to words"):
        cesura.read(tmp_path / "m.A.words.xml")


def test_precision_recall_and_the_best_threshold():
    scores, wanted = np.array([0.9, 0.8, 0.4, 0.3, 0.2, 0.1]), np.array([1, 0, 1, 1, 0, 0], bool)
    assert Detection.of(scores > 0.5, wanted).summary() == pytest.approx(
        {"precision": 50, "recall": 100 / 3, "f1": 40, "count": 3}
    )
    assert Detection.of(scores > 1, wanted).summary()["precision"] is None
    assert best_threshold(scores, wanted) == 0.3
