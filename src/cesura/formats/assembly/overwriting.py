"""Keeping outputs off the transcripts that they are made from."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from cesura.formats.assembly.discover import discover
from cesura.runtime.errors import CesuraError


def refuse_transcripts(paths: list[Path], targets: Iterable[Path], reading: dict[str, Any]) -> None:
    """Raise if writing one of the targets would replace a transcript that `read(paths, **reading)` reads."""
    existing = [target for target in targets if target.is_file()]
    if not (paths and existing):
        return
    found = discover(paths, reading.get("format"), reading.get("encoding"), go_on=True)
    inputs = {path.resolve() for path in (*paths, *found.formats)}
    for target in existing:
        if target.resolve() in inputs or target.resolve().parent in inputs:
            raise CesuraError("is part of the corpus being read; write to another name", target)
