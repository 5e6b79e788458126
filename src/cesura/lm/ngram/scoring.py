"""Scores and distributions over a *stream*: word ids with each utterance between `<s>` and `</s>`."""

import numpy as np

from cesura.corpus.vocabulary import BEGIN, END
from cesura.lm.ngram.groups import group_jobs
from cesura.lm.ngram.trie import ABSENT, NO_MASS, Trie
from cesura.lm.protocol import Scores
from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.kernels import kernel
from cesura.runtime.octets import AHEAD, prefetch
from cesura.runtime.threads import parallel_map

_SEARCHES_AT_ONCE = 256


def to_stream(ids: Ints, bounds: Ints) -> tuple[Ints, Ints]:
    """The stream of the utterances that `bounds` cuts `ids` into, and each word's place in it."""
    markers_before = 2 * np.arange(len(bounds) - 1)
    places = np.arange(len(ids)) + np.repeat(markers_before + 1, np.diff(bounds))
    stream = np.full(len(ids) + 2 * len(markers_before), END, np.int32)
    stream[bounds[:-1] + markers_before] = BEGIN
    stream[places] = ids
    return stream, places


@kernel
def find(children: Ints, words: Ints, contexts: Ints, wanted: Ints, found: Ints) -> None:
    """For each context node and wanted word, the node that extends the one by the other, or ABSENT.

    Many binary searches take each step together and without branching, so that their cache misses overlap.
    """
    searches = np.empty((_SEARCHES_AT_ONCE, 4), np.int32)  # query, word, lowest node, number of nodes
    for first in range(0, len(contexts), _SEARCHES_AT_ONCE):
        last, active = min(first + _SEARCHES_AT_ONCE, len(contexts)), np.uint64(0)
        for query in range(first, last):
            prefetch(children, contexts[min(query + AHEAD, len(contexts) - 1)])
            context = max(contexts[query], 0)
            low, size = (
                children[context],
                (children[context + 1] - children[context]) * (contexts[query] >= 0),
            )
            prefetch(words, low + (size >> 1))
            found[query] = low | -np.int64(size == 0)
            searches[active, 0], searches[active, 1] = query, wanted[query]
            searches[active, 2], searches[active, 3] = low, size
            active += np.uint64(size > 1)
        while active:
            searching, active = active, np.uint64(0)
            for slot in range(searching):
                index, word, low, size = (
                    searches[slot, 0],
                    searches[slot, 1],
                    searches[slot, 2],
                    searches[slot, 3],
                )
                half = size >> 1
                # The sign's mask. LLVM would see through a shift by 63, and put the branch back.
                low += half & ~((word - words[np.uint32(low + half)]) >> 31)
                size -= half
                prefetch(words, low + (size >> 1))
                found[np.uint32(index)] = low
                searches[active, 0], searches[active, 1] = index, word
                searches[active, 2], searches[active, 3] = low, size
                active += np.uint64(size > 1)
        for query in range(first, last):
            found[query] |= -np.int32(words[max(found[query], 0)] != wanted[query])


def match(trie: Trie, stream: Ints, *, unheard: Ints | None = None) -> Ints:
    """Shape (order, stream): the node of the n-gram of each length that ends at each place, or ABSENT.

    The `<s>` at each `unheard` place starts an utterance from no history at all.
    """
    nodes = np.empty((trie.order, len(stream)), np.int32)
    openings = np.flatnonzero(stream == BEGIN)
    nodes[0] = stream
    if unheard is not None:
        nodes[0, unheard] = ABSENT
    for level in range(1, trie.order):
        find(trie.children, trie.words, nodes[level - 1, :-1], stream[1:], nodes[level, 1:])
        nodes[level, openings] = ABSENT
    return nodes


