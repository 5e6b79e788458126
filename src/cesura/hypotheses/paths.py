"""The best paths of a lattice that differ in their words."""

from dataclasses import dataclass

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


@dataclass(frozen=True, eq=False)
class Routes:
    arcs: Ints  # of one path after another
    firsts: Ints  # where each path's begin
    scores: Floats

    def parts(self, lattice: Lattice) -> list[Floats]:
        """Each path's acoustic and language scores."""
        return [
            np.add.reduceat(part[self.arcs], self.firsts) for part in (lattice.acoustic, lattice.language)
        ]


def best_routes(lattice: Lattice, count: int = 1) -> Routes:
    """Exactly the `count` best word sequences, or all there are, best first and each by its best path."""
    check_count(count)
    nodes, sources = len(lattice.times), lattice.ends[0]
    if nodes * count > MOST_PATHS:
        raise CesuraError(f"{nodes:,} nodes are too many for {count:,} paths; lower --nbest, or prune them")
    bounds = np.searchsorted(lattice.targets, np.arange(nodes + 1))
    paths, sizes = np.zeros((nodes, count), _PATH), np.zeros(nodes, np.int64)
    cursors, seen = np.zeros(len(sources), np.int64), np.zeros((2 << count.bit_length(), 2), np.int64)
    _merge(bounds, sources, lattice.keys, lattice.scores.astype(float), paths, sizes, cursors, seen)
    arcs, firsts = np.empty(nodes * sizes[-1], np.int64), np.empty(sizes[-1], np.int64)
    _trace(paths, sources, arcs, firsts)
    return Routes(arcs[firsts[0] :], firsts - firsts[0], paths["score"][-1, : sizes[-1]].copy())


def best_paths(lattice: Lattice, count: int = 1) -> list[Hypothesis]:
    routes = best_routes(lattice, count)
    scores = (column.tolist() for column in (routes.scores, *routes.parts(lattice)))
    return [
        _along(lattice, arcs, *own)
        for arcs, *own in zip(np.split(routes.arcs, routes.firsts[1:]), *scores, strict=True)
    ]


def _along(lattice: Lattice, arcs: Ints, score: float, acoustic: float, language: float) -> Hypothesis:
    said = arcs[lattice.labels[arcs] != NO_WORD]
    times = (tuple(lattice.times[ends[said]].round(6).tolist()) for ends in lattice.ends)
    tokens = tuple(lattice.words[label] for label in lattice.labels[said].tolist())
    return Hypothesis(tokens, score, acoustic, language, *times)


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
def _trace(paths: np.ndarray, sources: Ints, arcs: Ints, firsts: Ints) -> None:
    """Writes the paths at the end of `arcs`."""
    first = len(arcs)
    for final in range(len(firsts) - 1, -1, -1):
        node, rank = len(paths) - 1, final
        while node:
            first -= 1
            arcs[first], rank = paths[node, rank].arc, paths[node, rank].rank
            node = sources[arcs[first]]
        firsts[final] = first
