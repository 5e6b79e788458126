"""For each term, the passages of one segment that hold it, and how often."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from cesura.retrieval.checks import check_array, check_bounds
from cesura.retrieval.spellings import WORDY
from cesura.runtime.arrays import Ints
from cesura.runtime.kernels import kernel
from cesura.runtime.ragged import bounds_of, owners_of, runs

ONCE = 64  # Counts are whole numbers of 64ths, so expectations add up alike in any order.
_MOST = np.iinfo(np.uint16).max
_SPREAD = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Terms:
    """The terms of some passages, in order: passage p has those from `bounds[p]` up to `bounds[p + 1]`."""

    keys: Ints
    rows: Ints  # of the segment's tokens
    bounds: Ints
    shares: Ints  # in 64ths; a negative one takes back part of an earlier one. Empty if all are certain.

    @property
    def owners(self) -> Ints:
        return owners_of(np.diff(self.bounds))

    @property
    def all_shares(self) -> Ints:
        return self.shares if len(self.shares) else np.full(len(self.keys), ONCE, np.int8)

    @staticmethod
    def concat(parts: list["Terms"]) -> "Terms":
        if len(parts) == 1:
            return parts[0]
        sizes = np.concatenate([np.diff(part.bounds) for part in parts])
        columns = ((part.keys, part.rows, part.all_shares) for part in parts)
        keys, rows, shares = map(np.concatenate, zip(*columns, strict=True))
        return Terms(keys, rows, bounds_of(sizes), shares)


@dataclass(frozen=True)
class Postings:
    """Term t has the entries of `passages` and `counts` from `starts[t]` up to `starts[t + 1]`."""

    keys: Ints  # ascending
    starts: Ints
    passages: Ints
    counts: Ints
    totals: Ints  # each term's count in the segment
    spreads: Ints  # the expected number of passages that hold it
    lengths: Ints  # each passage's count of stems, without numerals: a table of figures would bury its words

    @classmethod
    def of(cls, terms: Terms) -> Self:
        ids, keys = numbered(terms.keys)
        order = np.argsort(keys)
        sizes, last = np.zeros(len(keys), np.int64), np.full(len(keys), -1, np.int32)
        _count_passages(ids, terms.bounds, last, sizes)
        starts, ends = bounds_of(sizes[order]), np.empty(len(keys), np.int64)
        ends[order], last[:] = starts[:-1], -1
        passages, counts = np.zeros((2, starts[-1]), np.uint16)
        lengths = np.zeros(len(terms.bounds) - 1, np.int64)
        _fill(ids, terms.keys, terms.shares, terms.bounds, last, ends, passages, counts, lengths)
        totals, spreads = np.zeros((2, len(keys)), np.int64)
        _add_up(starts, counts, totals, spreads)
        return cls(keys[order], starts, passages, counts, totals, spreads, lengths)

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray], passages: int) -> Self:
        """The entries of `passages` are too many to check here, so whoever follows them bounds them."""
        found = cls(**{field.name: arrays[field.name] for field in fields(cls)})
        terms, size = check_array(found.keys, np.int64), check_array(found.passages, np.uint16)
        check_array(found.counts, np.uint16, size)
        check_bounds(found.starts, size, terms)
        check_array(found.totals, np.int64, terms)
        check_array(found.spreads, np.int64, terms)
        check_array(found.lengths, np.int64, passages)
        return found

    def find(self, keys: Ints) -> Ints:
        """Each key's term, or -1."""
        return places_in(self.keys, keys)

    def entries(self, terms: Ints) -> tuple[Ints, Ints]:
        """Those of the terms, end to end, and how many each term has."""
        sizes = self.starts[terms + 1] - self.starts[terms]
        return runs(self.starts[terms], sizes), sizes


def numbered(keys: Ints) -> tuple[Ints, Ints]:
    """A number for each key, by first appearance, and the distinct keys. No key is 0."""
    ids, bits = np.empty(len(keys), np.int32), min(2 * len(keys) + 2, 1 << 17).bit_length()
    while True:
        slots, distinct = np.zeros(1 << bits, np.int32), np.empty(1 << bits - 1, np.int64)
        if (count := _number(keys, 64 - bits, slots, distinct, ids)) >= 0:
            return ids, distinct[:count]
        bits += 2


def places_in(listed: Ints, keys: Ints) -> Ints:
    """Each key's place among the ascending `listed` ones, or -1."""
    if not len(listed):
        return np.full(len(keys), -1)
    places = np.minimum(np.searchsorted(listed, keys), len(listed) - 1)
    return np.where(listed[places] == keys, places, -1)


@kernel
def _number(keys: Ints, shift: int, slots: Ints, distinct: Ints, ids: Ints) -> int:
    """A hash table whose slots hold a number plus one. Returns -1 if it is too small."""
    count, mask = 0, np.uint64(len(slots) - 1)
    for place in range(len(keys)):
        slot = np.uint64(keys[place]) * _SPREAD >> np.uint64(shift)
        while slots[slot] and distinct[np.uint32(slots[slot] - 1)] != keys[place]:
            slot = (slot + np.uint64(1)) & mask
        if not slots[slot]:
            if count == len(distinct):
                return -1
            distinct[count], slots[slot] = keys[place], count + 1
            count += 1
        ids[place] = slots[slot] - 1
    return count


@kernel
def _count_passages(ids: Ints, bounds: Ints, last: Ints, sizes: Ints) -> None:
    for passage in range(len(bounds) - 1):
        for place in range(np.uint64(bounds[passage]), np.uint64(bounds[passage + 1])):
            term = np.uint32(ids[place])
            sizes[term] += last[term] != passage
            last[term] = passage


@kernel
def _fill(
    ids: Ints,
    keys: Ints,
    shares: Ints,
    bounds: Ints,
    last: Ints,
    ends: Ints,
    passages: Ints,
    counts: Ints,
    lengths: Ints,
) -> None:
    for passage in range(len(bounds) - 1):
        for place in range(np.uint64(bounds[passage]), np.uint64(bounds[passage + 1])):
            term, share = np.uint32(ids[place]), shares[place] if len(shares) else ONCE
            ends[term] += last[term] != passage
            last[term], entry = passage, np.uint64(ends[term] - 1)
            passages[entry], counts[entry] = passage, min(max(counts[entry] + share, 0), _MOST)
            lengths[passage] += share * (keys[place] >= WORDY)


@kernel
def _add_up(starts: Ints, counts: Ints, totals: Ints, spreads: Ints) -> None:
    for term in range(len(totals)):
        for entry in range(starts[term], starts[term + 1]):
            totals[term] += counts[entry]
            spreads[term] += min(counts[entry], ONCE)
