"""Keeping outputs off the transcripts that they are made from."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from cesura.formats.assembly.derived import has_own_header
from cesura.formats.assembly.discover import discover
from cesura.runtime.errors import CesuraError


def refuse_transcripts(paths: list[Path], targets: Iterable[Path], reading: dict[str, Any]) -> None:
    """Raise if writing one of the targets would replace a transcript that `read(paths, **reading)` reads."""
    existing = [target for target in targets if target.is_file()]
    if not (paths and existing):
        return
    found = discover(paths, reading.get("format"), reading.get("encoding"), go_on=True)
    unread = {path.resolve() for path in found.passed_over}
    earlier_results = {each for each in existing if each.resolve() in unread and has_own_header(each)}
    refuse_among([*paths, *found.formats], (each for each in existing if each not in earlier_results))


def refuse_among(inputs: Iterable[Path], targets: Iterable[Path]) -> None:
    """Raise if a target exists, and is one of the inputs or lies directly in one."""
    if existing := [target for target in targets if target.is_file()]:
        inputs = {path.resolve() for path in inputs}
        for target in existing:
            if target.resolve() in inputs or target.resolve().parent in inputs:
                raise CesuraError("is part of the corpus being read; write to another name", target)
