"""`pitch`: the F0 track of a recording."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cesura.audio.cache import channel_tracks, file_tracks
from cesura.audio.find import find_recordings
from cesura.audio.read import audio_info
from cesura.audio.tracks import FRAMES_PER_SECOND
from cesura.runtime.arrays import Floats
from cesura.runtime.errors import CesuraError
from cesura.runtime.failures import Failures
from cesura.runtime.files import PathLike, atomic_path, check_writable
from cesura.runtime.threads import spans

if TYPE_CHECKING:
    import polars as pl

_HEADER = b"time,f0"
_ROWS_AT_ONCE = 50_000


def pitch(audio: PathLike, *, channel: int | None = None, causal: bool = False) -> pl.DataFrame:
    """A row every 10 ms: `time` in seconds, and `f0` in Hz, null when unvoiced.

    `channel` counts from 0, and None is the mean of all channels. Offline, `time` is the middle of the
    frame; causally, it is the frame's end, and nothing later has been heard.
    """
    import polars as pl  # Writing files does without it, and starts a fifth sooner.

    f0 = channel_tracks(audio, channel, causal=causal).f0.astype(float)
    return pl.DataFrame({"time": _times(len(f0), causal), "f0": f0.round(2)}, nan_to_null=True)


def write_pitch(sources: Iterable[PathLike], folder: PathLike, *, causal: bool = False) -> list[Path]:
    """Write STEM.csv for each recording, and STEM.ch1.csv and so on where it has several channels."""
    failures = Failures()
    plans = failures.opened(
        partial(_targets, folder=Path(folder)), map(Path.absolute, find_recordings(sources))
    )
    owners: dict[str, Path] = {}
    for path, targets in plans.items():
        for target in targets:
            # Names that differ only in case are one file on some disks.
            if (owner := owners.setdefault(target.name.casefold(), path)) != path:
                raise CesuraError(f"and {owner} would both be written to {target}; run them apart", path)
            _check_replaceable(target)

    for path, tables in failures.map(partial(_tables, causal), plans, "Pitch"):
        for target, table in zip(plans[path], tables, strict=True):
            with atomic_path(target) as draft:
                draft.write_bytes(table)
    failures.check()
    return [target for targets in plans.values() for target in targets]


def _tables(causal: bool, path: Path) -> list[bytes]:
    tracks = [channel_tracks(path, None, causal=causal)]
    tracks += file_tracks(path, causal=causal) if audio_info(path).channels > 1 else []
    return [_as_csv(_times(len(track.f0), causal), track.f0) for track in tracks]


def _times(frames: int, causal: bool) -> Floats:
    return (np.arange(frames) + (1 if causal else 0.5)) / FRAMES_PER_SECOND


def _as_csv(times: Floats, f0: Floats) -> bytes:
    lines = [_HEADER + b"\n"]
    for rows in spans(len(f0), _ROWS_AT_ONCE):
        cells = tuple(np.column_stack([times[rows], f0[rows]]).ravel().tolist())
        lines.append((b"%.3f,%.2f\n" * (len(cells) // 2) % cells).replace(b"nan", b""))
    return b"".join(lines)


def _targets(path: Path, folder: Path) -> list[Path]:
    channels = audio_info(path).channels
    endings = ["", *(f".ch{number}" for number in range(1, channels + 1) if channels > 1)]
    return [folder / f"{path.stem}{ending}.csv" for ending in endings]


def _check_replaceable(target: Path) -> None:
    """A transcript often has its recording's stem too."""
    check_writable(target)
    if target.is_file():
        with target.open("rb") as file:
            if file.readline(100).strip() not in (b"", _HEADER):
                raise CesuraError("exists and is not a pitch track; write to another folder", target)
