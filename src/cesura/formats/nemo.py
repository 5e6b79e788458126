"""NeMo's manifests: an object for each utterance, with `audio_filepath`, `text`, `offset` and `duration`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from cesura.formats.json_text import laid_out
from cesura.formats.recognise import names_from_paths
from cesura.formats.transcript import Transcript, listing, table_of


class _Entry(msgspec.Struct, gc=False):
    audio_filepath: str
    offset: float | None = None
    duration: float | None = None
    text: str | None = None
    pred_text: str | None = None  # what a recogniser heard
    speaker: str | int | None = None
    speaker_id: str | int | None = None
    lang: str | None = None
    source_lang: str | None = None
    language: str | None = None


def from_records(records: list[Any], path: Path) -> Transcript:
    """Each recording is a conversation, named for now by its whole path."""
    entries = laid_out(records, list[_Entry], "NeMo's manifests", path)
    written = any(entry.text for entry in entries)
    rows = [
        (
            entry.audio_filepath,
            entry.speaker_id if entry.speaker is None else entry.speaker,
            number,
            (entry.offset or 0.0) if entry.duration else entry.offset,
            (entry.offset or 0.0) + entry.duration if entry.duration else None,
            entry.lang or entry.source_lang or entry.language,
            entry.text if written else entry.pred_text,
        )
        for number, entry in enumerate(entries)
    ]
    tokens = table_of(
        rows, ("conversation", "speaker", "utterance", "start", "end", "language", "text"), path
    )
    # An offset with no duration runs to the recording's end, which is not known here.
    start = pl.col("start")
    tokens = tokens.with_columns(earliest=start, start=pl.when(pl.col("end").is_not_null()).then(start))
    recordings = tokens.select("conversation", "file", location="conversation").unique(maintain_order=True)
    return Transcript(tokens, listed=listing(recordings))


def with_short_names(transcript: Transcript) -> Transcript:
    """Recordings keep only as much of their paths as tells them apart, over all the manifests."""
    listed = transcript.listed
    locations = listed.filter(pl.col("conversation") == pl.col("location"))["location"].unique()
    if locations.is_empty():
        return transcript
    short = pl.col("conversation").replace(names_from_paths(locations.to_list()))
    return replace(
        transcript, tokens=transcript.tokens.with_columns(short), listed=listed.with_columns(short)
    )
