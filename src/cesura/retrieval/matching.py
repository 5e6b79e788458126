"""Finding a phrase in one segment: to the letter, or as something that sounds like it."""

import numpy as np

from cesura.retrieval.segment import Words
from cesura.retrieval.spellings import FILLER, Spellings
from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.kernels import kernel

_CERTAIN = np.empty(0, np.int64), np.empty(0, np.float32)
_VOWELS = "aeiouy"
# What it costs to hear one letter for another. Any other change costs 1.
_ALIKE = {
    0.25: ["ck", "kq", "cq", "sz", "cs", "iy"],
    0.5: [_VOWELS, "dt", "bp", "gk", "gc", "gj", "fv", "mn", "vw", "bv", "fp", "xs", "xk", "uw", "ow", "lr"],
}
_FAINT = {0.5: _VOWELS + "hw", 0.6: "s"}  # letters that cost less to miss or to add
_DOUBLE = 0.15  # and a letter that repeats the one before


def _costs() -> Floats:
    """Row 0 has what it costs to miss or add each letter. Beyond ASCII, letters are the same or unlike."""
    costs = np.ones((128, 128), np.float32)
    for cost, groups in reversed(_ALIKE.items()):
        for group in groups:
            costs[np.ix_(list(group.encode()), list(group.encode()))] = cost
    for cost, letters in _FAINT.items():
        costs[0, list(letters.encode())] = cost
    return costs


_COSTS = _costs()


def literal(
    words: Words, phrase: Spellings, lattice: tuple[Ints, Floats] = _CERTAIN
) -> tuple[Ints, Ints, Floats]:
    """The first and last row of each occurrence, and its probability. Fillers and noises may interrupt it.

    `lattice` gives each row's position and posterior, and then the probability is the sum, over all rows at
    the following positions, of the products of posteriors. Otherwise each row is certain and follows the last.
    """
    spellings, size = words.spellings, 1024
    opens = np.zeros(len(spellings), bool)
    holding = np.flatnonzero(spellings.literals == phrase.literals[0])
    opens[np.searchsorted(spellings.first_units, holding, "right") - 1] = True
    units = (spellings.first_units, spellings.literals, spellings.roles)
    while True:
        rows, chances = np.empty((2, size), np.int64), np.empty(size, np.float32)
        codes, alive = (
            words.codes if opens.any() else words.codes[:0],
            np.zeros((2, len(phrase.literals) + 1)),
        )
        count = _literal(codes, *lattice, opens, *units, phrase.literals, alive, rows, chances)
        if count <= size:
            return rows[0, :count], rows[1, :count], chances[:count]
        size = count


def near(
    words: Words, phrase: Spellings, firsts: Ints, stops: Ints, most: float, rest: float = 1.0
) -> tuple[Ints, Ints, Floats]:
    """In the stretches, each run of rows whose letters differ from the phrase's by at most this much a letter.

    Spaces do not count. `rest` scales the cost of letters before and after the match, in the same words.
    Returns first and last rows, which may overlap, and the differences.
    """
    spellings, letters = words.spellings, phrase.letters
    rows, distances = (
        np.empty((2, (stops - firsts).sum()), np.int64),
        np.empty((stops - firsts).sum(), np.float32),
    )
    codes = np.where(letters < len(_COSTS), letters, 1)
    missing = np.where(np.append(False, letters[1:] == letters[:-1]), np.float32(_DOUBLE), _COSTS[0, codes])
    heard = (spellings.first_units, spellings.roles, spellings.first_letters, spellings.letters)
    wanted = (letters, np.ascontiguousarray(_COSTS[:, codes]), missing, _COSTS[0])
    work = np.empty((2, len(letters) + 1), np.int64)
    count = _near(
        words.codes, firsts, stops, *heard, *wanted, most * len(letters), rest, work, rows, distances
    )
    return rows[0, :count], rows[1, :count], distances[:count] / len(letters)


