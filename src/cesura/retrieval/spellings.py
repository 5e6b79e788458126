"""Distinct strings, analysed once, and the terms of any sequence of them.

A term is known by a 64-bit key, so segments need no common vocabulary. A stem's key is a positive hash.
A sub-word's key is negative: four letters in a row, across the spaces between words too.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from cesura.retrieval.analyser import UNSPACED, Analyser, unaccented
from cesura.retrieval.checks import check_array, check_bounds
from cesura.runtime.arrays import Ints
from cesura.runtime.kernels import kernel

# A unit's role. A run of characters or of letters also gives terms, up to as long as the role's number:
# pairs in a script without spaces, and `nfl` from `n f l`.
WORD, FILLER, CHARACTER, LETTER = 0, 1, 2, 4
GRAM = 4  # letters in a sub-word
WORDY = 1 << 62  # a bit that is set in the key of every stem but a numeral

_BASIS, _PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)  # FNV-1a
_ONE, _SIXTEEN, _LOW, _SIGN, _WORDY = map(np.uint64, (1, 16, 0xFFFF, 1 << 63, WORDY))


@dataclass(frozen=True)
class Spellings:
    """String s has the units from `first_units[s]` up to `first_units[s + 1]`; a unit's letters likewise."""

    first_units: Ints
    literals: Ints  # each unit's key as it is spelled
    stems: Ints  # 0 for a stop word
    roles: Ints
    first_letters: Ints
    letters: Ints

    @classmethod
    def of(cls, strings: Sequence[str], analyser: Analyser) -> Self:
        text = "\n".join([*strings, ""])
        if text.count("\n") > len(strings):
            text = "".join(string.replace("\n", " ") + "\n" for string in strings)
        text = analyser.spaced(text)
        units, octets = text.split(), np.frombuffer(text.encode(), np.uint8)
        ends = np.flatnonzero((octets[:-1] > ord(" ")) & (octets[1:] <= ord(" ")))
        first_units = np.append(0, np.searchsorted(ends, np.flatnonzero(octets == ord("\n"))))
        letters, first_letters = _code_points(unaccented("\n".join([*units, ""])))
        stems = _keys(*_code_points("\n".join([*map(analyser.stem, units), ""])))
        stems[np.fromiter(map(str.isdigit, units), bool, len(units))] &= ~WORDY
        opening = np.append(letters, 0)[first_letters[:-1]]
        latin, unspaced = (opening >= ord("a")) & (opening <= ord("z")), np.digitize(opening, UNSPACED) % 2
        roles = (np.diff(first_letters) == 1) * (LETTER * latin + CHARACTER * unspaced)
        roles[np.fromiter(map(analyser.fillers.__contains__, units), bool, len(units))] = FILLER
        literals = _keys(letters, first_letters)
        return cls(first_units, literals, stems, roles.astype(np.int8), first_letters, letters)

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        found = cls(**{field.name: arrays[field.name] for field in fields(cls)})
        units = check_array(found.literals, np.int64)
        check_array(found.stems, np.int64, units)
        check_array(found.roles, np.int8, units)
        check_bounds(found.first_units, units)
        check_bounds(found.first_letters, check_array(found.letters, np.uint32), units)
        return found

    def __len__(self) -> int:
        return len(self.first_units) - 1

    def terms(self, codes: Ints, firsts: Ints, stops: Ints, subwords: bool) -> tuple[Ints, Ints, Ints]:
        """The terms of the stretches `codes[first:stop]`: their keys and rows, and each stretch's bounds."""
        size, bounds = (
            int((stops - firsts).sum()) * (7 if subwords else 1) + 64,
            np.zeros(len(firsts) + 1, int),
        )
        units = (self.first_units, self.stems, self.roles, self.first_letters, self.letters)
        while True:
            keys, rows = np.empty(size, np.int64), np.empty(size, np.int32)
            _terms(codes, firsts, stops, *units, subwords, keys, rows, bounds)
            if bounds[-1] < size:
                return keys[: bounds[-1]], rows[: bounds[-1]], bounds
            size = bounds[-1] + 1

    def own_terms(self, subwords: bool) -> tuple[Ints, Ints, Ints]:
        """`terms`, with each string as a stretch."""
        each = np.arange(len(self))
        return self.terms(each.astype(np.int32), each, each + 1, subwords)


def _code_points(lines: str) -> tuple[Ints, Ints]:
    points = np.frombuffer(lines.encode("utf-32-le"), np.uint32)
    ends = np.flatnonzero(points == ord("\n"))
    return np.delete(points, ends), np.append(0, ends - np.arange(len(ends)))


def _keys(letters: Ints, bounds: Ints) -> Ints:
    keys = np.zeros(len(bounds) - 1, np.int64)
    _hash(letters, bounds, keys)
    return keys


@kernel
def _hash(letters: Ints, bounds: Ints, keys: Ints) -> None:
    for string in range(len(keys)):
        key = _BASIS
        for place in range(bounds[string], bounds[string + 1]):
            key = (key ^ letters[place]) * _PRIME
            keys[string] = key & ~_SIGN | _WORDY


@kernel
def _terms(
    codes: Ints,
    firsts: Ints,
    stops: Ints,
    first_units: Ints,
    stems: Ints,
    roles: Ints,
    first_letters: Ints,
    letters: Ints,
    subwords: bool,
    keys: Ints,
    rows: Ints,
    bounds: Ints,
) -> None:
    """Terms that find no room are counted all the same, and fall on the last slot."""
    count, last = np.uint64(0), np.uint64(len(keys) - 1)
    for stretch in range(len(firsts)):
        recent, heard, run, earlier = np.uint64(0), 0, 0, 0  # `recent` packs the last four letters
        for row in range(firsts[stretch], stops[stretch]):
            code = np.uint64(codes[np.uint64(row)])
            for unit in range(np.uint64(first_units[code]), np.uint64(first_units[code + _ONE])):
                role = roles[unit]
                keys[min(count, last)], rows[min(count, last)] = stems[unit], row
                count += np.uint64(stems[unit] != 0)
                if role == FILLER:
                    continue
                if subwords or role:
                    for place in range(first_letters[unit], first_letters[unit + _ONE]):
                        recent, heard = recent << _SIXTEEN ^ letters[np.uint64(place)], heard + 1
                        keys[min(count, last)], rows[min(count, last)] = recent | _SIGN, row
                        count += np.uint64(subwords and heard >= GRAM)
                run, earlier = run + 1 if role == earlier else 1, role
                for length in range(2, min(run, role, LETTER) + 1):
                    key = _BASIS
                    for back in range(length - 1, -1, -1):
                        key = (key ^ (recent >> np.uint64(16 * back)) & _LOW) * _PRIME
                    keys[min(count, last)], rows[min(count, last)] = key & ~_SIGN | _WORDY, row
                    count += _ONE
        bounds[stretch + 1] = count
