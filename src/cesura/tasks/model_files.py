"""Finding and opening model files of any kind."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike
from cesura.store.records import Record, is_record_file, read_record

_BUNDLED = Path(__file__).parents[1] / "bundled"


def locate(name: PathLike) -> Path:
    """A file, or a bundled model by its name."""
    path = Path(name)
    bundled = {file.stem: file for file in sorted(_BUNDLED.glob("*.cesura"))}
    if str(name) in bundled and not path.is_file():
        return bundled[str(name)]
    if path.is_dir() or not path.exists():
        fault = "is a folder" if path.is_dir() else "does not exist"
        names = f", or one of the names {', '.join(bundled)}" if bundled else ""
        raise CesuraError(f"{fault}; give a model file or an ARPA file{names}", path)
    return path


def record_of(path: Path) -> Record | None:
    """None for anything but a Cesura file. A pipe is left unread."""
    return read_record(path) if path.is_file() and is_record_file(path) else None


@contextmanager
def named_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise CesuraError(f"is damaged or too new ({error}); copy or train it again", path) from error


def load(model: Any) -> Any:
    """Open a language or acoustic model, from its file or its bundled name. A model passes through."""
    if not isinstance(model, str | os.PathLike):
        return model
    if (record := record_of(locate(model))) and record.kind == "acoustic":
        from cesura.tasks.acoustic import load_acoustic

        return load_acoustic(model)
    from cesura.tasks.models import load as load_language_model

    return load_language_model(model)
