"""The relevance models, in which a conversation never retrieves itself."""

from dataclasses import replace
from typing import ClassVar, Self

import numpy as np

from cesura.lm.topical.copies import FOLDS, NO_FOLD, barred_folds, fingerprints
from cesura.lm.topical.history import History
from cesura.lm.topical.model import CACHE, TopicalModel
from cesura.lm.topical.passages import Passages, Training
from cesura.lm.topical.retrieval import Prm, Rm, Tprm, Trm
from cesura.lm.topical.sources import Follower, Source
from cesura.runtime.arrays import Ints
from cesura.runtime.progress import log
from cesura.store.records import Record


class RelevanceModel(TopicalModel):
    """It keeps its passages, so that it can estimate its source again without a fold that it recognises."""

    kind, defaults = "relevance", ("tprm", "prm")  # The first suits long talks, and the second short ones.
    methods: ClassVar[dict[str, type[Source]]] = {"tprm": Tprm, "prm": Prm, "trm": Trm, "rm": Rm}
    passages: Passages
    fingerprints: Ints
    without: dict[int, Source]

    def learn(self, training: Training, passages: Passages) -> None:
        super().learn(training, passages)
        self.passages, self.fingerprints, self.without = passages, fingerprints(training), {}

    def follower(self, name: str, history: History) -> Follower:
        follower = super().follower(name, history)
        if name == CACHE:
            return follower
        barred = barred_folds(self.fingerprints, history)
        for fold in set(np.unique(barred).tolist()) & set(range(FOLDS)) - set(self.without):
            if (kept := self.passages.talks % FOLDS != fold).any():
                log.info("Recognised a training conversation: estimating %s without it", name.upper())
                self.without[fold] = self.methods[name].estimate(self.passages.take(kept), self.recipe)
        return replace(follower, sources={NO_FOLD: self.sources[name]} | self.without, serving=barred)

    def to_record(self) -> Record:
        record = super().to_record()
        record.arrays["fingerprints"], record.parts["passages"] = self.fingerprints, self.passages.to_record()
        return record

    @classmethod
    def from_record(cls, record: Record) -> Self:
        model = super().from_record(record)
        model.passages = Passages.from_record(record.parts["passages"], len(model.vocabulary))
        model.fingerprints, model.without = record.arrays["fingerprints"], {}
        if model.fingerprints.dtype != np.uint64 or model.fingerprints.ndim != 1:
            raise ValueError("the fingerprints are not a list of hashes")
        return model
