"""A model on disk: one safetensors file, whose metadata holds a JSON tree of records."""

import json
import mmap
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike, atomic_path

FORMAT_VERSION = 1
_DTYPES = {"BOOL": "?"} | {
    f"{kind.upper()}{8 * size}": f"<{kind}{size}" for kind in "fiu" for size in (1, 2, 4, 8)
}
_HEADER_START = 8


@dataclass(frozen=True)
class Record:
    """What one model stores. `settings` is JSON; `parts` are the models that it is built on."""

    kind: str
    settings: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    parts: dict[str, "Record"] = field(default_factory=dict)


def write_record(record: Record, path: PathLike) -> None:
    arrays: dict[str, np.ndarray] = {}

    def describe(record: Record, prefix: str) -> dict[str, Any]:
        arrays.update({prefix + name: np.asarray(a, order="C") for name, a in record.arrays.items()})
        parts = {name: describe(part, f"{prefix}{name}/") for name, part in record.parts.items()}
        return {"kind": record.kind, "settings": record.settings, "arrays": [*record.arrays], "parts": parts}

    tree = json.dumps({"version": FORMAT_VERSION, "model": describe(record, "")})
    with atomic_path(path) as draft:
        try:
            save_file(arrays, draft, metadata={"cesura": tree})
        except SafetensorError as error:
            raise CesuraError(f"could not be written: {error}", path) from error


def is_record_file(path: PathLike) -> bool:
    with Path(path).open("rb") as file:
        return file.read(_HEADER_START + 2)[_HEADER_START - 1 :] == b'\0{"'


def read_record(path: PathLike) -> Record:
    """Open a model file. Its arrays are memory-mapped, so only the pages in use are read."""

    def build(node: dict[str, Any], prefix: str) -> Record:
        parts = {name: build(part, f"{prefix}{name}/") for name, part in node["parts"].items()}
        return Record(node["kind"], node["settings"], {n: arrays[prefix + n] for n in node["arrays"]}, parts)

    try:
        with safe_open(path, "numpy") as checked:
            tree = json.loads(checked.metadata()["cesura"])
        if tree["version"] > FORMAT_VERSION:
            raise CesuraError(f"has format version {tree['version']}; upgrade Cesura to open it", path)
        arrays = _map_arrays(Path(path))
        return build(tree["model"], "")
    except (SafetensorError, AttributeError, KeyError, RecursionError, TypeError, ValueError) as error:
        raise CesuraError("is truncated or not a Cesura model; copy or train it again", path) from error


def _map_arrays(path: Path) -> dict[str, np.ndarray]:
    """safetensors' own NumPy loader copies every array, so take views at the offsets that it has checked."""
    with path.open("rb") as file:
        # Copy-on-write: Numba would compile each kernel a second time for read-only arrays.
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
    header_end = _HEADER_START + int.from_bytes(data[:_HEADER_START], "little")
    header = json.loads(data[_HEADER_START:header_end])
    del header["__metadata__"]
    body = np.frombuffer(data, np.uint8, offset=header_end)
    return {
        name: body[slice(*entry["data_offsets"])].view(_DTYPES[entry["dtype"]]).reshape(entry["shape"])
        for name, entry in header.items()
    }
