"""The one file of an index that changes. It lists the segments, so replacing it commits an update."""

import re
import zlib
from pathlib import Path
from typing import Annotated, Self

import msgspec

from cesura.runtime.errors import CesuraError
from cesura.store.manifests import Versioned, read_manifest, write_manifest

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
        crc32 = 0
        with path.open("rb") as file:
            while block := file.read(1 << 16):
                crc32 = zlib.crc32(block, crc32)
        return cls(path.name, path.stat().st_size, crc32)


class Manifest(Versioned, frozen=True):
    language: str
    grams: bool  # whether sub-words are indexed
    parts: tuple[Part, ...]

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / NAME
        if not path.is_file():
            fault = "is not an index" if folder.exists() else "no such index"
            raise CesuraError(f"{fault}; make one with: cesura index CORPUS -o INDEX", folder)
        return read_manifest(path, cls, FORMAT_VERSION, "index again into a new folder")

    def write(self, folder: Path) -> None:
        write_manifest(self, folder / NAME)


def is_own(path: Path) -> bool:
    """Whether a file in an index's folder has a name that only Cesura gives."""
    return bool(_OWN.fullmatch(path.name))


def check_folder(folder: Path) -> None:
    """Refuse anything but an index, a new or empty folder, or what an interrupted first run has left."""
    if not folder.exists() or (folder / NAME).is_file():
        return
    if not folder.is_dir() or not all(is_own(path) or path.name == LOCK for path in folder.iterdir()):
        raise CesuraError("exists and is not an index; give a new or empty folder", folder)
