"""From a token as written to the word that models see, and its kind. Plain Python, meant for word types."""

import re
import unicodedata

PAUSE, PUNCTUATION = "pause", "punctuation"  # kinds that never become rows of a corpus

_HUMS = "hm hmm hmmm mm mmm"
_FILLERS = {
    "ca": "eh ehm",
    "cs": "eh ehm",
    "da": "øh øhm æh",
    "de": "äh ähm öh öhm ehm",
    "en": "uh uhh um umm uhm er erm eh ehm ah",
    "es": "eh ehm em",
    "fi": "öö ööm ää",
    "fr": "euh heu hum",
    "it": "eh ehm uhm",
    "ja": "えー えーと えっと あのー",
    "nl": "eh ehm uh uhm euh",
    "no": "eh ehm øh",
    "pl": "yyy eee",
    "pt": "ahn hã hum",
    "ru": "э ээ эм э-э",
    "sv": "eh ehm öh öhm",
    "zh": "呃 嗯",
}
_LANGUAGE_CODES = {
    "catalan": "ca", "czech": "cs", "danish": "da", "german": "de", "english": "en", "spanish": "es",
    "finnish": "fi", "french": "fr", "italian": "it", "japanese": "ja", "dutch": "nl", "norwegian": "no",
    "polish": "pl", "portuguese": "pt", "russian": "ru", "swedish": "sv", "chinese": "zh",
}  # fmt: skip

# What the label between brackets means; any other label is a noise.
_LABELS = (
    (PAUSE, re.compile(r"sil|silence|sp|pause|eps|/?s|p:?|[be]_aside|blank_audio")),
    ("laughter", re.compile(r".*(laugh|chuckl|giggl).*|lg")),
    ("breath", re.compile(r".*(breath|inhale|exhale|sigh).*|br")),
    ("lip_smack", re.compile(r".*smack.*|ls")),
    ("unknown_speech", re.compile(r"unk|unknown|oov|spn|gap|speech|(unintelligible|inaudible|crosstalk).*")),
)
_ORDINARY = re.compile(r"([a-z]+(?:['-][a-z]+)*)[.,?]?")
_STYLING = re.compile(r"</?[biu]>|&nbsp;|\x1b\[[\d;]*m|[\u200b\ufeff]")
_BRACKETED = re.compile(r"\[([^\[\]]*)\]|<([^<>]*)>|\+\+(.*)\+\+")
_ASIDE = re.compile(r"\((laugh\w*|applause|music|inaudible|cough\w*|sigh\w*|noise|silence|pause)\)")
_BARE_LABELS = {"!sil": "sil", "{lg}": "lg", "{br}": "br", "{ls}": "ls", "{ns}": "noise", "♪": "music"}
_LAUGHED_WORD = re.compile(r"\[laughter-(.+)\]")
_MISPRONOUNCED = re.compile(r"\[([^/]+)/.+\]")
_UNSAID_START = re.compile(r"^-\[[^\]]*\]")
_UNSAID_END = re.compile(r"\[[^\[\]]*\](?=-$)")
_VARIANT = re.compile(r"(?<=[^\W\d])(_1|\(\d\))$")
_SPELLED_LETTERS = re.compile(r"(?<![a-z])([a-z])_")
_SPOKEN_SIGNS = "%&#@"


def language_code(language: str) -> str:
    """`de` for `de`, `de-AT` or `German`."""
    name = re.split("[-_]", language.strip().lower())[0]
    return _LANGUAGE_CODES.get(name, name)


def fillers(language: str) -> list[str]:
    """The language's filled pauses. One with no list of its own has only hums."""
    return f"{_HUMS} {_FILLERS.get(language_code(language), '')}".split()


def normalise(text: str) -> str:
    """The word for a token: `Well,` is `well`, and `tr[aveled]-` is `tr-`. Punctuation alone is empty."""
    return spell(text)[0]


def spell(text: str) -> tuple[str, str]:
    """The token's word and its kind. Fillers come back as words, since they depend on the language."""
    word = unicodedata.normalize("NFC", text.lower())
    if word.isalnum():
        return word, "word"
    if ordinary := _ORDINARY.fullmatch(word):
        return ordinary[1], "word"
    word = "_".join(_STYLING.sub("", word).replace("\u2019", "'").split())
    if not word:
        return word, PAUSE
    marked = word.rstrip(".,?!;:")
    for mark in (_LAUGHED_WORD, _MISPRONOUNCED):
        if said := mark.fullmatch(marked):
            word = marked = said[1]
    if marked in _BARE_LABELS:
        return marked, _label_kind(_BARE_LABELS[marked])
    if label := _BRACKETED.fullmatch(marked) or _ASIDE.fullmatch(marked):
        return marked, _label_kind("".join(filter(None, label.groups())).strip("_"))
    if "[" in word:
        word = _UNSAID_END.sub("", _UNSAID_START.sub("", marked)).replace("[", "").replace("]", "")
    word = _SPELLED_LETTERS.sub(r"\1", _VARIANT.sub("", word))
    spoken = [index for index, letter in enumerate(word) if not _is_punctuation(letter)]
    if not spoken:
        return "", PUNCTUATION
    core, after = word[spoken[0] : spoken[-1] + 1], word[spoken[-1] + 1 :]
    return (core + "-", "fragment") if after.startswith("-") else (core, "word")


def _label_kind(label: str) -> str:
    return next((kind for kind, pattern in _LABELS if pattern.fullmatch(label)), "noise")


def _is_punctuation(letter: str) -> bool:
    return unicodedata.category(letter)[0] == "P" and letter not in _SPOKEN_SIGNS