@kernel
def _literal(
    codes: Ints,
    positions: Ints,
    posteriors: Floats,
    opens: np.ndarray,
    first_units: Ints,
    literals: Ints,
    roles: Ints,
    phrase: Ints,
    alive: Floats,
    rows: Ints,
    chances: Floats,
) -> int:
    """`alive[0, k]` is the probability of having matched k units before this position; `alive[1]`, after it."""
    count, whole, certain = 0, len(phrase), len(positions) == 0
    for first in range(np.uint64(len(codes))):
        if not opens[np.uint32(codes[first])]:
            continue
        for opening in range(first_units[codes[first]], first_units[codes[first] + 1]):
            if literals[opening] != phrase[0]:
                continue
            row, last, chance, going = np.int64(first), np.int64(first), 0.0, True
            alive[0, 0] = 1
            while going:
                stop = row + 1
                while not certain and row > first and stop < len(codes) and positions[stop] == positions[row]:
                    stop += 1
                for rival in range(row, stop):
                    for before in range(whole):
                        if not alive[0, before]:
                            continue
                        matched, code = before, codes[rival]
                        for unit in range(
                            opening if row == first else first_units[code], first_units[code + 1]
                        ):
                            if 0 <= matched < whole and (
                                literals[unit] == phrase[matched] or roles[unit] != FILLER
                            ):
                                matched = matched + 1 if literals[unit] == phrase[matched] else -1
                        if matched > 0:
                            alive[1, matched] += alive[0, before] * (1.0 if certain else posteriors[rival])
                            last = rival if matched == whole and chance == 0 else last
                chance, alive[1, whole], going = chance + alive[1, whole], 0, False
                while not certain and stop < len(codes) and positions[stop] == positions[row]:
                    stop += 1
                follows = stop < len(codes) and (certain or positions[stop] == positions[row] + 1)
                for matched in range(whole):
                    alive[0, matched], alive[1, matched] = alive[1, matched] * follows, 0
                    going |= alive[0, matched] > 0
                row = stop
            if chance > 0:
                if count < len(chances):
                    rows[0, count], rows[1, count], chances[count] = first, last, chance
                count += 1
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
    swapping: Floats,
    missing: Floats,
    adding: Floats,
    most: float,
    rest: float,
    work: Ints,
    rows: Ints,
    distances: Floats,
) -> int:
    """Edit distance with a free start at each unit. A cell packs a cost, in 256ths, above its path's first row."""
    count, size, cells, skips = 0, len(phrase), work[0], work[1]
    far = 1 << 60
    skips[0] = 0
    for place in range(size):
        skips[place + 1] = int(missing[place] * 256) << 32
    for stretch in range(len(firsts)):
        for place in range(size + 1):
            cells[place] = far
        earlier = 0
        for row in range(firsts[stretch], stops[stretch]):
            best = far
            for unit in range(first_units[codes[row]], first_units[codes[row] + 1]):
                if roles[unit] == FILLER:
                    continue
                fresh = row
                for place in range(size + 1):
                    fresh += skips[place]
                    cells[place] = min(cells[place], fresh)
                for spot in range(first_letters[unit], first_letters[unit + 1]):
                    letter = letters[spot]
                    code = letter if 0 < letter < len(adding) else 1
                    cost = _DOUBLE if letter == earlier else adding[code]
                    added, outer, earlier = int(cost * 256) << 32, int(cost * rest * 256) << 32, letter
                    diagonal, cells[0] = cells[0], cells[0] + outer
                    for place in range(size):
                        swapped = diagonal + (int(swapping[code, place] * 256) << 32) * (
                            letter != phrase[place]
                        )
                        diagonal = cells[place + 1]
                        longer = diagonal + (outer if place == size - 1 else added)
                        cells[place + 1] = min(swapped, longer, cells[place] + skips[place + 1])
                best, cells[size] = min(best, cells[size]), far
            if (best >> 32) <= most * 256:
                rows[0, count], rows[1, count], distances[count] = best & 0xFFFFFFFF, row, (best >> 32) / 256
                count += 1
    return count
