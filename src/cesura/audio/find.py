"""The recordings that a command line names."""

from collections.abc import Iterable
from pathlib import Path

from cesura.audio.suffixes import AUDIO_SUFFIXES, CONTAINER_SUFFIXES
from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike


def find_recordings(sources: Iterable[PathLike], suffixes: tuple[str, ...] = AUDIO_SUFFIXES) -> list[Path]:
    """The files named, and those with the suffixes under the folders named, each once."""
    found: dict[Path, Path] = {}
    for source in map(Path, sources):
        paths = [source]
        if source.is_dir():
            paths = _in_folder(source, suffixes)
        if not paths:
            raise CesuraError(f"holds no recordings; their names end in {', '.join(suffixes)}", source)
        found |= {path.resolve(): path for path in paths}
    return list(found.values())


def _in_folder(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """A video counts even if it cannot be read, so that it is named; but not beside its own sound track."""
    files = sorted(folder.rglob("[!.]*"))
    videos = CONTAINER_SUFFIXES if suffixes == AUDIO_SUFFIXES else ()
    plain = {path for path in files if path.suffix.lower() in suffixes and path.suffix.lower() not in videos}
    stems = {path.with_suffix("") for path in plain}
    return [
        path
        for path in files
        if path in plain or (path.suffix.lower() in videos and path.with_suffix("") not in stems)
    ]
