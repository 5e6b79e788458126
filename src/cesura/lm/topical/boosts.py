"""A *boost* is what the history adds to each word: s(w), a weighted sum of a table's rows.

`rows` gives all of it. `terms` gives just what a score needs: s at the word that came, and the sum of
s(w) x(w) b(w) over the vocabulary, for factors x and base distributions b.
"""

from dataclasses import dataclass

import numpy as np

from cesura.corpus.vocabulary import END
from cesura.lm.ngram.sparse import Distributions
from cesura.lm.topical.history import Batch
from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.kernels import vector_kernel
from cesura.runtime.ragged import owners_of, runs
from cesura.topics.counts import Counts, count_terms

Arrays = tuple[Ints, Ints, Floats]  # a sparse matrix: row starts, columns and values


@dataclass(frozen=True)
class SparseBoost:
    """Over words or documents. If the table's rows are words, a block's own words join as they are said."""

    mixing: Counts  # a row for each block
    table: Counts
    by_word: bool

    def rows(self, batch: Batch) -> Floats:
        rows = (self.mixing @ self.table).toarray()[batch.blocks]
        if self.by_word:
            said = batch.words[runs(batch.positions - batch.depths, batch.depths)]
            owners, shape = owners_of(batch.depths), rows.shape
            added = (count_terms(owners[said > END], said[said > END], shape) @ self.table).tocoo()
            rows[added.row, added.col] += added.data
        return rows

    def terms(self, batch: Batch, base: Distributions, factors: Floats) -> Floats:
        results, states = np.empty((2, len(batch.positions))), np.empty((2, len(factors)), np.float32)
        places = np.column_stack([batch.positions, batch.blocks, batch.depths * self.by_word])
        mixing, table, lifts = (_arrays(matrix) for matrix in (self.mixing, self.table, base.lifts))
        spread = base.floor, lifts, base.contexts, base.scales
        _sparse_terms(mixing, table, factors, batch.words, places, *spread, states, results)
        return results


@dataclass(frozen=True)
class DenseBoost:
    """Over topics."""

    mixing: Floats  # shape (blocks, topics)
    table: Floats  # shape (vocabulary, topics)

    def rows(self, batch: Batch) -> Floats:
        return (self.mixing.astype(np.float32) @ self.table.T)[batch.blocks]

    def terms(self, batch: Batch, base: Distributions, factors: Floats) -> Floats:
        mixing, words = np.ascontiguousarray(self.mixing, np.float32), batch.words[batch.positions]
        totals = (mixing @ ((base.floor * factors) @ self.table))[batch.blocks] * base.scales[:, 0]
        for level, contexts in enumerate(base.contexts.T, 1):
            distinct, rows = np.unique(contexts, return_inverse=True)
            lifts = base.lifts[distinct]
            lifts.data *= factors[lifts.indices]
            totals += base.scales[:, level] * _dots(mixing, batch.blocks, lifts @ self.table, rows)
        own = _dots(mixing, batch.blocks, self.table, words.astype(np.int64))
        return np.array([own * factors[words], totals])


Boost = SparseBoost | DenseBoost


def _arrays(matrix: Counts) -> Arrays:
    starts, columns = (array.astype(np.int32, copy=False) for array in (matrix.indptr, matrix.indices))
    return starts, columns, matrix.data.astype(np.float32, copy=False)


@vector_kernel
def _dots(left: Floats, left_rows: Ints, right: Floats, right_rows: Ints) -> Floats:
    results = np.empty(len(left_rows))
    for index in range(len(results)):
        total, first, second = np.float32(0), left_rows[index], right_rows[index]
        for column in range(left.shape[1]):
            total += left[first, column] * right[second, column]
        results[index] = total
    return results


@vector_kernel
def _sparse_terms(
    mixing: Arrays,
    table: Arrays,
    factors: Floats,
    words: Ints,
    places: Ints,
    floor: Floats,
    lifts: Arrays,
    contexts: Ints,
    scales: Floats,
    states: Floats,
    results: Floats,
) -> None:
    """`opening` holds s(w) x(w) as the block began, and `state` as it is now. Each has its sum by `floor`."""
    (starts, columns, values), opening, state = table, states[0], states[1]
    block, opening_sum, state_sum, said, said_stop = -1, np.float32(0), np.float32(0), 0, 0
    for index in range(len(places)):
        position, begin = places[index, 0], places[index, 0] - places[index, 2]
        if places[index, 1] != block:
            block, opening_sum = places[index, 1], np.float32(0)
            for word in range(len(opening)):
                opening[word] = 0
            for entry in range(mixing[0][block], mixing[0][block + 1]):
                row, weight = mixing[1][entry], mixing[2][entry]
                for cell in range(np.uint32(starts[row]), np.uint32(starts[row + 1])):
                    opening[np.uint32(columns[cell])] += weight * values[cell]
            for word in range(len(opening)):
                state[word] = opening[word] = opening[word] * factors[word]
                opening_sum += opening[word] * floor[word]
            said, said_stop, state_sum = begin, begin, opening_sum
        if begin != said:  # a rival of the words that were added
            for place in range(said, said_stop):
                for cell in range(starts[words[place]], starts[words[place] + 1]):
                    state[columns[cell]] = opening[columns[cell]]
            said, said_stop, state_sum = begin, begin, opening_sum
        for place in range(said_stop, position):
            for cell in range(starts[words[place]], starts[words[place] + 1] * (words[place] > END)):
                added = values[cell] * factors[columns[cell]]
                state[columns[cell]] += added
                state_sum += added * floor[columns[cell]]
        said_stop, total = position, scales[index, 0] * state_sum
        for level in range(contexts.shape[1]):
            context, lifted = contexts[index, level], np.float32(0)
            for cell in range(np.uint32(lifts[0][context]), np.uint32(lifts[0][context + 1])):
                lifted += lifts[2][cell] * state[np.uint32(lifts[1][cell])]
            total += scales[index, level + 1] * lifted
        results[0, index], results[1, index] = state[words[position]], total
