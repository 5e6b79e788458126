"""Text files, a line at a time. It loads no table library."""

import re
from collections.abc import Iterator
from pathlib import Path

from cesura.formats.parsing.file_names import opening_of
from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike, atomic_path
from cesura.runtime.text import read_text

_ID_LIKE = re.compile(r"[\d_]|\w[-/.:]\w")
_SHARE_OF_IDS = 0.9


def numbered_lines(path: PathLike, encoding: str | None) -> Iterator[tuple[int, str]]:
    return enumerate(read_text(path, encoding).split("\n"), 1)


def first_tokens(path: Path) -> list[str]:
    """Of the lines that the file opens with."""
    return re.findall(r"(?m)^[ \t]*([^ \t\n]+)", opening_of(path))


def look_like_ids(tokens: list[str]) -> bool:
    return sum(bool(_ID_LIKE.search(token)) for token in tokens) > _SHARE_OF_IDS * len(tokens)


def bad_line(expected: str, found: str, path: PathLike, number: int) -> CesuraError:
    return CesuraError(
        f"expected {expected}, but found {found[:80]!r}; mend or remove the line", path, number
    )


def save_text(text: str, path: PathLike) -> None:
    with atomic_path(path) as draft:
        draft.write_text(text, encoding="utf-8")
