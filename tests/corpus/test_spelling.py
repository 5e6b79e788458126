import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cesura.corpus.spelling import fillers, spell

SPELLINGS = {
    "word": {
        "Well,": "well",
        "“It\u2019s”": "it's",
        "¿Qué?": "qué",
        "Que\u0301": "qué",
        "3.5%": "3.5%",
        "$40.": "$40",
        "AT&T": "at&t",
        "uh-huh": "uh-huh",
        "L_C_D_s": "lcds",
        "them_1": "them",
        "read(2)": "read",
        "{weatherwise}": "weatherwise",
        "[laughter-yeah]": "yeah",
        "[fudgy/fuzzy]": "fudgy",
        "-[o]kay": "kay",
        "silence": "silence",
    },
    "fragment": {
        "tr[aveled]-": "tr-",
        "Th-,": "th-",
        "s--": "s-",
        "[laughter-y[eah]-]": "y-",
        "[par[t]-/point]": "par-",
        "-[in]con[venience]-": "con-",
    },
    "laughter": {"[laughter]": "[laughter]", "(Laughs)": "(laughs)"},
    "breath": {"[inbreath]": "[inbreath]", "[sharp inhale]": "[sharp_inhale]"},
    "lip_smack": {"[lipsmack]": "[lipsmack]"},
    "unknown_speech": {"<UNK>": "<unk>", "[inaudible]": "[inaudible]"},
    "noise": {"[vocalized-noise]": "[vocalized-noise]", "++COUGH++": "++cough++"},
    "pause": {"[silence]": "[silence]", "<sil>": "<sil>", "<b_aside>": "<b_aside>", "</s>": "</s>", " ": ""},
    "punctuation": {"...": "", "—": ""},
}


@pytest.mark.parametrize("kind", SPELLINGS)
def test_spellings(kind):
    assert {text: spell(text) for text in SPELLINGS[kind]} == {
        text: (word, kind) for text, word in SPELLINGS[kind].items()
    }


@given(st.text("ab-[]/{}<>_1 .,'\t\u00a0", max_size=10))
@settings(derandomize=True, database=None, deadline=None)
def test_a_word_is_never_empty_and_holds_no_space(text):
    word, kind = spell(text)
    assert word.split() == [word] or kind in ("pause", "punctuation")
    assert word.endswith("-") == (kind == "fragment")


def test_fillers_depend_on_the_language():
    assert "um" in fillers("en-GB")
    assert "um" not in fillers("de") + fillers("pt") + fillers("xx")
    assert "ähm" in fillers("German")


def test_spelling_and_recognising_load_no_table_library():
    modules = "cesura.corpus.spelling, cesura.formats.assembly.recognise"
    code = f"import sys, {modules}; sys.exit('polars' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
