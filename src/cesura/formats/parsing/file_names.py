"""What a file is called, and how it opens. It loads no table library."""

import os
import re
from collections import Counter, defaultdict
from pathlib import Path

from cesura.audio.suffixes import AUDIO_SUFFIXES, UNREAD_SUFFIXES
from cesura.runtime.text import read_bytes

_OPENING_BYTES = 8192
_COMPRESSED = re.compile(r"\.(gz|bz2|xz|zst)$", re.IGNORECASE)


def bare_name(path: Path) -> str:
    """The file's name without the ending of its compression."""
    return _COMPRESSED.sub("", path.name)


def is_recording(name: str) -> bool:
    """By its ending, whether or not that kind can be read."""
    return name.lower().endswith(AUDIO_SUFFIXES + UNREAD_SUFFIXES)


def stem(path: Path) -> str:
    name = bare_name(path)
    return "stdin" if str(path) == "-" else name.rpartition(".")[0] or name


def names_from_paths(files: list[str]) -> dict[str, str]:
    """A file's stem, with as many of its folders as it takes to tell it from its namesakes."""
    namesakes = defaultdict(list)
    for file in files:
        namesakes[stem(Path(file))].append(file)
    names = {}
    for name, group in namesakes.items():
        if len(group) == 1:
            names[group[0]] = name
            continue
        folders = [Path(file).resolve().parent for file in group]
        common, sizes = os.path.commonpath(folders), Counter(folders)
        for file, folder in zip(group, folders, strict=True):
            own = Path(file).name if sizes[folder] > 1 else name
            names[file] = (folder.relative_to(common) / own).as_posix()
    return names


def opening_of(path: Path, size: int = _OPENING_BYTES) -> str:
    # Every pattern is ASCII, so dropping the other bytes suits all the usual encodings.
    content = read_bytes(path, size).replace(b"\0", b"")
    return content.lstrip(b"\xef\xbb\xbf\xfe\xff").decode("latin-1").replace("\r\n", "\n").replace("\r", "\n")
