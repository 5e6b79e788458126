"""The JSON file that says what a stored folder holds, and in which version of its format."""

from pathlib import Path
from typing import TypeVar

import msgspec

from cesura.runtime.errors import CesuraError
from cesura.runtime.files import atomic_path
from cesura.runtime.text import read_bytes


class Versioned(msgspec.Struct, frozen=True):
    format_version: int


Kind = TypeVar("Kind", bound=Versioned)


def read_manifest(path: Path, kind: type[Kind], newest: int, remedy: str) -> Kind:
    """The version is read first, since a later one may have other fields."""
    content = read_bytes(path)
    try:
        version = msgspec.json.decode(content, type=Versioned).format_version
        if version > newest:
            raise CesuraError(f"has format version {version}; upgrade Cesura to open it", path)
        return msgspec.json.decode(content, type=kind)
    except (ValueError, RecursionError) as error:
        raise CesuraError(f"is damaged ({error}); {remedy}", path) from None


def write_manifest(manifest: Versioned, path: Path) -> None:
    with atomic_path(path) as draft:
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(manifest)))
