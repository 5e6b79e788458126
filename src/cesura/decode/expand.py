"""Exact n-gram rescoring of a lattice: each node is split by the n-gram's state on reaching it."""

from typing import Any

import numpy as np

from cesura.corpus.vocabulary import END, UNKNOWN
from cesura.decode.search import read_only
from cesura.hypotheses.graph import numbered
from cesura.hypotheses.hypothesis import spoken_form
from cesura.hypotheses.lattice import NO_WORD, Lattice, mixed
from cesura.lm.ngram.model import NgramModel
from cesura.lm.ngram.states import step_one
from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.errors import CesuraError
from cesura.runtime.kernels import kernel

MOST_ARCS = 1 << 23
_GROWTH = 4
_LEAST_LOG_PROBABILITY = -230.0  # ARPA's -99, which stands for none


def rescore_lattice(lattice: Lattice, ngram: NgramModel, share: float = 1.0) -> Lattice:
    """A path's language score becomes `share` of the n-gram's, `</s>` included, and the rest of its own."""
    ids = ngram.vocabulary.lookup([spoken_form(word) for word in lattice.words], normalised=True)
    words = np.append(np.where(ids <= END, UNKNOWN, ids), NO_WORD).astype(np.int64)[lattice.labels]
    words[lattice.keys == 0] = NO_WORD
    machine: Any = tuple(map(read_only, ngram.machine.arrays))
    firsts, room, count = np.zeros(len(lattice.times) + 1, np.int64), len(words), -1
    while count < 0:
        if room >= MOST_ARCS:
            raise CesuraError(
                f"grows past {MOST_ARCS:,} arcs with this n-gram; give --beam, or a lower order"
            )
        room = min(_GROWTH << room.bit_length() - 1, MOST_ARCS)
        states, arcs, scores = np.empty(room + 1, np.int64), np.empty((room, 3), np.int64), np.empty(room)
        states[0], firsts[1], seen = ngram.begin(), 1, np.zeros(2 * room, np.int32)
        count = _expand(*lattice.ends, words, machine, firsts, states, seen, arcs, scores)
    sources, targets, origins = arcs[:count].T
    finals = np.arange(firsts[-2], firsts[-1])
    scores = np.append(scores[:count], ngram.advance_all(states[finals], np.array(END))[0])

    def copied(column: np.ndarray, closing: float) -> np.ndarray:
        return np.append(column[origins], np.full(len(finals), closing, column.dtype))

    language = share * np.maximum(scores, _LEAST_LOG_PROBABILITY) + (1 - share) * copied(lattice.language, 0)
    ends = np.append(sources, finals), np.append(targets, np.full(len(finals), firsts[-1]))
    times = np.append(np.repeat(lattice.times, np.diff(firsts)), lattice.times[-1])
    columns = (*ends, copied(lattice.labels, NO_WORD), copied(lattice.acoustic, 0), language)
    return numbered(
        np.arange(len(times)), times, columns, lattice.words, (lattice.lm_weight, lattice.word_penalty)
    )


@kernel
def _expand(
    sources: Ints,
    targets: Ints,
    words: Ints,
    machine: tuple[Ints, Ints, Floats, Floats, Ints],
    firsts: Ints,
    states: Ints,
    seen: Ints,
    arcs: Ints,
    scores: Floats,
) -> int:
    """Node n's copies begin at `firsts[n]`. Returns the number of arcs, or -1 if they did not fit."""
    count, nodes = 0, 1
    for arc in range(len(words)):
        first = firsts[targets[arc]]
        for source in range(firsts[sources[arc]], firsts[sources[arc] + 1]):
            if count == len(scores):
                return -1
            score, state = 0.0, states[source]
            if words[arc] != NO_WORD:
                score, state = step_one(*machine, state, words[arc])
            slot = mixed(first, state) & (len(seen) - 1)
            while seen[slot] >= first and states[seen[slot]] != state:  # An earlier node's slot is free.
                slot = (slot + 1) & (len(seen) - 1)
            if seen[slot] < first:
                seen[slot], states[nodes] = nodes, state
                nodes += 1
            arcs[count, 0], arcs[count, 1], arcs[count, 2], scores[count] = source, seen[slot], arc, score
            count += 1
        firsts[targets[arc] + 1] = nodes
    return count
