"""The paths that a task is given."""

import os
from collections.abc import Iterable
from pathlib import Path

from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike

Paths = PathLike | Iterable[PathLike]


def path_list(given: Paths) -> list[Path]:
    """From one path or several."""
    return [Path(given)] if isinstance(given, str | os.PathLike) else list(map(Path, given))


def spare_inputs(inputs: Iterable[object], outputs: Iterable[Path]) -> None:
    """Refuse to replace an input, or a file in an input folder. Inputs that are not paths are passed over."""
    read = {Path(each).resolve() for each in inputs if isinstance(each, str | os.PathLike)}
    for path in outputs:
        if path.exists() and not read.isdisjoint([path.resolve(), *path.resolve().parents]):
            raise CesuraError("is one of the inputs; write to another name", path)
