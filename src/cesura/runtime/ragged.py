"""Rows of unequal length, kept end to end in one array. Row i lies from `bounds[i]` up to `bounds[i + 1]`."""

from collections.abc import Sequence

import numpy as np

from cesura.runtime.arrays import Ints


def bounds_of(sizes: Ints | Sequence[int]) -> Ints:
    bounds = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=bounds[1:], dtype=np.int64)
    return bounds


def owners_of(sizes: Ints) -> Ints:
    """Each entry's row."""
    return np.repeat(np.arange(len(sizes)), sizes)


def runs(starts: Ints, sizes: Ints) -> Ints:
    """The ranges of so many integers from each start, end to end."""
    return np.arange(sizes.sum()) + np.repeat(starts - (np.cumsum(sizes) - sizes), sizes)
