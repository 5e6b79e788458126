"""Volume, pitch height, pitch range and speaking rate over windows, relative to the speaker.

Every window is a subtraction of running sums. The sums are integers, so a window's value cannot depend on
frames outside it even by rounding. A speaker's norms are those known at the word's onset, for future windows
too: later norms would hold the word itself.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from cesura.audio.tracks import ENERGY_REACH, FRAMES_PER_SECOND, PITCH_REACH
from cesura.corpus.table import Corpus
from cesura.prosody.layout import Window
from cesura.prosody.voices import Voice, frame_at_or_after, frame_at_or_before
from cesura.runtime.arrays import Bools, Floats, Ints
from cesura.runtime.threads import spans

_STEPS = 4096  # fixed-point steps in a unit
_REACH = {"volume": ENERGY_REACH, "rate": ENERGY_REACH + 1, "height": PITCH_REACH, "range": PITCH_REACH}
# What is assumed of a speaker until they have been heard, and how many frames that assumption is worth.
_PRIOR_FRAMES = 20
_PRIOR_SPEECH_OVER_SILENCE_DB = 30.0
_PRIOR_PITCH_SPREAD_OCTAVES = 0.2
_PRIOR_STEP_DB = 2.5
_LEAST_SPEECH_OVER_SILENCE_DB = 6.0

_CELLS = 1 << 16  # windows times words at once, to stay in the processor's cache


class Frames(NamedTuple):
    """Half-open ranges, for each window and word. Windows share their edges, so each is looked up once."""

    edges: Ints  # (edges, words)
    firsts: Ints | int  # each window's row of `edges`
    stops: Ints | int

    def across(self, running: Ints) -> Ints:
        at_edges = running.take(self.edges)
        return at_edges[self.stops] - at_edges[self.firsts]


class _Sum:
    """Running count and total of a track, over the frames where it is defined."""

    def __init__(self, values: Floats, defined: Bools):
        self.counts = np.append(0, np.cumsum(defined)).astype(np.int32)
        self.totals = np.append(0, np.cumsum(np.rint(np.where(defined, values, 0) * _STEPS), dtype=np.int64))

    def count(self, frames: Frames) -> Floats:
        return frames.across(self.counts).astype(np.float32)

    def total(self, frames: Frames) -> Floats:
        return frames.across(self.totals) / _STEPS

    def mean(self, frames: Frames) -> Floats:
        return self.total(frames) / self.count(frames)


def _shrink(estimate: Floats, frames: Floats, prior: float) -> Floats:
    return (np.nan_to_num(estimate) * frames + prior * _PRIOR_FRAMES) / (frames + _PRIOR_FRAMES)


class _VoiceSums:
    """One speaker's features over `frames`, scaled by their norms over the frames `heard` so far."""

    def __init__(self, voice: Voice):
        self.voice = voice

    @cached_property
    def _energy(self) -> tuple[_Sum, ...]:
        energy, speaking = self.voice.tracks.energy, self.voice.speaking
        audible = np.isfinite(energy)
        sums = (_Sum(energy, frames) for frames in (audible, audible & speaking, audible & ~speaking))
        return _Sum(np.zeros_like(energy), ~np.isnan(energy)), *sums

    @cached_property
    def _pitch(self) -> tuple[_Sum, ...]:
        octaves = np.log2(self.voice.tracks.f0 / 100)
        voiced = ~np.isnan(octaves)
        own, angle = voiced & self.voice.speaking, 2 * np.pi * octaves
        around = _Sum(np.cos(angle), voiced), _Sum(np.sin(angle), voiced)
        return _Sum(octaves, voiced), _Sum(octaves, own), _Sum(octaves**2, own), *around

    @cached_property
    def _steps(self) -> tuple[_Sum, _Sum]:
        energy = self.voice.tracks.energy
        steps = np.abs(np.diff(energy, prepend=np.float32(np.nan)))
        audible = np.isfinite(steps)
        recorded = _Sum(np.where(audible, steps, 0), ~np.isnan(energy))
        return recorded, _Sum(steps, audible & self.voice.speaking)

    def volume(self, frames: Frames, heard: Frames) -> Floats:
        """Mean log energy, where the speaker's silence, and digital silence, is 0 and their speech 1."""
        recorded, audible, speech, silence = self._energy
        loud, quiet = speech.mean(heard), silence.mean(heard)
        evidence = np.minimum(speech.count(heard), silence.count(heard))
        span = _shrink(loud - quiet, evidence, _PRIOR_SPEECH_OVER_SILENCE_DB)
        span = np.maximum(span, _LEAST_SPEECH_OVER_SILENCE_DB)
        floor = np.where(np.isnan(loud), quiet, loud - span)
        count = audible.count(frames)
        return np.where(count > 0, (audible.total(frames) - count * floor) / span, 0) / recorded.count(frames)

    def _spread(self, heard: Frames) -> Floats:
        _, own, squares, _, _ = self._pitch
        variance = np.maximum(squares.mean(heard) - own.mean(heard) ** 2, 0)
        return np.sqrt(_shrink(variance, own.count(heard), _PRIOR_PITCH_SPREAD_OCTAVES**2))

    def height(self, frames: Frames, heard: Frames) -> Floats:
        """Mean log F0 of the voiced frames, in the speaker's standard deviations from their mean."""
        octaves, own, *_ = self._pitch
        return (octaves.mean(frames) - own.mean(heard)) / self._spread(heard)

    def range(self, frames: Frames, heard: Frames) -> Floats:
        """The circular standard deviation of log F0 around the octave, to which octave errors add nothing."""
        *_, cosines, sines = self._pitch
        count = cosines.count(frames)
        length = np.clip(np.hypot(cosines.total(frames), sines.total(frames)) / count, 1e-3, 1)
        return np.where(count > 1, np.sqrt(-2 * np.log(length)) / (2 * np.pi), np.nan) / self._spread(heard)

    def rate(self, frames: Frames, heard: Frames) -> Floats:
        """Mean absolute change in log energy between frames, where the speaker's speech averages 1."""
        steps, own = self._steps
        return steps.mean(frames) / _shrink(own.mean(heard), own.count(heard), _PRIOR_STEP_DB)

    def measure(self, feature: str, windows: Sequence[Window], starts: Floats, ends: Floats) -> Floats:
        """Shape (windows, words), for windows that share a direction."""
        onset, length = frame_at_or_before(starts), len(self.voice.speaking)
        if windows[0].looks_ahead:
            anchor = frame_at_or_after(ends) + _REACH[feature] - 1 + self.voice.lag
        else:
            anchor = onset
        offsets, (firsts, stops) = _frame_offsets(tuple(windows))
        method: Callable[[Frames, Frames], Floats] = getattr(self, feature)
        values = np.empty((len(windows), len(starts)), np.float64)
        for words in spans(len(starts), max(256, _CELLS // len(windows))):
            frames = Frames((anchor[words] + offsets[:, None]).clip(0, length), firsts, stops)
            heard = Frames(np.outer([0, 1], onset[words].clip(0, length)), 0, 1)
            with np.errstate(invalid="ignore", divide="ignore"):
                values[:, words] = method(frames, heard)
        return values


@lru_cache(maxsize=32)
def _frame_offsets(windows: tuple[Window, ...]) -> tuple[Ints, Ints]:
    """The distinct edges, in frames from the word; and which one opens, and which closes, each window."""
    milliseconds = np.array([(window.near, window.far) for window in windows]).T
    near, far = (milliseconds * FRAMES_PER_SECOND + 500) // 1000
    offsets, edges = np.unique([near, far] if windows[0].looks_ahead else [-far, -near], return_inverse=True)
    return offsets, edges.reshape(2, -1)


def measure_acoustic(conversation: Corpus, voices: Iterable[Voice], windows: Sequence[Window]) -> Floats:
    """Shape (windows, positions). The interlocutor is each window's loudest other."""
    starts, ends, speakers = conversation.starts, conversation.ends, conversation.words["speaker"]
    values = np.full((len(windows), len(starts)), np.nan, np.float32)
    contested = speakers.n_unique() > 2
    loudest = np.full_like(values, -np.inf) if contested else None
    groups = defaultdict(list)
    for index, window in enumerate(windows):
        groups[window.feature, window.who, window.direction].append(index)

    for voice in voices:
        sums, own = _VoiceSums(voice), speakers.eq_missing(voice.speaker).to_numpy()
        for (feature, who, _), indices in groups.items():
            words = np.flatnonzero((own if who == "speaker" else ~own) & ~np.isnan(starts))
            if not words.size:
                continue
            asked = [windows[index] for index in indices], starts[words], ends[words]
            cells: Any = indices if len(words) == len(starts) else (np.array(indices)[:, None], words)
            measured = sums.measure(feature, *asked)
            if loudest is not None and who != "speaker":
                volume = sums.measure("volume", *asked)
                measured = np.where(volume > loudest[cells], measured, values[cells])
                loudest[cells] = np.fmax(volume, loudest[cells])
            values[cells] = measured
    return values
