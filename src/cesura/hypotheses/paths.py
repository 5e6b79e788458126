"""The best paths of a lattice that differ in their words."""

import numpy as np

from cesura.hypotheses.hypothesis import Hypothesis
from cesura.hypotheses.lattice import NO_WORD, Lattice, mixed
from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.errors import CesuraError
from cesura.runtime.kernels import kernel

MOST_HYPOTHESES = 1_000
MOST_PATHS = 50_000_000  # nodes times hypotheses
_PATH = np.dtype([("score", "f8"), ("words", "i8"), ("arc", "i4"), ("rank", "i4")])


def check_count(count: int) -> None:
    if not 1 <= count <= MOST_HYPOTHESES:
        raise CesuraError(
            f"--nbest must lie from 1 to {MOST_HYPOTHESES:,}, not {count}; for more, use lattices"
        )


def best_paths(lattice: Lattice, count: int = 1) -> list[Hypothesis]:
    """Exactly the `count` best word sequences, or all there are, best first and each by its best path."""
    paths, size = _search(lattice, count)
    sources, route = lattice.ends[0], np.empty(len(paths), np.int64)
    arcs = [route[_trace(paths, sources, rank, route) :].copy() for rank in range(size)]
    return _along(lattice, arcs, paths["score"][-1, :size].tolist())


def best_arcs(lattice: Lattice) -> Ints:
    route = np.empty(len(lattice.times), np.int64)
    return route[_trace(_search(lattice, 1)[0], lattice.ends[0], 0, route) :]


def _search(lattice: Lattice, count: int) -> tuple[np.ndarray, int]:
    check_count(count)
    nodes, sources = len(lattice.times), lattice.ends[0]
    if nodes * count > MOST_PATHS:
        raise CesuraError(
            f"{nodes:,} nodes are too many for {count:,} paths; lower --nbest, or prune the lattice"
        )
    bounds = np.searchsorted(lattice.targets, np.arange(nodes + 1))
    paths, sizes = np.zeros((nodes, count), _PATH), np.zeros(nodes, np.int64)
    cursors, seen = np.zeros(len(sources), np.int64), np.zeros((2 << count.bit_length(), 2), np.int64)
    _merge(bounds, sources, lattice.keys, lattice.scores.astype(float), paths, sizes, cursors, seen)
    return paths, int(sizes[-1])


def _along(lattice: Lattice, routes: list[Ints], scores: list[float]) -> list[Hypothesis]:
    """All the routes are gathered at once, since most are short."""
    arcs, firsts = np.concatenate(routes), np.cumsum([0, *map(len, routes[:-1])])
    worded = lattice.labels[arcs] != NO_WORD
    said, bounds = arcs[worded], [0, *np.add.reduceat(worded, firsts, dtype=int).cumsum().tolist()]
    tokens = [lattice.words[label] for label in lattice.labels[said].tolist()]
    times = [lattice.times[ends[said]].round(6) for ends in lattice.ends]
    starts, ends = [] if np.isnan(times).any() else times[0].tolist(), times[1].tolist()
    parts = (
        np.add.reduceat(column[arcs], firsts).tolist() for column in (lattice.acoustic, lattice.language)
    )
    timed = len(starts) == len(tokens)
    return [
        Hypothesis(
            tuple(tokens[span]), *own, *((tuple(starts[span]), tuple(ends[span])) if timed else (None, None))
        )
        for span, *own in zip(map(slice, bounds, bounds[1:]), scores, *parts, strict=True)
    ]


@kernel
def _merge(
    bounds: Ints,
    sources: Ints,
    keys: Ints,
    scores: Floats,
    paths: np.ndarray,
    sizes: Ints,
    cursors: Ints,
    seen: Ints,
) -> None:
    """Each node's best distinct paths come from merging those of the nodes before it."""
    sizes[0] = 1
    for node in range(1, len(sizes)):
        while sizes[node] < paths.shape[1]:
            chosen, best = -1, -np.inf
            for arc in range(bounds[node], bounds[node + 1]):
                if cursors[arc] < sizes[sources[arc]]:
                    score = paths[sources[arc], cursors[arc]].score + scores[arc]
                    if score > best:
                        chosen, best = arc, score
            if chosen < 0:
                break
            words = paths[sources[chosen], cursors[chosen]].words
            if keys[chosen]:
                words = mixed(words, keys[chosen])
            slot = words & (len(seen) - 1)
            while seen[slot, 0] == node and seen[slot, 1] != words:
                slot = (slot + 1) & (len(seen) - 1)
            if seen[slot, 0] != node:
                seen[slot, 0], seen[slot, 1] = node, words
                path = paths[node, sizes[node]]
                path.score, path.words, path.arc, path.rank = best, words, chosen, cursors[chosen]
                sizes[node] += 1
            cursors[chosen] += 1


@kernel
def _trace(paths: np.ndarray, sources: Ints, rank: int, route: Ints) -> int:
    """Write a path's arcs at the end of `route`, and return where they begin."""
    node, first = len(paths) - 1, len(route)
    while node:
        first -= 1
        route[first], rank = paths[node, rank].arc, paths[node, rank].rank
        node = sources[route[first]]
    return first
