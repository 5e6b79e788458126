"""Telling which of many transcripts are bad, so that the rest can be kept."""

from pathlib import Path

from cesura.formats.assemble import try_reading
from cesura.formats.recordings import Recordings
from cesura.runtime.errors import CesuraError

MOST_BAD_FILES = 100


def bad_files(formats: dict[Path, str], audio: Path | None, encoding: str | None) -> dict[Path, CesuraError]:
    """Files are read in bulk, so a set that fails is halved until each fault has its file.

    Nothing is reported if there are too many bad files to be exceptions, or a stream cannot be read again.
    """
    paths, recordings = list(formats), Recordings(audio)
    if len(paths) < 2 or not all(path.is_file() or path.is_dir() for path in paths):
        return {}
    bad: dict[Path, CesuraError] = {}
    waiting = [paths[len(paths) // 2 :], paths[: len(paths) // 2]]
    while waiting and len(bad) <= MOST_BAD_FILES:
        part = waiting.pop()
        try:
            try_reading({path: formats[path] for path in part}, recordings, encoding)
        except CesuraError as error:
            if len(part) == 1:
                bad[part[0]] = error.with_traceback(None)
            else:
                waiting += [part[len(part) // 2 :], part[: len(part) // 2]]
    return bad if len(bad) <= MOST_BAD_FILES else {}
