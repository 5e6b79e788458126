"""The reranker's sparse features. Each is known by a hash, on which stored rerankers depend."""

from collections.abc import Iterator
from hashlib import blake2b

import numpy as np
import polars as pl
from scipy import sparse

from cesura.hypotheses.alternatives import Alternatives
from cesura.hypotheses.words import Words, spoken_words
from cesura.rescoring.lists import posteriors, spread
from cesura.rescoring.weights import PROPOSED
from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.ragged import owners_of, runs

Cues = tuple[Ints, Ints, Floats]  # hypotheses, hashes (uint64), values
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_KEPT_BITS = np.uint64(2**52 - 1)  # which any reader of JSON holds exactly
_SHARPNESS = 1.4  # of the posteriors, in nats for a typical deficit
_WORST_DEFICIT = 7.0
_LIKELY = 0.3
_MOST_RANKS, _MOST_LENGTH = 10, 15


class Evidence:
    """What the lists say of each utterance, apart from references. `unit` is a typical score deficit."""

    def __init__(self, lists: Alternatives, unit: float):
        self.words, self.bounds, self.owners = lists.words, lists.bounds, lists.owners
        self.prompts = spoken_words(lists.utterances["prompt"]).like(self.words)
        self.hashes = np.array([_hash(word) for word in self.prompts.types], np.uint64)
        self.deficits = np.minimum(deficits(lists) / unit, _WORST_DEFICIT)
        self.counts, self.prompted = (
            _counts(texts, len(self.hashes)) for texts in (self.words, self.prompts)
        )
        votes = lists.hypotheses.get_column(PROPOSED, default=pl.zeros(len(self.words), eager=True))
        self.votes = votes.fill_null(0).to_numpy()  # above 0 for a hypothesis that the recogniser never gave
        shares = posteriors(np.where(self.votes, -np.inf, -_SHARPNESS * self.deficits), self.bounds)
        by_list = sparse.csr_array((shares, np.arange(len(shares)), self.bounds))
        self.heard = by_list @ self.counts.sign()  # (utterances, types): the chance that a word was said

    def cues(self) -> Iterator[Cues]:
        for number, (rows, hashes, values) in enumerate([*self._ngrams(), *self._shape(), *self._pairs()]):
            yield rows, _join(np.full(len(rows), number), hashes) & _KEPT_BITS, values

    def _ngrams(self) -> Iterator[Cues]:
        """Words, bigrams and trigrams with the utterance's edges, and the whole text."""
        sizes = self.words.sizes + 2
        rows, places = owners_of(sizes), runs(np.zeros_like(sizes), sizes)
        inside = (places > 0) & (places < sizes[rows] - 1)
        tokens = np.zeros(len(rows), np.uint64)
        tokens[inside] = self.hashes[self.words.ids]
        grams: Ints = tokens
        for wanted in (inside, places > 0, places > 1):
            yield rows[wanted], grams[wanted], np.ones(wanted.sum())
            grams = _join(np.roll(grams, 1), tokens)
        whole = np.add.reduceat(_join(places, tokens), np.flatnonzero(places == 0))
        yield np.arange(len(sizes)), whole, np.ones(len(sizes))

    def _shape(self) -> Iterator[Cues]:
        """A hypothesis's rank and length."""
        sizes, firsts = self.words.sizes, spread(self.bounds[:-1], self.bounds)
        rows = np.arange(len(sizes))
        longer = (sizes - sizes[firsts]).clip(-_MOST_LENGTH, _MOST_LENGTH) + _MOST_LENGTH
        given = np.cumsum(self.votes == 0)
        ranks = np.where(self.votes, _MOST_RANKS + 1, np.minimum(given - given[firsts], _MOST_RANKS))
        for key in (ranks, np.minimum(sizes, _MOST_LENGTH), longer):
            yield rows, key.astype(np.uint64), np.ones(len(rows))

    def _pairs(self) -> Iterator[Cues]:
        """The words by which a hypothesis differs from the first, each with what surrounds it."""
        changes = (self.counts - self.counts[spread(self.bounds[:-1], self.bounds)]).tocoo()
        rows, words, counts = changes.row, self.hashes[changes.col], changes.data
        if not len(rows):
            return
        owners = self.owners[rows]
        heard = self.heard[owners, changes.col]
        yield rows, words, counts * heard
        for key in (words, np.zeros_like(words)):
            yield rows[heard == 0], key[heard == 0], counts[heard == 0]
        echoed = self.prompted[owners, changes.col] > 0
        for key in (words, np.zeros_like(words)):
            yield rows[echoed], key[echoed], counts[echoed]
        prompted = self.prompted.sign()
        prompted = sparse.diags_array(np.maximum(prompted.sum(axis=1), 1) ** -0.5) @ prompted
        for context in (prompted, self.heard > _LIKELY):
            pairs = context[owners].tocoo()
            keys = _join(self.hashes[pairs.col], words[pairs.row])
            yield rows[pairs.row], keys, counts[pairs.row] * pairs.data


def deficits(lists: Alternatives) -> Floats:
    """How far each hypothesis's score lies below its list's best."""
    scores = lists.hypotheses["score"].to_numpy()
    return spread(scores[lists.bounds[:-1]], lists.bounds) - scores


def _counts(texts: Words, types: int) -> sparse.csr_array:
    rows = owners_of(texts.sizes)
    return sparse.csr_array((np.ones(len(rows)), (rows, texts.ids)), (len(texts), max(types, 1)))


def _hash(word: str) -> int:
    return int.from_bytes(blake2b(word.encode(), digest_size=8).digest(), "little")


def _join(first: Ints, second: Ints) -> Ints:
    mixed = (first.astype(np.uint64) + np.uint64(1)) * _MULTIPLIER
    mixed = ((mixed ^ (mixed >> np.uint64(29))) + second.astype(np.uint64)) * _MULTIPLIER
    return mixed ^ (mixed >> np.uint64(32))
