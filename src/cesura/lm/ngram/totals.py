"""Totals for rival hypotheses. Neighbours share most of their n-grams, so each is looked up only once."""

import numpy as np

from cesura.corpus.vocabulary import BEGIN, END, UNKNOWN
from cesura.lm.ngram.groups import group_jobs
from cesura.lm.ngram.scoring import match, word_logprobs
from cesura.lm.ngram.trie import Trie
from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.kernels import kernel
from cesura.runtime.threads import parallel_map

_SLOT_BITS = 13  # few enough for the processor's cache
_MULTIPLIER = 0x9E3779B97F4A7C15


def utterance_totals(trie: Trie, table: Ints, ids: Ints, bounds: Ints) -> tuple[Floats, Floats]:
    """Each utterance's log probability with its end, and its unknown words. The words are `table[ids]`."""
    totals, unknown = np.empty((2, len(bounds) - 1))
    factors = np.array([_MULTIPLIER, pow(_MULTIPLIER, trie.order + 1, 2**64)], np.uint64)

    def score(job: tuple[slice, slice]) -> None:
        utterances, _ = job
        own = bounds[utterances.start : utterances.stop + 1]
        openings = own - own[0] + 2 * np.arange(len(own))
        stream, places = np.empty((2, openings[-1]), np.int32)
        _frame(table, ids, own, stream, unknown[utterances])
        novel, slots = np.empty_like(stream), np.zeros((1 << _SLOT_BITS, 2), np.uint64)
        length = _squeeze(stream, trie.order, factors, slots, novel, places)
        _add_up(word_logprobs(trie, match(trie, novel[:length])), places, openings, totals[utterances])

    list(parallel_map(score, list(group_jobs(np.diff(bounds)))))
    return totals, unknown


@kernel
def _frame(table: Ints, ids: Ints, bounds: Ints, stream: Ints, unknown: Floats) -> None:
    for utterance in range(len(unknown)):
        shift, count = 2 * utterance + 1 - bounds[0], 0
        stream[bounds[utterance] + shift - 1], stream[bounds[utterance + 1] + shift] = BEGIN, END
        for place in range(bounds[utterance], bounds[utterance + 1]):
            stream[np.uint64(place + shift)] = word = table[np.uint32(ids[np.uint64(place)])]
            count += word == UNKNOWN
        unknown[utterance] = count


@kernel
def _squeeze(stream: Ints, order: int, factors: Ints, slots: Ints, novel: Ints, places: Ints) -> int:
    """Copy to `novel` the n-grams that `slots` has not lately met, and note where each place's ends there.

    An n-gram is known by a rolling 64-bit hash.
    """
    key = np.uint64(0)
    length = copied = opening = 0
    for place in range(len(stream)):
        word = stream[place]
        if word == BEGIN:
            key, opening = np.uint64(0), place
        key = (key + np.uint64(word + 1)) * factors[0]
        if place - opening >= order:
            key -= np.uint64(stream[np.uint64(place - order)] + 1) * factors[1]
        slot = key >> np.uint64(64 - _SLOT_BITS)
        if slots[slot, 0] != key:
            for back in range(max(copied, opening, place + 1 - order), place + 1):
                novel[np.uint64(length)] = stream[np.uint64(back)]
                length += 1
            copied, slots[slot, 0], slots[slot, 1] = place + 1, key, length - 1
        places[place] = slots[slot, 1]
    return length


@kernel
def _add_up(logprobs: Floats, places: Ints, openings: Ints, totals: Floats) -> None:
    for utterance in range(len(totals)):
        total = 0.0
        for place in range(openings[utterance] + 1, openings[utterance + 1]):
            total += logprobs[np.uint32(places[np.uint64(place)])]
        totals[utterance] = total
