"""Confusion networks and minimum-risk decoding, by the recursion of Xu, Povey, Mangu and Zhu (2011).

Every path of the lattice is aligned with one guess, whose words lie between empty slots. That gives each slot
its rival words. The likeliest of each make the next guess, which has fewer expected errors.
"""

from dataclasses import dataclass
from math import isnan

import numpy as np

from cesura.hypotheses.graph import Slot
from cesura.hypotheses.hypothesis import Hypothesis
from cesura.hypotheses.lattice import Lattice
from cesura.hypotheses.paths import best_routes
from cesura.hypotheses.posteriors import arc_posteriors, arrivals
from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.errors import CesuraError
from cesura.runtime.kernels import kernel

MOST_CELLS = 50_000_000
_MOST_ROUNDS = 20
_NUDGE = 1e-5  # so that a word would rather fill an empty slot than be left over
_LEAST_POSTERIOR = 1e-4
_PAIRED, _LEFT_OVER, _SKIPPED = range(3)
_MASS, _TIMED, _START, _END, _HEAVIEST, _ARC = _TALLIES = range(6)


@dataclass(frozen=True, eq=False)
class Consensus:
    lattice: Lattice
    guess: Ints  # the key in each slot; 0 for no word
    tallies: Floats  # by slot and key: the posterior, weighted times, and the arc that gave the most
    risk: float  # the guess's expected word errors, or a little more

    @classmethod
    def of(cls, lattice: Lattice, scale: float | None = None, *, improve: bool = True) -> "Consensus":
        """Unless it is to `improve`, the guess is the best path."""
        shares = arrivals(lattice, arc_posteriors(lattice, scale))
        words = lattice.keys[best_routes(lattice).arcs]
        for _ in range(_MOST_ROUNDS):
            found = cls._around(lattice, shares, words[words > 0])
            masses = found.tallies[:, :, _MASS]
            words = masses.argmax(axis=1)
            guessed = masses[np.arange(len(words)), found.guess]
            if not improve or (masses.max(axis=1) <= guessed + _NUDGE).all():
                break
        return found

    @classmethod
    def _around(cls, lattice: Lattice, shares: Floats, words: Ints) -> "Consensus":
        guess = np.zeros(2 * len(words) + 1, np.int64)
        guess[1::2] = words
        nodes, keys = len(lattice.times), int(lattice.keys.max()) + 1
        if len(guess) * (2 * nodes + len(_TALLIES) * keys) > MOST_CELLS:
            size = f"{nodes:,} nodes and {len(words):,} words"
            raise CesuraError(
                f"is too large for a confusion network ({size}); give --beam, or cut the speech up"
            )
        forward, backward = np.zeros((2, nodes, len(guess) + 1))
        tallies = np.zeros((len(guess), keys, len(_TALLIES)))
        forward[0, 1:], backward[-1, -1] = np.cumsum(guess > 0), 1
        work = (np.empty(len(guess) + 1), np.empty(len(guess) + 1, np.uint8))
        times = lattice.times.astype(float)
        _tally(*lattice.ends, lattice.keys, shares, times, guess, forward, backward, *work, tallies)
        tallies[:, 0, _MASS] = np.maximum(1 - tallies[:, :, _MASS].sum(axis=1), 0)
        return cls(lattice, guess, tallies, float(forward[-1, -1]))

    def best(self) -> tuple[Hypothesis, list[float]]:
        """The guess, scored by its risk, and each of its words' confidence."""
        slots = np.flatnonzero(self.guess)
        own = self.tallies[slots, self.guess[slots]]
        keys, first_arcs = np.unique(self.lattice.keys, return_index=True)
        spare = first_arcs[np.searchsorted(keys, self.guess[slots])]  # if no path puts the word in its slot
        tokens = tuple(map(self._word, np.where(own[:, _MASS] > 0, own[:, _ARC], spare).astype(int).tolist()))
        spans = self._spans(own)
        times = (None, None) if np.isnan(spans).any() else map(tuple, spans)
        return Hypothesis(tokens, -self.risk, None, None, *times), np.minimum(own[:, _MASS], 1).tolist()

    def slots(self) -> list[Slot]:
        """The confusion network, with the likeliest of each slot first, and "" for no word."""
        used = self.tallies[(self.tallies[:, 1:, _MASS] > _LEAST_POSTERIOR).any(axis=1)]
        starts, ends = self._spans(used[:, 1:].sum(axis=1))
        slots: list[Slot] = []
        for start, end, tallies in zip(starts, ends, used, strict=True):
            keys = np.flatnonzero(tallies[:, _MASS] > _LEAST_POSTERIOR)
            keys = keys[np.argsort(-tallies[keys, _MASS], kind="stable")]
            words = [self._word(int(tallies[key, _ARC])) if key else "" for key in keys]
            scores = np.log(tallies[keys, _MASS] / tallies[keys, _MASS].sum()).tolist()
            slots.append((start, end, list(zip(words, scores, strict=True))))
        return slots

    def _word(self, arc: int) -> str:
        return self.lattice.words[self.lattice.labels[arc]]

    def _spans(self, tallies: Floats) -> tuple[list[float], list[float]]:
        """Mean times, kept from overlapping. A word whose arcs have none gets an instant after the last."""
        weights = np.where(tallies[:, _TIMED] > 0, tallies[:, _TIMED], np.nan)
        starts, ends = tallies[:, _START] / weights, tallies[:, _END] / weights
        lasts = np.fmax.accumulate(np.append(self.lattice.times[0], ends))[:-1]
        starts = np.maximum.accumulate(np.where(np.isnan(starts), lasts, starts))
        ends = np.minimum(np.fmax(ends, starts), np.append(starts[1:], np.inf)[: len(starts)])
        return starts.round(3).tolist(), ends.round(3).tolist()


