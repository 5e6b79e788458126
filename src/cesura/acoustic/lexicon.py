"""How words are said: a dictionary, and what to do with the words that it lacks."""

import re
import unicodedata
import zlib
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, product, takewhile

import numpy as np

from cesura.acoustic.english.numbers import spoken_forms
from cesura.acoustic.english.sounds import PHONES, by_rule, guess
from cesura.corpus.spelling import spell
from cesura.runtime.text import LARGEST_EXPANSION
from cesura.store.records import Record

Pronunciation = tuple[str, ...]
ENGLISH, LETTERS, NONE = "english", "letters", "none"  # how a word outside the dictionary is spelled out
LONGEST_WORD = 60  # characters; anything longer is no word
_MOST_READINGS = 8
_JOINTS = re.compile(r"[-_/\u2010-\u2015…]+|\.{2,}")


@dataclass(frozen=True)
class Lexicon:
    lines: list[str]  # "word\tunit unit ...", sorted, so that opening 135,000 of them builds no table
    spelling: str
    notice: str = ""  # a line of credit, then the licence, which travels with every model that holds it

    @classmethod
    def of(cls, entries: Iterable[tuple[str, Pronunciation]], spelling: str) -> "Lexicon":
        return cls(_by_word(f"{word}\t{' '.join(units)}" for word, units in entries), spelling)

    def __contains__(self, word: str) -> bool:
        return bool(self.listed(word))

    def listed(self, word: str) -> list[Pronunciation]:
        key = word + "\t"
        following = (self.lines[row] for row in range(bisect_left(self.lines, key), len(self.lines)))
        return [tuple(line[len(key) :].split()) for line in takewhile(lambda s: s.startswith(key), following)]

    def extended(self, other: "Lexicon") -> "Lexicon":
        """With the other's entries, which replace this one's for the same words."""
        replaced = {line.partition("\t")[0] for line in other.lines}
        kept = [line for line in self.lines if line.partition("\t")[0] not in replaced]
        return replace(self, lines=_by_word(kept + other.lines))

    @cached_property
    def units(self) -> set[str]:
        return {unit for line in self.lines for unit in line.partition("\t")[2].split()}

    def in_english_phones(self) -> "Lexicon | None":
        """The same entries in the 39 phones of CMUdict, with no stress marks; None if they use others."""
        if not {unit.upper().rstrip("012") for unit in self.units} <= PHONES:
            return None
        pairs = (line.split("\t") for line in self.lines)
        return Lexicon.of(
            ((w, tuple(re.sub("[012]", "", said.upper()).split())) for w, said in pairs), ENGLISH
        )

    def readings(self, text: str, whole_word: Callable[[str], str | None]) -> list[tuple[Pronunciation, ...]]:
        """The ways to say a token, each a pronunciation for every word in it.

        `whole_word` names a word's own unit, if it has one.
        """
        word, kind = spell(text)
        if unit := whole_word(word):
            return [((unit,),)]
        if kind not in ("word", "fragment"):
            return []
        if listed := self.listed(word):
            return [(units,) for units in listed]
        if len(word) > LONGEST_WORD:
            return []
        choices = [self._piece(piece, whole_word) for piece in _JOINTS.split(word) if piece]
        readings = [sum(choice, ()) for choice in islice(product(*choices), _MOST_READINGS)]
        if kind == "fragment":
            readings = [(*parts[:-1], onset) for parts in readings[:1] for onset in self._onsets(word[:-1])]
        return [parts for parts in dict.fromkeys(readings) if parts]

    def _piece(self, piece: str, whole_word: Callable[[str], str | None]) -> list[tuple[Pronunciation, ...]]:
        def ways(word: str) -> list[Pronunciation]:
            return [(unit,)] if (unit := whole_word(word)) else self._sounds(word)

        forms = spoken_forms(piece) if self.spelling == ENGLISH and piece not in self else [[piece]]
        if len(forms) == len(forms[0]) == 1:
            return [(units,) for units in ways(forms[0][0])]
        said = [[ways(word)[:1] for word in form] for form in forms]
        return [tuple(first for (first,) in form) for form in said if all(form)]

    def _sounds(self, word: str) -> list[Pronunciation]:
        if listed := self.listed(word):
            return listed
        if self.spelling == ENGLISH:
            return guess(word, self.listed)
        if self.spelling == LETTERS and not any(map(str.isdigit, word)):
            letters = unicodedata.normalize("NFD", word) if "가" <= word[0] <= "힣" else word
            units = tuple(letter for letter in letters if unicodedata.category(letter)[0] in "LM")
            return [units] if units else []
        return []

    def _onsets(self, letters: str) -> list[Pronunciation]:
        """A fragment sounds as it is spelled, or like the start of the words that it could open."""
        letters = _JOINTS.split(letters)[-1]
        if self.spelling == LETTERS or not letters:
            return self._sounds(letters) if letters else []
        spelled = by_rule(letters) if self.spelling == ENGLISH else ()
        length = len(spelled or letters)
        rows = range(bisect_left(self.lines, letters), bisect_left(self.lines, letters + "\U0010ffff"))
        openings = Counter(tuple(self.lines[row].split("\t")[1].split()[:length]) for row in rows)
        commonest = [opening for opening, _ in openings.most_common(3)]
        return list(filter(None, [spelled, *commonest, *self.listed(letters)]))

    def to_record(self) -> Record:
        packed = np.frombuffer(zlib.compress("\n".join(self.lines).encode()), np.uint8)
        return Record("lexicon", {"spelling": self.spelling, "notice": self.notice}, {"lines": packed})

    @classmethod
    def from_record(cls, record: Record) -> "Lexicon":
        try:
            packed, unpacker = record.arrays["lines"], zlib.decompressobj()
            text = unpacker.decompress(packed.data, LARGEST_EXPANSION * packed.nbytes + 1).decode()
        except zlib.error as error:
            raise ValueError("its dictionary does not unpack") from error
        if not unpacker.eof or not isinstance(record.settings["spelling"], str):
            raise ValueError("its dictionary is not whole")
        return cls(
            text.split("\n") if text else [], record.settings["spelling"], record.settings.get("notice", "")
        )


def _by_word(lines: Iterable[str]) -> list[str]:
    """A word's pronunciations keep their order, since the first is the usual one."""
    return sorted(dict.fromkeys(lines), key=lambda line: line[: line.index("\t") + 1])
