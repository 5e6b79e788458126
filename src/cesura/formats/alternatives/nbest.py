"""N-best lists as JSON Lines: an object for each utterance, with `id`, `conversation` and `hyps`."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
import polars as pl

from cesura.formats.parsing.json_lines import converted, objects, record_blocks
from cesura.hypotheses.nbest import HYPOTHESES, UTTERANCES, NBestLists
from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike, atomic_path

_DECIMALS = 4
_MOST_KEYS = 200
_TIMES = list[float | None] | None
_KNOWN: dict[str, Any] = {"text": str, "starts": _TIMES, "ends": _TIMES}
_KNOWN |= dict.fromkeys(("score", "acoustic", "language"), float | None)
Name = str | Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]


class Utterance(msgspec.Struct, kw_only=True, gc=False):
    id: Name
    conversation: Name | None = None
    speaker: Name | None = None
    channel: Annotated[int, msgspec.Meta(ge=0, le=255)] | None = None
    start: float | None = None
    end: float | None = None
    prompt: str | None = None
    ref: str | None = None


def _utterance_table(records: Sequence[Utterance]) -> pl.DataFrame:
    """Names may be numbers."""
    columns = {name: list(map(attrgetter(name), records)) for name in UTTERANCES}
    return pl.DataFrame(columns, UTTERANCES, strict=False)


class _Decoder:
    """Decodes a hypothesis into just the keys that the file has shown so far, which is much the fastest."""

    def __init__(self, path: Path):
        self.path, self.types = path, {"text": _KNOWN["text"]}
        self._define()

    def _define(self) -> None:
        self.fields = {f"key{place}": key for place, key in enumerate(self.types)}
        fields = [(field, self.types[key], None) for field, key in self.fields.items()][1:]
        self.rival: Any = msgspec.defstruct(
            "Rival", [("key0", str), *fields], rename=self.fields, forbid_unknown_fields=True, gc=False
        )
        listed = [("hyps", list[self.rival])]  # type: ignore[name-defined]
        self.record = msgspec.defstruct("List", listed, bases=(Utterance,), kw_only=True, gc=False)
        self.quick = msgspec.json.Decoder(self.record)

    def decode(self, block: bytes, first_line: int) -> list[Any]:
        try:
            return self.quick.decode_lines(block)
        except (msgspec.DecodeError, RecursionError):
            return list(self._learn(block, first_line))

    def _learn(self, block: bytes, first_line: int) -> Iterator[Any]:
        """Finds new keys, takes a bare string for a hypothesis, and names the line of any fault."""
        found = list(objects(block, self.path, first_line))
        for line, record in found:
            if isinstance(record, dict) and isinstance(rivals := record.get("hyps"), list):
                rivals[:] = [{"text": each} if isinstance(each, str) else each for each in rivals]
                for key, value in chain.from_iterable(
                    each.items() for each in rivals if isinstance(each, dict)
                ):
                    if key not in self.types and value is not None:
                        self.types[key] = _KNOWN.get(
                            key, float | None if type(value) in (int, float) else Any
                        )
                rivals[:] = [_known(each) if isinstance(each, dict) else each for each in rivals]
            if len(self.types) > _MOST_KEYS:
                raise CesuraError(f"its hypotheses have over {_MOST_KEYS} keys; remove some", self.path, line)
        try:
            self._define()
        except ValueError as error:
            raise CesuraError(f"a hypothesis has an unusable key ({error}); rename it", self.path) from None
        wanted = "an object with 'id' and 'hyps', each with 'text' and 'score'"
        return (converted(record, self.record, wanted, self.path, line) for line, record in found)

    def take_columns(self, records: list[Any]) -> dict[str, pl.Series]:
        """Leaves each record with its number of hypotheses in their place, so that they can be freed."""
        rivals: list[Any] = []
        for record in records:
            rivals += record.hyps or [self.rival("")]
            record.hyps = len(record.hyps) or 1
        columns = {}
        for field, key in self.fields.items():
            if self.types[key] is not Any and key != "utterance":
                values = list(map(attrgetter(field), rivals))
                columns[key] = _lists(values) if self.types[key] is _TIMES else _column(values, key)
        return columns


def _column(values: list[Any], key: str) -> pl.Series:
    return pl.Series(values, dtype=pl.String if key == "text" else pl.Float64)


def _lists(values: list[Any]) -> pl.Series:
    """Polars would make a Series for each list. It is ten times as fast at reading them from JSON."""
    lines = msgspec.json.Encoder().encode_lines([{"times": value} for value in values])
    return pl.read_ndjson(lines, schema={"times": HYPOTHESES["starts"]}).to_series()


def read_nbest(path: Path, encoding: str | None) -> NBestLists:
    """Any other key of a hypothesis that holds a number becomes a column."""
    decoder, records, parts = _Decoder(path), [], []
    for line, block in record_blocks(path, encoding):
        if batch := decoder.decode(block, line):
            parts.append(pl.DataFrame(decoder.take_columns(batch)))
            records += batch
    if not records:
        raise CesuraError("holds no N-best lists; check that it was written in full", path)
    owners = np.repeat(np.arange(len(records), dtype=np.uint32), [record.hyps for record in records])
    hypotheses = pl.concat(parts, how="diagonal").with_columns(utterance=owners)
    return NBestLists.of_tables(_utterance_table(records), hypotheses)


def write_nbest(lists: NBestLists, path: PathLike) -> None:
    """What is unknown is left out."""
    sizes = lists.hypotheses["utterance"].rle().struct.field("len")
    rivals = _plain(lists.hypotheses.drop("utterance")).iter_rows(named=True)
    with atomic_path(path) as draft, draft.open("wb") as file:
        for utterance, size in zip(_plain(lists.utterances).iter_rows(named=True), sizes, strict=True):
            record = _known(utterance) | {"hyps": [_known(each) for each in islice(rivals, size)]}
            file.write(msgspec.json.encode(record) + b"\n")


def _plain(table: pl.DataFrame) -> pl.DataFrame:
    used = table.select(column for column in table if column.null_count() < table.height)
    return used.with_columns(pl.col(pl.Float64).round(_DECIMALS))


def _known(row: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in row.items() if value is not None}
