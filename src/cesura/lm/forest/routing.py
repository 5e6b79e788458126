"""The kernels that answer from a tree, a whole batch of queries at a time.

A tree stores no sets and no counts, only each training history's leaf. Leaves are numbered from the left, so
a node owns a run of them: its two sets are the values of the histories in the two halves of that run, and a
leaf's counts are its histories' added up.
"""

import numpy as np

from cesura.lm.forest.exchange import U
from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.kernels import kernel
from cesura.runtime.octets import prefetch

POSITION, SPLIT = range(2)  # the columns of a question: what it asks about, and the first leaf on its right
FIRST_MEMBER, END_MEMBER, FIRST_QUERY, END_QUERY = range(4)  # the columns of a visit to a leaf
NEITHER = 2
_AHEAD = 8


@kernel
def part(order: Ints, low: int, high: int, goes: Ints, spare: Ints) -> tuple[int, int]:
    """Keep a span's order, but put side 0 before side 1 and drop NEITHER. Returns where each side ends."""
    left, right = low, 0
    for index in range(U(low), U(high)):
        item = order[index]
        order[U(left)] = spare[U(right)] = item
        left, right = left + (goes[item] == 0), right + (goes[item] == 1)
    for index in range(right):
        order[U(left + index)] = spare[U(index)]
    return left, left + right


@kernel
def route(
    questions: Ints,
    leaves: Ints,
    histories: Ints,
    queries: Ints,
    limit: int,
    ordered: Ints,
    members: Ints,
    order: Ints,
) -> Ints:
    """Sort the histories into `members` and the queries into `order`, by leaf. Returns the visits.

    Both have a row for each position, as has the scratch space `ordered`. A history whose leaf is past the
    last belongs to none.
    """
    count = len(questions) + 1
    bounds, marks = np.empty(count + 3, U), np.empty(limit, U)
    for leaf in range(len(bounds)):
        bounds[leaf] = 0
    for value in range(limit):
        marks[value] = 0
    for leaf in leaves:
        bounds[U(min(leaf, count) + 2)] += 1
    for leaf in range(count + 2):
        bounds[leaf + 1] += bounds[leaf]
    for history in range(len(leaves)):
        slot = U(min(leaves[history], count) + 1)
        members[bounds[slot]] = history
        bounds[slot] += 1
    for query in range(len(order)):
        order[query] = query

    goes, spare = np.empty(len(order), np.uint8), np.empty(len(order) + 1, U)
    stack, visits = np.empty((count + 1, 5), np.int64), np.empty((count, 4), np.int64)
    stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3], stack[0, 4] = 0, 0, count, 0, len(order)
    depth, visited, ready = 1, 0, np.zeros(len(histories), np.bool_)
    while depth:
        depth -= 1
        frame = stack[depth]
        node, first, end, low, high = frame[0], frame[1], frame[2], frame[3], frame[4]
        while low < high and end - first > 1:
            position, split = questions[node, POSITION], min(max(questions[node, SPLIT], first + 1), end - 1)
            values, asked, mark = ordered[position], queries[position], U(2 * node + 2)
            if not ready[position]:
                ready[position], unordered = True, histories[position]
                for member in range(len(members)):
                    values[member] = unordered[members[member]]
            for member in range(bounds[first], bounds[split]):
                marks[values[U(member)]] = mark
            for member in range(bounds[split], bounds[end]):
                marks[values[U(member)]] = mark + 1
            for query in order[low:high]:
                side = U(marks[asked[query]] - mark)
                goes[query] = side if side < NEITHER else NEITHER
            middle, high = part(order, low, high, goes, spare)
            frame = stack[depth]
            frame[0], frame[1], frame[2], frame[3], frame[4] = node + split - first, split, end, middle, high
            depth, node, end, high = depth + 1, node + 1, split, middle
        if low < high and bounds[first] < bounds[end]:
            visit = visits[visited]
            visit[FIRST_MEMBER], visit[END_MEMBER] = bounds[first], bounds[end]
            visit[FIRST_QUERY], visit[END_QUERY] = low, high
            visited += 1
    return visits[:visited]


@kernel
def pool(
    visits: Ints,
    members: Ints,
    order: Ints,
    starts: Ints,
    pairs: Ints,
    discounts: Floats,
    width: int,
    weights: Floats,
    wanted: Ints,
    rows: Ints,
    out: Floats,
    spent: Floats,
    lower: Floats,
) -> None:
    """Add each visited leaf's discounted shares, times the query's weight, to the query's row of `out`.

    History h was followed by the (target, count) `pairs[starts[h] : starts[h + 1]]`. A row has a column for
    each target that the query `wanted`, or if it names none, for every target. `spent` gains the weight of
    each query that was answered, and `lower` the part of it that the discounts leave to the lower order.
    """
    totals, seen, shares = np.empty(width, U), np.empty(width + 1, U), np.empty(width, np.float32)
    for target in range(width):
        totals[target], shares[target] = 0, 0
    last = len(members) - 1
    for index in range(len(visits)):
        visit = visits[index]
        kinds, whole, spared = 0, 0.0, 0.0
        for member in range(visit[FIRST_MEMBER], visit[END_MEMBER]):
            prefetch(starts, members[U(min(member + 2 * _AHEAD, last))])
            prefetch(pairs, 2 * np.int64(starts[members[U(min(member + _AHEAD, last))]]))
            history = members[U(member)]
            for pair in range(starts[history], starts[U(history + 1)]):
                target = seen[U(kinds)] = pairs[pair, 0]
                kinds += totals[target] == 0
                totals[target] += pairs[pair, 1]
        for target in seen[:kinds]:
            discount = discounts[min(totals[target], 3)]
            whole, spared, shares[target] = (
                whole + totals[target],
                spared + discount,
                totals[target] - discount,
            )
        for query in order[visit[FIRST_QUERY] : visit[END_QUERY]]:
            scale, row = np.float32(weights[query] / whole), rows[query]
            spent[query] += weights[query]
            lower[query] += scale * spared
            for column in range(wanted.shape[1]):
                out[row, column] += scale * shares[wanted[query, column]]
            for slot in range(0 if wanted.shape[1] else kinds):
                out[row, seen[slot]] += scale * shares[seen[slot]]
        for target in seen[:kinds]:
            totals[target], shares[target] = 0, 0
