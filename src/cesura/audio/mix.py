"""Any stretch of a conversation's sound, mixed from its files on demand."""

import threading
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from cesura.audio.read import named_errors, open_sound
from cesura.runtime.arrays import Floats, Seconds
from cesura.runtime.errors import CesuraError

Clip = tuple[str, int | None, Seconds]  # a path, a channel (None for the mean of all), and an offset
_OPEN_FILES = 8


class Mixer:
    """Keeps a few files open, since some formats are slow to open. Threads may share it."""

    def __init__(self, rate: int):
        self.rate = rate
        self._open = lru_cache(_OPEN_FILES)(open_sound)
        self._lock = threading.Lock()

    def mix(self, clips: Iterable[Clip], first: int, stop: int) -> Floats:
        """The sum of the clips, over these samples of the conversation's clock."""
        mix = np.zeros(stop - first, np.float32)
        for path, channel, offset in clips:
            begins = round(offset * self.rate)
            if begins < stop:
                samples = self._samples(path, channel, max(first - begins, 0), stop - begins)
                mix[max(begins - first, 0) :][: len(samples)] += samples
        return mix

    def _samples(self, path: str, channel: int | None, first: int, stop: int) -> Floats:
        # Whole seconds begin on a sample at both rates; a spare one lets the decoder and the filter settle.
        since, until = max(first // self.rate - 1, 0), stop // self.rate + 2
        with self._lock, named_errors(path):
            sound = self._open(path)
            rate, left = sound.samplerate, sound.frames - since * sound.samplerate
            if channel is not None and not 0 <= channel < sound.channels:
                raise CesuraError(f"has no channel {channel}, counted from 0; has it been replaced?", path)
            if left <= 0:
                return np.empty(0, np.float32)
            sound.seek(since * rate)
            block = sound.read(min(left, (until - since) * rate), "float32", always_2d=True)
        samples = block.mean(axis=1) if channel is None else block[:, channel]
        if rate != self.rate:
            from scipy.signal import resample_poly

            samples = resample_poly(samples, self.rate, rate)
        return samples[first - since * self.rate : stop - since * self.rate]
