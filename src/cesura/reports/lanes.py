"""A speaker's pitch and volume as SVG paths, for the macros in `timeline.html`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cesura.audio.tracks import FRAMES_PER_SECOND, Tracks
from cesura.runtime.arrays import Floats

_PIXELS_PER_FRAME = 2
_PLOT_HEIGHT = 64
_DB_SHOWN = 45
_HERTZ_SHOWN = (60, 400)
_HERTZ_MARKED = (100, 200, 300)


@dataclass(frozen=True)
class Lane:
    speaker: str
    volume: str
    pitch: str


def lane(speaker: str, tracks: Tracks, loudest: float) -> Lane:
    """`loudest`, in dB, reaches the top."""
    return Lane(speaker, _volume(loudest - tracks.energy), _pitch(tracks.f0))


def _volume(below: Floats) -> str:
    heights = _PLOT_HEIGHT * np.clip(below / _DB_SHOWN, 0, 1)
    points = " ".join(f"{_x(frame)},{height:.0f}" for frame, height in enumerate(heights))
    return f"M0,{_PLOT_HEIGHT} V{heights[0]:.0f} L{points} h{_PIXELS_PER_FRAME / 2} V{_PLOT_HEIGHT}Z"


def _pitch(f0: Floats) -> str:
    """A line through the voiced frames, lifted at each gap or leap."""
    heights = _pitch_heights(f0)
    joined = np.abs(np.diff(heights, prepend=np.nan)) < _PLOT_HEIGHT / 8
    voiced = np.flatnonzero(~np.isnan(f0)).tolist()
    return "".join(f"{'L' if joined[frame] else 'M'}{_x(frame)},{heights[frame]:.1f}" for frame in voiced)


def _pitch_heights(hertz: Floats | Sequence[float]) -> Floats:
    return np.interp(np.log(hertz), np.log(_HERTZ_SHOWN), (_PLOT_HEIGHT, 0))


def _x(frame: int) -> int:
    return round((frame + 0.5) * _PIXELS_PER_FRAME)


# What a page that shows lanes passes to its template.
GEOMETRY = {
    "scale": _PIXELS_PER_FRAME * FRAMES_PER_SECOND,
    "plot_height": _PLOT_HEIGHT,
    "lane_height": _PLOT_HEIGHT + 52,
    "marks": dict(zip(_HERTZ_MARKED, _pitch_heights(_HERTZ_MARKED).round(1).tolist(), strict=True)),
}
