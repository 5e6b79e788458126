"""BM25 and KL ranking, a segment at a time, with the statistics of the whole index."""

from dataclasses import dataclass

import numpy as np

from cesura.retrieval.index import Index
from cesura.retrieval.postings import ONCE
from cesura.retrieval.queries import Queries
from cesura.runtime.arrays import Bools, Floats, Ints
from cesura.runtime.kernels import kernel
from cesura.runtime.octets import load_eight, lowest_bit

K1, B = 0.9, 0.75
MU = 150.0  # the Dirichlet prior, in words

_BLOCK = 64  # passages whose marks make one mask
_GATHER = np.uint64(0x0102040810204080)  # multiplies the low bits of eight bytes into the top byte
_NONE = np.iinfo(np.int64).min
_LOW, _MAGNITUDE = 0xFFFFFFFF, 0x7FFFFFFF


@dataclass(frozen=True)
class Ranking:
    """A row for each query, best first. Where too few passages match, the rest are -1 and score -inf."""

    passages: Ints
    scores: Floats

    def sorted(self) -> "Ranking":
        order = np.lexsort((self.passages, -self.scores))
        return Ranking(np.take_along_axis(self.passages, order, 1), np.take_along_axis(self.scores, order, 1))


def idf(holding: Floats, passages: Floats | int) -> Floats:
    return np.log1p((passages - holding + 0.5) / (holding + 0.5))


def total_length(index: Index) -> float:
    return max(index.lengths.sum(), 1)


def rank(
    index: Index, queries: Queries, depth: int, *, kl: bool, grouped: bool, among: Bools | None = None
) -> Ranking:
    """The best passages that share a term with the query; if `grouped`, only the best of each recording.

    BM25:  sum_w q(w) idf(w) c (k1 + 1) / (c + k1 (1 - b + b |D| / mean |D|)),  where c = c(w, D).
    KL:  sum_w q(w) log(P(w | D) / P(w | C)),  with the document models of `topics.documents`.
    """
    totals, holding = index.frequencies(queries.keys)
    lengths = index.lengths
    weights = queries.weights * (totals[queries.terms] > 0)
    masses: np.ndarray
    scales: Floats
    if kl:
        norms, masses = np.log(MU / (lengths + MU)), np.bincount(queries.owners, weights, len(queries))
        scales = total_length(index) / (MU * ONCE * np.maximum(totals, 1 / ONCE))
    else:
        norms = ONCE * K1 * (1 - B + B * lengths * len(lengths) / total_length(index))
        masses = np.zeros(len(queries))
        scales = (K1 + 1) * idf(holding, len(lengths))
    norms, masses, scales, weights = (each.astype(np.float32) for each in (norms, masses, scales, weights))
    depth = max(min(depth, len(lengths)), 1)
    best, filled = np.full((len(queries), 2 * depth), _NONE), np.zeros(len(queries), np.int64)
    floors = np.full(len(queries), -np.inf, np.float32)
    for segment, numbers in zip(index.segments, index.numbers, strict=True):
        postings, groups = segment.postings, segment.owners if grouped else np.arange(len(numbers))
        allowed = numbers if among is None else np.where(among[numbers], numbers, -1)
        asked = (queries.starts, postings.find(queries.keys)[queries.terms], weights, scales[queries.terms])
        listed = (postings.starts, postings.passages, postings.counts)
        sums, own_norms = np.zeros((2, len(numbers) + -len(numbers) % _BLOCK), np.float32)
        own_norms[: len(numbers)], marks = norms[numbers], np.empty(len(sums), np.uint8)
        _rank(*asked, masses, *listed, own_norms, kl, allowed, groups, sums, marks, best, filled, floors)
    best.sort()
    best = best[:, : depth - 1 : -1]
    bits = (best >> 32).astype(np.int32)
    scores, found = (bits ^ (bits >> 31 & _MAGNITUDE)).view(np.float32), best != _NONE
    return Ranking(np.where(found, _LOW - (best & _LOW), -1), np.where(found, scores, -np.inf))


@kernel
def _rank(
    query_starts: Ints,
    terms: Ints,
    weights: Floats,
    scales: Floats,
    masses: Floats,
    starts: Ints,
    passages: Ints,
    counts: Ints,
    norms: Floats,
    kl: bool,
    numbers: Ints,
    groups: Ints,
    sums: Floats,
    marks: Ints,
    best: Ints,
    filled: Ints,
    floors: Floats,
) -> None:
    """A row of `best` gathers what reaches the query's floor, as integers that order by score, then number.

    When the row is full, its better half stays, and the floor rises to that half's lowest score.
    """
    last, half = np.uint32(len(numbers) - 1), best.shape[1] // 2
    for query in range(len(best)):
        for entry in range(query_starts[query], query_starts[query + 1]):
            term, weight, scale = terms[entry], weights[entry], scales[entry]
            if term < 0:
                continue
            for place in range(np.uint64(starts[term]), np.uint64(starts[term + 1])):
                passage, count = min(np.uint32(passages[place]), last), np.float32(counts[place])
                sums[passage] += weight * (
                    np.log1p(count * scale) if kl else scale * count / (count + norms[passage])
                )
        mass, floor, size, group = masses[query], floors[query], filled[query], -1
        for place in range(np.uint64(len(sums))):
            marks[place] = (sums[place] != 0) & (sums[place] + mass * norms[place] >= floor)
        for block in range(0, len(sums), _BLOCK):
            reached = np.uint64(0)
            for offset in range(0, _BLOCK, 8):
                reached |= load_eight(marks, block + offset) * _GATHER >> np.uint64(56) << np.uint64(offset)
            while reached:
                place, reached = block + lowest_bit(reached), reached & reached - np.uint64(1)
                score = sums[place] + mass * norms[place]
                if score < floor or numbers[place] < 0:
                    continue
                bits = np.int64(np.float32(score).view(np.int32))
                packed = (bits ^ (bits >> 31 & _MAGNITUDE)) << 32 | _LOW - numbers[place]
                if groups[place] == group:
                    best[query, size - 1] = max(best[query, size - 1], packed)
                    continue
                if size == 2 * half:
                    size, bits = half, np.int64(_better_half(best[query])) >> 32
                    floor = np.int32(bits ^ (bits >> 31 & _MAGNITUDE)).view(np.float32)
                best[query, size], size, group = packed, size + 1, groups[place]
        floors[query], filled[query] = floor, size
        for place in range(len(sums)):
            sums[place] = 0


@kernel
def _better_half(values: Ints) -> int:
    """Quickselect. Moves the greater half to the front, clears the rest, and returns the half's least."""
    low, high, wanted = 0, len(values) - 1, len(values) // 2 - 1
    while low < high:
        middle, front = (low + high) // 2, low
        pivot, values[middle] = values[middle], values[high]
        for place in range(np.uint64(low), np.uint64(high)):
            value, values[place] = values[place], values[np.uint64(front)]
            values[np.uint64(front)] = value
            front += value > pivot
        values[high], values[front] = values[front], pivot
        low, high = front + 1 if front <= wanted else low, front - 1 if front >= wanted else high
    for place in range(wanted + 1, len(values)):
        values[place] = _NONE
    return values[wanted]
