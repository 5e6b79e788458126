"""Finding a phrase in one segment: to the letter, or as something that sounds like it."""

from functools import lru_cache

import numpy as np

from cesura.retrieval.segment import Words
from cesura.retrieval.spellings import FILLER, Spellings
from cesura.runtime.arrays import Bools, Floats, Ints
from cesura.runtime.kernels import kernel

_CERTAIN = np.empty(0, np.int64), np.empty(0, np.float32)
_NEXT = np.uint64(1)
_VOWELS = "aeiouy"
# Costs are in hundredths of a letter. Hearing one letter for another costs less within these groups.
_ALIKE = {
    50: f"{_VOWELS} dt bp gk gc gj fv mn vw bv fp xs xk uw ow lr",
    25: "ck kq cq sz cs iy",
}
_FAINT = {50: f"{_VOWELS}hw", 60: "s"}  # letters that cost less to miss or to add
_WHOLE, _DOUBLE = 100 << 32, 15 << 32  # any other change; missing or adding a repeated letter


def _costs() -> Ints:
    """Row 0 has what it costs to miss or add each letter. Beyond ASCII, letters are the same or unlike."""
    costs = np.full((128, 128), _WHOLE)
    for cost, groups in _ALIKE.items():
        for group in groups.encode().split():
            costs[np.ix_(list(group), list(group))] = cost << 32
    for cost, letters in _FAINT.items():
        costs[0, list(letters.encode())] = cost << 32
    return costs


_COSTS = _costs()


def literal(
    words: Words, phrase: Spellings, firsts: Ints, stops: Ints, lattice: tuple[Ints, Floats] = _CERTAIN
) -> tuple[Ints, Ints, Floats]:
    """The first and last row of each occurrence that begins in the stretches, and its probability.

    Fillers and noises may interrupt it. `lattice` gives each row's position and posterior, and then the
    probability sums the products of posteriors over the following positions. Otherwise each row is certain.
    """
    spellings, size = words.spellings, int((stops - firsts).sum()) // 16 + 16
    opens = np.zeros(len(spellings), bool)
    holding = np.flatnonzero(spellings.literals == phrase.literals[0])
    opens[np.searchsorted(spellings.first_units, holding, "right") - 1] = True
    heard = (
        words.codes,
        firsts,
        stops,
        *lattice,
        opens,
        spellings.first_units,
        spellings.literals,
        spellings.roles,
    )
    while True:
        rows, chances = np.empty((2, size), np.int64), np.empty(size, np.float32)
        count = _literal(*heard, phrase.literals, np.zeros((2, len(phrase.literals) + 1)), rows, chances)
        if count <= size:
            return rows[0, :count], rows[1, :count], chances[:count]
        size = count


def near(
    words: Words, phrase: Spellings, firsts: Ints, stops: Ints, most: float, rest: float = 1.0
) -> tuple[Ints, Ints, Floats]:
    """In the stretches, the runs of rows whose letters differ from the phrase's by at most this much each.

    Spaces do not count. `rest` scales the cost of letters before and after the match, in the same words.
    Returns first and last rows, and the differences. Of runs that overlap, only the closest stays.
    """
    spellings, letters, size = words.spellings, phrase.letters, (stops - firsts).sum()
    rows, distances = np.empty((2, size), np.int64), np.empty(size, np.float32)
    heard = (spellings.first_units, spellings.roles, spellings.first_letters, spellings.letters)
    costs, work = _phrase_costs(letters.tobytes()), np.empty(len(letters) + 1, np.int64)
    limits = (most * len(letters), rest)
    count = _near(
        words.codes, firsts, stops, *heard, letters, *costs, _COSTS[0], *limits, work, rows, distances
    )
    return rows[0, :count], rows[1, :count], distances[:count] / len(letters)


@lru_cache(64)
def _phrase_costs(phrase: bytes) -> tuple[Ints, Ints]:
    """What it costs to hear each ASCII letter for each of the phrase's, and to miss each of them."""
    letters = np.frombuffer(phrase, np.uint32)
    codes = np.where(letters < len(_COSTS), letters, 1)
    doubled = np.append(False, letters[1:] == letters[:-1])
    return np.ascontiguousarray(_COSTS[:, codes]), np.where(doubled, _DOUBLE, _COSTS[0, codes])


