"""JSON Lines of any size, with faults that name their line."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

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


def objects(block: bytes, path: Path, first_line: int) -> Iterator[tuple[int, Any]]:
    for line, text in enumerate(block.split(b"\n"), first_line):
        if text.strip():
            yield line, decoded(text.decode(), path, line)


def decoded(text: str, path: Path, first_line: int = 1) -> Any:
    """Python's own decoder, since it accepts the -Infinity that Python writes."""
    try:
        value = json.loads(text)
        if "\\ud" in text or "\\uD" in text:
            json.dumps(value, ensure_ascii=False).encode()  # Half of a character cannot be stored.
    except (ValueError, RecursionError) as error:
        reason, line = getattr(error, "msg", error), first_line + getattr(error, "lineno", 1) - 1
        raise CesuraError(
            f"is cut short or is not JSON ({reason}); copy or export it again", path, line
        ) from None
    return value


def converted(value: Any, kind: Any, wanted: str, path: Path, line: int | None = None) -> Any:
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        raise CesuraError(f"{error}; give {wanted}", path, line) from None
