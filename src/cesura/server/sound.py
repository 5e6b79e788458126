"""A recording's files as one WAV that any browser can play, and as lanes of pitch and volume."""

import struct
from collections.abc import Iterator
from functools import cached_property

import numpy as np
import polars as pl

from cesura.audio.mix import Mixer
from cesura.audio.read import audio_info
from cesura.audio.settings import OFFLINE
from cesura.audio.tracks import FRAMES_PER_SECOND, Tracks
from cesura.runtime.arrays import Floats
from cesura.runtime.errors import CesuraError

_HEADER = struct.Struct("<4sI8sIHHIIHH4sI")
_MOST_SAMPLES = (1 << 31) - _HEADER.size  # what a WAV header can state
_LOWER_RATES = (24_000, 16_000, 8_000)
_BLOCK_SECONDS = 10
_MOST_LANES = 4
_PROBES, _QUIETEST_TOP_DB = 16, -45.0


class Sound:
    """From a corpus's `audio` table. Nothing is converted ahead of time, and no file is sent as it is."""

    def __init__(self, audio: pl.DataFrame):
        self._audio = audio.with_columns(pl.col("offset").fill_null(0))
        self.duration = self._audio.select((pl.col("offset") + pl.col("duration")).max()).item()
        native = audio_info(audio["path"][0]).rate
        rates = [rate for rate in (native, *_LOWER_RATES) if rate * self.duration <= _MOST_SAMPLES]
        if not rates:
            raise CesuraError(
                "is part of a recording of over 74 hours; split it to play it", audio["path"][0]
            )
        self._mixer = Mixer(rates[0])
        self._samples = round(self.duration * rates[0])
        self.size = _HEADER.size + 2 * self._samples

    @cached_property
    def lanes(self) -> list[list[str | None]]:
        """The speakers of each microphone; or all in one, where there are too many to show."""
        clips = self._audio.sort("path", "channel").group_by("speaker").agg("path", "channel").sort("speaker")
        lanes = clips.group_by("path", "channel", maintain_order=True).agg("speaker")["speaker"].to_list()
        return lanes if len(lanes) <= _MOST_LANES else [clips["speaker"].to_list()]

    def wav(self, first: int, stop: int) -> Iterator[bytes]:
        """These bytes of the file: 16 bits, one channel."""
        rate, data = self._mixer.rate, 2 * self._samples
        fields = b"RIFF", self.size - 8, b"WAVEfmt ", 16, 1, 1, rate, 2 * rate, 2, 16, b"data", data
        yield _HEADER.pack(*fields)[first:stop]
        first, stop, block = max(first - _HEADER.size, 0), stop - _HEADER.size, 2 * _BLOCK_SECONDS * rate
        for start in range(first, stop, block):
            end = min(start + block, stop)
            samples = self._mix(self._audio, start // 2, (end + 1) // 2) * 32768
            yield samples.round().clip(-32768, 32767).astype("<i2").tobytes()[start % 2 :][: end - start]

    def tracks(self, start: int, seconds: int) -> list[Tracks]:
        """For each lane. The tracker also hears a little on each side, so that stretches join up."""
        from cesura.audio.analyse import analyse

        rate, margin = self._mixer.rate, 2
        first, stop = (start - margin) * rate, (start + seconds + margin) * rate
        speakers = (pl.col("speaker").is_in(lane, nulls_equal=True) for lane in self.lanes)
        samples = np.column_stack([self._mix(self._audio.filter(own), first, stop) for own in speakers])
        kept = slice(margin * FRAMES_PER_SECOND, (margin + seconds) * FRAMES_PER_SECOND)
        return [Tracks(each.energy[kept], each.f0[kept]) for each in analyse([samples], rate, OFFLINE)]

    @cached_property
    def loudest(self) -> float:
        """About the highest level in dB, from a few seconds spread over the recording."""
        frame = self._mixer.rate // 40
        starts = np.linspace(0, self._samples, _PROBES, endpoint=False).astype(int).tolist()
        samples = np.concatenate([self._mix(self._audio, at, at + 40 * frame) for at in starts])
        power = np.square(samples).reshape(-1, frame).mean(axis=1)
        return max(10 * np.log10(power.max() + 1e-12), _QUIETEST_TOP_DB)

    def _mix(self, audio: pl.DataFrame, first: int, stop: int) -> Floats:
        start, end = first / self._mixer.rate, stop / self._mixer.rate
        near = audio.filter(pl.col("offset") < end, pl.col("offset") + pl.col("duration") > start)
        return self._mixer.mix(
            near.select("path", "channel", "offset").unique(maintain_order=True).rows(), first, stop
        )