@kernel
def _literal(
    codes: Ints,
    firsts: Ints,
    stops: Ints,
    positions: Ints,
    posteriors: Floats,
    opens: Bools,
    first_units: Ints,
    literals: Ints,
    roles: Ints,
    phrase: Ints,
    alive: Floats,
    rows: Ints,
    chances: Floats,
) -> int:
    """`alive[0, k]` is the probability of having matched k units before a position; `alive[1]`, after it."""
    count, whole, certain = 0, len(phrase), len(positions) == 0
    for stretch in range(len(firsts)):
        for first in range(firsts[stretch], stops[stretch]):
            code = np.uint32(codes[np.uint64(first)])
            if not opens[code]:
                continue
            for opening in range(first_units[code], first_units[code + 1]):
                row, last, chance, going = first, first, 0.0, literals[opening] == phrase[0]
                alive[0, 0] = 1
                while going:
                    stop = row + 1
                    while not certain and stop < len(codes) and positions[stop] == positions[row]:
                        stop += 1
                    for rival in range(row, row + 1 if row == first else stop):
                        begin = opening if row == first else first_units[codes[rival]]
                        for before in range(whole):
                            matched = before if alive[0, before] else -1
                            for unit in range(begin, first_units[codes[rival] + 1]):
                                if 0 <= matched < whole and literals[unit] == phrase[matched]:
                                    matched += 1
                                elif matched < whole and roles[unit] != FILLER:
                                    matched = -1
                            if matched > 0:
                                alive[1, matched] += alive[0, before] * (
                                    1.0 if certain else posteriors[rival]
                                )
                                last = rival if matched == whole and chance == 0 else last
                    chance, alive[1, whole], going = chance + alive[1, whole], 0, False
                    follows = stop < len(codes) and (certain or positions[stop] == positions[row] + 1)
                    for matched in range(whole):
                        alive[0, matched], alive[1, matched] = alive[1, matched] * follows, 0
                        going |= alive[0, matched] > 0
                    row = stop
                if chance > 0 and count < len(chances):
                    rows[0, count], rows[1, count], chances[count] = first, last, chance
                count += chance > 0
    return count


@kernel
def _near(
    codes: Ints,
    firsts: Ints,
    stops: Ints,
    first_units: Ints,
    roles: Ints,
    first_letters: Ints,
    letters: Ints,
    phrase: Ints,
    swapping: Ints,
    missing: Ints,
    adding: Ints,
    most: float,
    rest: float,
    cells: Ints,
    rows: Ints,
    distances: Floats,
) -> int:
    """Edit distance with a free start at each unit. A cell packs a cost above its path's first row."""
    count, size, far = 0, np.uint64(len(phrase)), 1 << 60
    for stretch in range(len(firsts)):
        for place in range(len(cells)):
            cells[place] = far
        earlier, opening = 0, count
        for row in range(firsts[stretch], stops[stretch]):
            best = far
            for unit in range(first_units[codes[row]], first_units[codes[row] + 1]):
                if roles[unit] == FILLER:
                    continue
                fresh = row
                for place in range(size):
                    cells[place] = min(cells[place], fresh)
                    fresh += missing[place]
                for spot in range(first_letters[unit], first_letters[unit + 1]):
                    letter = letters[spot]
                    code = np.uint32(letter if 0 < letter < len(adding) else 1)
                    added, earlier = _DOUBLE if letter == earlier else adding[code], letter
                    outer = int((added >> 32) * rest) << 32
                    diagonal = cells[0]
                    left = cells[0] = diagonal + outer
                    for place in range(size):
                        swapped = diagonal + swapping[code, place] * (letter != phrase[place])
                        diagonal = cells[place + _NEXT]
                        longer = diagonal + (outer if place + _NEXT == size else added)
                        left = cells[place + _NEXT] = min(min(swapped, longer), left + missing[place])
                best, cells[size] = min(best, cells[size]), far
            first, distance = best & 0xFFFFFFFF, (best >> 32) / (_WHOLE >> 32)
            overlaps = count > opening and rows[1, count - 1] >= first
            if distance <= most and not (overlaps and distances[count - 1] <= distance):
                count += 1 - overlaps
                rows[0, count - 1], rows[1, count - 1], distances[count - 1] = first, row, distance
    return count
