"""What the search walks: a lexicon tree of states, each of which emits one column of the acoustic scores."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from cesura.corpus.vocabulary import Vocabulary
from cesura.hypotheses.lattice import NO_WORD
from cesura.lm.ngram.model import NgramModel
from cesura.lm.ngram.trie import Trie
from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.ragged import bounds_of

NO_COLUMN = NO_ENTRY = -1
SPELLED = -2  # as an exit's word: whatever the states on the way spelled

# A *gate* is a state with no column, where words end and begin. State 0 is the gate at the start.
STATE = np.dtype(
    [
        ("column", "i4"),
        ("first_arc", "i4"),  # states may share arcs
        ("end_arc", "i4"),
        ("first_exit", "i4"),
        ("end_exit", "i4"),
        ("spells", "i4"),  # whether entering it adds its column to an unknown word
        ("stay", "f4"),  # the log probability of its loop
        ("ahead", "f4"),  # the best unigram that can still be reached, charged early so that pruning sees it
    ]
)
ARC = np.dtype([("target", "i4"), ("column", "i4"), ("acoustic", "f4"), ("language", "f4")])
# `word` indexes `Network.words`. An exit with an `entry` in the n-gram advances it; the others leave it be.
EXIT = np.dtype([("word", "i4"), ("entry", "i4"), ("gate", "i4"), ("acoustic", "f4"), ("language", "f4")])
GAP = (NO_WORD, NO_ENTRY)

Spelling = TypeVar("Spelling", str, tuple[int, ...])


@dataclass(frozen=True, eq=False)
class Network:
    states: np.ndarray
    arcs: np.ndarray
    exits: np.ndarray
    words: Sequence[str]
    collapses: bool  # CTC's rule: a column heard twice running is one label, so no arc joins two such states
    letters: Sequence[str] = ()  # what each column adds to an unknown word
    letter_scores: Floats = field(default_factory=lambda: np.zeros(0))  # and its log probability there

    @cached_property
    def columns(self) -> int:
        return int(self.states["column"].max()) + 1


class Builder:
    """Collects states, arcs and exits a batch at a time. Scalars are broadcast over a batch.

    Arcs belong to a *fan*, a number of the caller's choosing, and each state leaves by one fan.
    """

    def __init__(self) -> None:
        self._states: list[Sequence[np.ndarray]] = []
        self._arcs: list[Sequence[np.ndarray]] = []
        self._exits: list[Sequence[np.ndarray]] = []
        self._state_count = self._fan_count = 0

    def fans(self, count: int) -> Ints:
        self._fan_count += count
        return np.arange(self._fan_count - count, self._fan_count)

    def states(self, column: Any, fan: Any, stay: Any = 0.0, ahead: Any = 0.0, spells: Any = False) -> Ints:
        self._states.append(_batch(column, fan, stay, ahead, spells))
        first, self._state_count = self._state_count, self._state_count + len(self._states[-1][0])
        return np.arange(first, self._state_count)

    def gates(self, fans: Ints) -> Ints:
        return self.states(NO_COLUMN, fans, stay=-np.inf)

    def arcs(self, fan: Any, target: Any, acoustic: Any = 0.0, language: Any = 0.0) -> None:
        self._arcs.append(_batch(fan, target, acoustic, language))

    def exits(
        self, state: Any, word: Any, entry: Any, gate: Any, acoustic: Any = 0.0, language: Any = 0.0
    ) -> None:
        self._exits.append(_batch(state, word, entry, gate, acoustic, language))

    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        column, fan, stay, ahead, spells = map(np.concatenate, zip(*self._states, strict=True))
        owner, target, acoustic, language = map(np.concatenate, zip(*self._arcs, strict=True))
        source, *outcome = map(np.concatenate, zip(*self._exits, strict=True))
        arcs, arc_bounds = _grouped(
            ARC, owner, self._fan_count, target, column[target], acoustic, language + ahead[target]
        )
        exits, exit_bounds = _grouped(EXIT, source, len(column), *outcome)
        bounds = (arc_bounds[fan], arc_bounds[fan + 1], exit_bounds[:-1], exit_bounds[1:])
        return _records(STATE, column, *bounds, spells, stay, ahead), arcs, exits


@dataclass(frozen=True, eq=False)
class PrefixTree:
    """Position 0 is the empty prefix."""

    positions: dict[Any, int]  # in order of position
    ahead: Floats  # for each position, the best score of a spelling that starts so
    ends: Ints  # for each spelling, its position

    @classmethod
    def of(cls, spellings: Sequence[Spelling], scores: Floats, empty: Spelling) -> "PrefixTree":
        positions: dict[Any, int] = {empty: 0}
        best_first = np.argsort(-scores, kind="stable")
        sizes = []
        for index in best_first.tolist():
            prefix = spellings[index]
            while prefix not in positions:
                positions[prefix] = len(positions)
                prefix = prefix[:-1]
            sizes.append(len(positions))
        ahead = np.repeat(scores[best_first], np.diff(np.array(sizes, int), prepend=1))
        return cls(positions, np.append(0.0, ahead), integers(positions[each] for each in spellings))


def unigram_model(vocabulary: Vocabulary, logprobs: Floats) -> NgramModel:
    """All that a network needs of a language model."""
    return NgramModel(vocabulary, Trie.from_levels([np.arange(len(logprobs))], [logprobs], [], []))


def integers(values: Iterable[int]) -> Ints:
    return np.fromiter(values, np.int64)


def _batch(*columns: Any) -> Sequence[np.ndarray]:
    return np.broadcast_arrays(*map(np.atleast_1d, columns))


def _records(dtype: np.dtype, *columns: np.ndarray) -> np.ndarray:
    records = np.empty(len(columns[0]), dtype)
    for name, column in zip(dtype.names or (), columns, strict=True):
        records[name] = column
    return records


def _grouped(dtype: np.dtype, owners: Ints, count: int, *columns: np.ndarray) -> tuple[np.ndarray, Ints]:
    bounds = bounds_of(np.bincount(owners, minlength=count))
    return _records(dtype, *columns)[np.argsort(owners, kind="stable")], bounds
