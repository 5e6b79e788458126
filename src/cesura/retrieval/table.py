"""A Polars table as flat arrays that can be memory-mapped, and read a few rows at a time."""

from dataclasses import dataclass, field
from math import isfinite
from typing import Self

import numpy as np
import polars as pl

from cesura.retrieval.checks import check_array
from cesura.runtime.arrays import Ints
from cesura.store.records import Record

_STRINGS = ".strings"


@dataclass(frozen=True)
class Table:
    """Null is NaN among floats, and else -1. A column of nulls has no array.

    A column of strings holds codes, and beside it lie its distinct strings in UTF-8, each ended by a NUL.
    """

    schema: pl.Schema
    size: int
    arrays: dict[str, np.ndarray]
    _decoded: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, frame: pl.DataFrame, schema: pl.Schema) -> Self:
        arrays = {}
        for name in schema.keys() & frame.columns:
            column = frame[name]
            if column.null_count() == frame.height:
                continue
            if schema[name].is_float():
                arrays[name] = column.cast(schema[name]).to_numpy(writable=True)
                continue
            if schema[name] in (pl.String, pl.Enum):
                strings = column.unique(maintain_order=True).drop_nulls().cast(pl.String)
                column = column.cast(pl.Enum(strings)).to_physical()
                arrays[name + _STRINGS] = _packed(strings.str.replace_all("\0", " ", literal=True).to_list())
            values = column.cast(pl.Int64).fill_null(-1).to_numpy()
            arrays[name] = values.astype(np.min_scalar_type(-1 - max(values.max(), 0)))
        return cls(schema, frame.height, arrays)

    @classmethod
    def of_codes(cls, schema: pl.Schema, name: str, codes: Ints, strings: list[str]) -> Self:
        """A table with one column of strings, which hold no NUL."""
        return cls(schema, len(codes), {name: codes, name + _STRINGS: _packed(strings)}, {name: strings})

    def to_record(self) -> Record:
        return Record("table", {"size": self.size}, self.arrays)

    @classmethod
    def from_record(cls, record: Record, schema: pl.Schema) -> Self:
        size, columns = int(record.settings["size"]), schema.keys() & record.arrays.keys()
        if size and not columns:
            raise ValueError("a table has no columns")
        for name in columns:
            array = record.arrays[name]
            check_array(array, array.dtype, size)
            if array.dtype.kind != ("f" if schema[name].is_float() else "i"):
                raise ValueError("a column has the wrong type")
        return cls(schema, size, record.arrays)

    def strings(self, name: str) -> list[str]:
        """What the column's codes stand for."""
        if name not in self._decoded:
            self._decoded[name] = bytes(self.arrays.get(name + _STRINGS, b"")).decode().split("\0")[:-1]
        return self._decoded[name]

    def cells(self, name: str, rows: Ints | slice = slice(None)) -> np.ndarray:
        """Part of a column, as it is stored."""
        null = np.nan if self.schema[name].is_float() else np.int8(-1)
        return (self.arrays[name] if name in self.arrays else np.broadcast_to(null, self.size))[rows]

    def values(self, name: str, rows: Ints | slice) -> list:
        """A few cells of floats or strings, as Python objects."""
        cells = self.cells(name, rows).tolist()
        if self.schema[name].is_float():
            return [cell if isfinite(cell) else None for cell in cells]
        strings = self.strings(name)
        return [strings[code] if code >= 0 else None for code in cells]

    def frame(self, rows: Ints | slice = slice(None)) -> pl.DataFrame:
        size = len(range(self.size)[rows] if isinstance(rows, slice) else rows)
        return pl.DataFrame([self._column(name, rows, size).alias(name) for name in self.schema])

    def _column(self, name: str, rows: Ints | slice, size: int) -> pl.Series:
        dtype = self.schema[name]
        if name not in self.arrays:
            return pl.Series(dtype=dtype).clear(size)
        values = self.arrays[name][rows]
        if dtype.is_float():
            return pl.Series(values, nan_to_null=True).cast(dtype)
        column = pl.Series(values).replace(-1, None)
        if name + _STRINGS in self.arrays:
            column = pl.Series(self.strings(name), dtype=pl.String).gather(column)
        return column.cast(dtype)


def _packed(strings: list[str]) -> np.ndarray:
    return np.frombuffer("\0".join([*strings, ""]).encode(), np.uint8)
