"""The exchange algorithm: the best question about one history position, from a random start.

A side scores sum_w f(c_w) - f(sum_w c_w) over its next-word counts, with f(x) = x ln x read from a table.
Indices are unsigned, which spares Numba's test for negative ones.
"""

import numpy as np

from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.kernels import kernel, vector_kernel

TARGET, COUNT, HISTORY = range(3)  # the columns of an event; its history fills those from HISTORY on
VALUE, STOP, SIZE, SIDE = range(4)  # the columns of a group: the events that share a value
LEAST_GAIN = 1e-5
U = np.uint32


@kernel
def random_bit(state: Ints) -> int:
    """Knuth's 64-bit congruential generator. Each tree has its own, so threads cannot change a forest."""
    state[0] = state[0] * 6364136223846793005 + 1442695040888963407
    return (state[0] >> 62) & 1


@kernel
def group_by_value(events: Ints, order: Ints, column: int, totals: Ints, pairs: Ints, groups: Ints) -> int:
    """From events ordered by value and target, each value's (target, count) pairs. Returns the groups.

    A target that follows one value alone scores the same on either side, so it counts only in SIZE.
    """
    group, pair, size, count = 0, 0, U(0), U(0)
    value, target = events[order[0], column], events[order[0], TARGET]
    for index in range(len(order)):
        event = order[index]
        new_value = events[event, column] != value
        new_pair = new_value | (events[event, TARGET] != target)
        pair += new_pair & (count != totals[target])
        group += new_value
        value, target = events[event, column], events[event, TARGET]
        count = U(count * U(not new_pair) + events[event, COUNT])
        size = U(size * U(not new_value) + events[event, COUNT])
        pairs[U(pair), TARGET], pairs[U(pair), COUNT] = target, count
        groups[U(group), VALUE], groups[U(group), SIZE] = value, size
        groups[U(group), STOP] = pair + (count != totals[target])
    return group + 1


@vector_kernel
def exchange(
    pairs: Ints, groups: Ints, targets: Ints, totals: Ints, f: Floats, ones: Ints, now: Floats, state: Ints
) -> float:
    """Set each group's SIDE, moving one at a time while that gains. Returns the gain over not splitting.

    `totals` has the node's count of each of its `targets`. `ones` becomes that count on side 1, and `now`
    the target's share of the score.
    """
    for target in targets:
        ones[target] = 0
    whole, size, start = 0, 0, U(0)
    for group in range(len(groups)):
        side = random_bit(state)
        groups[group, SIDE] = side
        whole, size = whole + groups[group, SIZE], size + side * groups[group, SIZE]
        for pair in range(start, groups[group, STOP]):
            ones[pairs[pair, TARGET]] += side * pairs[pair, COUNT]
        start = groups[group, STOP]
    for target in targets:
        now[target] = f[ones[target]] + f[U(totals[target] - ones[target])]

    group, start, unmoved = 0, U(0), 0
    while unmoved < len(groups):
        stop, sign = groups[U(group), STOP], 1 - 2 * np.int64(groups[U(group), SIDE])
        moved = size + sign * groups[U(group), SIZE]
        gain = f[U(size)] + f[U(whole - size)] - f[U(moved)] - f[U(whole - moved)]
        for pair in range(start, stop):
            target = pairs[pair, TARGET]
            count = ones[target] + sign * pairs[pair, COUNT]
            gain += f[U(count)] + f[U(totals[target] - count)] - now[target]
        unmoved += 1
        if gain > LEAST_GAIN:
            groups[U(group), SIDE] ^= 1
            size, unmoved = moved, 1
            for pair in range(start, stop):
                target = pairs[pair, TARGET]
                ones[target] += sign * pairs[pair, COUNT]
                now[target] = f[ones[target]] + f[U(totals[target] - ones[target])]
        group, start = group + 1, stop
        if group == len(groups):
            group, start = 0, U(0)

    gain = f[whole] - f[size] - f[whole - size]
    for target in targets:
        gain += now[target] - f[totals[target]]
    return gain
