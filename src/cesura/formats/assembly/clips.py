"""Laying a conversation's clips end to end on one clock."""

import polars as pl

from cesura.audio.tracks import FRAMES_PER_SECOND
from cesura.corpus.build import conform
from cesura.corpus.table import AUDIO
from cesura.formats.assembly.recordings import (
    OVERRUN_SECONDS,
    Recordings,
    durations_and_channels,
    overrun_error,
)
from cesura.formats.transcripts.transcript import Transcript
from cesura.runtime.errors import CesuraError


def lay_clips(transcript: Transcript, recordings: Recordings) -> Transcript:
    """Each clip starts on a whole frame. With no recordings, a clip lasts until its last word ends."""
    tokens = transcript.tokens
    clips = tokens.group_by("file", "name", maintain_order=True).agg(
        pl.col("conversation", "speaker").first(), last=pl.col("end").max()
    )
    paths = [recordings.find([name], file) for file, name in clips.select("file", "name").iter_rows()]
    headers = durations_and_channels([path for path in paths if path])
    clips = clips.with_columns(
        path=pl.Series([path and str(path) for path in paths], dtype=pl.String),
        duration=pl.Series([headers[path][0] if path else None for path in paths], dtype=pl.Float64),
    )
    found = pl.col("path").is_not_null()
    if lost := clips.filter(~found & found.any().over("file")).select("file", "name").rows():
        file, name = lost[0]
        raise CesuraError(f"the recording of {name} is missing; put it with the others", file)
    if (overrun := clips.filter(pl.col("last") > pl.col("duration") + OVERRUN_SECONDS)).height:
        raise overrun_error(*overrun.select("file", "path", "last", "duration").row(0))
    frames = (pl.coalesce("duration", "last", 0.0) * FRAMES_PER_SECOND).round(6).ceil()
    clips = clips.with_columns(offset=(frames.cum_sum() - frames).over("file") / FRAMES_PER_SECOND)
    tokens = tokens.join(
        clips.select("file", "name", "offset", "duration"), on=["file", "name"], maintain_order="left"
    )
    inside = pl.col("start", "end").clip(upper_bound=pl.col("duration").fill_null(float("inf")))
    tokens = tokens.with_columns(inside + pl.col("offset")).drop("offset", "duration")
    return Transcript(tokens, audio=conform(clips.drop_nulls("path"), AUDIO))
