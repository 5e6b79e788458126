"""The prosodic classifiers, P(E | F): one CART tree or boosted trees, as arrays that need no scikit-learn."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import msgspec
import numpy as np

from cesura.runtime.arrays import Bools, Floats, Ints
from cesura.runtime.kernels import kernel
from cesura.runtime.threads import parallel_map, spans
from cesura.store.records import Record

LEAF = -1
_ROWS_AT_ONCE = 2_048
_ARRAYS = {"roots": np.int32, "nodes": np.int32, "thresholds": float, "scores": np.float32, "prior": float}


@dataclass(frozen=True)
class Trees:
    cues: list[str]
    roots: Ints
    nodes: Ints  # a row each: the cue asked about, or LEAF; the next node if it is low, high, or unknown
    thresholds: Floats  # the highest value that is low
    scores: Floats  # (nodes, events): summed over the trees' leaves, they are logits
    prior: Floats

    def posteriors(self, cues: dict[str, Floats]) -> Floats:
        """P(E | F), of shape (gaps, events): the prior where a gap has no times."""
        timed = is_timed(cues)
        values = cue_matrix(cues, self.cues, timed)
        logits = np.zeros((len(values), len(self.prior)), np.float32)

        def descend(span: slice) -> None:
            _descend(self.roots, self.nodes, self.thresholds, self.scores, values[span], logits[span])

        list(parallel_map(descend, spans(len(values), _ROWS_AT_ONCE)))
        odds = np.exp(logits)
        posteriors = np.tile(self.prior, (len(timed), 1))
        posteriors[timed] = odds / odds.sum(axis=1, keepdims=True)
        return posteriors

    def likelihoods(self, cues: dict[str, Floats]) -> Floats:
        """P(F | E) / P(F) = P(E | F) / P(E)."""
        return self.posteriors(cues) / self.prior

    def lines(self, events: Sequence[str], node: int = 0, indent: str = "") -> list[str]:
        """A single tree, as text."""
        cue, low, high, unknown = self.nodes[node].tolist()
        if cue == LEAF:
            shares = sorted(zip(np.exp(self.scores[node]).tolist(), events, strict=True), reverse=True)
            return [indent + ", ".join(f"{name} {share:.2f}" for share, name in shares if share >= 0.05)]
        lines, name, threshold = [], self.cues[cue], self.thresholds[node]
        for sign, child in ("<=", low), (">", high):
            question = f"{name} {sign} {threshold:.3g}{' or unknown' * (child == unknown)}"
            if np.isinf(threshold):
                question = f"{name} {'unknown' if child == unknown else 'known'}"
            lines += [indent + question, *self.lines(events, child, indent + "|  ")]
        return lines

    def to_record(self) -> Record:
        return Record("trees", {"cues": self.cues}, {name: getattr(self, name) for name in _ARRAYS})

    @classmethod
    def from_record(cls, record: Record) -> Self:
        """The kernel does not check its indices, so refuse arrays that would lead it astray."""
        cues = msgspec.convert(record.settings["cues"], list[str])
        trees = cls(cues, *(np.asarray(record.arrays[n], kind) for n, kind in _ARRAYS.items()))
        count, inner = len(trees.nodes), np.flatnonzero(trees.nodes[:, 0] != LEAF)
        sound = (
            (trees.nodes.shape, trees.thresholds.shape) == ((count, 4), (count,))
            and trees.scores.shape == (count, *trees.prior.shape)
            and np.isin(trees.nodes[inner, 0], range(len(trees.cues))).all()
            and ((trees.nodes[inner, 1:] > inner[:, None]) & (trees.nodes[inner, 1:] < count)).all()
            and ((trees.roots >= 0) & (trees.roots < count)).all()
        )
        if not sound:
            raise ValueError("the trees' arrays do not fit together")
        return trees


def is_timed(cues: dict[str, Floats]) -> Bools:
    return ~np.isnan(cues["pause"]) | ~np.isnan(cues["duration"])


def cue_matrix(cues: dict[str, Floats], names: Sequence[str], rows: Bools) -> Floats:
    values = np.full((int(rows.sum()), len(names)), np.nan, np.float32)
    for column, name in enumerate(names):
        if name in cues:
            values[:, column] = cues[name][rows]
    return values


@kernel
def _descend(
    roots: Ints, nodes: Ints, thresholds: Floats, scores: Floats, values: Floats, logits: Floats
) -> None:
    """All rows take each step together and without branching, since the answers cannot be predicted."""
    places = np.empty(len(values), np.uint32)
    for root in roots:
        for row in range(len(values)):
            places[row] = root
        moving = True
        while moving:
            moving = False
            for row in range(len(values)):
                node = places[row]
                cue = nodes[node, 0]
                value = values[row, np.uint32(max(cue, 0))]
                child = nodes[node, np.uint32(1 + (value > thresholds[node]) + 2 * (value != value))]
                places[row] = node if cue == LEAF else np.uint32(child)
                moving |= cue != LEAF
        for row in range(len(values)):
            for event in range(scores.shape[1]):
                logits[row, event] += scores[places[row], event]
