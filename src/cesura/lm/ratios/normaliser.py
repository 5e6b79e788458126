"""One feature's exact normaliser, as two sparse products.

A back-off distribution is a weighted sum of one sparse row for each of its contexts: the unigrams, and then
what each longer context adds to its own backed-off distribution. So a sum over the whole vocabulary is
taken once for each context, and shared by every position that has it. Unlike `ngram.sparse`, this finds the
rows of the corpus's own contexts only, so its cost does not grow with the model.
"""

import numpy as np
from scipy.sparse import csr_array, vstack

from cesura.corpus.table import Corpus
from cesura.corpus.vocabulary import BEGIN, END
from cesura.lm.ngram.model import NgramModel
from cesura.lm.ngram.scoring import find, match, to_stream
from cesura.lm.ngram.trie import ABSENT, Trie
from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.kernels import kernel
from cesura.runtime.ragged import bounds_of, runs


class Normaliser:
    """Expectations under an n-gram's distributions, given that a word comes, at a corpus's positions."""

    def __init__(self, ngram: NgramModel, corpus: Corpus, classes: Ints):
        trie, size = ngram.trie, len(classes)
        stream, places = to_stream(ngram.vocabulary.encode(corpus), corpus.bounds)
        contexts = match(trie, stream)[:-1, places - 1]
        blocks = [csr_array(np.exp(trie.logprobs[None, :size]))]
        rows = np.zeros((trie.order, len(corpus)), np.int64)
        weights = np.ones(rows.shape)
        for level, nodes in enumerate(contexts, 1):
            _, firsts, inverse = np.unique(nodes, return_index=True, return_inverse=True)
            rows[level] = sum(block.shape[0] for block in blocks) + inverse
            blocks.append(_additions(trie, contexts[:level, firsts]))
            weights[:level] *= _backoff_weights(trie, nodes)
        words = np.setdiff1d(np.arange(size), [BEGIN, END])
        membership = csr_array((np.ones(len(words)), (words, classes[words])), (size, int(classes.max()) + 1))
        by_class = vstack(blocks, "csr") @ membership
        weights /= (weights * by_class.sum(1)[rows]).sum(0)
        self._by_class = by_class.astype(np.float32)
        self._rows, self._weights = rows.astype(np.uint32), weights.astype(np.float32)

    def expect(self, tables: Floats, bins: Ints) -> Floats:
        """For each table and position i, the sum over words of P(w | h_i) table[bins[i], class of w]."""
        count, bin_count, classes = tables.shape
        by_context = self._by_class @ tables.reshape(-1, classes).T
        sums = np.zeros((count, len(bins)), np.float32)
        _gather(by_context.reshape(-1, count, bin_count), self._rows, self._weights, bins, sums)
        return sums


@kernel
def _gather(by_context: Floats, rows: Ints, weights: Floats, bins: Ints, sums: Floats) -> None:
    for table in range(len(sums)):
        for level in range(len(rows)):
            for index in range(len(bins)):
                context = rows[level, index]
                sums[table, index] += weights[level, index] * by_context[context, table, bins[index]]


def _backoff_weights(trie: Trie, contexts: Ints) -> Floats:
    return np.where(contexts == ABSENT, 1, np.exp(trie.backoffs[contexts], dtype=float))


def _additions(trie: Trie, contexts: Ints) -> csr_array:
    """A row for each column of nested contexts: P(w | longest), less what backing off from it would give."""
    longest = contexts[-1]
    sizes = np.where(longest == ABSENT, 0, trie.children[longest + 1] - trie.children[longest])
    nodes = runs(trie.children[longest], sizes)
    words, found = trie.words[nodes], np.empty(len(nodes), np.int32)
    shorter = np.exp(trie.logprobs[words], dtype=float)
    for context in np.repeat(contexts[:-1], sizes, axis=1):
        find(trie.children, trie.words, np.ascontiguousarray(context), words, found)
        backed_off = _backoff_weights(trie, context) * shorter
        shorter = np.where(found == ABSENT, backed_off, np.exp(trie.logprobs[found], dtype=float))
    backed_off = np.repeat(_backoff_weights(trie, longest), sizes) * shorter
    added = np.exp(trie.logprobs[nodes], dtype=float) - backed_off
    return csr_array((added, words, bounds_of(sizes)), (len(longest), trie.starts[1]))
