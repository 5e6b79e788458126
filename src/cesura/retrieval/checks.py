"""Checks on stored arrays, so that no kernel follows an index out of bounds."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike
from polars.exceptions import PolarsError

from cesura.runtime.arrays import Ints
from cesura.runtime.errors import CesuraError

DAMAGED = "is damaged or cut short; restore it, or index the recordings again into a new folder"


@contextmanager
def blaming(path: Path | None) -> Iterator[None]:
    """A fault in decoding stored data becomes one message that names the file."""
    try:
        yield
    except (ArithmeticError, LookupError, TypeError, ValueError, PolarsError) as error:
        raise CesuraError(DAMAGED, path) from error


def check_array(array: np.ndarray, dtype: DTypeLike, size: int | None = None) -> int:
    """Returns the array's length."""
    if array.ndim != 1 or array.dtype != dtype or size not in (None, len(array)):
        raise ValueError("an array has the wrong type or size")
    return len(array)


def check_bounds(bounds: Ints, total: int, parts: int | None = None) -> None:
    """They must rise from 0 to `total`."""
    check_array(bounds, np.int64, None if parts is None else parts + 1)
    if bounds[0] != 0 or bounds[-1] != total or (bounds[1:] < bounds[:-1]).any():
        raise ValueError("bounds are out of order")


def check_codes(codes: Ints, size: int) -> Ints:
    if len(codes) and codes.view(np.uint32).max() >= size:
        raise ValueError("a code is out of range")
    return codes
