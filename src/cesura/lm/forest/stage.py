"""One order of a model: its counts, pooled by exact context as in an n-gram, and by each tree's leaves."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from cesura.lm.forest.exchange import U
from cesura.lm.forest.routing import END_QUERY, FIRST_MEMBER, FIRST_QUERY, POSITION, pool, route
from cesura.lm.ngram.discounts import kneser_ney
from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.ragged import runs
from cesura.runtime.threads import parallel_map, spans
from cesura.store.records import Record

Tree = tuple[Ints, Ints]  # its questions, and each history's leaf
_SHARES_OF_TREES = 8  # fixed, so that the sums do not depend on the number of threads
_NGRAM_VOTES = 8  # The n-gram joins the average as this many trees, which steadies a small forest.
_ODD = np.uint64(0x9E3779B97F4A7C15)


def keys_of(columns: Sequence[Ints] | Ints, count: int) -> Ints:
    """A 64-bit hash of each of `count` rows. Stored histories are in its order, so it must not change."""
    keys = np.zeros(count, np.uint64)
    for column in columns:
        keys += column
        keys *= _ODD
        keys ^= keys >> np.uint64(32)
    return keys


def distinct(keys: Ints) -> tuple[Ints, Ints]:
    """A row for each different key, and for every row the number of its key."""
    values, numbers = np.unique(keys, return_inverse=True)
    rows = np.empty(len(values), np.int64)
    rows[numbers] = np.arange(len(keys))
    return rows, numbers


@dataclass(frozen=True, eq=False)
class Batch:
    """Queries, and where their answers go; see `pool`."""

    histories: Ints  # uint32, a row for each of the model's positions
    wanted: Ints
    rows: Ints
    out: Floats


@dataclass(frozen=True, eq=False)
class Stage:
    positions: list[int]  # of the model's, those that this order sees
    exact: int  # how many of them, from the first, are the n-gram's context
    histories: Ints  # uint32, a row for each of `positions`; in the order of their contexts' keys
    starts: Ints
    pairs: Ints
    discounts: Floats
    width: int  # above every target
    trees: Sequence[Tree] = ()

    @classmethod
    def count(cls, histories: Ints, targets: Ints, positions: list[int], exact: int, width: int) -> Self:
        own = histories[positions]
        rows, numbers = distinct(keys_of(own, len(targets)))
        order = np.argsort(keys_of(own[:exact, rows], len(rows)), kind="stable")
        ranks = np.empty_like(order)
        ranks[order] = np.arange(len(order))
        events, counts = np.unique(ranks[numbers] * width + targets, return_counts=True)
        starts = np.searchsorted(events, np.arange(len(rows) + 1) * width).astype(U)
        ngrams = np.unique(keys_of([*own[:exact], targets], len(targets)), return_counts=True)[1]
        discounts = kneser_ney(np.bincount(np.minimum(ngrams, 5), minlength=5), exact + 1)
        pairs = np.column_stack([events % width, counts]).astype(U)
        return cls(positions, exact, own.take(rows[order], axis=1), starts, pairs, discounts, width)

    def with_trees_of(self, other: "Stage") -> Self:
        """Put this stage's histories, which include the other's, in the leaves of the other's trees."""
        queries = other._own(self.histories)

        def placed(tree: Tree) -> Tree:
            visits, members, order = other._route(tree, queries)
            sizes = visits[:, END_QUERY] - visits[:, FIRST_QUERY]
            leaves = np.full(len(order), len(tree[0]) + 1, tree[1].dtype)
            reached = tree[1][members[visits[:, FIRST_MEMBER]]]
            leaves[order[runs(visits[:, FIRST_QUERY], sizes)]] = np.repeat(reached, sizes)
            return tree[0], leaves

        return replace(self, trees=list(parallel_map(placed, other.trees)))

    def answer(self, batch: Batch, weights: Floats) -> Floats:
        """Add this order's part of each probability. Returns the weights that it leaves to the next lower."""
        queries, lower = self._own(batch.histories[self.positions]), np.zeros(len(weights))
        if self.trees:
            each = weights / (len(self.trees) + _NGRAM_VOTES)

            def ask(share: slice) -> tuple[Batch, Floats, Floats]:
                own = replace(batch, out=np.zeros_like(batch.out)) if share.start else batch
                spent, left = np.zeros((2, len(weights)))
                for tree in self.trees[share]:
                    self._pool(*self._route(tree, queries), each, own, spent, left)
                return own, spent, left

            # Whole distributions are too large to copy, and their callers have threads of their own.
            size = -(-len(self.trees) // (_SHARES_OF_TREES if batch.wanted.size else 1))
            for own, spent, left in parallel_map(ask, spans(len(self.trees), size)):
                if own is not batch:
                    np.add(batch.out, own.out, out=batch.out)
                weights, lower = np.maximum(weights - spent, 0), lower + left
        spent = np.zeros(len(weights))
        self._pool(*self._contexts(queries), weights, batch, spent, lower)
        return lower + (weights - spent)

    def _own(self, queries: Ints) -> Ints:
        return np.minimum(queries, U(self._unseen), order="C")

    @cached_property
    def _unseen(self) -> int:
        return int(self.histories.max(initial=0)) + 1

    def _route(self, tree: Tree, queries: Ints) -> tuple[Ints, Ints, Ints]:
        members, order = np.empty(self.histories.shape[1], U), np.empty(queries.shape[1], U)
        questions, leaves, scratch = tree[0], tree[1].astype(U), np.empty_like(self.histories)
        visits = route(questions, leaves, self.histories, queries, self._unseen + 1, scratch, members, order)
        return visits, members, order

    @cached_property
    def _keys(self) -> Ints:
        return keys_of(self.histories[: self.exact], self.histories.shape[1])

    def _contexts(self, queries: Ints) -> tuple[Ints, Ints, Ints]:
        """As `_route`, with a leaf for each context."""
        keys = keys_of(queries[: self.exact], queries.shape[1])
        order = np.argsort(keys)
        keys = keys[order]
        firsts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))[: len(keys)]
        low, high = (np.searchsorted(self._keys, keys[firsts], side) for side in ("left", "right"))
        visits = np.column_stack([low, high, firsts, np.append(firsts, len(keys))[1:]])
        return visits[low < high], np.arange(len(self._keys), dtype=U), order.astype(U)

    def _pool(
        self, visits: Ints, members: Ints, order: Ints, weights: Floats, batch: Batch, *totals: Floats
    ) -> None:
        counts = (self.starts, self.pairs, self.discounts, self.width)
        pool(visits, members, order, *counts, weights, batch.wanted, batch.rows, batch.out, *totals)

    def to_record(self) -> Record:
        arrays = {name: getattr(self, name) for name in ("histories", "starts", "pairs", "discounts")}
        for index, (questions, leaves) in enumerate(self.trees):
            arrays |= {f"questions/{index}": questions, f"leaves/{index}": leaves}
        settings = {"positions": self.positions, "exact": self.exact, "trees": len(self.trees)}
        return Record("stage", settings, arrays)

    @classmethod
    def from_record(cls, record: Record, positions: int, width: int, limit: int) -> Self:
        """Kernels do not check their indices, so refuse arrays that would lead one out of bounds."""
        stored, arrays = record.settings, record.arrays
        histories, starts, pairs = (np.require(arrays[n], U, "A") for n in ("histories", "starts", "pairs"))
        own, discounts = [int(each) for each in stored["positions"]], np.array(arrays["discounts"], float)
        trees = [
            (np.require(arrays[f"questions/{index}"], U, "A"), arrays[f"leaves/{index}"])
            for index in range(stored["trees"])
        ]
        count = len(starts) - 1
        sound = (
            set(own) <= set(range(positions))
            and (histories.shape, starts.ndim, discounts.shape) == ((len(own), count), 1, (4,))
            and histories.max(initial=0) < limit
            and pairs.shape == (starts[-1], 2)
            and (starts[1:] > starts[:-1]).all()
            and pairs[:, 0].max() < width
            and pairs[:, 1].min() > 0
            and pairs[:, 1].sum(dtype=np.int64) < 2**32
            and ((discounts[1:] > 0) & (discounts[1:] <= np.arange(1, 4))).all()
            and all(
                (questions.shape[1:], leaves.shape, leaves.dtype.kind) == ((2,), (count,), "u")
                and (questions[:, POSITION] < len(own)).all()
                for questions, leaves in trees
            )
        )
        if not sound:
            raise ValueError("the forest's arrays do not fit together")
        return cls(own, int(stored["exact"]), histories, starts, pairs, discounts, width, trees)
