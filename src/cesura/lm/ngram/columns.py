"""Long arrays that live in memory or, under a memory bound, on disk; and random access to either kind."""

import tempfile
import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from cesura.runtime.arrays import Ints
from cesura.runtime.errors import CesuraError
from cesura.runtime.kernels import kernel
from cesura.runtime.octets import AHEAD, prefetch
from cesura.runtime.threads import parallel_map, spans

CHUNK = 1 << 18  # entries that one job handles at a time


class DiskColumn:
    """An array in a nameless temporary file, read and written by slices. It grows as it is written."""

    def __init__(self, length: int, dtype: type):
        self.length, self.dtype = length, np.dtype(dtype)
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, span: slice) -> np.ndarray:
        start, stop, _ = span.indices(self.length)
        values = np.empty(stop - start, self.dtype)
        with self._lock:
            self._file.seek(start * self.dtype.itemsize)
            self._file.readinto(values.data)
        return values

    def __setitem__(self, span: slice, values: np.ndarray) -> None:
        try:
            with self._lock:
                self._file.seek(span.start * self.dtype.itemsize)
                self._file.write(np.ascontiguousarray(values, self.dtype).data)
                self._file.flush()
        except OSError as error:
            remedy = "set TMPDIR to a folder with more room"
            raise CesuraError(f"{error.strerror}; {remedy}", tempfile.gettempdir()) from error

    def mapped(self) -> np.ndarray:
        return np.memmap(self._file, self.dtype, "r+", shape=self.length) if self.length else self[0:0]


Column = np.ndarray | DiskColumn


class Appender:
    """Fills a column from its start."""

    def __init__(self, column: Column):
        self.column, self.length = column, 0

    def append(self, values: np.ndarray) -> None:
        stop = self.length + len(values)
        if isinstance(self.column, np.ndarray) and stop > len(self.column):
            grown = np.empty(2 * stop, self.column.dtype)
            grown[: self.length] = self.column[: self.length]
            self.column = grown
        self.column[self.length : stop] = values
        self.length = stop

    def finish(self) -> Column:
        if isinstance(self.column, np.ndarray):
            return self.column[: self.length]
        self.column.length = self.length
        return self.column


@dataclass(frozen=True)
class Workspace:
    """Makes columns of four-byte entries.

    With a `window`, they are on disk, and a column that is accessed at random is brought into memory in
    shards of that many entries, each of which takes one pass over the indices.
    """

    window: int | None = None

    def column(self, length: int, dtype: type = np.int32) -> Column:
        return DiskColumn(length, dtype) if self.window else np.empty(length, dtype)

    def appender(self, capacity: int, dtype: type = np.int32) -> Appender:
        return Appender(self.column(capacity, dtype))

    def gather(self, table: Column, indices: Column, *, shift: int = 0) -> Column:
        """`table[indices + shift]`."""
        result = self.column(len(indices), table.dtype.type)

        def take(shard: np.ndarray, first: int, span: slice) -> None:
            values = result[span]
            _take(shard.view(np.int32), first - shift, indices[span], values.view(np.int32))
            if self.window:
                result[span] = values

        for window in self._windows(len(table)):
            _each_chunk(take, table[window], window.start, len(indices))
        return result

    def scatter(self, length: int, indices: Column, values: Column, fill: int) -> Column:
        """A column that holds the values at their indices, which are distinct, and `fill` elsewhere."""

        def put(shard: np.ndarray, first: int, span: slice) -> None:
            _put(shard, first, indices[span], values[span])

        return self._by_shard(length, fill, lambda shard, first: _each_chunk(put, shard, first, len(indices)))

    def tally(self, length: int, indices: Column) -> Column:
        """How often each index below `length` occurs."""

        def count(shard: np.ndarray, first: int) -> None:
            for span in spans(len(indices), CHUNK):
                _count(shard, first, indices[span])

        return self._by_shard(length, 0, count)

    def _windows(self, length: int) -> list[slice]:
        return spans(length, self.window or max(length, 1))

    def _by_shard(self, length: int, fill: int, work: Callable[[np.ndarray, int], None]) -> Column:
        result = self.column(length)
        for window in self._windows(length):
            shard = result[window]
            shard.fill(fill)
            work(shard, window.start)
            if self.window:
                result[window] = shard
            del shard  # before the next one is made
        return result


def _each_chunk(work: Callable[..., Any], shard: np.ndarray, first: int, length: int) -> None:
    list(parallel_map(lambda span: work(shard, first, span), spans(length, CHUNK)))


@kernel
def _take(shard: Ints, first: int, indices: Ints, values: Ints) -> None:
    for place in range(len(indices)):
        prefetch(shard, indices[min(place + 2 * AHEAD, len(indices) - 1)] - first)
        index = np.uint64(indices[place] - first)
        if index < np.uint64(len(shard)):
            values[place] = shard[index]


@kernel
def _put(shard: Ints, first: int, indices: Ints, values: Ints) -> None:
    for place in range(len(indices)):
        prefetch(shard, indices[min(place + 2 * AHEAD, len(indices) - 1)] - first)
        index = np.uint64(indices[place] - first)
        if index < np.uint64(len(shard)):
            shard[index] = values[place]


@kernel
def _count(shard: Ints, first: int, indices: Ints) -> None:
    for place in range(len(indices)):
        prefetch(shard, indices[min(place + 2 * AHEAD, len(indices) - 1)] - first)
        index = np.uint64(indices[place] - first)
        if index < np.uint64(len(shard)):
            shard[index] += 1
