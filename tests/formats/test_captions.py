import pytest
from transcripts import put, timed, utterances

from cesura import CesuraError, read


def cues(*texts, web=False):
    point = "." if web else ","
    blocks = (
        ("" if web else f"{n + 1}\n") + f"00:00:{n:02}{point}000 --> 00:00:{n + 1:02}{point}000\n{text}\n\n"
        for n, text in enumerate(texts)
    )
    return "WEBVTT\n\n" * web + "".join(blocks)


@pytest.fixture
def opened(tmp_path):
    return lambda text: read(put(tmp_path / "a.srt", text))


def turns(corpus):
    return list(zip(corpus.utterances["speaker"], utterances(corpus), strict=True))


@pytest.mark.parametrize("web", [False, True])
def test_styling_goes_and_text_stays(opened, web):
    texts = [
        "{\\an8}<i>R&amp;D</i> at\n<font color=red>AT&T</font>",
        "42",
        "<script> a --> b",
        "(door slams)",
    ]
    corpus = opened(cues(*texts, web=web))
    assert utterances(corpus) == ["R&D at AT&T", "42", "<script> a --> b", "[door slams]"]
    assert [round(word[1], 2) for word in timed(corpus)[:4]] == [0, 0.33, 0.67, 1]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n\n", "\n"),
        lambda text: text.replace("\n", "\r\r\n"),
        lambda text: text.replace(",000", ".0").replace(" --> ", "-->").replace("00:00:", "0:00:"),
        lambda text: text.replace("000\n", "000 X1:40 X2:600\n"),
    ],
)
def test_loosely_written_srt(opened, change):
    text = cues("one two", "3", "four\nfive")
    assert timed(opened(change(text))) == timed(opened(text))


def test_webvtts_other_blocks_are_not_speech(opened):
    text = "WEBVTT\nLanguage: de\n\nSTYLE\n::cue {}\n\nintro\n1:00:00.000 --> 1:00:01.000 line:0\nNOTE it\n\n"
    corpus = opened(text + "NOTE two\nlines\n\nx/1-0\n61:00.500 --> 61:01.000\n<ruby>um<rt>x</rt></ruby>\n")
    assert timed(corpus) == [
        (None, 3600, 3600.5, "NOTE"),
        (None, 3600.5, 3601, "it"),
        (None, 3660.5, 3661, "um"),
    ]
    assert corpus.language == "de"


def test_voices_and_changes_of_speaker(opened):
    texts = ["<v.loud Ann &amp; Co>a\nb</v> <v Bo>c", "d", "- e\n- f", "g &gt;&gt; h", "-5 i"]
    others = [(None, text) for text in ("d", "e", "f", "g", "h", "-5 i")]
    assert turns(opened(cues(*texts, web=True))) == [("Ann & Co", "a b"), ("Bo", "c"), *others]


def test_names_before_a_colon(opened):
    zoom = cues("Ann Lee: so", "at 10:30", "and he said: no", "[SPEAKER_01]: yes")
    assert turns(opened(zoom)) == [
        ("Ann Lee", "so"),
        ("Ann Lee", "at 10:30"),
        ("Ann Lee", "and he said: no"),
        ("SPEAKER_01", "yes"),
    ]
    assert turns(opened(cues("Note: this", "that"))) == [(None, "Note: this"), (None, "that")]


def test_rolling_captions_say_each_line_once(opened):
    rolling = [
        " \nno<00:00:00.500><c> way</c>",
        "no way\n ",
        "no way\nno",
        "no\n ",
        "no\nno",
        "no\nno",
        "no\nend",
    ]
    corpus = opened(cues(*rolling, web=True))
    assert utterances(corpus) == ["no way", "no", "no", "no", "end"]
    assert timed(corpus)[:3] == [(None, 0, 0.5, "no"), (None, 0.5, 1, "way"), (None, 2, 3, "no")]
    assert utterances(opened(cues("a", "a\nb", "a\nb\nc", "b\nc\nd"))) == list("abcd")
    assert utterances(opened(cues("No.", "No.", "No."))) == ["No."] * 3


def test_whispers_highlighted_words_are_timed(opened):
    corpus = opened(
        cues("<u>so</u> so good", "so so good", "so <u>so</u> good", "so so <u>good</u>", "<u>Bye</u>")
    )
    assert timed(corpus) == [
        (None, 0, 1, "so"),
        (None, 2, 3, "so"),
        (None, 3, 4, "good"),
        (None, 4, 5, "Bye"),
    ]
    assert utterances(corpus) == ["so so good", "Bye"]


@pytest.mark.parametrize(
    "end", ["3", "3\n00:00:0", "3\n00:00:02,000 --> 00:0x", "3\n00:00:02,000 00:00:03,000\nc"]
)
def test_a_broken_cue_is_never_read_as_words(opened, end):
    with pytest.raises(CesuraError, match=r"a\.srt:(9|10): expected a whole cue"):
        opened(cues("a", "b") + end)


def test_cues_agree_with_webvtt_py(data):
    webvtt = pytest.importorskip("webvtt")
    for name in "sample", "captions_with_bom", "using_identifiers":
        corpus = read(path := data / f"formats/srt-vtt/{name}.vtt")
        captions = webvtt.read(str(path))
        assert utterances(corpus) == [caption.text for caption in captions]
        assert corpus.utterances["end"].floor().to_list() == [caption.end_in_seconds for caption in captions]
