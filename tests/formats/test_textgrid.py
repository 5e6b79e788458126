import pytest
from samples import grid
from transcripts import WORDS, csv, put, timed, utterances

from cesura import CesuraError, export, read

HELLO = [(0, 1, ""), (1, 2, "hello"), (2, 3, "sil"), (3, 4, "spn"), (4, 5, "sp"), (5, 6, '""you""')]


@pytest.mark.parametrize("long", [False, True])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_pauses_unknown_speech_and_phones(tmp_path, long, encoding):
    text = grid(("phones", [(1, 2, "ə")]), ("words", HELLO), ("notes", [(0, 9, "a note")]), long=long)
    corpus = read(put(tmp_path / "a.TextGrid", text.encode(encoding)))
    assert timed(corpus) == [(None, 1, 2, "hello"), (None, 3, 4, "spn"), (None, 5, 6, '"you"')]
    assert corpus.tokens["kind"].to_list() == ["word", "unknown_speech", "word"]
    assert corpus.phones.rows() == [("a", None, 1, 2, "ə")]


@pytest.mark.parametrize(
    ("names", "speakers"),
    [
        (("Ann - words", "Bo - words"), ["Ann", "Bo"]),
        (("words_A", "word@B"), ["A", "B"]),
        (("Ann", "Bo"), ["Ann", "Bo"]),
        (("words", "words"), ["1", "2"]),
        (("ORT-MAU", "KAN-MAU"), [None]),
    ],
)
def test_tier_names_give_speakers(tmp_path, names, speakers):
    text = grid((names[0], [(0, 1, "a")]), (names[1], [(1, 2, "b")]))
    assert read(put(tmp_path / "a.TextGrid", text)).tokens["speaker"].to_list() == speakers


def test_a_copied_tier_is_read_once(tmp_path):
    assert len(read(put(tmp_path / "a.TextGrid", grid(("words", HELLO), ("words", HELLO))))) == 2


def test_a_tier_of_utterances_groups_words_or_stands_in_for_them(tmp_path):
    phrases = ("utterances", [(0, 7, "Hello you")])
    grouped = read(put(tmp_path / "a.TextGrid", grid(("words", HELLO), phrases)))
    assert utterances(grouped) == ['hello spn "you"']
    assert read(put(tmp_path / "b.TextGrid", grid(phrases))).starts.tolist() == [0, 3.5]


def test_phones_follow_their_words_to_new_speakers(tmp_path):
    text = grid(("words", HELLO), ("phones", [(1, 2, "h"), (5, 6, "j")]))
    rttm = put(tmp_path / "a.rttm", "SPEAKER a 1 0 3 <NA> <NA> X\nSPEAKER a 1 3 3 <NA> <NA> Y\n")
    assert read(put(tmp_path / "a.TextGrid", text), speakers=rttm).phones["speaker"].to_list() == ["X", "Y"]


def test_every_cut_is_noticed(tmp_path):
    text = grid(("words", HELLO[:2]), ("phones", [(1, 2, "h")]))
    for length in range(25, len(text) - 1, 4):
        with pytest.raises(CesuraError, match=r"a\.TextGrid"):
            read(put(tmp_path / "a.TextGrid", text[:length]))


def test_phones_stand_in_for_words_but_notes_do_not(tmp_path):
    corpus = read(put(tmp_path / "a.TextGrid", grid(("phone", [(0, 1, "AH0"), (1, 2, "@")]))))
    assert corpus.words["word"].to_list() == ["AH0", "@"]
    assert "phones are read as words" in corpus.repairs[0]
    with pytest.raises(CesuraError, match="no tier of words"):
        read(put(tmp_path / "a.TextGrid", grid(("notes", HELLO))))


def test_break_indices_follow_the_nearest_word(tmp_path):
    words = ("Ann - words", [(0, 1, "a"), (1, 2, "b"), (2, 3, "c")])
    points = grid(words).replace("comment\n1\n", "comment\n2\n")
    points += '"TextTier" "Ann - breaks" 0 9 3  0.99 "1"  1.2 "2"  3.02 "4-"'
    for text in points, grid(words, ("Ann - breaks", [(0, 1, "1"), (1, 2, ""), (2, 3, "4-")])):
        assert read(put(tmp_path / "a.TextGrid", text)).tokens["event"].to_list() == ["1", None, "4-"]
    table = put(tmp_path / "a.csv", "word,Break index\na,1\nb,3p\n")
    assert read(table).tokens["event"].to_list() == ["1", "3p"]


def test_praatio_accepts_an_export_with_overlaps_and_empty_words(tmp_path):
    praatio = pytest.importorskip("praatio.textgrid")
    rows = [*WORDS, ("Bo", 2.25, 2.25, "a"), ("Bo", 2.25, 3.0, "b")]
    export(put(tmp_path / "a.csv", csv(rows)), tmp_path / "a.TextGrid")
    opened = praatio.openTextgrid(str(tmp_path / "a.TextGrid"), includeEmptyIntervals=False)
    assert [tuple(entry) for entry in opened.getTier("Bo - words").entries] == [
        (1.5, 1.625, "uh"),
        (1.75, 2.25, "null"),
        (2.25, 2.251, "a"),
        (2.251, 3.0, "b"),
    ]
