"""The recordings that a transcript itself names. Commands are never run, and addresses never fetched."""

import os
import re
from collections import defaultdict
from pathlib import Path

import polars as pl

from cesura.audio.suffixes import UNREAD_SUFFIXES
from cesura.formats.assembly.recordings import Recordings

# For each conversation and each channel of it (None: all), the file and the channel in that file.
Listed = dict[str, dict[int | None, tuple[Path, int | None]]]

# These two commands only decode a file, which can be read as it is.
_DECODER = re.compile(
    r"(?:\S*/)?(?:flac(?: -[cds]+| --silent| --stdout| --decode)+"
    r"|sph2pipe(?: -f (?:wav|rif)| -p| -c (?P<channel>[12]))*) (?P<path>[^\s|-][^\s|]*) ?\|"
)
_FOLDERS_ABOVE = 4
_NEVER_RUN = (
    "recordings made by a command, which Cesura never runs: {count:,} (the first is {name} in {file}); "
    "to use them, save each as {name}.wav and so on, and give their folder as --audio"
)
_MISSING = "recordings listed but not found: {count:,} (the first is {location} in {file}); give --audio"


def locate(listed: pl.DataFrame, recordings: Recordings) -> Listed:
    found: Listed = defaultdict(dict)
    bases = {file: _bases(file) for file in listed["file"].unique()}
    for name, channel, location, inner, file in listed.iter_rows():
        if location.endswith("|"):
            if not (decoder := _DECODER.fullmatch(" ".join(location.split()))):
                continue
            location, inner = decoder["path"], int(decoder["channel"]) - 1 if decoder["channel"] else inner
        if path := _find(location, bases[file], recordings):
            found[name].setdefault(channel, (path, inner))
    return dict(found)


def unheard(listed: pl.DataFrame, audio: pl.DataFrame, voices: pl.DataFrame) -> list[str]:
    """Warnings for the listed conversations that have ended up with no audio."""
    lost = listed.join(voices, on="conversation", how="semi", maintain_order="left")
    lost = lost.join(audio, on="conversation", how="anti", maintain_order="left")
    lost = lost.unique("conversation", keep="first", maintain_order=True).rename({"conversation": "name"})
    command = pl.col("location").str.ends_with("|")
    parts = {_NEVER_RUN: lost.filter(command), _MISSING: lost.filter(~command)}
    return [
        note.format(count=len(part), **part.row(0, named=True)) for note, part in parts.items() if len(part)
    ]


def _bases(manifest: str) -> list[str]:
    """A relative path counts from the manifest's folder, its recipe's folder above, or the current one."""
    folders = Path(os.path.normpath(Path(manifest).absolute())).parents[:_FOLDERS_ABOVE]
    return list(dict.fromkeys(map(str, [*folders, Path.cwd()])))


def _find(location: str, bases: list[str], recordings: Recordings) -> Path | None:
    """In `--audio`, or else at the path from one of the bases. Pathlib is too slow for every clip."""
    location = location.replace("\\", "/")
    name = location.rpartition("/")[2]
    if recordings.place and (path := recordings.find([name, name.rpartition(".")[0]], location)):
        return path
    if not name.lower().endswith(UNREAD_SUFFIXES):
        for base in bases[: 1 if location.startswith("/") else None]:
            if os.path.isfile(whole := os.path.join(base, location)):  # noqa: PTH113, PTH118
                return Path(whole)
    return None
