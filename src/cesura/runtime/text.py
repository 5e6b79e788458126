"""Text files, compressed or not, as strings."""

import io
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike

# In order of preference. One single-byte encoding only: on a short file, a choice among them is a guess.
_USUAL_ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252"]
_MOST_CHAOS = 0.7  # any bytes decode as cp1252, but another script comes out as a mess
LARGEST_FILE_BYTES = 2 << 30
LARGEST_EXPANSION = 200
_FREE_BYTES = 16 << 20  # Up to here, any expansion is harmless.
_PIECE_BYTES = 1 << 20
NOT_TEXT = "is not text in a known encoding; save it as UTF-8, or give --encoding"


class _Unpacking(io.RawIOBase):
    """Stops a compression bomb after its first megabytes."""

    def __init__(self, unpacked: Any, stored: Any, path: PathLike):
        self._unpacked, self._stored, self._path, self._size = unpacked, stored, path, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._unpacked.readinto(buffer)
        self._size += count
        refuse_bomb(self._path, self._stored.tell(), self._size)
        return count


@contextmanager
def open_bytes(path: PathLike) -> Iterator[BinaryIO]:
    """The file's content after any decompression. "-" is standard input."""
    from xopen import xopen

    try:
        with ExitStack() as stack:
            stored = (
                stack.enter_context(Path(path).open("rb"))
                if str(path) != "-" and Path(path).is_file()
                else None
            )
            file = stack.enter_context(xopen(stored or str(path), "rb", threads=0))
            yield file if stored in (None, file) else io.BufferedReader(_Unpacking(file, stored, path))
    except FileNotFoundError:
        raise CesuraError("no such file or folder; check the name", path) from None
    except (CesuraError, MemoryError):
        raise
    except Exception as error:  # Each decompressor has a class of its own.
        reason = getattr(error, "strerror", None) or f"it is cut short or damaged ({error}); copy it again"
        raise CesuraError(f"cannot be read: {reason}", path) from None


def read_bytes(path: PathLike, limit: int | None = None) -> bytes:
    """The first `limit` bytes, or else all of a file that is within the limits on size."""
    with open_bytes(path) as file:
        if limit is not None:
            return file.read(limit)
        pieces, size = list[bytes](), 0
        stored = Path(path).stat().st_size if Path(path).is_file() else 0
        while max(size, stored) <= LARGEST_FILE_BYTES:
            if not (piece := file.read(_PIECE_BYTES)):
                return b"".join(pieces)
            pieces.append(piece)
            size += len(piece)
    raise CesuraError(f"is over the limit of {LARGEST_FILE_BYTES >> 30} GB a file; split it", path)


def refuse_bomb(path: PathLike, stored: int, unpacked: int) -> None:
    """Transcripts shrink some 3 to 50 times. Far more is a file made to fill the memory."""
    if unpacked > max(_FREE_BYTES, LARGEST_EXPANSION * stored):
        message = f"unpacks to over {LARGEST_EXPANSION} times its size; if you trust it, decompress it first"
        raise CesuraError(message, path)


def encoding_of(content: bytes, encoding: str | None = None) -> str | None:
    """The first usual encoding that the bytes are valid in, or the given one if they are; else None."""
    from charset_normalizer import from_bytes

    choices = [encoding.lower().removesuffix("-sig")] if encoding else _USUAL_ENCODINGS
    matches = from_bytes(content, steps=2, chunk_size=256, cp_isolation=choices, threshold=float("inf"))
    valid = [
        match.encoding
        for match in matches
        if encoding or match.encoding != "cp1252" or match.chaos < _MOST_CHAOS
    ]
    return min(valid, key=None if encoding else choices.index, default=None)


def read_text(path: PathLike, encoding: str | None = None) -> str:
    """The file's text, with no byte-order mark, and every line ending in a line feed."""
    return as_text(read_bytes(path), path, encoding)


def as_text(content: bytes, path: PathLike, encoding: str | None = None) -> str:
    codec = encoding_of(content, encoding)
    if codec is None:
        raise CesuraError(f"is not {encoding} text; check --encoding" if encoding else NOT_TEXT, path)
    text = content.decode(codec).removeprefix("\ufeff")
    if "\0" in text:
        message = "holds a NUL character; remove it, or give --encoding utf-16-le if the file is UTF-16"
        raise CesuraError(message, path, text.count("\n", 0, text.index("\0")) + 1)
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
