"""An n-gram's distributions in sparse form, so that an expectation need not visit the whole vocabulary."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from cesura.corpus.vocabulary import BEGIN, END
from cesura.lm.ngram.model import NgramModel
from cesura.lm.ngram.scoring import match, to_stream
from cesura.lm.ngram.trie import ABSENT, NO_MASS
from cesura.runtime.arrays import Floats, Ints


class Distributions(NamedTuple):
    """Row i is  scales[i, 0] * floor + sum_n scales[i, 1 + n] * lifts[contexts[i, n]]."""

    floor: Floats
    lifts: csr_array
    contexts: Ints
    scales: Floats

    def take(self, rows: Ints) -> "Distributions":
        return self._replace(contexts=self.contexts[rows], scales=self.scales[rows])

    @classmethod
    def flat(cls, rows: int, size: int) -> "Distributions":
        """1 for every word."""
        lifts, contexts = csr_array((0, size), dtype=np.float32), np.empty((rows, 0), np.int32)
        return cls(np.ones(size, np.float32), lifts, contexts, np.ones((rows, 1)))


class SparseNgram:
    """Each n-gram's *lift* is its probability, less what backing off would have given it."""

    def __init__(self, model: NgramModel):
        trie = self.trie = model.trie
        lifts = np.exp(trie.logprobs)
        self.floor = lifts[trie.level(1)]
        for order in range(2, trie.order + 1):
            shorter = model.machine.shortened(order)[0]
            lifts[trie.level(order)] -= np.exp(shorter + trie.backoffs[trie.contexts(order)])
        size = trie.starts[1]
        arrays = lifts[size:], trie.words[size:], trie.children - np.int32(size)
        self.lifts = csr_array(arrays, (len(trie.backoffs), size))
        is_word = np.ones(size)
        is_word[[BEGIN, END]] = 0
        self.floor_mass, self.lift_masses = self.floor @ is_word, self.lifts @ is_word

    def distributions(self, words: Ints, bounds: Ints) -> tuple[Distributions, Floats]:
        """Before each word of the utterances, given that a word comes; and the mass that was divided out."""
        stream, places = to_stream(words, bounds)
        contexts = np.ascontiguousarray(match(self.trie, stream)[:-1].T[places - 1])
        present = contexts != ABSENT
        scales = np.zeros((len(words), self.trie.order))
        for level in reversed(range(self.trie.order - 1)):
            weights = self.trie.backoffs[contexts[:, level]] * present[:, level]
            scales[:, level] = scales[:, level + 1] + weights
        scales = np.exp(scales)
        scales[:, 1:] *= present
        contexts = np.maximum(contexts, 0)
        masses = scales[:, 0] * self.floor_mass + (scales[:, 1:] * self.lift_masses[contexts]).sum(axis=1)
        masses = np.maximum(masses, NO_MASS)
        return Distributions(self.floor, self.lifts, contexts, scales / masses[:, None]), masses
