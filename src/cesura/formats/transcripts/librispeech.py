"""LibriSpeech: a `.trans.txt` for each chapter, and word times from a `words.ctm` up to two folders above."""

import os
from pathlib import Path

import polars as pl

from cesura.formats.parsing.line_tables import read_lines, refuse_lines, split_fields
from cesura.formats.transcripts.ctm import read_entries
from cesura.formats.transcripts.transcript import Transcript
from cesura.runtime.errors import CesuraError

_CLIP_ID = r"^(?<conversation>(?<speaker>\d+)-\d+)-\d+$"


def read(paths: list[Path], encoding: str | None) -> Transcript:
    clips = split_fields(read_lines(paths, encoding), "name", "text")
    clips = clips.hstack(clips["name"].str.extract_groups(_CLIP_ID).struct.unnest())
    faulty = pl.col("speaker").is_null() | ~pl.col("name").is_first_distinct().over("file")
    refuse_lines(clips, faulty | pl.col("text").is_null(), "a new clip id such as 19-198-0000, and its words")
    clips = clips.drop("content").sort(pl.col("file").rle_id(), "name")
    tokens = clips.with_columns(pl.col("text").str.split(" "), after_join=True).explode("text")
    folders = dict.fromkeys(
        folder for path in paths for folder in Path(os.path.normpath(path.absolute())).parents[:3]
    )
    alignments = [folder / "words.ctm" for folder in folders if (folder / "words.ctm").is_file()]
    if alignments:
        tokens = _with_times(tokens, read_entries(alignments, encoding))
    return Transcript(tokens, in_clips=True)


def _with_times(tokens: pl.DataFrame, entries: pl.DataFrame) -> pl.DataFrame:
    place = pl.int_range(pl.len()).over("name")
    entries = (
        entries.select("start", "end", "confidence", name="conversation", heard="text", alignment="file")
        .filter(
            pl.col("name").is_in(tokens["name"].unique().implode()),
            ~pl.col("heard").str.contains(r"^[<\[]([^uU]|$)"),
        )
        .with_columns(place=place)
    )
    tokens = tokens.with_columns(place=place).join(
        entries, on=["name", "place"], how="full", coalesce=True, maintain_order="left"
    )
    heard = pl.col("heard").str.to_uppercase()
    agrees = (
        heard.eq_missing(pl.col("text").str.to_uppercase())
        | (heard == "<UNK>") & pl.col("text").is_not_null()
    )
    aligned = pl.col("name").is_in(entries["name"].unique().implode())
    if len(wrong := tokens.filter(aligned & ~agrees.fill_null(False))["name"]):
        clip = tokens.filter(pl.col("name") == wrong[0])
        message = f"its words for {wrong[0]} are not those in {clip['file'][0]}; align the clip again"
        raise CesuraError(message, clip["alignment"].drop_nulls()[0])
    return tokens.drop("place", "heard", "alignment")
