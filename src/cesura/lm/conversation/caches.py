"""Caches of the conversation's words, and the output layer that weighs them.

A word's logit is  query . embedding + bias + (1 + gate[0]) * log P_base + sum_c gate[1 + c] * cache_c.
Each cache is log(1 + count / expected): how far a count would move a Dirichlet prior.
"""

import numpy as np

from cesura.lm.conversation.context import HORIZON, Heard
from cesura.lm.conversation.simd import exp, log
from cesura.lm.scaling import SMALLEST_PROBABILITY
from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.kernels import kernel, vector_kernel

CACHES = 8
OWN, OWN_RECENT, OTHERS, OTHERS_RECENT, BIGRAM, TRIGRAM, LAST, LAST_BUT_ONE = range(CACHES)
_RECENT_WORDS = 150
_RECENCY = (1 / (np.arange(_RECENT_WORDS) + 3) - 1 / (_RECENT_WORDS + 3)).astype(np.float32)
# The priors' weights, in words. The first four are on the unigram, and the next two on the base.
_PRIOR_WEIGHTS = np.array([500, 5, 500, 5, 10, 3], np.float32)
_REPEAT = 50.0
_SCALE = np.float32(0.25)  # brings the caches near the size of the network's other values


@kernel
def _count(heard: Heard, position: int, slots: Ints, words: Ints, counts: Floats) -> int:
    """Fill `words` with the distinct words heard before a position, and `counts` with their counts."""
    voice = heard.voices[heard.place[position]]
    back_1, back_2 = heard.histories[heard.place[position], 0], heard.histories[heard.place[position], 1]
    found = own = others = 0
    stop, fork, gap = heard.stop[position], heard.fork[position], heard.gap[position]
    for step in range(stop - 1, max(heard.first[position] + gap, stop - HORIZON) - 1, -1):
        place = step - gap * (step < fork)
        word = np.uint32(heard.words[np.uint32(place)])
        if slots[word] < 0:
            slots[word], words[found] = found, word
            for cache in range(CACHES):
                counts[found, cache] = 0
            found += 1
        slot = np.uint32(slots[word])
        if heard.voices[np.uint32(place)] == voice:
            counts[slot, OWN] += 1
            if own < _RECENT_WORDS:
                counts[slot, OWN_RECENT] += _RECENCY[own]
                if own < 2:
                    counts[slot, LAST + own] = _REPEAT
            own += 1
        else:
            counts[slot, OTHERS] += 1
            if others < _RECENT_WORDS:
                counts[slot, OTHERS_RECENT] += _RECENCY[others]
            others += 1
        if heard.histories[np.uint32(place), 0] == back_1:
            counts[slot, BIGRAM] += 1
            counts[slot, TRIGRAM] += heard.histories[place, 1] == back_2
    for used in range(found):
        slots[words[used]] = -1
    return found


@vector_kernel
def _weigh(words: Ints, found: int, unigram: Floats, base: Floats, caches: Floats) -> None:
    """Turn counts into caches, in place."""
    for slot in range(found):
        by_unigram = np.float32(1) / unigram[words[slot]]
        by_base = np.float32(1) / max(base[words[slot]], np.float32(1e-9))
        for cache in range(BIGRAM):
            caches[slot, cache] *= by_unigram / _PRIOR_WEIGHTS[cache]
        for cache in range(BIGRAM, LAST):
            caches[slot, cache] *= by_base / _PRIOR_WEIGHTS[cache]
    flat = caches.reshape(-1)
    for cell in range(found * CACHES):
        flat[cell] = _SCALE * log(np.float32(1) + flat[cell])


def workspace(vocabulary_size: int) -> tuple[Ints, Ints, Floats]:
    slots = np.full(vocabulary_size, -1, np.int32)
    return slots, np.empty(HORIZON, np.int32), np.empty((HORIZON, CACHES), np.float32)


@vector_kernel
def apply_logits(
    heard: Heard,
    positions: Ints,
    unigram: Floats,
    gates: Floats,
    logits: Floats,
    base_share: float,
    base: Floats,
    work: tuple[Ints, Ints, Floats],
) -> None:
    """Overwrite `base` with the softmax, mixed with the base. `logits` brings the embeddings' part."""
    slots, words, caches = work
    for index, position in enumerate(positions):
        row, logit, gate = base[index], logits[index], gates[index]
        found = _count(heard, position, slots, words, caches)
        _weigh(words, found, unigram, row, caches)
        for slot in range(found):
            boost = np.float32(0)
            for cache in range(CACHES):
                boost += gate[1 + cache] * caches[slot, cache]
            logit[words[slot]] += boost
        exponent = np.float32(1) + gate[0]
        total = base_total = np.float32(0)
        for word in range(len(row)):
            weight = exp(logit[word] + exponent * log(row[word] + np.float32(SMALLEST_PROBABILITY)))
            weight = weight if row[word] > 0 else np.float32(0)
            logit[word] = weight
            total += weight
            base_total += row[word]
        own_scale, base_scale = np.float32((1 - base_share) / total), np.float32(base_share / base_total)
        for word in range(len(row)):
            row[word] = own_scale * logit[word] + base_scale * row[word]


@vector_kernel
def sample_terms(
    heard: Heard,
    positions: Ints,
    unigram: Floats,
    base: Floats,
    sampled: Ints,
    columns: Ints,
    outputs: Ints,
    terms: Floats,
    work: tuple[Ints, Ints, Floats],
) -> None:
    """What the gates multiply, for training: terms[outputs] gets shape (1 + CACHES, sampled + 1).

    The last column is the position's own word. `columns` gives each word's place in `sampled`, or -1.
    """
    slots, words, caches = work
    for index, position in enumerate(positions):
        row, term, target = base[index], terms[outputs[index]], heard.words[heard.place[position]]
        cells = term.reshape(-1)
        for cell in range(len(cells)):
            cells[cell] = 0
        for column, word in enumerate(sampled):
            term[0, column] = row[word]
        term[0, -1] = row[target]
        for column in range(len(sampled) + 1):
            term[0, column] = log(term[0, column] + np.float32(SMALLEST_PROBABILITY))
        found = _count(heard, position, slots, words, caches)
        _weigh(words, found, unigram, row, caches)
        for slot in range(found):
            column = len(sampled) if words[slot] == target else columns[words[slot]]
            if column >= 0:
                for cache in range(CACHES):
                    term[1 + cache, column] = caches[slot, cache]
