"""A second look at the best passages: does one short stretch hold the terms that set them apart?"""

import numpy as np

from cesura.retrieval.index import Index
from cesura.retrieval.postings import ONCE, numbered
from cesura.retrieval.queries import Queries
from cesura.retrieval.ranking import Ranking
from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.kernels import kernel

CANDIDATES = 30
WINDOW = 30  # tokens
_PRESENT = ONCE // 4  # a rival counts from this posterior


def reranked(index: Index, queries: Queries, ranking: Ranking) -> Ranking:
    """Each candidate gains the weight of its best window's distinct terms, by their idf among candidates.

    The topic's own words are in all of them, and so count for little here.
    """
    candidates = ranking.passages[:, :CANDIDATES]
    if not (found := candidates >= 0).any():
        return ranking
    terms, places = index.terms(candidates[found], index.subwords)
    ids = numbered(np.append(queries.keys, terms.keys))[0][len(queries.keys) :]
    wanted = np.flatnonzero((ids < len(queries.keys)) & (terms.all_shares >= _PRESENT))
    slots, gains = np.full(candidates.shape, -1), np.zeros(candidates.shape, np.float32)
    slots[found] = places
    heard = (ids[wanted], terms.rows[wanted], np.searchsorted(wanted, terms.bounds))
    values, tallies = np.zeros(len(queries.keys)), np.zeros((3, len(queries.keys)), np.int32)
    matches = np.empty(len(wanted) + 1, np.int64), np.zeros(candidates.shape[1] + 1, np.int64)
    _windows(queries.starts, queries.terms, queries.weights, slots, *heard, values, tallies, *matches, gains)
    top = Ranking(candidates, ranking.scores[:, :CANDIDATES] + gains).sorted()
    ranking.passages[:, :CANDIDATES], ranking.scores[:, :CANDIDATES] = top.passages, top.scores
    return ranking


@kernel
def _windows(
    starts: Ints,
    terms: Ints,
    weights: Floats,
    slots: Ints,
    ids: Ints,
    rows: Ints,
    bounds: Ints,
    values: Floats,
    tallies: Ints,
    matches: Ints,
    ends: Ints,
    gains: Floats,
) -> None:
    holding, last, inside = tallies[0], tallies[1], tallies[2]
    for query in range(len(slots)):
        for entry in range(starts[query], starts[query + 1]):
            values[terms[entry]], holding[terms[entry]], last[terms[entry]] = weights[entry], 0, -1
        count = candidates = 0
        while candidates < slots.shape[1] and slots[query, candidates] >= 0:
            opening, slot = count, slots[query, candidates]
            for place in range(np.uint64(bounds[slot]), np.uint64(bounds[slot + 1])):
                matches[np.uint64(count)] = place
                count += values[np.uint32(ids[place])] > 0
            for match in range(opening, count):
                term = ids[matches[match]]
                holding[term] += last[term] != candidates
                last[term] = candidates
            candidates += 1
            ends[candidates] = count
        for entry in range(starts[query], starts[query + 1]):
            term = terms[entry]
            # Whole numbers of a small unit, so that a window's sum does not depend on what has left it.
            values[term] = np.rint(4096 * values[term] * np.log((candidates + 1) / (holding[term] + 0.5)))
        for candidate in range(candidates):
            back, total, best = ends[candidate], 0.0, 0.0
            for match in range(ends[candidate], ends[candidate + 1]):
                while rows[matches[back]] <= rows[matches[match]] - WINDOW:
                    term, back = ids[matches[back]], back + 1
                    inside[term] -= 1
                    total -= values[term] * (inside[term] == 0)
                term = ids[matches[match]]
                total += values[term] * (inside[term] == 0)
                inside[term] += 1
                best = max(best, total)
            for match in range(back, ends[candidate + 1]):
                inside[ids[matches[match]]] = 0
            gains[query, candidate] = best / 4096
        for entry in range(starts[query], starts[query + 1]):
            values[terms[entry]] = 0
