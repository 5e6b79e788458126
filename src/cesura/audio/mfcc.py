"""Mel cepstra on the 10 ms grid, from the telephone band alone, so that one model serves every rate."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from math import ceil
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cesura.audio.analyse import stretches
from cesura.audio.filters import RATE, RESAMPLER_DELAY, resampler
from cesura.audio.read import audio_info, sample_blocks
from cesura.audio.tracks import FRAMES_PER_SECOND
from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike
from cesura.runtime.progress import track
from cesura.runtime.threads import parallel_map, spans

CEPSTRA = 13
_BANDS, _LOWEST_HZ, _HIGHEST_HZ = 23, 150.0, 3600.0
_HOP, _WINDOW, _FFT = RATE // FRAMES_PER_SECOND, 200, 256
_MARGIN_SECONDS = 0.03
_NOTHING = np.float32(1e-20)
_DB = np.log(10) / 10
_FLOOR_DB = -22  # against each band's mean in speech
_MEAN_REACH = 400  # frames of speech on either side
_BLOCK = 4096
_SECONDS_WORTH_PROGRESS = 1000


def file_cepstra(path: PathLike, channels: Sequence[int | None] = (None,)) -> list[Floats]:
    """The cepstra of each channel named, from one reading of the file. None is the mean of all."""
    info = audio_info(path)
    mixing = np.full((info.channels, len(channels)), 1 / info.channels, np.float32)
    for column, channel in enumerate(channels):
        if channel is not None:
            if not 0 <= channel < info.channels:
                raise CesuraError(f"has {info.channels} channel(s), so none numbered {channel} from 0", path)
            mixing[:, column] = np.arange(info.channels) == channel
    blocks = sample_blocks(path)
    if info.duration > _SECONDS_WORTH_PROGRESS:
        blocks = track(blocks, f"Reading {Path(path).name}", info.blocks)
    mixed = blocks if mixing.size == 1 else (block @ mixing for block in blocks)
    return [_cepstra(bands) for bands in _band_energies(mixed, info.rate)]


def cepstra(samples: Floats, rate: int) -> Floats:
    """Shape (frames, CEPSTRA), frame i centred on [i, i + 1) / 100 s. Gain and line colour are removed."""
    return _cepstra(next(_band_energies([samples[:, None]], rate)))


def _band_energies(blocks: Iterable[Floats], rate: int) -> Iterator[Floats]:
    from scipy.fft import rfft

    margin = ceil(_MARGIN_SECONDS * rate)
    first = RESAMPLER_DELAY + (_HOP - _WINDOW) // 2 - 1

    def measure(samples: Floats, count: int) -> Floats:
        wave = resampler(rate)(samples, margin, first, count * _HOP + _FFT - _HOP + 1)
        emphasised = wave[1:] - np.float32(0.97) * wave[:-1]
        parts = rfft(sliding_window_view(emphasised, _FFT)[::_HOP] * _taper()).view(np.float32)
        return np.square(parts, out=parts) @ _mel_filters()

    measured = parallel_map(
        lambda stretch: [measure(samples, stretch[1]) for samples in stretch[0]],
        stretches(blocks, rate, margin),
    )
    return map(np.concatenate, zip(*measured, strict=True))


def _cepstra(bands: Floats) -> Floats:
    """Each band is divided by its mean over the nearest speech, and faint noise fills what lies far below."""
    speech = _speech_frames(np.log(bands @ np.ones(_BANDS, np.float32) + _NOTHING))
    sums = np.zeros((len(speech) + 1, _BANDS))
    np.cumsum(np.log(bands[speech] + _NOTHING), axis=0, out=sums[1:])
    width = min(2 * _MEAN_REACH, len(speech))
    gains = np.exp(((sums[:-width] - sums[width:]) / width).astype(np.float32))
    result = np.empty((len(bands), CEPSTRA), np.float32)
    for span in spans(len(bands), _BLOCK):
        nearest = np.searchsorted(speech, np.arange(span.start, span.stop)) - _MEAN_REACH
        levelled = bands[span] * gains[nearest.clip(0, len(gains) - 1)]
        result[span] = np.log(levelled + _faint_noise()[: len(levelled)]) @ _cosines()
    return result


def _speech_frames(level: Floats) -> Ints:
    """The frames near the loudest around them, and clear of the noise, however much silence there is."""
    sounding = np.sort(level[level > level.max() - 90 * _DB])
    noise, peak = sounding[len(sounding) // 10], sounding[-1 - len(sounding) // 200]
    seconds = np.maximum.reduceat(level, np.arange(0, len(level), FRAMES_PER_SECOND))
    nearby = sliding_window_view(np.pad(seconds, 2, "edge"), 5).max(axis=1).clip(max=peak)
    least = min(max(noise + 8 * _DB, peak - 40 * _DB), peak - 12 * _DB)
    needed = np.maximum(nearby - 30 * _DB, least).repeat(FRAMES_PER_SECOND)
    return np.flatnonzero(level >= needed[: len(level)])


@cache
def _taper() -> Floats:
    return np.pad(np.hamming(_WINDOW), (0, _FFT - _WINDOW)).astype(np.float32)


@cache
def _mel_filters() -> Floats:
    """Triangles, with a row for the real and for the imaginary part of each bin."""
    lowest, highest = np.log1p(np.array([_LOWEST_HZ, _HIGHEST_HZ]) / 700)
    places = (np.log1p(np.fft.rfftfreq(_FFT, 1 / RATE) / 700) - lowest) / (highest - lowest) * (_BANDS + 1)
    triangles = (1 - np.abs(places[:, None] - np.arange(1, _BANDS + 1))).clip(0)
    return triangles.repeat(2, axis=0).astype(np.float32)


@cache
def _cosines() -> Floats:
    angles = np.outer(np.arange(_BANDS) + 0.5, np.arange(CEPSTRA)) * np.pi / _BANDS
    return (np.cos(angles) * np.sqrt(2 / _BANDS)).astype(np.float32)


@cache
def _faint_noise() -> Floats:
    """Band energies that vary as noise does, so that digital silence looks like a quiet room."""
    cells = np.arange(_BLOCK * _BANDS * 3, dtype=np.float64)
    uniform = (np.square(cells) * np.sqrt(0.5) % 1).reshape(_BLOCK, _BANDS, 3)  # alike in every NumPy
    return (-np.log1p(-uniform).mean(axis=2) * np.exp(_FLOOR_DB * _DB)).astype(np.float32) + np.float32(1e-5)
