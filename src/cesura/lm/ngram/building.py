"""Builds a trie, an order at a time, from n-grams that come in any sequence."""

from dataclasses import dataclass

import numpy as np

from cesura.lm.ngram.groups import assign_places, group_jobs, sort_groups
from cesura.lm.ngram.scoring import find
from cesura.lm.ngram.states import Machine
from cesura.lm.ngram.trie import ABSENT, Trie
from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.kernels import kernel
from cesura.runtime.threads import parallel_map


@dataclass
class Batch:
    """Some n-grams of the order being added."""

    contexts: Ints  # indices into the order below; ABSENT where that lacks the context
    words: Ints
    values: Floats  # shape (n-grams, 2): log probability and log back-off weight
    orphans: Ints  # the words of each absent context


class TrieBuilder:
    def __init__(self, unigram_values: Floats):
        self.words = [np.arange(len(unigram_values), dtype=np.int32)]
        self.values = [unigram_values]
        self.children: list[Ints] = []  # of each order but the last, counted from 0
        self.mended = False

    def batch(self, ngrams: Ints, values: Floats) -> Batch:
        """From word ids of shape (order, n-grams). Threads may call this at once."""
        contexts = self._find(ngrams[:-1])
        return Batch(contexts, ngrams[-1].copy(), values, ngrams[:-1, np.flatnonzero(contexts == ABSENT)])

    def add_order(self, batches: list[Batch]) -> None:
        """Empties `batches`. An n-gram given twice keeps its last values."""
        self._adopt_orphans(batches)
        sizes = np.zeros(len(self.words[-1]), np.int32)
        for batch in batches:
            _count(batch.contexts, sizes)
        children = _offsets(sizes)
        next_free = children.copy()
        keys, values = np.empty(children[-1], np.int64), np.empty(children[-1], np.int64)
        done = 0
        batches.reverse()
        while batches:
            batch = batches.pop()
            places = np.empty_like(batch.contexts)
            assign_places(batch.contexts, next_free, places)
            _place_keys(places, batch.words, done, keys)
            values[done : done + len(places)] = batch.values.view(np.int64)[:, 0]
            done += len(places)
        words = np.empty(len(keys), np.int32)

        def order(job: tuple[slice, slice]) -> None:
            groups, entries = job
            sort_groups(keys[entries], sizes[groups])
            _unpack_keys(keys[entries], sizes[groups], values, words[entries])

        list(parallel_map(order, group_jobs(sizes)))
        if sizes.sum() < len(words):
            keys, words, children = keys[words != ABSENT], words[words != ABSENT], _offsets(sizes)
        self.children.append(children)
        self.words.append(words)
        self.values.append(keys.view(np.float32).reshape(-1, 2))

    def finish(self) -> Trie:
        fan_outs = [np.diff(children) for children in self.children]
        logprobs, backoffs = ([values[:, column] for values in self.values] for column in (0, 1))
        trie = Trie.from_levels(self.words, logprobs, backoffs[:-1], fan_outs)
        if self.mended:
            machine = Machine(trie)
            for order in range(2, trie.order):
                level = trie.logprobs[trie.level(order)]
                backed_off = trie.backoffs[trie.contexts(order)] + machine.shortened(order)[0]
                np.copyto(level, backed_off, where=np.isnan(level), casting="same_kind")
        return trie

    def _find(self, ngrams: Ints) -> Ints:
        nodes = ngrams[0].copy()
        for level in range(1, len(ngrams)):
            contexts, nodes = nodes, np.full_like(nodes, ABSENT)
            if len(self.words[level]):
                words = np.ascontiguousarray(ngrams[level])  # so that `find` is compiled only once
                find(self.children[level - 1], self.words[level], contexts, words, nodes)
        return nodes

    def _adopt_orphans(self, batches: list[Batch]) -> None:
        """Add the missing contexts, which `finish` gives the probability that backing off would."""
        if not any(batch.orphans.size for batch in batches):
            return
        self.mended = True
        orphans = np.concatenate([batch.orphans for batch in batches], axis=1)
        for level in range(1, len(orphans)):
            missing = orphans[: level + 1, self._find(orphans[: level + 1]) == ABSENT]
            places = self._insert(level, self._find(missing[:-1]), missing[-1])
        for batch in batches:
            absent = batch.contexts == ABSENT
            batch.contexts += np.searchsorted(places, batch.contexts, "right")
            batch.contexts[absent] = self._find(batch.orphans)

    def _insert(self, level: int, contexts: Ints, words: Ints) -> Ints:
        """Returns the old indices that new n-grams now stand before."""
        sizes = np.diff(self.children[level - 1])
        present = np.repeat(np.arange(len(sizes)), sizes) << 32 | self.words[level]
        new = np.unique(contexts.astype(np.int64) << 32 | words)
        places = np.searchsorted(present, new)
        self.words[level] = np.insert(self.words[level], places, new & 0xFFFFFFFF)
        self.values[level] = np.insert(self.values[level], places, [np.nan, 0], axis=0)
        self.children[level - 1] = _offsets(sizes + np.bincount(new >> 32, minlength=len(sizes)))
        if level < len(self.children):
            self.children[level] = np.insert(self.children[level], places, self.children[level][places])
        return places


def _offsets(sizes: Ints) -> Ints:
    offsets = np.zeros(len(sizes) + 1, np.int32)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


@kernel
def _count(contexts: Ints, sizes: Ints) -> None:
    for context in contexts:
        sizes[context] += 1


@kernel
def _place_keys(places: Ints, words: Ints, first: int, keys: Ints) -> None:
    for entry in range(len(places)):
        keys[places[entry]] = np.int64(words[entry]) << 32 | (first + entry)


@kernel
def _unpack_keys(keys: Ints, sizes: Ints, values: Ints, words: Ints) -> None:
    """Replaces each key with its n-gram's values. A word that comes again in its group becomes ABSENT."""
    for entry in range(len(keys)):
        words[entry], keys[entry] = keys[entry] >> 32, values[keys[entry] & 0xFFFFFFFF]
    stop = 0
    for group in range(len(sizes)):
        start, stop = stop, stop + sizes[group]
        for entry in range(start + 1, stop):
            if words[entry - 1] == words[entry]:
                words[entry - 1] = ABSENT
                sizes[group] -= 1
