"""A few seconds of a conversation, to play in a page."""

import io
from collections.abc import Iterable

import numpy as np
import soundfile

from cesura.audio.mix import Clip, Mixer
from cesura.runtime.arrays import Seconds

_RATE = 16_000
_PEAK = 0.8


def mp3_excerpt(clips: Iterable[Clip], start: Seconds, end: Seconds) -> bytes:
    """The mix of some clips, as a small MP3."""
    mix = Mixer(_RATE).mix(clips, round(start * _RATE), round(end * _RATE))
    mix *= _PEAK / max(np.abs(mix).max(), 1e-3)
    encoded = io.BytesIO()
    soundfile.write(encoded, mix, _RATE, format="MP3", bitrate_mode="CONSTANT", compression_level=0.9)
    return encoded.getvalue()
