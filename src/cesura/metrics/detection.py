"""Precision, recall and F1."""

from dataclasses import dataclass

import numpy as np

from cesura.metrics.percent import percent
from cesura.runtime.arrays import Bools, Floats


@dataclass(frozen=True)
class Detection:
    right: int
    found: int
    wanted: int

    @classmethod
    def of(cls, found: Bools, wanted: Bools) -> "Detection":
        return cls(int((found & wanted).sum()), int(found.sum()), int(wanted.sum()))

    @property
    def f1(self) -> float | None:
        return percent(2 * self.right, self.found + self.wanted)

    def summary(self) -> dict[str, float | None]:
        """Percentages, None where nothing was found or wanted, and the number of true events."""
        precision, recall = percent(self.right, self.found), percent(self.right, self.wanted)
        return {"precision": precision, "recall": recall, "f1": self.f1, "count": self.wanted}


def best_threshold(scores: Floats, wanted: Bools) -> float:
    """The score from which on to say yes, for the highest F1."""
    values, ranks = np.unique(scores, return_inverse=True)
    found, right = (np.cumsum(np.bincount(ranks, weights)[::-1])[::-1] for weights in (None, wanted))
    return float(values[np.argmax(right / (found + wanted.sum()))])
