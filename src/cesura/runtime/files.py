"""Atomic writes, and the cache folder."""

import os
import re
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cesura.runtime.errors import CesuraError

PathLike = str | os.PathLike[str]
_DESCRIPTORS = {"/dev/stdout": 1, "/dev/stderr": 2}


def _descriptor(path: Path) -> int | None:
    numbered = re.fullmatch(r"/(?:dev|proc/self)/fd/(\d+)", str(path))
    return int(numbered[1]) if numbered else _DESCRIPTORS.get(str(path))


def is_stream(path: Path) -> bool:
    """Whether it is a pipe, a device, or a descriptor such as /dev/stdout, wherever the shell points that."""
    return _descriptor(path) is not None or path.is_fifo() or path.is_char_device()


def check_writable(path: PathLike) -> None:
    """Refuse an output file that cannot be written, so that a command fails before its long work."""
    path = Path(path).absolute()
    if path.is_dir():
        raise CesuraError("is a folder; give a file name", path)
    folder = next(parent for parent in path.parents if parent.exists())
    if not folder.is_dir() or not os.access(path if path.exists() else folder, os.W_OK):
        raise CesuraError("cannot be written; choose another place", path)


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yield a draft path, with the same ending, that replaces `path` only if the block succeeds."""
    check_writable(path)
    path = Path(path)
    if is_stream(path):
        with tempfile.TemporaryDirectory() as folder:
            yield (draft := Path(folder, path.name))
            _pour(draft, path)
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{secrets.token_hex(4)}.{path.name}")
    try:
        draft.touch()
        if path.exists():
            shutil.copymode(path, draft)
        mode = draft.stat().st_mode
        yield draft
        draft.chmod(mode)  # Some writers swap in a file of their own.
        draft.replace(path)
    except OSError as error:
        raise CesuraError(f"could not be written: {error.strerror or error}", path) from error
    finally:
        draft.unlink(missing_ok=True)


def _pour(draft: Path, stream: Path) -> None:
    """Opening a descriptor by its name would empty a file that the shell is appending to."""
    number = _descriptor(stream)
    with (
        draft.open("rb") as source,
        stream.open("wb") if number is None else os.fdopen(os.dup(number), "wb") as sink,
    ):
        shutil.copyfileobj(source, sink)


def cache_folder(name: str) -> Path:
    """A folder, private to the user, for results that can be computed again."""
    from platformdirs import user_cache_path

    root = Path(os.environ.get("CESURA_CACHE") or user_cache_path("cesura"))
    (root / name).mkdir(mode=0o700, parents=True, exist_ok=True)
    return root / name
