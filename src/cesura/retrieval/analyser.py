"""From text to units, which are words or the characters of scripts without spaces; and to their stems."""

import re
import unicodedata
from bisect import bisect
from functools import cache, lru_cache

from Stemmer import Stemmer

from cesura.corpus.spelling import fillers, language_code
from cesura.retrieval.stop_words import CLITIC, stop_words

# Code points, in pairs of first and stop: Thai, Lao and Tibetan; Myanmar; Khmer; kana; Han; Hangul; Han.
UNSPACED = (
    *(0x0E00, 0x1000, 0x1000, 0x10A0, 0x1780, 0x1800, 0x3040, 0x3100),
    *(0x3400, 0xA000, 0xAC00, 0xD7B0, 0x20000, 0x40000),
)
_ACCENTS = re.compile(f"[\u0300-\u036f\u0591-\u05c7\u064b-\u0652{CLITIC}]")  # and the vowel marks of abjads
_APOSTROPHES = re.compile(f"[\u2019{CLITIC}]")
_CONTRACTION = re.compile(r"'(?<=\w')(?=(?:s|d|m|ll|re|ve)\b)")
_FRAGMENT = re.compile(r"(?<!\S)\w+-(?!\S)")


def is_unspaced(letter: str) -> bool:
    return bool(bisect(UNSPACED, ord(letter)) % 2)


class _Spacing(dict[int, str]):
    """For `str.translate`: anything but a letter, digit or mark becomes a space."""

    def __missing__(self, point: int) -> str:
        letter = chr(point)
        category = unicodedata.category(letter)
        if category[0] not in "LNM":
            self[point] = "\n" if letter == "\n" else "" if category == "Cf" and point != 0x200B else " "
        else:
            self[point] = f" {letter} " if is_unspaced(letter) else letter
        return self[point]


_SPACING = _Spacing()


class Analyser:
    """A language with no stemmer or list of stop words keeps all its words as they are."""

    def __init__(self, language: str):
        self.language = language_code(language)
        self.fillers = frozenset(fillers(self.language))
        self._unwanted = stop_words(self.language) | self.fillers
        try:
            self._stemmer = Stemmer(self.language, 0)
        except (KeyError, UnicodeError):
            self._stemmer = None
        self.stem = lru_cache(1 << 18)(self._stem)

    def terms(self, text: str) -> list[str]:
        """The stems of the text, without stop words, fillers and fragments.

        >>> Analyser("en").terms("Uh, we're re- redesigning the buttons")
        ['redesign', 'button']
        """
        return list(filter(None, map(self.stem, self.spaced(_FRAGMENT.sub("", text)).split())))

    def spaced(self, text: str) -> str:
        """The text in lower case, with spaces round its units and no punctuation. Its lines stay."""
        if not text.isascii():
            text = _APOSTROPHES.sub("'", unicodedata.normalize("NFKC", text))
        text = text.casefold()
        if self.language == "en":
            text = _CONTRACTION.sub(" " + CLITIC, text.replace("n't", "nt"))
        return text.translate(_SPACING)

    def _stem(self, unit: str) -> str:
        """Empty for a stop word."""
        if unit in self._unwanted:
            return ""
        return unaccented(self._stemmer.stemWord(unit) if self._stemmer else unit)


@cache
def analyser_for(language: str) -> Analyser:
    """A shared one, which remembers its stems."""
    return Analyser(language)


def unaccented(text: str) -> str:
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", text)))
