"""From the files and folders that a user names to transcript files and their formats."""

import glob
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from cesura.formats.assembly.folders import file_identity, transcripts_in
from cesura.formats.assembly.recognise import EMPTY, FOLDER, meeting_files, recognise
from cesura.formats.parsing.file_names import bare_name
from cesura.formats.parsing.text_lines import numbered_lines
from cesura.formats.transcripts.registry import format_named
from cesura.runtime.errors import CesuraError


@dataclass
class Found:
    formats: dict[Path, str] = field(default_factory=dict)
    passed_over: list[Path] = field(default_factory=list)
    refused: list[CesuraError] = field(default_factory=list)  # only if asked to go on past them


def discover(paths: Iterable[Path], format: str | None, encoding: str | None, go_on: bool = False) -> Found:
    """Each file once, in the order given. A folder's files come in order of name."""
    found, format = Found(), format and format_named(format)
    for path in chain.from_iterable(map(_expand, paths)):
        try:
            found.formats |= _formats_at(path, format, encoding, found.passed_over)
        except CesuraError as error:
            if not (go_on and path.is_file()):
                raise
            found.refused.append(error)
    for path in found.formats:
        if re.search("[\udc80-\udcff]", str(path)):
            raise CesuraError("its name is not valid UTF-8; rename it", path)
    if len(found.formats) > 1:
        once = {file_identity(path): path for path in reversed(found.formats)}
        kept = set(once.values())
        found.formats = {path: kind for path, kind in found.formats.items() if path in kept}
    return found


def _formats_at(
    path: Path, format: str | None, encoding: str | None, passed_over: list[Path]
) -> dict[Path, str]:
    if path.is_file() and not path.stat().st_size:
        raise CesuraError(EMPTY, path)
    kind = format if format and not path.is_dir() else recognise(path)
    if kind == FOLDER:
        return transcripts_in(path, format, passed_over)
    if kind == "nxt" and not bare_name(path).lower().endswith(".xml"):
        return dict.fromkeys(_listed_meetings(path, encoding), kind)
    return {path: kind}


def _expand(path: Path) -> list[Path]:
    """A pattern that no shell has expanded stands for its matches."""
    matches = [] if path.exists() else sorted(glob.glob(str(path), recursive=True))  # noqa: PTH207
    return [Path(match) for match in matches] or [path]


def _listed_meetings(path: Path, encoding: str | None) -> Iterator[Path]:
    files = meeting_files(path.parent)
    for number, line in numbered_lines(path, encoding):
        for name in line.partition("#")[0].split():
            if name not in files:
                raise CesuraError(
                    f"the NXT corpus beside this list has no {name!r}; mend the line", path, number
                )
            yield from files[name]
