"""NeMo's manifests: an object for each utterance, with `audio_filepath`, `text`, `offset` and `duration`."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from cesura.formats.parsing.file_names import names_from_paths
from cesura.formats.parsing.json_text import laid_out
from cesura.formats.transcripts.transcript import Transcript, listing, table_of

_BY_PATH = "\0"  # opens the name of a conversation that is still its recording's whole path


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
    folder = str(path.absolute().parent)
    written = any(entry.text for entry in entries)
    rows = [
        (
            f"{_BY_PATH}{os.path.join(folder, entry.audio_filepath)}",  # noqa: PTH118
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
        rows, ("conversation", "name", "speaker", "utterance", "start", "end", "language", "text"), path
    )
    # An offset with no duration runs to the recording's end, which is not known here.
    start = pl.col("start")
    tokens = tokens.with_columns(earliest=start, start=pl.when(pl.col("end").is_not_null()).then(start))
    recordings = tokens.select("conversation", "file", location="name").unique(maintain_order=True)
    missing = tokens["text"].null_count()
    repairs = (f"entries with no text: {missing:,} in {path}",) if missing else ()
    return Transcript(tokens.drop("name"), repairs=repairs, listed=listing(recordings))


def with_short_names(transcript: Transcript) -> Transcript:
    """Recordings keep only as much of their paths as tells them apart, over all the manifests."""
    listed = transcript.listed
    locations = listed["conversation"].filter(listed["conversation"].str.starts_with(_BY_PATH)).unique()
    if locations.is_empty():
        return transcript
    names = names_from_paths(locations.str.replace_all(_BY_PATH, "").to_list())
    short = pl.col("conversation").replace({_BY_PATH + location: name for location, name in names.items()})
    return replace(
        transcript, tokens=transcript.tokens.with_columns(short), listed=listed.with_columns(short)
    )
