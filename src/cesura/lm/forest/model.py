"""`ForestModel`."""

from dataclasses import replace
from typing import Any, Self

from cesura.corpus.table import Corpus
from cesura.lm.forest.given import PACE_WORDS, Given
from cesura.lm.forest.joint import Joint
from cesura.lm.forest.settings import MOST_ORDER
from cesura.lm.ngram.model import NgramModel
from cesura.lm.protocol import NormalisedModel, Predictor, Scores
from cesura.lm.rivals import Rivals
from cesura.lm.steps import Steps
from cesura.metrics.perplexity import perplexity
from cesura.store.records import Record


class ForestModel(NormalisedModel):
    """Its breaks are given, or summed out of a joint model, which then reads only words and is causal."""

    kind = "forest"

    def __init__(self, core: Given | Joint, trigram: NgramModel, notes: dict[str, Any]):
        self.core, self.trigram, self.notes, self.vocabulary = core, trigram, notes, trigram.vocabulary
        self.memory = 0
        if isinstance(core, Given) and core.listens and core.positions.has_prosody:
            breaks, layout = core.positions.breaks, core.positions.layout
            self.hears_word = bool(breaks and breaks.hears_next_word)
            self.look_ahead = self.hears_word or layout.looks_ahead
            self.memory = PACE_WORDS
            if len(layout) or (breaks and breaks.classifier):
                self.needs |= {"times"}
            if any(window.needs_audio for window in layout.windows):
                self.needs |= {"audio"}
        self.reference = None if self.hears_word else trigram

    def _steps(self, corpus: Corpus) -> Steps:
        return Steps(self.vocabulary.encode(corpus), corpus.bounds)

    def score(self, corpus: Corpus) -> Scores:
        return self.core.score(self._steps(corpus), corpus)

    def score_rivals(self, rivals: Rivals) -> Scores:
        return self.core.score(self._steps(rivals.corpus), rivals)

    def predictor(self, corpus: Corpus) -> Predictor:
        return self.core.predictor(self._steps(corpus), corpus)

    def rival_predictor(self, rivals: Rivals) -> Predictor:
        return self.core.predictor(self._steps(rivals.corpus), rivals)

    def joint_perplexity(self, corpus: Corpus) -> float | None:
        """Of P(W, S), by word and utterance end. None but for a joint model on a corpus that has breaks."""
        if not isinstance(self.core, Joint) or self.core.breaks.unknown(corpus).all():
            return None
        steps = self._steps(corpus)
        return perplexity(self.core.log_joint(steps, corpus), len(steps.targets))

    def without_prosody(self) -> "ForestModel":
        if isinstance(self.core, Given) and self.memory:
            return ForestModel(replace(self.core, listens=False), self.trigram, self.notes)
        return self

    def unknown_logprob(self) -> float:
        return self.trigram.unknown_logprob()

    def describe(self) -> dict[str, Any]:
        trees = (self.core.ladder if isinstance(self.core, Given) else self.core.ladders[0]).stages[-1].trees
        leaves = sum(len(questions) + 1 for questions, _ in trees) // max(len(trees), 1)
        return self.notes | {"trees": len(trees), "mean_leaves": leaves, "hears_word": self.hears_word}

    def to_record(self) -> Record:
        parts = {"core": self.core.to_record(), "trigram": self.trigram.to_record()}
        return Record(self.kind, {"notes": self.notes}, {}, parts)

    @classmethod
    def from_record(cls, record: Record) -> Self:
        notes, core = dict(record.settings["notes"]), record.parts["core"]
        trigram, reach = NgramModel.from_record(record.parts["trigram"]), int(notes["order"]) - 1
        if not 0 < reach < MOST_ORDER:
            raise ValueError(f"a forest cannot have order {reach + 1}")
        if core.kind == "given":
            return cls(Given.from_record(core, trigram, reach), trigram, notes)
        return cls(Joint.from_record(core, len(trigram.vocabulary), reach), trigram, notes)
