"""Text files, a line at a time. It loads no table library."""

from collections.abc import Iterator

from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike, atomic_path
from cesura.runtime.text import read_text


def numbered_lines(path: PathLike, encoding: str | None) -> Iterator[tuple[int, str]]:
    return enumerate(read_text(path, encoding).split("\n"), 1)


def bad_line(expected: str, found: str, path: PathLike, number: int) -> CesuraError:
    return CesuraError(
        f"expected {expected}, but found {found[:80]!r}; mend or remove the line", path, number
    )


def save_text(text: str, path: PathLike) -> None:
    with atomic_path(path) as draft:
        draft.write_text(text, encoding="utf-8")
