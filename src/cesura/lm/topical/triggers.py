"""Trigger pairs: a word in one passage raises the words that tend to come in the next."""

from typing import ClassVar, Self

import numpy as np

from cesura.lm.topical.model import TopicalModel
from cesura.lm.topical.passages import Passages
from cesura.lm.topical.sources import Pairs, Recipe, Source
from cesura.topics.pairs import associations


class Triggers(Pairs):
    passage_words = 40

    @classmethod
    def estimate(cls, passages: Passages, recipe: Recipe) -> Self:
        earlier = np.flatnonzero(np.diff(passages.talks) == 0)
        return cls(associations(passages.counts[earlier], passages.counts[earlier + 1], recipe.size))


class TriggerModel(TopicalModel):
    kind, defaults = "triggers", ("triggers",)
    methods: ClassVar[dict[str, type[Source]]] = {"triggers": Triggers}
