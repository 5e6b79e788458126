"""What the recording says about each word: where it really sounds, its pitch, and its energy."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from cesura.audio.tracks import FRAMES_PER_SECOND
from cesura.corpus.table import Corpus
from cesura.prosody.timing import TICKS_PER_SECOND, Timeline
from cesura.prosody.voices import Voice, frame_at_or_after, voices
from cesura.runtime.arrays import Bools, Floats, Ints
from cesura.runtime.ragged import owners_of, runs

# In dB, against the level of the speaker's vowels.
_SILENCE_BELOW = (-30.0, -15.0)  # the threshold's range; within it, it lies just over the noise
_OVER_NOISE = 8.0
_FAINTEST_VOICE = -25.0
_BLEED_BELOW = 10.0
_SHORTEST_PAUSE = 12  # frames; anything shorter inside a word is taken for a stop's closure
_STRAY_SEMITONES = 9  # from the word's median: creak, or an octave error

SOUND_COLUMNS = (
    "spoken_duration",
    *(f"f0_{what}_{unit}" for unit in ("hz", "st") for what in ("mean", "min", "max", "range", "slope")),
    "voiced_share",
    "energy_db",
    "energy_max_db",
    "energy_relative_db",
)
# `gap` is the seconds since the speaker's last word sounded, and `voiced_gap` the voiced ones among them.
_SCHEMA = pl.Schema(
    {"position": pl.Int64()} | dict.fromkeys(("gap", "voiced_gap", *SOUND_COLUMNS), pl.Float64())
)


@dataclass(frozen=True)
class _Heard:
    """A voice, with its energy in dB above its own vowels: -inf where nothing was recorded."""

    voice: Voice
    energy: Floats
    noise: float

    @classmethod
    def of(cls, voice: Voice) -> "_Heard":
        energy = voice.tracks.energy
        audible = np.isfinite(energy)
        if not (audible & voice.speaking).any():
            return cls(voice, np.full_like(energy, -np.inf), 0)
        vowels = np.quantile(energy[audible & voice.speaking], 0.8)
        # In a recording whose pauses are digital silence, the quietest audible frames are speech.
        noise = np.quantile(np.maximum(energy[~np.isnan(energy)], vowels - 100), 0.05)
        return cls(voice, np.where(audible, energy - vowels, -np.inf), float(noise - vowels))


def measure_sound(conversation: Corpus) -> pl.DataFrame:
    """A row for each word that is timed and recorded."""
    tables = [_SCHEMA.to_frame()]
    timeline = Timeline(conversation, slice(0, len(conversation)))
    speakers = conversation.words["speaker"].gather(timeline.rows)
    everyone = [_Heard.of(voice) for voice in voices(conversation, causal=False)]
    loudest = np.full(max((len(each.energy) for each in everyone), default=0), -np.inf, np.float32)
    for each in everyone:
        loudest[: len(each.energy)] = np.maximum(loudest[: len(each.energy)], each.energy)
    for each in everyone:
        own = speakers.eq_missing(each.voice.speaker).to_numpy()
        if own.any():
            times = (ticks[own] / TICKS_PER_SECOND for ticks in (timeline.starts, timeline.ends))
            table = _measure_voice(each, loudest[: len(each.energy)], *times)
            tables.append(table.with_columns(position=timeline.rows[own]).select(*_SCHEMA).cast(_SCHEMA))
    return pl.concat(tables)


def _measure_voice(heard: _Heard, loudest: Floats, starts: Floats, ends: Floats) -> pl.DataFrame:
    tracks, length = heard.voice.tracks, len(heard.energy)
    # A word has the frames whose centres it holds, and at least one.
    firsts, stops = (frame_at_or_after(times - 0.5 / FRAMES_PER_SECOND) for times in (starts, ends))
    firsts = firsts.clip(0, length - 1)
    stops = stops.clip(firsts + 1, length)
    voiced = ~np.isnan(tracks.f0) & (heard.energy > _FAINTEST_VOICE)
    threshold = np.clip(heard.noise + _OVER_NOISE, *_SILENCE_BELOW)
    sounding = voiced | ((heard.energy > threshold) & (heard.energy > loudest - _BLEED_BELOW))
    first_sounds, last_stops = _trim(firsts, stops, sounding)
    starts = np.where(first_sounds > firsts, first_sounds / FRAMES_PER_SECOND, starts)
    ends = np.where(last_stops < stops, last_stops / FRAMES_PER_SECOND, ends)
    voiced_until = np.append(0, np.cumsum(voiced))
    voiced_gaps = np.maximum(voiced_until[first_sounds[1:]] - voiced_until[last_stops[:-1]], 0)
    return _pitch_and_energy(heard.voice, first_sounds, last_stops).with_columns(
        spoken_duration=np.maximum(ends - starts, 0),
        gap=np.append(np.nan, np.maximum(starts[1:] - ends[:-1], 0)),
        voiced_gap=np.append(np.nan, voiced_gaps / FRAMES_PER_SECOND),
    )


def _frames_of(firsts: Ints, stops: Ints) -> tuple[Ints, Ints]:
    """Every frame of every half-open range, and the range that it belongs to."""
    return runs(firsts, stops - firsts), owners_of(stops - firsts)


def _trim(firsts: Ints, stops: Ints, sounding: Bools) -> tuple[Ints, Ints]:
    """Cut each word down to its longest stretch without a pause. A word with no sound stays as it is."""
    changes = np.append(True, sounding[1:] != sounding[:-1])
    spells = np.cumsum(changes) - 1
    paused = ~sounding & (np.bincount(spells)[spells] >= _SHORTEST_PAUSE)
    frames, words = _frames_of(firsts, stops)
    longest = (
        pl.LazyFrame({"word": words, "frame": frames, "stretch": np.cumsum(paused)[frames]})
        .filter(pl.Series(~paused[frames]))
        .group_by("word", "stretch")
        .agg(first=pl.col("frame").min(), size=pl.len())
        .sort("size", "first", descending=[True, False])
        .unique("word", keep="first")
        .collect()
    )
    firsts, stops, trimmed = firsts.copy(), stops.copy(), longest["word"].to_numpy()
    firsts[trimmed], stops[trimmed] = longest["first"], longest["first"] + longest["size"]
    return firsts, stops


def _pitch_and_energy(voice: Voice, firsts: Ints, stops: Ints) -> pl.DataFrame:
    """Semitones count from the speaker's median F0, and relative energy from their median word."""
    frames, words = _frames_of(firsts, stops)
    hz, st, power = pl.col("hz"), pl.col("st"), pl.col("power")
    stray = (st - st.median().over("word")).abs() > _STRAY_SEMITONES
    statistics: dict[str, pl.Expr] = {}
    for unit, f0 in ("hz", hz), ("st", st):
        time = pl.col("time")
        slope = ((time * f0).mean() - time.mean() * f0.mean()) / time.var(ddof=0)
        statistics |= {
            f"f0_mean_{unit}": f0.mean(),
            f"f0_min_{unit}": f0.min(),
            f"f0_max_{unit}": f0.max(),
            f"f0_range_{unit}": f0.max() - f0.min(),
            f"f0_slope_{unit}": pl.when(f0.count() >= 3).then(slope),
        }
    columns = {
        "word": words,
        "time": (frames - firsts[words]) / FRAMES_PER_SECOND,
        "hz": voice.tracks.f0[frames].astype(float),
        "power": 10 ** (voice.tracks.energy[frames].astype(float) / 10),
    }
    return (
        pl.LazyFrame(columns, nan_to_null=True)
        .with_columns(
            st=12 * (hz / hz.median()).log(2), voiced=pl.when(power.is_not_null()).then(hz.is_not_null())
        )
        .with_columns(pl.when(~stray).then(pl.col("hz", "st", "time")))
        .group_by("word", maintain_order=True)
        .agg(
            voiced_share=pl.col("voiced").mean(),
            energy_db=pl.when(power.max() > 0).then(10 * power.mean().log10()),
            energy_max_db=pl.when(power.max() > 0).then(10 * power.max().log10()),
            **statistics,
        )
        .with_columns(energy_relative_db=pl.col("energy_db") - pl.col("energy_db").median())
        .collect()
    )
