"""Each speaker's frame tracks, on the conversation's clock."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from cesura.audio.tracks import FRAMES_PER_SECOND, Tracks
from cesura.corpus.table import Corpus
from cesura.runtime.arrays import Bools, Floats, Ints

_ROUNDING = 1e-4  # of a frame, so that 0.29 s is frame 29


def frame_at_or_before(seconds: Floats) -> Ints:
    return np.floor(seconds * FRAMES_PER_SECOND + _ROUNDING).astype(np.int64)


def frame_at_or_after(seconds: Floats) -> Ints:
    return np.ceil(seconds * FRAMES_PER_SECOND - _ROUNDING).astype(np.int64)


@dataclass(frozen=True)
class Voice:
    speaker: str | None
    tracks: Tracks  # energy is NaN where there is no recording
    speaking: Bools  # the frames inside this speaker's words
    lag: int  # 1 if a clip began between two frames, so that its frames lie up to a frame late


def voices(conversation: Corpus, *, causal: bool) -> Iterator[Voice]:
    """The speakers with audio. On a shared microphone, each falls silent while only others speak."""
    words, audio = conversation.words.drop_nulls("start"), conversation.audio
    laid: dict[tuple, Tracks] = {}
    for (speaker,), clips in audio.group_by("speaker", maintain_order=True):
        microphone = tuple(clips.select("path", "channel", "offset").rows())
        if microphone not in laid:
            laid = {microphone: _lay(clips, causal)}
        tracks = laid[microphone]
        speaking = _covered(words.filter(pl.col("speaker").eq_missing(speaker)), len(tracks.f0))
        sharers = audio.join(clips, on=["path", "channel"], how="semi", nulls_equal=True)["speaker"].unique()
        if len(sharers) > 1:
            their_words = words.join(sharers.to_frame(), on="speaker", how="semi", nulls_equal=True)
            muted = _covered(their_words, len(speaking)) & ~speaking
            tracks = Tracks(np.where(muted, -np.inf, tracks.energy), np.where(muted, np.nan, tracks.f0))
        offsets = clips["offset"].to_numpy()
        lag = int((frame_at_or_after(offsets) != frame_at_or_before(offsets)).any())
        yield Voice(speaker, tracks, speaking, lag)


def _lay(clips: pl.DataFrame, causal: bool) -> Tracks:
    from cesura.audio.cache import channel_tracks  # Slow to import, and many corpora have no audio.

    parts = [
        channel_tracks(path, channel, causal=causal) for path, channel in clips["path", "channel"].rows()
    ]
    firsts = frame_at_or_after(clips["offset"].to_numpy())
    places = [slice(first, first + len(part.f0)) for first, part in zip(firsts, parts, strict=True)]
    energy, f0 = np.full((2, max(place.stop for place in places)), np.nan, np.float32)
    for place, part in zip(places, parts, strict=True):
        energy[place], f0[place] = part.energy, part.f0
    return Tracks(energy, f0)


def _covered(words: pl.DataFrame, frames: int) -> Bools:
    """The frames whose centres lie inside a word."""
    half_frame = 0.5 / FRAMES_PER_SECOND
    edges = (frame_at_or_after(words[edge].to_numpy() - half_frame) for edge in ("start", "end"))
    begun, ended = (np.bincount(edge.clip(0, frames), minlength=frames + 1) for edge in edges)
    return np.cumsum(begun - ended)[:frames] > 0
