"""Aligning texts with sclite's choices: `{ a / b c / @ }`, `(optional)` words and fragments."""

from dataclasses import dataclass

import numpy as np

from cesura.metrics.edit_paths import CORRECT, DELETION, INSERTION, SUBSTITUTION
from cesura.metrics.word_errors import SCLITE
from cesura.runtime.arrays import Bools, Floats, Ints
from cesura.runtime.errors import CesuraError
from cesura.runtime.kernels import kernel

OPEN, OR, CLOSE, NOTHING = MARKS = ("{", "/", "}", "@")
MOST_CELLS = 200_000_000
_OPTIONAL_COST, _NOTHING_COST = 2, 0.001  # sclite's
Step = tuple[int, str, str]  # an edit, with the word said and the word heard


@dataclass(frozen=True)
class Rules:
    optional: bool = False  # a word in parentheses may be left out
    fragments: bool = False  # `th-` matches any word that begins so, and `-ing` any that ends so

    def is_optional(self, word: str) -> bool:
        return self.optional and word.startswith("(") and word.endswith(")")

    def bare(self, word: str) -> str:
        return word[1:-1] if self.is_optional(word) else word

    def is_fragment(self, word: str) -> bool:
        return self.fragments and len(word) > 1 and "-" in (word[0], word[-1])

    def is_special(self, word: str) -> bool:
        return self.is_optional(word) or self.is_fragment(word)


def align_choices(reference: list[str], hypothesis: list[str], rules: Rules) -> list[Step]:
    (said, said_links), (heard, heard_links) = _network(reference), _network(hypothesis)
    if len(said) * len(heard) > MOST_CELLS:
        raise CesuraError("offers choices and is too long to align (over about 14,000 words); cut it up")
    matches, costs = _matches(said, heard, rules), np.empty((len(said), len(heard)), np.float32)
    gaps = [
        np.array(
            [
                _NOTHING_COST if word == NOTHING else _OPTIONAL_COST if rules.is_optional(word) else SCLITE[1]
                for word in side
            ],
            np.float32,
        )
        for side in (said, heard)
    ]
    route = np.empty((len(said) + len(heard), 2), np.int64)
    length = _align((*said_links, gaps[0]), (*heard_links, gaps[1]), matches, costs, route)
    steps = []
    for row, column in route[:length][::-1].tolist():
        first, second = ("" if word == NOTHING else word for word in (said[row], heard[column]))
        if first and second:
            steps.append((CORRECT if matches[row, column] else SUBSTITUTION, first, second))
        elif word := first or second:
            steps.append(
                (CORRECT if rules.is_optional(word) else DELETION if first else INSERTION, first, second)
            )
    return steps


def _network(tokens: list[str]) -> tuple[list[str], tuple[Ints, Ints]]:
    """The words, after a NOTHING; then bounds and links, for the words that each (and the end) follows."""
    words, links, bounds, ends = [NOTHING], [], [0, 0], [0]
    open_choices: list[tuple[list[int], list[int]]] = []
    for token in tokens:
        if token == OPEN:
            open_choices.append((ends, []))
        elif token in (OR, CLOSE) and open_choices:
            before, finished = open_choices[-1]
            finished += [] if ends is before else ends
            ends = before if token == OR else open_choices.pop()[1] or before
        elif token == CLOSE:
            raise CesuraError("has a } with no {; mend it")
        elif token != OR:
            links += ends
            bounds.append(len(links))
            ends = [len(words)]
            words.append(token)
    if open_choices:
        raise CesuraError("has a { with no }; mend it")
    return words, (np.array([*bounds, len(links) + len(ends)], np.int64), np.array(links + ends, np.int64))


def _matches(said: list[str], heard: list[str], rules: Rules) -> Bools:
    ids: dict[str, int] = {}
    rows, columns = (
        np.array([ids.setdefault(rules.bare(word), len(ids)) for word in side]) for side in (said, heard)
    )
    matches = rows[:, None] == columns
    for table, side, others in ((matches.T, heard, said), (matches, said, heard)):
        for place, word in enumerate(map(rules.bare, side)):
            if rules.is_fragment(word):
                fits, part = (str.endswith, word[1:]) if word[0] == "-" else (str.startswith, word[:-1])
                table[place] = [fits(rules.bare(other), part) for other in others]
    return matches


@kernel
def _best_step(
    said: tuple[Ints, Ints, Floats],
    heard: tuple[Ints, Ints, Floats],
    matches: Bools,
    costs: Floats,
    row: int,
    column: int,
) -> tuple[np.float32, int, int]:
    """A cell's cost, and the cell before it. One past the last row and column stands for the end."""
    best, from_row, from_column = np.float32(np.inf), 0, 0
    for above in said[1][said[0][row] : said[0][row + 1]]:
        for left in heard[1][heard[0][column] : heard[0][column + 1]]:
            if costs[above, left] < best:
                best, from_row, from_column = costs[above, left], above, left
    if row == len(costs):
        return best, from_row, from_column
    if max(said[2][row], heard[2][column]) < 1:
        best += np.float32(1)  # Two NOTHINGs are never paired.
    elif not matches[row, column]:
        best += np.float32(SCLITE[0])
    for left in heard[1][heard[0][column] : heard[0][column + 1]]:
        if costs[row, left] + heard[2][column] < best:
            best, from_row, from_column = costs[row, left] + heard[2][column], row, left
    for above in said[1][said[0][row] : said[0][row + 1]]:
        if costs[above, column] + said[2][row] < best:
            best, from_row, from_column = costs[above, column] + said[2][row], above, column
    return best, from_row, from_column


@kernel
def _align(
    said: tuple[Ints, Ints, Floats],
    heard: tuple[Ints, Ints, Floats],
    matches: Bools,
    costs: Floats,
    route: Ints,
) -> int:
    """Writes the words of each step, last first, with 0 for a gap."""
    rows, columns = costs.shape
    for row in range(rows):
        for column in range(columns):
            costs[row, column] = (
                _best_step(said, heard, matches, costs, row, column)[0] if row or column else 0
            )
    _, row, column = _best_step(said, heard, matches, costs, rows, columns)
    length = 0
    while row or column:
        _, above, left = _best_step(said, heard, matches, costs, row, column)
        route[length, 0], route[length, 1] = row * (above != row), column * (left != column)
        row, column, length = above, left, length + 1
    return length
