"""`Ladder`: P(target | history) as interpolated orders. Without trees, it is modified Kneser-Ney."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cesura.lm.forest.exchange import U
from cesura.lm.forest.stage import Batch, Stage
from cesura.runtime.arrays import Bools, Floats, Ints
from cesura.store.records import Record


@dataclass(frozen=True, eq=False)
class Ladder:
    """Histories are uint32, with a row for each position and a column for each query."""

    stages: Sequence[Stage]  # the lowest order first
    possible: Bools  # for each target; below the lowest order, these are equally likely

    def probabilities(self, histories: Ints, wanted: Ints) -> Floats:
        """The probability of each target in `wanted`, which has a row for each query."""
        wanted, count = np.ascontiguousarray(wanted, U), len(wanted)
        batch = Batch(histories, wanted, np.arange(count, dtype=U), np.zeros(wanted.shape, np.float32))
        return batch.out + self._descend(batch, np.ones(count))[:, None] * self.possible[wanted]

    def distributions(self, histories: Ints, weights: Floats) -> Floats:
        """For each row of `weights`, the weighted sum of the distributions after as many queries."""
        rows = np.repeat(np.arange(len(weights), dtype=U), weights.shape[1])
        out = np.zeros((len(weights), len(self.possible)), np.float32)
        left = self._descend(Batch(histories, np.empty((len(rows), 0), U), rows, out), weights.ravel())
        floors = left.reshape(weights.shape).sum(axis=1, keepdims=True, dtype=np.float32)
        return np.add(out, floors, out=out, where=self.possible)

    def _descend(self, batch: Batch, weights: Floats) -> Floats:
        for stage in reversed(self.stages):
            weights = stage.answer(batch, weights.astype(float))
        return (weights / self.possible.sum()).astype(np.float32)

    def to_record(self) -> Record:
        return Record("ladder", parts={str(n): stage.to_record() for n, stage in enumerate(self.stages)})

    @classmethod
    def from_record(cls, record: Record, positions: int, possible: Bools, limit: int) -> Self:
        """`limit` is above every value that a history may hold."""
        parts = [record.parts[str(n)] for n in range(max(len(record.parts), 1))]
        return cls([Stage.from_record(part, positions, len(possible), limit) for part in parts], possible)
