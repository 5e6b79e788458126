"""`PhraseModel`."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import polars as pl

from cesura.corpus.background import HESITATION, event_stream
from cesura.corpus.table import Corpus
from cesura.lm.ngram.model import NgramModel
from cesura.lm.phrases.book import Phrasebook
from cesura.lm.phrases.tokens import Tokens
from cesura.lm.protocol import NormalisedModel, Predictor, Scores
from cesura.lm.steps import Steps
from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.threads import spans
from cesura.store.records import Record

_ROWS_AT_ONCE = 64


class PhraseModel(NormalisedModel):
    """It gives each word's probability, summed over the segmentations of the utterance so far.

    Events that are no words are history where the transcript has them, and are not themselves predicted.
    """

    kind = "phrases"
    memory = 0

    def __init__(
        self, tokens: Tokens, book: Phrasebook, trigram: NgramModel, tags: dict[str, str], timed: bool
    ):
        self.tokens, self.book, self.tags = tokens, book, tags
        self.trigram = self.reference = trigram
        self.vocabulary, self.timed = tokens.vocabulary, timed and f"[{HESITATION}]" in tokens.labels

    @property
    def phrases(self) -> pl.DataFrame:
        """What it learned, commonest first: each `phrase`, its `length`, and its `count` in training."""
        names, phrases = self.tokens.names, self.book.phrases
        texts = [" ".join(names[token] for token in phrase) for phrase in phrases]
        columns = [texts, list(map(len, phrases)), list(map(int, self.book.counts))]
        schema = {"phrase": pl.String, "length": pl.Int64, "count": pl.Int64}
        return pl.DataFrame(columns, schema, orient="col").sort("count", "phrase", descending=[True, False])

    def _text(self, corpus: Corpus, ids: Ints) -> Steps:
        if not self.tokens.labels:
            return Steps(self.tokens.of[ids], corpus.bounds)
        return self.tokens.text(event_stream(corpus, self.tags, timed=self.timed), ids)

    def score(self, corpus: Corpus) -> Scores:
        ids = self.vocabulary.encode(corpus)
        scores = self.book.score(self._text(corpus, ids), self.tokens.events)
        return replace(scores, words=scores.words + self.tokens.shares[ids])

    def predictor(self, corpus: Corpus) -> Predictor:
        text, size = self._text(corpus, self.vocabulary.encode(corpus)), len(self.vocabulary)
        found = self.book.forward(text, self.tokens.events)
        steps, shares = text.places[~np.isin(text.ids, self.tokens.events)], np.exp(self.tokens.shares[:size])

        def predict(positions: Ints) -> Floats:
            rows = np.empty((len(positions), size), np.float32)
            for span in spans(len(rows), _ROWS_AT_ONCE):
                at = steps[positions[span]]
                rows[span] = self.book.distributions(found, at)[:, self.tokens.of[:size]]
                rows[span] *= shares / (1 - found.aside[at, None])
            return rows

        return predict

    def without_prosody(self) -> "PhraseModel":
        return PhraseModel(self.tokens, self.book, self.trigram, self.tags, False) if self.timed else self

    def describe(self) -> dict[str, Any]:
        names, of = self.tokens.names, self.tokens.of[: len(self.vocabulary)]
        pairs = zip(self.vocabulary.words, of, strict=True)
        classes = {names[token] for word, token in pairs if names[token] != word}
        return {
            "order": self.book.units.order,
            "phrases": len(self.book.phrases),
            "longest_phrase": max(map(len, self.book.phrases), default=0),
            "classes": sorted(classes),
            "events": [names[token] for token in self.tokens.events],
        }

    def to_record(self) -> Record:
        parts = {"tokens": self.tokens.to_record(), "book": self.book.to_record()}
        settings = {"tags": self.tags, "timed": self.timed}
        return Record(self.kind, settings, {}, parts | {"trigram": self.trigram.to_record()})

    @classmethod
    def from_record(cls, record: Record) -> Self:
        trigram = NgramModel.from_record(record.parts["trigram"])
        tokens = Tokens.from_record(record.parts["tokens"], trigram.vocabulary)
        book = Phrasebook.from_record(record.parts["book"], len(tokens.names))
        tags = {str(tag): str(name) for tag, name in record.settings["tags"].items()}
        return cls(tokens, book, trigram, tags, bool(record.settings["timed"]))
