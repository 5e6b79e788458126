"""A *source* turns the history into a boost. Each family of models is a source."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy.sparse import eye_array

from cesura.corpus.vocabulary import END
from cesura.lm.ngram.sparse import Distributions
from cesura.lm.scaling import SMALLEST_PROBABILITY
from cesura.lm.topical.boosts import Boost, SparseBoost
from cesura.lm.topical.history import Batch, History
from cesura.lm.topical.passages import Passages
from cesura.runtime.arrays import Floats, Ints
from cesura.store.records import Record
from cesura.topics.counts import Counts, counts_from_arrays, counts_to_arrays


@dataclass(frozen=True)
class Recipe:
    """What the user chose."""

    method: str
    size: int  # topics, partners of a word, or documents retrieved
    seed: int = 0
    linear: bool = False


@dataclass(frozen=True)
class Tuning:
    """What the held-out words chose for one source."""

    weight: float = 0.0
    span: float = 40.0  # how many words back a word counts half
    others: float = 0.5  # how much another speaker's word counts
    power: float = 1.0  # of the unigram that divides the boost
    sharpness: float = 1.0  # what the query's counts are multiplied by, where they are evidence


class Source(ABC):
    passage_words: ClassVar[int]
    sharpness: ClassVar[float | None] = None  # where its tuning starts, if sharpness matters to it

    @classmethod
    @abstractmethod
    def estimate(cls, passages: Passages, recipe: Recipe) -> Self: ...

    @abstractmethod
    def boost(self, queries: Counts, sharpness: float) -> Boost: ...

    @abstractmethod
    def to_record(self) -> Record: ...

    @classmethod
    @abstractmethod
    def from_record(cls, record: Record, vocabulary_size: int) -> Self: ...


@dataclass(frozen=True)
class Pairs(Source):
    """s(w) = sum_l a_l table[h_l, w]."""

    table: Counts

    def boost(self, queries: Counts, sharpness: float) -> Boost:
        return SparseBoost(queries, self.table, by_word=True)

    def to_record(self) -> Record:
        return Record("pairs", {}, counts_to_arrays(self.table))

    @classmethod
    def from_record(cls, record: Record, vocabulary_size: int) -> Self:
        table = counts_from_arrays(record.arrays, vocabulary_size)
        if table.shape[0] != vocabulary_size:
            raise ValueError("the pairs are not those of this vocabulary")
        return cls(table)


class Cache(Pairs):
    """Each word of the history raises itself."""

    @classmethod
    def estimate(cls, passages: Passages, recipe: Recipe) -> Self:
        return cls.over(passages.counts.shape[1])

    @classmethod
    def over(cls, vocabulary_size: int) -> Self:
        return cls(eye_array(vocabulary_size, dtype=np.float32, format="csr"))


@dataclass(frozen=True)
class Follower:
    """Sources at work on one corpus: position i is served by `sources[serving[i]]`, if there is one."""

    history: History
    sources: dict[int, Source]
    serving: Ints
    unigram: Floats
    linear: bool

    def rows(self, tuning: Tuning, positions: Ints) -> Floats:
        """s(w) x(w), with a row for each position."""
        rows = np.zeros((len(positions), len(self.unigram)), np.float32)
        for places, batch, boost in self._boosts(tuning, positions):
            rows[places] = boost.rows(batch)
        rows *= self._factors(tuning)
        return rows

    def terms(self, tuning: Tuning, positions: Ints, base: Distributions) -> Floats:
        """For rising positions, two rows: s(w) x(w) at the word that came, and its mean by the base."""
        terms, factors = np.zeros((2, len(positions))), self._factors(tuning)
        for places, batch, boost in self._boosts(tuning, positions):
            terms[:, places] = boost.terms(batch, base.take(batch.positions), factors)
        return np.maximum(terms, 0)

    def _factors(self, tuning: Tuning) -> Floats:
        factors = self.unigram ** np.float32(0 if self.linear else -tuning.power)
        factors[: END + 1] = 0
        return factors

    def _boosts(self, tuning: Tuning, positions: Ints) -> Iterator[tuple[Ints, Batch, Boost]]:
        serving = self.serving[positions]
        for number, source in self.sources.items():
            if len(places := np.flatnonzero(serving == number)):
                order, batch = self.history.batch(positions[places])
                queries = self.history.queries(batch.anchors, tuning.span, tuning.others, len(self.unigram))
                yield places[order], batch, source.boost(queries, tuning.sharpness)


@dataclass(frozen=True)
class Footing:
    """The base, given that a word comes, at each position of a corpus."""

    logprobs: Floats  # of the word that came
    distributions: Distributions
    linear: bool

    def terms(self, follower: Follower, tuning: Tuning, positions: Ints) -> Floats:
        """`own` and `mean`, such that the source alone makes P = b (1 + weight own) / (1 + weight mean)."""
        terms = follower.terms(tuning, positions, self.distributions)
        if self.linear:
            terms[0] /= np.maximum(np.exp(self.logprobs[positions]), SMALLEST_PROBABILITY)
        return terms


def masses(queries: Counts) -> Floats:
    """A column of how much each query has heard. A boost grows with it, so a short history counts little."""
    return queries.sum(axis=1)[:, None]
