"""The one file of an index that changes. It lists the segments, so replacing it commits an update."""

import re
import zlib
from functools import reduce
from pathlib import Path
from typing import Annotated, Self

import msgspec

from cesura.runtime.errors import CesuraError
from cesura.runtime.files import atomic_path
from cesura.runtime.text import read_bytes

NAME = "cesura-index.json"
LOCK = ".lock"
FORMAT_VERSION = 1
SEGMENT = r"segment-[0-9a-f]{16}\.cesura"
# What else Cesura writes in the folder: topic models, and drafts that an interrupted run has left.
_OWN = re.compile(rf"(\.[0-9a-f]{{8}}\.)?({SEGMENT}|(plsa|lda)-[0-9a-f]{{8}}\.cesura|{NAME})|\.tmp\w{{6}}")


class Part(msgspec.Struct, frozen=True):
    file: Annotated[str, msgspec.Meta(pattern=f"^{SEGMENT}$")]
    size: int
    crc32: int

    @classmethod
    def of(cls, path: Path) -> Self:
        with path.open("rb") as file:
            crc32 = reduce(
                lambda crc, block: zlib.crc32(block, crc), iter(lambda: file.read(1 << 16), b""), 0
            )
        return cls(path.name, path.stat().st_size, crc32)


class _Version(msgspec.Struct, frozen=True):
    format_version: int


class Manifest(_Version, frozen=True):
    language: str
    grams: bool  # whether sub-words are indexed
    parts: tuple[Part, ...]

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / NAME
        if not path.is_file():
            fault = "is not an index" if folder.exists() else "no such index"
            raise CesuraError(f"{fault}; make one with: cesura index CORPUS -o INDEX", folder)
        content = read_bytes(path)
        try:
            version = msgspec.json.decode(content, type=_Version).format_version
            if version > FORMAT_VERSION:
                raise CesuraError(f"has format version {version}; upgrade Cesura to open it", path)
            return msgspec.json.decode(content, type=cls)
        except (ValueError, RecursionError) as error:
            raise CesuraError(f"is damaged ({error}); index again into a new folder", path) from None

    def write(self, folder: Path) -> None:
        with atomic_path(folder / NAME) as draft:
            draft.write_bytes(msgspec.json.format(msgspec.json.encode(self)))


def is_own(path: Path) -> bool:
    """Whether a file in an index's folder has a name that only Cesura gives."""
    return bool(_OWN.fullmatch(path.name))


def check_folder(folder: Path) -> None:
    """Refuse anything but an index, a new or empty folder, or what an interrupted first run has left."""
    if not folder.exists() or (folder / NAME).is_file():
        return
    if not folder.is_dir() or not all(is_own(path) or path.name == LOCK for path in folder.iterdir()):
        raise CesuraError("exists and is not an index; give a new or empty folder", folder)
