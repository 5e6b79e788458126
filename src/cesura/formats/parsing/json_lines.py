"""JSON Lines of any size, with faults that name their line."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from cesura.formats.parsing.file_names import opening_of
from cesura.formats.parsing.json_text import as_records, lenient_values, load_json
from cesura.runtime.blocks import text_blocks
from cesura.runtime.errors import CesuraError


def line_blocks(path: Path, encoding: str | None) -> Iterator[tuple[int, bytes]]:
    """Whole lines, with the number of the first. The file's first line comes alone, to show what it holds."""
    line, pieces = 1, []
    for piece in text_blocks(path, encoding):
        pieces.append(piece)
        if piece.endswith(b"\n"):
            block, pieces = b"".join(pieces), []
            if line == 1:
                yield line, block[: (stop := block.index(b"\n") + 1)]
                line, block = 2, block[stop:]
            yield line, block
            line += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))  # 4 times bytes.count


def record_blocks(path: Path, encoding: str | None) -> Iterator[tuple[int, bytes]]:
    """`line_blocks`; but an array, or objects that are spread over lines, get a line for each record."""
    if not _spans_lines(path):
        return line_blocks(path, encoding)
    lines = map(json.dumps, as_records(load_json(path, encoding)))
    return iter([(1, "\n".join(lines).encode())])


def read_records(path: Path, encoding: str | None) -> Iterator[Any]:
    """The values of JSON Lines or of an array, where their lines are not needed."""
    if _spans_lines(path):
        yield from as_records(load_json(path, encoding))
        return
    decoder = msgspec.json.Decoder()
    for line, block in line_blocks(path, encoding):
        try:
            yield from decoder.decode_lines(block)
        except (ValueError, RecursionError):
            yield from (value for _, value in objects(block, path, line))


def _spans_lines(path: Path) -> bool:
    return path.is_file() and bool(re.match(r"\s*(\[|\{[ \t]*\n)", opening_of(path)))


def objects(block: bytes, path: Path, first_line: int) -> Iterator[tuple[int, Any]]:
    for line, text in enumerate(block.decode().split("\n"), first_line):
        yield from ((line, value) for value in lenient_values(text, path, line))


def converted(value: Any, kind: Any, wanted: str, path: Path, line: int | None = None) -> Any:
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        raise CesuraError(f"{error}; give {wanted}", path, line) from None
