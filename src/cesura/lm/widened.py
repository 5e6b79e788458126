"""A model over a larger vocabulary than its own."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from cesura.corpus.vocabulary import UNKNOWN, Vocabulary
from cesura.lm.protocol import NormalisedModel, Predictor, Scores
from cesura.lm.registry import model_from_record
from cesura.runtime.arrays import Floats, Ints
from cesura.store.records import Record

if TYPE_CHECKING:
    from cesura.corpus.table import Corpus
    from cesura.lm.rivals import Rivals


class Widened(NormalisedModel):
    """The new words share the probability of `<unk>`, and count as `<unk>` in the history.

    `vocabulary` holds all the model's words, in any order. `shares` has, for each new word in that order,
    its fraction of P(<unk>); what they leave stays with `<unk>`.
    """

    kind = "widened"

    def __init__(self, model: NormalisedModel, vocabulary: Vocabulary, shares: Floats):
        self.model, self.vocabulary, self.shares = model, vocabulary, np.asarray(shares, np.float64)
        self.look_ahead, self.hears_word, self.needs = model.look_ahead, model.hears_word, model.needs
        self.memory = model.memory
        known = model.vocabulary.ids
        self.own_ids = np.array([known.get(word, UNKNOWN) for word in vocabulary.words], np.int32)
        new = np.flatnonzero(self.own_ids == UNKNOWN)[1:]
        if len(new) + len(model.vocabulary) != len(vocabulary) or self.shares.shape != new.shape:
            raise ValueError("the vocabulary must hold the model's words, with a share for each other word")
        if not ((self.shares > 0).all() and self.shares.sum() < 1):
            raise ValueError("the shares must be positive, and leave some probability to <unk>")
        self.factors = np.ones(len(vocabulary))  # by which each word's probability differs from its id's
        self.factors[new], self.factors[UNKNOWN] = self.shares, 1 - self.shares.sum()

    def score(self, corpus: Corpus) -> Scores:
        ids = self.vocabulary.encode(corpus)
        scores = self.model.score(self._as_model_must_hear(corpus, ids))
        return replace(scores, words=scores.words + np.log(self.factors)[ids])

    def score_rivals(self, rivals: Rivals) -> Scores:
        ids = self.vocabulary.encode(rivals.corpus)
        scores = self.model.score_rivals(replace(rivals, corpus=self._as_model_must_hear(rivals.corpus, ids)))
        return replace(scores, words=scores.words + np.log(self.factors)[ids])

    def predictor(self, corpus: Corpus) -> Predictor:
        heard = self._as_model_must_hear(corpus, self.vocabulary.encode(corpus))
        return self._widened(self.model.predictor(heard))

    def rival_predictor(self, rivals: Rivals) -> Predictor:
        heard = self._as_model_must_hear(rivals.corpus, self.vocabulary.encode(rivals.corpus))
        return self._widened(self.model.rival_predictor(replace(rivals, corpus=heard)))

    def _widened(self, predict: Predictor) -> Predictor:
        factors = self.factors.astype(np.float32)

        def widen(positions: Ints) -> Floats:
            rows = predict(positions).take(self.own_ids, axis=1)
            rows *= factors
            return rows

        return widen

    def _as_model_must_hear(self, corpus: Corpus, ids: Ints) -> Corpus:
        """Respell the words that the model's own vocabulary would match otherwise, through its style."""
        wanted = self.own_ids[ids]
        positions = np.flatnonzero(self.model.vocabulary.encode(corpus) != wanted)
        if not len(positions):
            return corpus
        from cesura.corpus.table import WORD_KINDS

        rows = corpus.tokens["kind"].is_in(WORD_KINDS).arg_true().gather(positions)
        spellings = [self.model.vocabulary.words[word] for word in wanted[positions].tolist()]
        respelled = (corpus.tokens[name].clone().scatter(rows, spellings) for name in ("word", "text"))
        return replace(corpus, tokens=corpus.tokens.with_columns(*respelled))

    def without_prosody(self) -> Widened:
        deaf = normalised_model(self.model.without_prosody())
        return self if deaf is self.model else Widened(deaf, self.vocabulary, self.shares)

    def unknown_logprob(self) -> float:
        return self.model.unknown_logprob() + np.log(self.factors[UNKNOWN])

    def describe(self) -> dict[str, Any]:
        return {"new_words": len(self.shares), "model": {"kind": self.model.kind} | self.model.describe()}

    def to_record(self) -> Record:
        arrays = {"vocabulary": self.vocabulary.to_array(), "shares": self.shares}
        return Record(self.kind, {}, arrays, {"model": self.model.to_record()})

    @classmethod
    def from_record(cls, record: Record) -> Self:
        model = normalised_model(model_from_record(record.parts["model"]))
        return cls(model, Vocabulary.from_array(record.arrays["vocabulary"]), record.arrays["shares"])


def normalised_model(model: object) -> NormalisedModel:
    if not isinstance(model, NormalisedModel):
        raise ValueError("a model that gives whole distributions is needed here")
    return model
