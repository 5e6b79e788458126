"""What every language model can do, in three capabilities."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from cesura.corpus.vocabulary import Vocabulary
from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.errors import CesuraError
from cesura.store.records import Record

if TYPE_CHECKING:
    from cesura.corpus.table import Corpus
    from cesura.lm.rivals import Rivals

# Positions (int64) to a new float32 array with a row for each and a column for each vocabulary entry.
# Threads may call it at once.
Predictor = Callable[[Ints], Floats]


@dataclass(frozen=True)
class Scores:
    """Natural-log probabilities of a corpus."""

    words: Floats  # at each position, log P(w | history)
    going_on: Floats  # at each position, log(1 - P(</s> | history))
    ends: Floats  # after each utterance that holds words, log P(</s> | history)

    @property
    def given_a_word(self) -> Floats:
        """The terms of word perplexity: each word's log probability, given that a word comes."""
        return self.words - self.going_on

    def totals(self, bounds: Ints) -> Floats:
        """The log probability of each utterance, with its end."""
        return np.add.reduceat(self.words, bounds[:-1]) + self.ends


class Model(ABC):
    """Scores words given the conversation so far."""

    kind: ClassVar[str]
    vocabulary: Vocabulary
    look_ahead: bool = False
    hears_word: bool = False  # its score of a word uses that word's own sound, so it can report no cut
    needs: frozenset[str] = frozenset()  # of "times" and "audio": what it cannot score without
    reference: Model | None = None  # the Kneser-Ney trigram that its cut is measured against
    memory: int = 200  # the words of earlier utterances that matter to it, or 0 if none do

    @abstractmethod
    def score(self, corpus: Corpus) -> Scores: ...

    def score_rivals(self, rivals: Rivals) -> Scores:
        """The scores of `rivals.corpus`, each hypothesis given its own history.

        This scores the last `memory` words again for each one. A model that remembers can do much better.
        """
        corpus, places = rivals.unrolled(self.memory)
        scores, lasts = self.score(corpus), places[rivals.corpus.bounds[1:] - 1]
        ends = scores.ends[np.searchsorted(corpus.bounds, lasts, "right") - 1]
        return Scores(scores.words[places], scores.going_on[places], ends)

    def score_candidates(self, history: Corpus, candidates: Sequence[Corpus]) -> Floats:
        """The log probability of each rival continuation of `history`. No rival sees another."""
        totals = np.zeros(len(candidates))
        for index, candidate in enumerate(candidates):
            scores = self.score(history.concat([history, candidate]))
            totals[index] = scores.words[len(history) :].sum() + scores.ends[len(history.bounds) - 1 :].sum()
        return totals

    def without_prosody(self) -> Model:
        """This model, hearing the words alone: itself, if it hears nothing else."""
        return self

    def unknown_logprob(self) -> float:
        """About what it gives `<unk>` with no history; -inf if it cannot say."""
        return self.reference.unknown_logprob() if self.reference else -np.inf

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """What `info` prints about this family, as JSON values."""

    @abstractmethod
    def to_record(self) -> Record: ...

    @classmethod
    @abstractmethod
    def from_record(cls, record: Record) -> Self:
        """Raises ValueError or KeyError for a record that it could not use safely."""


class NormalisedModel(Model):
    """Also gives whole next-word distributions. `<s>` has probability 0 in each."""

    @abstractmethod
    def predictor(self, corpus: Corpus) -> Predictor:
        """Do the work that all positions share, so that distributions can be taken in small chunks."""

    def rival_predictor(self, rivals: Rivals) -> Predictor:
        """As `predictor`, at the positions of `rivals.corpus`."""
        corpus, places = rivals.unrolled(self.memory)
        predict = self.predictor(corpus)
        return lambda positions: predict(places[positions])

    def distribution(self, corpus: Corpus, rows: Sequence[int] | Ints) -> Floats:
        """The probabilities before the words at `rows` of `corpus.words`: shape (rows, vocabulary)."""
        positions = np.asarray(rows, np.int64).reshape(-1)
        if positions.size and not (positions.min() >= 0 and positions.max() < len(corpus)):
            raise CesuraError(f"rows must lie from 0 to {len(corpus) - 1}, the corpus's last word")
        return self.predictor(corpus)(positions)

    def refit(self, corpus: Corpus) -> NormalisedModel | None:
        """A model with this one's recipe and vocabulary, trained on `corpus`; None if it has no recipe."""
        return None


class FiniteStateModel(NormalisedModel):
    """Also advances word by word, for search. Equal states have equal futures, so they may be merged."""

    @abstractmethod
    def begin(self) -> Hashable:
        """The state at the start of an utterance."""

    @abstractmethod
    def advance(self, state: Any, word: int) -> tuple[float, Hashable]:
        """The natural-log probability of the word with this id, and the state after it."""
