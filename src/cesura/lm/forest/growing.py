"""Growing one randomised tree, and pruning it on held-out events on the way back up."""

from dataclasses import dataclass

import numpy as np

from cesura.lm.forest.exchange import (
    COUNT,
    HISTORY,
    LEAST_GAIN,
    SIDE,
    TARGET,
    VALUE,
    U,
    exchange,
    group_by_value,
    random_bit,
)
from cesura.lm.forest.routing import NEITHER, POSITION, SPLIT, part
from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.kernels import kernel

# A subtree must gain this on the held-out text. At 0, trees are three times the size and no better.
_LEAST_HELD_OUT_NATS = 1.0
_NONE = -1


@dataclass(frozen=True, eq=False)
class Nursery:
    """What the trees of a forest share. An event is a uint32 row: TARGET, COUNT, and the HISTORY."""

    events: Ints
    orders: Ints  # for each position, the events by their value there and then by target
    held: Ints  # the held-out events, one for each token
    lower: Floats  # for each of them, the probability under the next lower order
    stopped: Floats  # and its log probability should it fall in neither set
    discounts: Floats
    f: Floats  # x ln x
    limit: int  # above every target and value

    def grow(self, positions: Ints, seed: int) -> tuple[Ints, Ints]:
        """A tree that asks about these positions: its questions in preorder, and each event's leaf."""
        orders, questions = self.orders[positions], np.empty((len(self.events), 2), U)
        ends = np.empty(len(self.events), np.int64)
        held = (self.held, np.arange(len(self.held), dtype=U), self.lower, self.stopped)
        fixed = (self.discounts, self.f, self.limit, np.array([seed], np.int64))
        count = _grow(self.events, orders, positions + HISTORY, *held, *fixed, questions, ends)
        leaves = np.empty(len(self.events), U)
        leaves[orders[0]] = np.repeat(np.arange(count, dtype=U), np.diff(ends[:count], prepend=0))
        return questions[: count - 1].copy(), leaves


@kernel
def _grow(
    events: Ints,
    orders: Ints,
    columns: Ints,
    held: Ints,
    held_order: Ints,
    lower: Floats,
    stopped: Floats,
    discounts: Floats,
    f: Floats,
    limit: int,
    state: Ints,
    questions: Ints,
    ends: Ints,
) -> int:
    """Depth first. A node owns one span of every order; leaf i's ends at `ends[i]`. Returns the leaves.

    A node that no held-out event reaches would be pruned whatever grew below it, so it is not split.
    """
    count = len(events)
    totals, ones, targets, now = np.empty(limit, U), np.empty(limit, U), np.empty(limit, U), np.empty(limit)
    groups, best, sides = np.empty((limit, 4), U), np.empty((limit, 4), U), np.empty(limit, np.uint8)
    pairs, spare = np.empty((count + 1, 2), U), np.empty(max(count, len(held)) + 1, U)
    goes = np.empty(len(spare), np.uint8)
    stack, scores = np.empty((count, 7), np.int64), np.empty((count, 2))
    for value in range(limit):
        totals[value], sides[value] = 0, NEITHER
    depth = nodes = leaves = low = held_low = int(np.int64(0))  # A literal would compile `part` twice.
    high, held_high = count, len(held)
    while True:
        score, column, size = 0.0, _NONE, 0
        if held_high > held_low:
            seen = targets[: _tally(events, orders[0, low:high], totals, targets)]
            score = _as_leaf(held, held_order[held_low:held_high], lower, seen, totals, discounts)
            top, drawing = LEAST_GAIN, True
            while drawing:  # Each position that varies is a candidate half the time, and one must be.
                varied = tried = False
                for row in range(len(orders)):
                    order, asked = orders[row, low:high], columns[row]
                    if events[order[0], asked] != events[order[-1], asked]:
                        varied = True
                        if random_bit(state):
                            tried, found = True, group_by_value(events, order, asked, totals, pairs, groups)
                            gain = exchange(pairs, groups[:found], seen, totals, f, ones, now, state)
                            if gain > top:
                                top, column, size, groups, best = gain, asked, found, best, groups
                drawing = varied and not tried
            for target in seen:
                totals[target] = 0

        if column != _NONE:
            for group in range(size):
                sides[best[group, VALUE]] = best[group, SIDE]
            lost, middle = 0.0, low
            for event in held_order[held_low:held_high]:
                goes[event] = sides[held[event, column]]
                lost += (goes[event] == NEITHER) * stopped[event]
            held_middle, held_high = part(held_order, held_low, held_high, goes, spare)
            for event in orders[0, low:high]:
                goes[event] = sides[events[event, column]]
            for row in range(len(orders)):
                middle, _ = part(orders[row], low, high, goes, spare)
            for group in range(size):
                sides[best[group, VALUE]] = NEITHER
            frame = stack[depth]
            frame[0], frame[1], frame[2], frame[3] = middle, high, held_middle, held_high
            frame[4], frame[5], frame[6] = nodes, leaves, 2  # the last counts its unfinished children
            scores[depth, 0], scores[depth, 1], questions[nodes, POSITION] = score, lost, column - HISTORY
            depth, nodes, high, held_high = depth + 1, nodes + 1, middle, held_middle
            continue

        ends[leaves] = high
        leaves += 1
        while depth:
            frame = stack[depth - 1]
            scores[depth - 1, 1] += score
            frame[6] -= 1
            if frame[6]:
                questions[frame[4], SPLIT] = leaves
                low, high, held_low, held_high = frame[0], frame[1], frame[2], frame[3]
                break
            depth -= 1
            score = scores[depth, 1]
            if score < scores[depth, 0] + _LEAST_HELD_OUT_NATS:
                score, nodes, leaves, ends[frame[5]] = scores[depth, 0], frame[4], frame[5] + 1, high
        if not depth:
            return leaves


@kernel
def _tally(events: Ints, order: Ints, totals: Ints, targets: Ints) -> int:
    """Count the events' targets into `totals`, and list them. Returns how many differ."""
    kinds = 0
    for event in order:
        target = targets[U(kinds)] = events[event, TARGET]
        kinds += totals[target] == 0
        totals[target] += events[event, COUNT]
    return kinds


@kernel
def _as_leaf(held: Ints, order: Ints, lower: Floats, seen: Ints, totals: Ints, discounts: Floats) -> float:
    """The log likelihood of some held-out events under a node's smoothed counts."""
    whole = spared = score = 0.0
    for target in seen:
        whole += totals[target]
        spared += discounts[min(totals[target], 3)]
    for event in order:
        count = totals[held[event, TARGET]]
        kept = count - discounts[min(count, 3)]
        score += np.log((kept + spared * lower[event]) / whole)
    return score
