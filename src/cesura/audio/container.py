"""The first sound track of an m4a or video file, through PyAV, with the part of `SoundFile` that is used."""

from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

import av
import numpy as np

from cesura.audio.read import CUT_OFF
from cesura.runtime.arrays import Floats
from cesura.runtime.errors import CesuraError

# Playlists and their like are left out, since FFmpeg would open the other files and addresses in them.
_OPTIONS = {
    "format_whitelist": "mov,matroska,aac,asf,amr,avi,mpeg,mpegts,ogg,mp3,wav,flac",
    "protocol_whitelist": "none",
}
_INDEXED = ("mov", "matroska")  # Other formats are decoded from their start.
_SLACK_SECONDS = 0.25  # Codecs pad or trim a track's end.
_GAP_SECONDS = 0.05
_ROUNDING_SECONDS = 0.002
_RUN_UP_SECONDS = 0.5  # A decoder needs earlier packets before its output is right.
_LONGEST_GAP_SECONDS = 3600


class SoundTrack:
    """Time runs from the track's first sample, as it does for recognisers. A gap in the track is silence."""

    format, subtype = "container", "FLOAT"

    def __init__(self, path: Path):
        self._path, status = path, path.stat()
        self.samplerate, self.channels, self._origin, self._lead, self.frames = _measure(
            path, status.st_mtime_ns, status.st_size
        )
        self._position, self._rest = 0, np.empty((0, self.channels), np.float32)
        self._pieces = self._decode(0)

    def __enter__(self) -> "SoundTrack":
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._pieces.close()

    def seek(self, frame: int) -> None:
        if frame != self._position:
            self.close()
            self._position, self._rest, self._pieces = frame, self._rest[:0], self._decode(frame)

    def read(self, frames: int, dtype: str, always_2d: bool) -> Floats:
        block = np.zeros((min(frames, self.frames - self._position), self.channels), dtype)
        filled = 0
        while filled < len(block):
            if not len(self._rest):
                if (piece := next(self._pieces, None)) is None:
                    break
                self._rest = piece
            part, self._rest = self._rest[: len(block) - filled], self._rest[len(block) - filled :]
            block[filled : filled + len(part)] = part
            filled += len(part)
        if filled < len(block) and self._position + filled < self.frames - _SLACK_SECONDS * self.samplerate:
            raise CesuraError(CUT_OFF, self._path)
        self._position += len(block)
        return block

    def _on_grid(self, stated: int, size: int) -> int:
        """Matroska rounds its times to milliseconds, but packets of one size start at known samples."""
        exact = self._lead + round((stated - self._lead) / max(size, 1)) * size
        return exact if abs(exact - stated) <= _ROUNDING_SECONDS * self.samplerate else stated

    def _decode(self, first: int) -> Generator[Floats, None, None]:
        """Consecutive pieces of shape (samples, channels), from that sample on."""
        rate = self.samplerate
        with _opened(self._path) as (container, stream):
            sought = first / rate > _RUN_UP_SECONDS and container.format.name.startswith(_INDEXED)
            if sought:
                time = self._origin + first / rate - _RUN_UP_SECONDS
                container.seek(int(time / stream.time_base), stream=stream)
            planar, place = av.AudioResampler("fltp", stream.layout, rate), None if sought else 0
            # After a seek, a decoder trims its first frame.
            for frame in islice(container.decode(stream), int(sought), None):
                stated = None if frame.time is None else round((frame.time - self._origin) * rate)
                place = self._on_grid(stated or 0, frame.samples) if place is None else place
                if stated is not None and stated - place > _GAP_SECONDS * rate:
                    if stated - place > _LONGEST_GAP_SECONDS * rate:
                        raise CesuraError(CUT_OFF, self._path)
                    yield np.broadcast_to(np.float32(0), (max(stated - max(place, first), 0), self.channels))
                    place = stated
                if frame.sample_rate != rate or frame.layout.nb_channels != self.channels:
                    raise CesuraError(
                        "changes its rate or channels part of the way; convert it to WAV", self._path
                    )
                for each in [frame] if frame.format.name == "fltp" else planar.resample(frame):
                    yield np.asarray(each.to_ndarray(), np.float32).T[max(first - place, 0) :]
                    place += each.samples


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, Any]]:
    try:
        with ExitStack() as stack:
            file = stack.enter_context(path.open("rb"))
            container = stack.enter_context(av.open(file, "r", options=_OPTIONS, metadata_errors="ignore"))
            if not container.streams.audio:
                raise CesuraError("has no sound track; give the recording itself", path)
            yield container, container.streams.audio[0]
    except (av.FFmpegError, OverflowError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise CesuraError(f"is cut off, damaged or not audio ({reason}); copy it again", path) from None


@lru_cache(256)
def _measure(path: Path, *version: int) -> tuple[int, int, float, int, int]:
    """The rate, channels, time of the first sample, and samples in the first packet and in all."""
    with _opened(path) as (container, stream):
        first = next(container.decode(stream), None)
        if first is None or not first.sample_rate:
            raise CesuraError("holds no samples; copy or export it again", path)
        origin, kind = first.time or 0.0, container.format.name
        if "mov" in kind and stream.duration:
            end = float(((stream.start_time or 0) + stream.duration) * stream.time_base)
        else:  # Other formats guess the length, or give only that of the whole file.
            ends = {stream: origin + first.samples / first.sample_rate}
            for packet in container.demux():
                if packet.pts is not None:
                    ends[packet.stream] = float((packet.pts + (packet.duration or 0)) * packet.time_base)
            end = ends[stream]
            if (
                "matroska" in kind
                and (container.duration or 0) / av.time_base > max(ends.values()) + _SLACK_SECONDS
            ):
                raise CesuraError(CUT_OFF, path)
        return (
            first.sample_rate,
            first.layout.nb_channels,
            origin,
            first.samples,
            max(round((end - origin) * first.sample_rate), 0),
        )
