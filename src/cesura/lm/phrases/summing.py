"""The forward algorithm over the segmentations of a text, which also finds the likeliest."""

from dataclasses import dataclass

import numpy as np

from cesura.corpus.vocabulary import END
from cesura.lm.ngram.model import NgramModel
from cesura.lm.ngram.states import step_one
from cesura.lm.ngram.trie import ABSENT, NEVER
from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.kernels import kernel

# A state of the marked model before some step: its share of the probability, and the best way to it.
NODE = np.dtype([("share", "f8"), ("best", "f8"), ("state", "i4"), ("back", "i4"), ("mark", "i8")])
IMPOSSIBLE = NEVER / 2


@dataclass(frozen=True, eq=False)
class Forward:
    """Each probability is given the steps before, summed over their segmentations."""

    hit: Floats  # of the step's token
    ending: Floats  # of `</s>`
    aside: Floats  # of any token that the caller set aside
    marks: Ints  # each token's place in its phrase, on the likeliest path
    nodes: np.ndarray
    bounds: Ints  # step i starts from `nodes[bounds[i] : bounds[i + 1]]`


def forward(ngram: NgramModel, entries: Ints, targets: Ints, aside: Ints) -> Forward:
    count, watched = len(targets), entries[aside].ravel()
    (hit, ending, others), marks = np.empty((3, count)), np.empty(count, np.int8)
    bounds, room = np.empty(count + 2, np.int64), 3 * count + 16
    fixed = (*ngram.machine.arrays, ngram.begin(), entries, targets, watched[watched != ABSENT])
    while not _forward(*fixed, nodes := np.empty(room, NODE), bounds, hit, ending, others, marks):
        room *= 2
    return Forward(hit, ending, others, marks, nodes, bounds)


@kernel
def _forward(
    children: Ints,
    words: Ints,
    logprobs: Floats,
    backoffs: Floats,
    links: Ints,
    begin: int,
    entries: Ints,
    targets: Ints,
    watched: Ints,
    nodes: np.ndarray,
    bounds: Ints,
    hit: Floats,
    ending: Floats,
    aside: Floats,
    marks: Ints,
) -> bool:
    """Returns False if `nodes` was too short."""
    nodes[0].share, nodes[0].best, nodes[0].state, nodes[0].back = 1.0, 0.0, begin, ABSENT
    bounds[0], bounds[1] = 0, 1
    for step in range(len(targets)):
        first = made = bounds[step + 1]
        target, hit[step], ending[step], aside[step] = targets[step], 0.0, 0.0, 0.0
        if first + 4 * (first - bounds[step]) >= len(nodes):
            return False
        for source in range(bounds[step], first):
            node, state = nodes[source], nodes[source].state + 0
            for index in range(-1, len(watched)):
                entry = END if index < 0 else watched[index]
                mass = node.share * np.exp(
                    step_one(children, words, logprobs, backoffs, links, state, entry)[0]
                )
                (ending if index < 0 else aside)[step] += mass
            for mark in range(4):
                if entries[target, mark] == ABSENT:
                    continue
                score, after = step_one(
                    children, words, logprobs, backoffs, links, state, entries[target, mark]
                )
                if not score > IMPOSSIBLE:
                    continue
                slot, after = first, begin if target == END else after
                while slot < made and nodes[slot].state != after:
                    slot += 1
                new, mass = nodes[slot], node.share * np.exp(score)
                if slot == made:
                    new.share, new.best, new.state, new.back, new.mark = 0.0, -np.inf, after, source, mark
                    made += 1
                new.share += mass
                hit[step] += mass
                if node.best + score > new.best:
                    new.best, new.back, new.mark = node.best + score, source, mark
        for slot in range(first, made):
            nodes[slot].share /= hit[step]
        bounds[step + 2] = made
    slot = bounds[len(targets) + 1] - 1
    for step in range(len(targets) - 1, -1, -1):
        marks[step], slot = nodes[max(slot, 0)].mark, nodes[max(slot, 0)].back + 0
    return True
