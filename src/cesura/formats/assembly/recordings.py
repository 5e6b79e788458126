"""Finding recordings by name, beside their transcripts or in a folder of audio."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path

import polars as pl

from cesura.audio.suffixes import AUDIO_SUFFIXES, UNREAD_SUFFIXES
from cesura.formats.assembly.folders import files_under
from cesura.runtime.errors import CesuraError
from cesura.runtime.threads import parallel_map

OVERRUN_SECONDS = 0.25  # recognisers round their times, and codecs pad or trim a file's end

_UNREAD = "/unread"  # ends the key of a recording in a format that cannot be read

Index = dict[str, list[Path]]


class Recordings:
    """`place` is a folder searched at every depth, or one recording. Without it, audio lies beside."""

    def __init__(self, place: Path | None):
        if place is not None and not place.exists():
            raise CesuraError("no such folder of recordings; check --audio", place)
        self.place = place
        self._given: Index | None = None
        if place is not None:
            self._given = _index(files_under(place.absolute()) if place.is_dir() else [place.absolute()])
        self._beside: dict[str, Index] = {}

    def any_near(self, transcript: str) -> bool:
        return bool(self._index_for(transcript))

    def find(self, stems: Iterable[str], transcript: str) -> Path | None:
        """The recording with the first of these stems that has one, whatever its case."""
        index = self._index_for(transcript)
        matches = next((index[key] for key in map(_key, stems) if key in index), None)
        if matches is None or len(matches) == 1:
            return matches[0] if matches else None
        closeness = {match: _shared_folder_names(Path(transcript).absolute(), match) for match in matches}
        most = max(closeness.values())
        closest = [match for match in matches if closeness[match] == most]
        if rival := next((match for match in closest if match.parent != closest[0].parent), None):
            message = f"its recording could be {closest[0]} or {rival}; give --audio a folder with only one"
            raise CesuraError(message, transcript)
        return min(closest, key=lambda match: AUDIO_SUFFIXES.index(match.suffix.lower()))

    def unreadable(self, stem: str, transcript: str) -> list[Path]:
        return self._index_for(transcript).get(_key(stem) + _UNREAD, [])

    def relocate(self, audio: pl.DataFrame) -> pl.DataFrame:
        """An imported corpus's table of audio, with each file that `place` holds found there."""
        paths = audio["path"].unique().to_list() if self.place else []
        moved = {old: str(new) for old in paths if (new := self.find([Path(old).name, Path(old).stem], old))}
        return audio.with_columns(pl.col("path").replace(moved)) if moved else audio

    def _index_for(self, transcript: str) -> Index:
        if self._given is not None:
            return self._given
        folder = os.path.dirname(transcript)  # noqa: PTH120 (this runs for every clip, and pathlib is slow)
        if folder not in self._beside:
            self._beside[folder] = _index(Path(folder).absolute().iterdir())
        return self._beside[folder]


def durations_and_channels(paths: list[Path]) -> dict[Path, tuple[float, int]]:
    if not paths:
        return {}
    from cesura.audio.read import audio_info

    paths = list(dict.fromkeys(paths))
    infos = parallel_map(audio_info, paths, "Opening recordings")
    return {path: (info.duration, info.channels) for path, info in zip(paths, infos, strict=True)}


def overrun_error(transcript: str, recording: Path | str, end: float, duration: float) -> CesuraError:
    message = f"has words until {end:.2f} s, but {recording} ends at {duration:.2f} s"
    return CesuraError(
        f"{message}; check that they belong together and that the recording is whole", transcript
    )


def _shared_folder_names(one: Path, other: Path) -> int:
    """How many folders, counted upwards from the files, have the same names."""
    pairs = zip(reversed(one.parent.parts), reversed(other.parent.parts), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def _key(name: str) -> str:
    """macOS may write an accent apart from its letter."""
    return unicodedata.normalize("NFC", name).lower()


def _index(files: Iterable[Path]) -> Index:
    index = defaultdict(list)
    for file in files:
        name = _key(file.name)
        if name.endswith(AUDIO_SUFFIXES):
            index[name].append(file)  # Some tools name a transcript call.wav.json.
            index[name.rpartition(".")[0]].append(file)
        elif name.endswith(UNREAD_SUFFIXES):
            index[name.rpartition(".")[0] + _UNREAD].append(file)
    return dict(index)
