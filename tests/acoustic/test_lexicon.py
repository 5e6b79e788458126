# ruff: noqa: RUF001
import pytest

from cesura import CesuraError
from cesura.acoustic.english.numbers import spoken_forms
from cesura.acoustic.lexicon import LETTERS, Lexicon
from cesura.formats.lexicons import read_lexicon
from cesura.tasks.acoustic import load_acoustic


@pytest.fixture(scope="module")
def english():
    return load_acoustic()


@pytest.mark.parametrize(
    ("token", "said"),
    [
        ("42", "forty two"),
        ("1984", "nineteen eighty four"),
        ("2005", "two thousand and five"),
        ("1905", "nineteen oh five"),
        ("1,200,000", "one million two hundred thousand"),
        ("007", "oh oh seven"),
        ("3.14", "three point one four"),
        ("$5.50", "five dollars and fifty cents"),
        ("£1", "one pound"),
        ("21st", "twenty first"),
        ("40th", "fortieth"),
        ("1990s", "nineteen nineties"),
        ("10:05", "ten oh five"),
        ("1,000:30", "one thousand thirty"),
        ("50%", "fifty percent"),
        ("b12", "b twelve"),
        ("4111111111111111111", "four" + " one" * 18),
    ],
)
def test_numerals(token, said):
    assert said.split() in spoken_forms(token)


@pytest.mark.parametrize(
    ("token", "phones"),
    [
        ("Well,", "W EH L"),
        ("th-", "TH"),
        ("th-", "DH"),
        ("tr[aveled]-", "T R"),
        ("um-hum", "AH M HH AH M"),
        ("ummm", "AH M"),
        ("42", "F AO R T IY T UW"),
        ("Zorblat's", "Z AO R B L AH T S"),
        ("unfriended", "AH N F R EH N D IH D"),
        ("spoonbridge", "S P UW N B R IH JH"),
        ("XKCD", "EH K S K EY S IY D IY"),
        ("café", "K AH F EY"),
    ],
)
def test_english_says_what_it_does_not_list(english, token, phones):
    assert tuple(phones.split()) in english.pronunciations(token)


@pytest.mark.parametrize("token", ["你好", "[noise]", "...", "", "a" * 5000, "9" * 5000, "'", "٣"])
def test_some_tokens_cannot_be_said(english, token):
    assert english.pronunciations(token) == []


def test_letters_and_whole_words():
    lexicon = Lexicon([], LETTERS)
    assert lexicon.readings("Öl-Preis", lambda word: None) == [(("ö", "l"), tuple("preis"))]
    assert lexicon.readings("42", lambda word: None) == []
    assert lexicon.readings("Öl-Preis", {"öl": "=öl"}.get) == [(("=öl",), tuple("preis"))]


@pytest.mark.parametrize(
    "content",
    [
        "haus h aʊ s\nhaus(2) h aʊ\nöl øː l\n",
        "\ufeff;;; a comment\r\nHAUS  h aʊ s # usual\r\n\r\nHAUS(1)  h aʊ\r\nÖL  øː l\r\n",
        "haus\t0.99\t0.1\t1.0\t1.0\th aʊ s\nhaus\t0.2\th aʊ\n<unk>\tspn\n!SIL\tsil\nöl\t1\tøː l\n",
        "id,phones,word,note\n1,h aʊ s,haus,x\n2,h aʊ,haus,\n3,øː l,öl,y\n",
        'My words;\nWord;Pronunciation\nhaus;h aʊ s\n;\n"haus";"h aʊ"\nöl;øː l\n',
    ],
)
def test_lexicon_files_as_people_save_them(tmp_path, content):
    (tmp_path / "words.dict").write_bytes(content.encode())
    assert read_lexicon(tmp_path / "words.dict").lines == ["haus\th aʊ s", "haus\th aʊ", "öl\tøː l"]


@pytest.mark.parametrize(
    ("content", "message"), [("a AH\nbare\n", r"words.dict:2: expected"), ("\n", "words.dict")]
)
def test_faulty_lexicon_files(tmp_path, content, message):
    (tmp_path / "words.dict").write_text(content)
    with pytest.raises(CesuraError, match=message):
        read_lexicon(tmp_path / "words.dict")
