"""Renormalised scaling: reweight a base model's words, and leave its P(</s>) alone."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import astuple, replace
from typing import TYPE_CHECKING

import numpy as np
from threadpoolctl import threadpool_limits

from cesura.corpus.parts import conversation_spans
from cesura.corpus.vocabulary import END
from cesura.lm.protocol import Model, NormalisedModel, Predictor, Scores
from cesura.lm.registry import model_from_record
from cesura.lm.widened import normalised_model
from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.progress import track
from cesura.runtime.threads import parallel_map, spans
from cesura.store.records import Record

if TYPE_CHECKING:
    from cesura.corpus.table import Corpus
    from cesura.lm.rivals import Rivals

# Positions, and the base's float32 probabilities there, which it overwrites with unnormalised weights.
# Zeros stay zero. Threads may call it at once.
Scaler = Callable[[Ints, Floats], None]
_Weigher = Callable[[Ints], tuple[Floats, Floats, Floats]]
_CHUNK_CELLS = 1 << 20
_BATCH_WORDS = 400_000  # Features are held for about so many words at a time.
SMALLEST_PROBABILITY = 1e-37  # Float32 holds little less, and a closed vocabulary gives <unk> none.


def chunks(positions: int, vocabulary_size: int) -> list[Ints]:
    """Runs of positions whose distributions fit in the processor's cache."""
    size = max(64, min(_CHUNK_CELLS // vocabulary_size, 1024))
    return [np.arange(span.start, span.stop) for span in spans(positions, size)]


class ScaledModel(NormalisedModel):
    """The `untouched` markers keep the base's probabilities; words share the rest by their weights."""

    def __init__(self, base: NormalisedModel, reference: Model | None):
        self.base, self.reference = base, reference
        self.vocabulary, self.untouched = base.vocabulary, [END]
        self.needs, self.look_ahead = base.needs, base.look_ahead

    @abstractmethod
    def scaler(self, corpus: Corpus) -> Scaler: ...

    def rival_scaler(self, rivals: Rivals) -> Scaler:
        """As `scaler`, at the positions of `rivals.corpus`."""
        corpus, places = rivals.unrolled(self.memory)
        scale = self.scaler(corpus)
        return lambda positions, base: scale(places[positions], base)

    def unknown_logprob(self) -> float:
        return (self.reference or self.base).unknown_logprob()

    def twins(self, rivals: Rivals) -> Ints:
        """For each position, the first that is sure to get the same score."""
        return np.arange(len(rivals.corpus)) if self.look_ahead else rivals.twins

    def _weigher(self, predict: Predictor, scale: Scaler) -> _Weigher:
        ones = np.ones(len(self.vocabulary), np.float32)

        def weigh(rows: Ints) -> tuple[Floats, Floats, Floats]:
            """The words' weights, each row's normaliser, and the markers' probabilities."""
            weights = predict(rows)
            markers = weights[:, self.untouched]
            weights[:, self.untouched] = 0
            scale(rows, weights)
            return weights, (1 - markers.sum(1)) / (weights @ ones), markers

        return weigh

    def predictor(self, corpus: Corpus) -> Predictor:
        return self._predictor(self._weigher(self.base.predictor(corpus), self.scaler(corpus)))

    def rival_predictor(self, rivals: Rivals) -> Predictor:
        return self._predictor(self._weigher(self.base.rival_predictor(rivals), self.rival_scaler(rivals)))

    def _predictor(self, weigh: _Weigher) -> Predictor:
        def predict(rows: Ints) -> Floats:
            weights, normalisers, markers = weigh(rows)
            weights *= normalisers[:, None]
            weights[:, self.untouched] = markers
            return weights

        return predict

    def score(self, corpus: Corpus) -> Scores:
        batches = conversation_spans(corpus, _BATCH_WORDS)
        if len(batches) < 2:
            return self._score_batch(corpus)
        parts = [self._score_batch(corpus.filter(batch)) for batch in track(batches, "Corpus", len(batches))]
        return Scores(*map(np.concatenate, zip(*map(astuple, parts), strict=True)))

    def _score_batch(self, corpus: Corpus) -> Scores:
        weigh = self._weigher(self.base.predictor(corpus), self.scaler(corpus))
        return self._scaled(self.base.score(corpus), corpus, weigh, np.arange(len(corpus)), "Scoring")

    def score_rivals(self, rivals: Rivals) -> Scores:
        weigh = self._weigher(self.base.rival_predictor(rivals), self.rival_scaler(rivals))
        return self._scaled(self.base.score_rivals(rivals), rivals.corpus, weigh, self.twins(rivals), None)

    def _scaled(
        self, base: Scores, corpus: Corpus, weigh: _Weigher, twins: Ints, label: str | None
    ) -> Scores:
        targets, probabilities = self.vocabulary.encode(corpus), np.empty(len(corpus))
        distinct = np.flatnonzero(twins == np.arange(len(twins)))

        def score_chunk(chunk: Ints) -> None:
            rows = distinct[chunk]
            weights, normalisers, _ = weigh(rows)
            probabilities[rows] = weights[np.arange(len(rows)), targets[rows]] * normalisers

        with threadpool_limits(1, "blas"):
            list(parallel_map(score_chunk, chunks(len(distinct), len(self.vocabulary)), label))
        scaled = np.log(np.maximum(probabilities[twins], SMALLEST_PROBABILITY))
        return replace(base, words=np.where(np.isin(targets, self.untouched), base.words, scaled))

    def parts(self) -> dict[str, Record]:
        """The base and the reference, for `to_record`. A base that is the reference is stored once."""
        if self.reference is self.base:
            return {"reference": self.base.to_record()}
        parts = {"base": self.base, "reference": self.reference}
        return {name: model.to_record() for name, model in parts.items() if model}

    @staticmethod
    def load_parts(record: Record) -> tuple[NormalisedModel, Model | None]:
        reference = model_from_record(record.parts["reference"]) if "reference" in record.parts else None
        base = model_from_record(record.parts["base"]) if "base" in record.parts else reference
        return normalised_model(base), reference