def score_utterances(trie: Trie, ids: Ints, bounds: Ints) -> Scores:
    scores = Scores(np.empty(len(ids)), np.empty(len(ids)), np.empty(len(bounds) - 1))

    def score(job: tuple[slice, slice]) -> None:
        utterances, words = job
        stream, places = to_stream(ids[words], bounds[utterances.start : utterances.stop + 1] - words.start)
        nodes = match(trie, stream)
        logprobs, ending = word_logprobs(trie, nodes), np.exp(end_logprobs(trie, nodes)[places])
        scores.words[words] = logprobs[places]
        scores.going_on[words] = np.log1p(-np.minimum(ending, 1 - NO_MASS))
        scores.ends[utterances] = logprobs[np.cumsum(lengths[utterances] + 2) - 1]

    lengths = np.diff(bounds)
    list(parallel_map(score, list(group_jobs(lengths))))
    return scores


def word_logprobs(trie: Trie, nodes: Ints) -> Floats:
    """At each place, log P(word | history); 0 at `<s>`."""
    scores = np.empty(nodes.shape[1])
    _back_off(trie.logprobs, trie.backoffs, nodes, nodes, scores)
    return scores


def end_logprobs(trie: Trie, nodes: Ints) -> Floats:
    """At each place, log P(</s> | history), whatever word is really there."""
    ending = np.full_like(nodes, END)
    _match_ends(trie.children, trie.words, nodes, ending)
    scores = np.empty(nodes.shape[1])
    _back_off(trie.logprobs, trie.backoffs, nodes, ending, scores)
    return scores


@kernel
def _back_off(logprobs: Floats, backoffs: Floats, history: Ints, matches: Ints, scores: Floats) -> None:
    """The longest match's probability, times the back-off weights of the contexts too long to match."""
    terms = np.zeros(2)  # Choosing by index avoids a branch that would be mispredicted half the time.
    scores[:1] = 0
    for place in range(1, len(scores)):
        total, longest, later = 0.0, np.int32(ABSENT), min(place + AHEAD, len(scores) - 1)
        prefetch(logprobs, matches[0, later])
        for level in range(len(matches) - 1, 0, -1):
            prefetch(logprobs, matches[level, later])
            prefetch(backoffs, history[level - 1, later])
            context, longest = history[level - 1, place - 1], max(longest, matches[level, place])
            terms[1] = backoffs[np.uint32(context + (context == ABSENT))]
            total += terms[np.uint32(longest & ~context) >> 31]
        terms[1] = total + logprobs[np.uint32(max(longest, matches[0, place], 0))]
        scores[place] = terms[np.uint32((history[0, place] != BEGIN) & (history[0, place] != ABSENT))]


@kernel
def _match_ends(children: Ints, words: Ints, history: Ints, matches: Ints) -> None:
    """`</s>` has one of the lowest ids, so it is among a context's first children and needs no search."""
    last = history.shape[1] - 1
    for level in range(1, len(history)):
        contexts, found = history[level - 1], matches[level]
        for place in range(last):
            prefetch(children, contexts[min(place + AHEAD, last)])
            prefetch(words, children[contexts[min(place + AHEAD // 2, last)]])
            context = contexts[place]
            node, stop = children[context], children[context + 1] * (context != ABSENT)
            while (node < stop) & (words[min(node, len(words) - 1)] < END):
                node += 1
            ends = (node < stop) & (words[min(node, len(words) - 1)] == END)
            found[place + 1] = (node + 1) * ends - 1


@kernel
def fill_distributions(
    children: Ints, words: Ints, probs: Floats, backoffs: Floats, contexts: Ints, rows: Floats
) -> None:
    """A distribution for each row of context nodes, shortest first. Longer contexts overwrite shorter."""
    for index in range(len(rows)):
        row = rows[index]
        for level in range(contexts.shape[1] + 1):
            weight = 0.0
            for longer in range(level, contexts.shape[1]):
                if contexts[index, longer] != ABSENT:
                    weight += backoffs[contexts[index, longer]]
            scale = np.float32(np.exp(weight))
            if level == 0:
                for word in range(len(row)):
                    row[word] = scale * probs[word]
            elif contexts[index, level - 1] != ABSENT:
                context = contexts[index, level - 1]
                for node in range(np.uint32(children[context]), np.uint32(children[context + 1])):
                    row[np.uint32(words[node])] = scale * probs[node]
        row[BEGIN] = 0
