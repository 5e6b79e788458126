"""The n-grams of a back-off model, as a trie in four flat arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from math import log
from typing import Self

import numpy as np

from cesura.runtime.arrays import Floats, Ints

_SMALL = 2**23  # n-grams
LN10 = log(10)
NEVER = -99 * LN10  # what ARPA files write for the log of zero
ABSENT = -1  # no such n-gram; as a state, the empty history
MAX_NODES = 2**31 - 1
NO_MASS = 1e-6  # a probability that float32 terms cannot resolve as the remainder of a sum to 1


@dataclass(frozen=True, eq=False)
class Trie:
    """A *node* is an n-gram. Nodes are numbered by order, then by context, then by last word.

    So a unigram's node is its word's id, and the n-grams that extend node i are the nodes from `children[i]`
    up to `children[i + 1]`. Every n-gram's context is a node; its suffix need not be.
    """

    starts: tuple[int, ...]  # the first node of each order, and then the number of nodes
    words: Ints  # int32: each node's last word
    logprobs: Floats  # float32: log P(last word | the rest)
    backoffs: Floats  # float32: the log back-off weight of each node below the highest order
    children: Ints  # int32: one longer than `backoffs`

    @property
    def order(self) -> int:
        return len(self.starts) - 1

    @property
    def sizes(self) -> list[int]:
        return [stop - start for start, stop in pairwise(self.starts)]

    def level(self, order: int) -> slice:
        """The nodes of one order."""
        return slice(self.starts[order - 1], self.starts[order])

    def contexts(self, order: int) -> Ints:
        """For each node of an order above the first, the node of all its words but the last."""
        below = self.level(order - 1)
        fan_out = np.diff(self.children[below.start : below.stop + 1])
        return np.repeat(np.arange(below.start, below.stop, dtype=np.int32), fan_out)

    @classmethod
    def from_levels(
        cls,
        words: Sequence[Ints],
        logprobs: Sequence[Floats],
        backoffs: Sequence[Floats],
        fan_outs: Sequence[Ints],
    ) -> Self:
        """From an array for each order. The highest order has no back-off weights and no fan-out."""
        starts = (0, *accumulate(map(len, words)))
        children = np.concatenate([[starts[1]], *fan_outs], dtype=np.int32)
        np.cumsum(children, out=children)
        scores, weights = (np.concatenate([[], *parts], dtype=np.float32) for parts in (logprobs, backoffs))
        return cls(starts, np.concatenate(words, dtype=np.int32), scores, weights, children)

    def to_arrays(self) -> dict[str, np.ndarray]:
        # Narrow ids and counts of children shrink a small file; a large one is better mapped as it is.
        words, children = self.words, self.children
        if self.starts[1] < 2**16 and self.starts[-1] <= _SMALL:
            words = words.astype(np.uint16)
            children = np.diff(children, prepend=self.starts[1]).astype(np.uint16)
        return {
            "starts": np.array(self.starts, np.int64),
            "words": words,
            "logprobs": self.logprobs,
            "backoffs": self.backoffs,
            "children": children,
        }

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray], vocabulary_size: int) -> Self:
        """Kernels do not check their indices, so refuse arrays that would lead one out of bounds."""
        starts = tuple(int(start) for start in arrays["starts"].reshape(-1))
        words, children = (np.asarray(arrays[name], np.int32) for name in ("words", "children"))
        if arrays["children"].dtype == np.uint16:
            children = vocabulary_size + np.cumsum(children, dtype=np.int32)
        logprobs, backoffs = (np.asarray(arrays[name], np.float32) for name in ("logprobs", "backoffs"))
        sound = (
            starts[:2] == (0, vocabulary_size)
            and sorted(starts) == list(starts)
            and words.shape == logprobs.shape == (starts[-1],)
            and backoffs.shape == (starts[-2],)
            and children.shape == (starts[-2] + 1,)
            and children[list(starts[:-1])].tolist() == list(starts[1:])
            and not (children[1:] < children[:-1]).any()
            and words.view(np.uint32).max() < vocabulary_size
            # Scores lead to no index, so those of a large model are left on disk.
            and (starts[-1] > _SMALL or all(part.max(initial=0) < np.inf for part in (logprobs, backoffs)))
        )
        if not sound:
            raise ValueError("the n-gram arrays do not fit together")
        return cls(starts, words, logprobs, backoffs, children)
