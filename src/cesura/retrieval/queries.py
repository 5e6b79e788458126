"""Queries as weighted terms."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Self

import numpy as np

from cesura.acoustic.english.numbers import spoken_forms
from cesura.retrieval.analyser import Analyser
from cesura.retrieval.spellings import Spellings
from cesura.retrieval.stop_words import QUESTION_WORDS
from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.ragged import owners_of

SUBWORD_WEIGHT = 0.25
_REPEATS = 2.0  # however often a query repeats a term, it counts less than this plus one times

QUOTATION_MARKS = re.compile('["“”„«»「」]')
_QUOTED = re.compile('["“„«「]([^"“”„«»「」]+)["”“»」]')
_UNSPOKEN = re.compile("[0-9&%]")
_NUMERAL = re.compile(r"(?<!\S)[^\s0-9&%]*+[0-9&%]\S*")
_YEAR = re.compile(r"\W*(1[1-9]\d|20[1-9])\d\W*s?\W*")
_LARGEST_SPELLED, _LONGEST_NUMERAL = 2100, 40


@dataclass(frozen=True)
class Queries:
    """Query q has the entries of `terms` and `weights` from `starts[q]` up to `starts[q + 1]`."""

    keys: Ints  # ascending
    starts: Ints
    terms: Ints  # into `keys`
    weights: Floats

    @classmethod
    def of(cls, owners: Ints, keys: Ints, weights: Floats, count: int) -> Self:
        """`count` queries, from entries in any order. Those of one query and key add up."""
        distinct, terms = np.unique(keys, return_inverse=True)
        cells, places = np.unique(owners.astype(np.int64) << 32 | terms, return_inverse=True)
        starts = np.searchsorted(cells >> 32, np.arange(count + 1))
        return cls(distinct, starts, cells & 0xFFFFFFFF, np.bincount(places, weights).astype(np.float32))

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def owners(self) -> Ints:
        return owners_of(np.diff(self.starts))


def analysed(texts: Sequence[str], analyser: Analyser, subwords: bool) -> Queries:
    """A query has the terms of all its readings, each as often as in the reading that has it most."""
    lines = [(owner, line) for owner, text in enumerate(texts) for line in readings(text, analyser)]
    owners, strings = np.array([owner for owner, _ in lines], int), [line for _, line in lines]
    if subwords and analyser.language in QUESTION_WORDS:
        strings = [_question_words(analyser.language).sub(" ", line) for line in strings]
    keys, rows, _ = Spellings.of(strings, analyser).own_terms(subwords)
    each = Queries.of(rows, keys, np.ones(len(keys)), len(lines))
    cells, places = np.unique(owners[each.owners] << 32 | each.terms, return_inverse=True)
    counts, terms = np.zeros(len(cells), np.float32), cells & 0xFFFFFFFF
    np.maximum.at(counts, places, each.weights)
    weights = (
        np.where(each.keys[terms] < 0, SUBWORD_WEIGHT, 1) * counts * (_REPEATS + 1) / (counts + _REPEATS)
    )
    starts = np.searchsorted(cells >> 32, np.arange(len(texts) + 1))
    return Queries(each.keys, starts, terms, weights.astype(np.float32))


def quoted(text: str) -> tuple[list[str], bool]:
    """The phrases between quotation marks, and whether the query holds nothing else."""
    phrases = _QUOTED.findall(text)
    return phrases, bool(phrases) and not any(map(str.isalnum, _QUOTED.sub("", text)))


def readings(text: str, analyser: Analyser) -> list[str]:
    """The text and, in English, its numbers the other way: recognisers differ between `50` and `fifty`."""
    found = [text]
    if analyser.language == "en":
        if _UNSPOKEN.search(text):
            found.append(_NUMERAL.sub(lambda numeral: _spoken(numeral[0].lower()), text))
        words = text.lower().replace("-", " ").split()
        if not _number_words().isdisjoint(words):
            found.append(" ".join(_with_numerals(words)))
    return found


@lru_cache(4096)
def _spoken(token: str) -> str:
    forms = spoken_forms(token) if len(token) <= _LONGEST_NUMERAL else []
    years = [form for form in forms if "thousand" not in form] if _YEAR.fullmatch(token) else []
    return " ".join((years or forms or [[token]])[0])


def _with_numerals(words: list[str]) -> Iterator[str]:
    numerals, place = _numerals(), 0
    while place < len(words):
        size = next((size for size in range(6, 1, -1) if tuple(words[place : place + size]) in numerals), 1)
        yield numerals.get(tuple(words[place : place + size]), words[place])
        place += size


@cache
def _number_words() -> frozenset[str]:
    """But for `one`, which is seldom a number when alone."""
    numbers = [*range(2, 20), *range(20, 101, 10), 1000]
    return frozenset(spoken_forms(str(number))[0][-1] for number in numbers)


@cache
def _numerals() -> dict[tuple[str, ...], str]:
    numerals = map(str, range(_LARGEST_SPELLED, -1, -1))
    return {tuple(form): numeral for numeral in numerals for form in spoken_forms(numeral)}


@cache
def _question_words(language: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(QUESTION_WORDS[language].split())})\b", re.IGNORECASE)
