"""The conversation so far, as a query.

A *block* is a run of an utterance's words that shares one query: what had been heard when it began.
"""

from dataclasses import dataclass

import numpy as np

from cesura.corpus.vocabulary import END
from cesura.lm.conversation.context import Context
from cesura.lm.rivals import Rivals
from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.kernels import kernel
from cesura.topics.counts import Counts

BLOCK_WORDS = 8
MEMORY = 1_000  # words


@dataclass(frozen=True)
class Batch:
    """Some positions, with those of each block together and in order."""

    positions: Ints
    anchors: Ints  # the position whose history is each block's query
    blocks: Ints  # for each position, its row of `anchors`
    depths: Ints  # for each position, how many words it has heard since its block began
    words: Ints  # of the whole corpus


class History:
    def __init__(self, context: Context, rivals: Rivals | None = None):
        self.heard, self.words, self.voices = context.heard, context.words, context.voices
        self.depths = context.in_utterance % BLOCK_WORDS
        self.anchors = np.arange(len(self.words)) - self.depths
        if rivals is not None:  # Rivals share a block for as long as they agree.
            turns = rivals.corpus.bounds[np.searchsorted(rivals.turns, rivals.turns)][rivals.owners]
            opening = context.in_utterance < BLOCK_WORDS
            self.anchors = np.where(opening, turns, rivals.twins[self.anchors - 1] + 1)
        # A rival's own words stand apart from the words that were settled before its turn.
        heard = self.heard
        self.settled = np.where(heard.fork > 0, heard.fork - heard.gap, heard.stop)
        self.fork = np.where(heard.fork > 0, heard.fork, heard.stop)

    def batch(self, positions: Ints) -> tuple[Ints, Batch]:
        """The order in which the batch holds the positions, and the batch."""
        anchors, blocks = np.unique(self.anchors[positions], return_inverse=True)
        order = np.argsort(blocks, kind="stable")
        positions = positions[order]
        return order, Batch(positions, anchors, blocks[order], self.depths[positions], self.words)

    def queries(self, anchors: Ints, span: float, others: float, vocabulary_size: int) -> Counts:
        """Counts in which the word l places back weighs 1 / (1 + l / span), times `others` if another's."""
        heard = self.heard
        settled, fork, stop = self.settled[anchors], self.fork[anchors], heard.stop[anchors]
        ranges = np.column_stack([heard.first[anchors], settled, fork, stop, self.voices[anchors]])
        weights = np.outer([others, 1], 1 / (1 + np.arange(MEMORY) / span)).astype(np.float32)
        room = np.minimum(settled - ranges[:, 0] + stop - fork, min(MEMORY, vocabulary_size)).sum() + 1
        starts, terms = np.zeros(len(anchors) + 1, np.int32), np.empty(room, np.int32)
        counts, totals = np.empty(room, np.float32), np.zeros(vocabulary_size, np.float32)
        _count(heard.words, heard.voices, ranges, weights, totals, starts, terms, counts)
        return Counts((counts[: starts[-1]], terms[: starts[-1]], starts), (len(anchors), vocabulary_size))


@kernel
def _count(
    words: Ints,
    voices: Ints,
    ranges: Ints,
    weights: Floats,
    totals: Floats,
    starts: Ints,
    terms: Ints,
    counts: Floats,
) -> None:
    found = 0
    for query in range(len(ranges)):
        lag, voice = 0, ranges[query, 4]
        for side in (2, 0):
            stop = ranges[query, side + 1]
            for place in range(stop - 1, max(ranges[query, side], stop - MEMORY + lag) - 1, -1):
                word = np.uint32(words[np.uint32(place)])
                terms[np.uint32(found)] = word  # kept only if it is new, without a branch
                found += (totals[word] == 0) & (word > END)
                totals[word] += weights[np.uint32(voices[np.uint32(place)] == voice), np.uint32(lag)]
                lag += 1
        starts[query + 1] = found
        for cell in range(starts[query], found):
            word = np.uint32(terms[np.uint32(cell)])
            counts[np.uint32(cell)], totals[word] = totals[word], 0