@kernel
def _extend(before: Floats, key: int, guess: Ints, after: Floats, moves: Ints) -> None:
    """From the expected edit distances to each prefix of the guess before an arc, to those after it."""
    gap = 1 + _NUDGE if key else 0.0
    after[0], moves[0] = before[0] + gap, _LEFT_OVER
    for slot in range(len(guess)):
        best, move = before[slot] + (key != guess[slot]), _PAIRED
        if before[slot + 1] + gap < best or not key:
            best, move = before[slot + 1] + gap, _LEFT_OVER
        if key and after[slot] + (guess[slot] != 0) < best:
            best, move = after[slot] + (guess[slot] != 0), _SKIPPED
        after[slot + 1], moves[slot + 1] = best, move


@kernel
def _tally(
    sources: Ints,
    targets: Ints,
    keys: Ints,
    shares: Floats,
    times: Floats,
    guess: Ints,
    forward: Floats,
    backward: Floats,
    after: Floats,
    moves: Ints,
    tallies: Floats,
) -> None:
    for arc in range(len(keys)):
        _extend(forward[sources[arc]], keys[arc], guess, after, moves)
        for slot in range(len(after)):
            forward[targets[arc], slot] += shares[arc] * after[slot]
    for arc in range(len(keys) - 1, -1, -1):
        source, target, key, mass = sources[arc], targets[arc], keys[arc], 0.0
        _extend(forward[source], key, guess, after, moves)
        for slot in range(len(guess), -1, -1):
            mass += shares[arc] * backward[target, slot]
            if moves[slot] == _SKIPPED or not mass:
                continue
            backward[source, slot - (moves[slot] == _PAIRED)] += mass
            if moves[slot] == _PAIRED:
                tallies[slot - 1, key, _MASS] += mass
                if not isnan(times[source] + times[target]):
                    tallies[slot - 1, key, _TIMED] += mass
                    tallies[slot - 1, key, _START] += mass * times[source]
                    tallies[slot - 1, key, _END] += mass * times[target]
                if mass > tallies[slot - 1, key, _HEAVIEST]:
                    tallies[slot - 1, key, _HEAVIEST], tallies[slot - 1, key, _ARC] = mass, arc
            mass = 0.0
