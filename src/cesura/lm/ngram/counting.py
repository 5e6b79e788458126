"""Counts every n-gram of a stream, one order at a time, in the trie's order.

The stream's places are kept grouped by the n-gram that starts there. Sorting each group by the n-gram that
starts one place later splits it into the n-grams of the next order, and names the suffix of each.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from cesura.corpus.vocabulary import BEGIN
from cesura.lm.ngram.columns import CHUNK, Appender, Column, Workspace
from cesura.lm.ngram.groups import assign_places, group_jobs, sort_groups
from cesura.lm.ngram.trie import ABSENT
from cesura.runtime.arrays import Ints
from cesura.runtime.cluster import cluster_map
from cesura.runtime.kernels import kernel
from cesura.runtime.threads import spans


@dataclass(frozen=True)
class Level:
    """The distinct n-grams of one order."""

    words: Column  # each one's last word
    counts: Column
    suffixes: Column  # the index, in the order below, of all its words but the first
    fan_out: Column  # for each n-gram of the order below, how many of these extend it


def count_ngrams(stream: Column, vocabulary_size: int, order: int, space: Workspace) -> list[Level]:
    counts = space.tally(vocabulary_size, stream)[:]
    empty_context = np.zeros(vocabulary_size, np.int32)
    words = np.arange(vocabulary_size, dtype=np.int32)
    levels = [Level(words, counts, empty_context, np.array([vocabulary_size], np.int32))]
    places = _places_by_word(stream, counts, space)
    # What follows an utterance's end is the next one's <s>, and no n-gram reaches across to that.
    starting, barrier = stream, BEGIN
    while len(levels) < order:
        following = space.gather(starting, places, shift=1)
        del starting
        level, places, ngrams = _extend(levels[-1], places, following, barrier, len(stream), space)
        levels.append(level)
        del following
        if len(levels) < order:
            starting, barrier = space.scatter(len(stream), places, ngrams, ABSENT), ABSENT
    return levels


def _places_by_word(stream: Column, counts: Ints, space: Workspace) -> Column:
    next_free = (np.cumsum(counts) - counts).astype(np.int32)
    ranks, places = space.column(len(stream)), space.column(len(stream))
    for span in spans(len(stream), CHUNK):
        ranked = np.empty(span.stop - span.start, np.int32)
        assign_places(stream[span], next_free, ranked)
        ranks[span], places[span] = ranked, np.arange(span.start, span.stop, dtype=np.int32)
    return space.scatter(len(stream), ranks, places, 0)


def _extend(
    below: Level, places: Column, following: Column, barrier: int, length: int, space: Workspace
) -> tuple[Level, Column, Column]:
    """The next level; the places where its n-grams start, in its order; and the n-gram at each of those."""

    jobs = (
        (below.counts[groups], places[entries], following[entries])
        for groups, entries in group_jobs(below.counts)
    )
    # The last two overwrite what the jobs have read already.
    columns = [space.appender(size) for size in (len(below.counts), len(places), len(places))]
    columns += [Appender(places), Appender(following)]
    for parts in cluster_map(partial(_split, barrier, length), jobs):
        parts[-1] += columns[1].length
        for column, part in zip(columns, parts, strict=True):
            column.append(part)
    fan_out, suffixes, counts, kept, ngrams = (column.finish() for column in columns)
    return Level(space.gather(below.words, suffixes), counts, suffixes, fan_out), kept, ngrams


def _split(barrier: int, length: int, job: tuple[Ints, Ints, Ints]) -> list[Ints]:
    sizes, starts, following = job
    keys = np.empty(len(starts), np.int64)
    _pack(following, starts, barrier, length, keys)
    sort_groups(keys, sizes)
    fan_out = np.empty(len(sizes), np.int32)
    suffixes, counts, kept, ngrams = np.empty((4, len(keys)), np.int32)
    distinct, total = _split_groups(keys, sizes, fan_out, suffixes, counts, kept, ngrams)
    return [fan_out, suffixes[:distinct], counts[:distinct], kept[:total], ngrams[:total]]


@kernel
def _pack(following: Ints, places: Ints, barrier: int, length: int, keys: Ints) -> None:
    for index in range(len(keys)):
        ended = following[index] == barrier or places[index] == length - 1
        keys[index] = ABSENT if ended else np.int64(following[index]) << 32 | places[index]


@kernel
def _split_groups(
    keys: Ints, sizes: Ints, fan_out: Ints, suffixes: Ints, counts: Ints, places: Ints, ngrams: Ints
) -> tuple[int, int]:
    start = distinct = total = 0
    for group in range(len(sizes)):
        before, previous, count = distinct, np.int64(ABSENT), 0
        for index in range(start, start + sizes[group]):
            if keys[index] != ABSENT:
                suffix = keys[index] >> 32
                distinct += suffix != previous
                count = count * (suffix == previous) + 1
                suffixes[distinct - 1], counts[distinct - 1] = suffix, count
                places[total], ngrams[total] = keys[index] & 0xFFFFFFFF, distinct - 1
                total += 1
                previous = suffix
        fan_out[group] = distinct - before
        start += sizes[group]
    return distinct, total
