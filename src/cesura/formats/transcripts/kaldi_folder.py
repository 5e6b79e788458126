"""Kaldi's data folders: `text`, and beside it any of `segments`, `utt2spk`, `wav.scp` and their like."""

from pathlib import Path

import polars as pl

from cesura.formats.parsing.line_tables import read_lines, refuse_lines, seconds, split_fields
from cesura.formats.transcripts.ctm import channel_of
from cesura.formats.transcripts.transcript import Transcript, listing

_ID = pl.col("name")


def read(paths: list[Path], encoding: str | None) -> Transcript:
    return Transcript.concat([_read_folder(path, encoding) for path in paths])


def _read_folder(text: Path, encoding: str | None) -> Transcript:
    def table(name: str, *fields: str) -> pl.DataFrame | None:
        return _table(text.parent / name, encoding, *fields) if (text.parent / name).is_file() else None

    rows = _table(text, encoding, "name", "text").with_columns(recording=_ID)
    if (segments := table("segments", "name", "recording", "start", "end", "label")) is not None:
        rows = _joined(rows.drop("recording"), _timed(segments), "segments")
    else:
        for name in ("utt2dur", "reco2dur"):
            if (lengths := table(name, "name", "end")) is not None and "end" not in rows.columns:
                rows = _joined(rows, _timed(lengths.with_columns(start=pl.lit("0"))), name)
    if (speakers := table("utt2spk", "name", "speaker")) is not None:
        rows = _joined(rows, speakers, "utt2spk")
    # Kaldi makes a recording of each side of a call, and this file says which belong together.
    recordings = rows.select(pl.col("recording").unique(maintain_order=True))
    recordings = recordings.with_columns(conversation="recording", channel=pl.lit(None, pl.Int16))
    if (sides := table("reco2file_and_channel", "recording", "conversation", "label")) is not None:
        sides = sides.drop_nulls("conversation").select("recording", "conversation", channel=channel_of())
        recordings = recordings.update(sides, on="recording")
    rows = rows.join(recordings, on="recording", maintain_order="left")
    if "label" in rows.columns:  # A segment's fifth field is its channel, from 0.
        rows = rows.with_columns(pl.col("channel").fill_null(pl.col("label").cast(pl.UInt8, strict=False)))
    if "speaker" not in rows.columns and sides is not None:
        rows = rows.with_columns(speaker="recording")
    sources = table("wav.scp", "recording", "location")
    listed = recordings.clear() if sources is None else recordings.join(sources.drop_nulls(), on="recording")
    return Transcript(rows.drop("content", "recording", "label", strict=False), listed=listing(listed))


def _table(path: Path, encoding: str | None, key: str, *fields: str) -> pl.DataFrame:
    lines = split_fields(read_lines([path], encoding), key, *fields)
    refuse_lines(lines, ~pl.col(key).is_first_distinct(), "each id only once")
    return lines


def _timed(lines: pl.DataFrame) -> pl.DataFrame:
    lines = lines.with_columns(seconds("start", "end"))
    refuse_lines(lines, pl.any_horizontal(pl.col("start", "end").is_null()), "ids, and then times in seconds")
    whole = pl.col("end") != -1  # which stands for the recording's end
    return lines.with_columns(pl.when(whole).then(pl.col("start", "end")), earliest="start")


def _joined(rows: pl.DataFrame, other: pl.DataFrame, name: str) -> pl.DataFrame:
    refuse_lines(rows, ~_ID.is_in(other["name"].implode()), f"an utterance that the file {name} has too")
    return rows.join(other.drop("file", "line", "content"), on="name", maintain_order="left")
