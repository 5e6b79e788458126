"""A word lattice as columns, with a row for each arc."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cesura.hypotheses.hypothesis import spoken_form
from cesura.runtime.arrays import Bools, Floats, Ints
from cesura.runtime.errors import CesuraError
from cesura.runtime.kernels import kernel

NO_WORD = -1
_ROUNDING = 1e-6
_LARGEST_SCORE = 1e100  # so that sums stay finite


@dataclass(frozen=True, eq=False, repr=False)
class Lattice:
    """Nodes are numbered so that every arc leads to a higher one, and arcs are in order of their targets.

    Every arc lies on a path from node 0 to the last node. Scores are natural logs.
    """

    times: Floats  # of each node, in seconds; NaN if unknown
    sources: Ints
    targets: Ints
    labels: Ints  # an index into `words`, or NO_WORD
    words: tuple[str, ...]
    acoustic: Floats
    language: Floats
    lm_weight: float = 1.0
    word_penalty: float = 0.0

    def __post_init__(self) -> None:
        """Kernels do not check their indices."""
        sources, targets, last = self.sources, self.targets, len(self.times) - 1
        if len({len(column) for column in (sources, targets, self.labels, self.acoustic, self.language)}) > 1:
            raise CesuraError("the lattice's columns differ in length; give each a value for every arc")
        if (sources >= targets).any() or (np.diff(targets) < 0).any():
            raise CesuraError("the lattice has a cycle or is not sorted; number its nodes in order of time")
        inside = last > 0 and len(sources) > 0 and sources.min() == 0 and targets[-1] == last
        if not inside or any(np.count_nonzero(np.bincount(ends)) < last for ends in (sources, targets)):
            raise CesuraError("a node of the lattice lies on no path from its start to its end; remove it")
        if self.labels.min() < NO_WORD or self.labels.max() >= len(self.words):
            raise CesuraError("an arc of the lattice names a word that is not listed; list it")
        if not (np.abs(self.scores) < _LARGEST_SCORE).all():
            raise CesuraError("a score in the lattice is not finite; remove its arc")

    def __repr__(self) -> str:
        return f"<Lattice of {len(self.times):,} nodes and {len(self.sources):,} arcs>"

    @property
    def scores(self) -> Floats:
        """Each arc's weighted score."""
        return self.acoustic + self.lm_weight * self.language + self.word_penalty * (self.labels != NO_WORD)

    @property
    def scale(self) -> float:
        """Turns scores into log posteriors, by undoing the language model's weight."""
        return 1 / max(self.lm_weight, 1.0)

    @property
    def ends(self) -> tuple[Ints, Ints]:
        """Sources and targets, in the one type that kernels are compiled for."""
        return np.ascontiguousarray(self.sources, np.int64), np.ascontiguousarray(self.targets, np.int64)

    @cached_property
    def keys(self) -> Ints:
        """Equal for arcs with the same spoken word, and 0 for those with a noise or nothing."""
        forms = {"": 0}
        keys = [forms.setdefault(spoken_form(word), len(forms)) for word in self.words]
        return np.array([*keys, 0], np.int64)[self.labels]

    def pruned(self, beam: float) -> "Lattice":
        """Only the arcs of paths that are within `beam` of the best, in log posterior."""
        arcs = np.flatnonzero(near_best(*self.ends, self.scores.astype(float), beam / self.scale))
        nodes, ends = np.unique([self.sources[arcs], self.targets[arcs]], return_inverse=True)
        sources, targets = ends.reshape(2, -1)
        columns = {name: getattr(self, name)[arcs] for name in ("labels", "acoustic", "language")}
        return replace(self, times=self.times[nodes], sources=sources, targets=targets, **columns)


def near_best(sources: Ints, targets: Ints, scores: Floats, beam: float) -> Bools:
    """The arcs on a path from node 0 to the last arc's target that scores within `beam` of the best.

    The arcs into a node must come before those out of it.
    """
    forward, backward = np.full((2, targets[-1] + 1), -np.inf)
    forward[0] = backward[-1] = 0
    kept = np.empty(len(scores), bool)
    _mark(sources, targets, scores, beam + _ROUNDING, forward, backward, kept)
    return kept


@kernel
def _mark(
    sources: Ints, targets: Ints, scores: Floats, beam: float, forward: Floats, backward: Floats, kept: Bools
) -> None:
    for arc in range(len(scores)):
        forward[targets[arc]] = max(forward[targets[arc]], forward[sources[arc]] + scores[arc])
    for arc in range(len(scores) - 1, -1, -1):
        onward = scores[arc] + backward[targets[arc]]
        backward[sources[arc]] = max(backward[sources[arc]], onward)
        kept[arc] = forward[sources[arc]] + onward >= forward[-1] - beam


@kernel
def mixed(hashed: int, value: int) -> int:
    """The 64-bit hash of a sequence, from that of all but its last value."""
    bits = np.uint64(hashed) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(value) + np.uint64(1)
    bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return np.int64(bits ^ (bits >> np.uint64(32)))  # type: ignore[return-value]
