"""PLSA and LDA as language models: P(w | H) = sum_k P(w | T_k) P(T_k | H), with P(T | H) inferred afresh."""

from dataclasses import dataclass
from typing import ClassVar, Self

from cesura.lm.topical.boosts import Boost, DenseBoost
from cesura.lm.topical.model import TopicalModel
from cesura.lm.topical.passages import Passages
from cesura.lm.topical.sources import Recipe, Source, masses
from cesura.store.records import Record
from cesura.topics.counts import Counts
from cesura.topics.latent import Topics, fit_topics


@dataclass(frozen=True)
class Inferred(Source):
    topics: Topics
    passage_words, sharpness = 400, 32.0
    passes: ClassVar[int] = 10  # of EM for each query; more add little

    @classmethod
    def estimate(cls, passages: Passages, recipe: Recipe) -> Self:
        lda = recipe.method == "lda"
        return cls(fit_topics(passages.counts, recipe.size, "lda" if lda else "plsa", seed=recipe.seed)[0])

    def boost(self, queries: Counts, sharpness: float) -> Boost:
        shares = self.topics.fold_in(queries * sharpness, self.passes)
        return DenseBoost(shares * masses(queries), self.topics.terms)

    def to_record(self) -> Record:
        return self.topics.to_record()

    @classmethod
    def from_record(cls, record: Record, vocabulary_size: int) -> Self:
        return cls(topics_from_record(record, vocabulary_size))


def topics_from_record(record: Record, vocabulary_size: int) -> Topics:
    topics = Topics.from_record(record)
    if len(topics.terms) != vocabulary_size:
        raise ValueError("the topics are not those of this vocabulary")
    return topics


class TopicModel(TopicalModel):
    kind, defaults = "topics", ("plsa",)
    methods: ClassVar[dict[str, type[Source]]] = {"plsa": Inferred, "lda": Inferred}
