"""JSON Lines of any size, with faults that name their line."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from cesura.formats.parsing.file_names import opening_of
from cesura.formats.parsing.json_text import load_json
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
    if not (path.is_file() and re.match(r"\s*(\[|\{[ \t]*\n)", opening_of(path))):
        return line_blocks(path, encoding)
    records = load_json(path, encoding)
    lines = map(json.dumps, records if isinstance(records, list) else [records])
    return iter([(1, "\n".join(lines).encode())])


def objects(block: bytes, path: Path, first_line: int) -> Iterator[tuple[int, Any]]:
    for line, text in enumerate(block.split(b"\n"), first_line):
        if text.strip():
            yield line, _decoded(text.decode(), path, line)


def _decoded(text: str, path: Path, line: int) -> Any:
    """Python's own decoder, since it accepts the -Infinity that Python writes."""
    try:
        value = json.loads(text)
        if "\\ud" in text or "\\uD" in text:
            json.dumps(value, ensure_ascii=False).encode()  # Half of a character cannot be stored.
    except (ValueError, RecursionError) as error:
        reason = getattr(error, "msg", error)
        raise CesuraError(
            f"is cut short or is not JSON ({reason}); copy or export it again", path, line
        ) from None
    return value


def converted(value: Any, kind: Any, wanted: str, path: Path, line: int | None = None) -> Any:
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        raise CesuraError(f"{error}; give {wanted}", path, line) from None
