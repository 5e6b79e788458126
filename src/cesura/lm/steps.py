"""A corpus as *steps*, one for each word and each utterance's end, and the history before each."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cesura.corpus.vocabulary import BEGIN, END
from cesura.lm.protocol import Scores
from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.ragged import owners_of


@dataclass(frozen=True, eq=False)
class Steps:
    ids: Ints
    bounds: Ints

    @cached_property
    def ends(self) -> Ints:
        """The step of each utterance's end."""
        return self.bounds[1:] + np.arange(len(self.bounds) - 1)

    @cached_property
    def places(self) -> Ints:
        """The step of each position."""
        return np.arange(len(self.ids)) + owners_of(np.diff(self.bounds))

    @cached_property
    def targets(self) -> Ints:
        return self.spread(self.ids, END)

    def spread(self, values: Ints, at_ends: int) -> Ints:
        """From a value for each position to one for each step."""
        steps = np.full(len(self.ids) + len(self.ends), at_ends, np.uint32)
        steps[self.places] = values
        return steps

    def earlier(self, values: Ints, count: int, opening: int) -> Ints:
        """Row k holds each step's value k + 1 steps before, or `opening` outside the utterance."""
        rows = np.empty((count, len(values)), np.uint32)
        for row in rows:
            row[1:], row[:1], row[self.ends[:-1] + 1] = values[:-1], opening, opening
            values = row
        return rows

    def words(self, count: int) -> Ints:
        return self.earlier(self.targets, count, BEGIN)

    def scores(self, hit: Floats, ending: Floats) -> Scores:
        """From each step's probability of its target, and of `</s>`."""
        hit, ending = hit.astype(float), ending.astype(float)
        going_on = np.log1p(-np.minimum(ending[self.places], 1 - 1e-7))
        return Scores(np.log(hit[self.places]), going_on, np.log(ending[self.ends]))
