"""BM25 and KL ranking, a segment at a time, with the statistics of the whole index."""

from dataclasses import dataclass

import numpy as np

from cesura.retrieval.index import Index
from cesura.retrieval.postings import ONCE
from cesura.retrieval.queries import Queries
from cesura.runtime.arrays import Bools, Floats, Ints
from cesura.runtime.kernels import kernel

K1, B = 0.9, 0.75
MU = 150.0  # the Dirichlet prior, in words

_NONE = np.iinfo(np.int64).min
_LOW, _MAGNITUDE = 0xFFFFFFFF, 0x7FFFFFFF


@dataclass(frozen=True)
class Ranking:
    """A row for each query, best first. Where too few passages match, the rest are -1 and score -inf."""

    passages: Ints
    scores: Floats

    def sorted(self) -> "Ranking":
        order = np.lexsort((self.passages, -self.scores))
        return Ranking(*(np.take_along_axis(each, order, axis=1) for each in (self.passages, self.scores)))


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
    if kl:
        norms, masses = np.log(MU / (lengths + MU)), np.bincount(queries.owners, weights, len(queries))
        scales = total_length(index) / (MU * ONCE * np.maximum(totals, 1 / ONCE))
    else:
        norms, masses = (
            ONCE * K1 * (1 - B + B * lengths * len(lengths) / total_length(index)),
            np.zeros(len(queries)),
        )
        scales = (K1 + 1) * idf(holding, len(lengths))
    norms, masses, scales, weights = (each.astype(np.float32) for each in (norms, masses, scales, weights))
    heaps = np.full((len(queries), max(min(depth, len(lengths)), 1)), _NONE)
    size = max(map(len, index.numbers), default=0) + 1
    work = np.zeros(size, np.float32), np.empty(size, np.uint32), np.full(size, _NONE)
    for segment, numbers in zip(index.segments, index.numbers, strict=True):
        postings, groups = segment.postings, segment.owners if grouped else np.arange(len(numbers))
        allowed = numbers if among is None else np.where(among[numbers], numbers, -1)
        asked = (queries.starts, postings.find(queries.keys)[queries.terms], weights, scales[queries.terms])
        listed = (postings.starts, postings.passages, postings.counts)
        _rank(*asked, masses, *listed, norms[numbers], kl, allowed, groups, *work, heaps)
    heaps = np.sort(heaps)[:, ::-1]
    bits = (heaps >> 32).astype(np.int32)
    scores = (bits ^ (bits >> 31 & _MAGNITUDE)).view(np.float32)
    found = heaps != _NONE
    return Ranking(np.where(found, _LOW - (heaps & _LOW), -1), np.where(found, scores, -np.inf))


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
    touched: Ints,
    tops: Ints,
    heaps: Ints,
) -> None:
    """Each query keeps a heap, least first, of integers that pack a score and a passage's number."""
    last, depth = np.uint32(len(norms) - 1), heaps.shape[1]
    for query in range(len(heaps)):
        size = np.uint32(0)
        for entry in range(query_starts[query], query_starts[query + 1]):
            term, weight, scale = terms[entry], weights[entry], scales[entry]
            if term < 0:
                continue
            for place in range(np.uint64(starts[term]), np.uint64(starts[term + 1])):
                passage, count = min(np.uint32(passages[place]), last), np.float32(counts[place])
                gain = np.log1p(count * scale) if kl else scale * count / (count + norms[passage])
                touched[size] = passage
                size = np.uint32(size + np.uint32((sums[passage] == 0) & (size <= last)))
                sums[passage] += weight * gain
        floor, rivals = heaps[query, 0], 0
        for place in range(size):
            passage = touched[place]
            total, sums[passage] = sums[passage], 0
            bits = np.int64(np.float32(total + masses[query] * norms[passage]).view(np.int32))
            packed = (bits ^ (bits >> 31 & _MAGNITUDE)) << 32 | _LOW
            if packed > floor and total != 0 and numbers[passage] >= 0:
                group = groups[passage]
                touched[rivals] = group
                rivals += tops[group] == _NONE
                tops[group] = max(tops[group], packed - numbers[passage])
        for place in range(rivals):
            packed, tops[touched[place]] = tops[touched[place]], _NONE
            if packed > heaps[query, 0]:
                node, child = 0, 1
                while child < depth:
                    child += child + 1 < depth and heaps[query, child + 1] < heaps[query, child]
                    if heaps[query, child] >= packed:
                        break
                    heaps[query, node] = heaps[query, child]
                    node, child = child, 2 * child + 1
                heaps[query, node] = packed
