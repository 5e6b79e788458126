"""Telling which of many transcripts are bad, so that the rest can be kept."""

from pathlib import Path

from cesura.formats.assembly.assemble import try_reading
from cesura.formats.assembly.recordings import Recordings
from cesura.runtime.errors import CesuraError
from cesura.runtime.failures import by_halving

MOST_BAD_FILES = 100


def bad_files(formats: dict[Path, str], audio: Path | None, encoding: str | None) -> dict[Path, CesuraError]:
    """Among files that failed together. Empty if too many are bad, or if a stream would be read again."""
    paths, recordings = list(formats), Recordings(audio)
    if len(paths) < 2 or not all(path.is_file() or path.is_dir() for path in paths):
        return {}

    def attempt(part: list[Path]) -> None:
        try_reading({path: formats[path] for path in part}, recordings, encoding)

    bad: dict[Path, CesuraError] = {}
    for half in paths[: len(paths) // 2], paths[len(paths) // 2 :]:
        for part, error in by_halving(attempt, half):
            if error:
                bad[part[0]] = error
            if len(bad) > MOST_BAD_FILES:
                return {}
    return bad
