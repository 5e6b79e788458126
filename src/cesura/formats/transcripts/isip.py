"""Switchboard as ISIP transcribed it: `sw2005A-ms98-a-0001 START END WORD`, a file for each side.

The files of whole utterances (`-trans.text`) have the same fields, and are read too.
"""

from pathlib import Path

import polars as pl

from cesura.formats.parsing.line_tables import read_lines, refuse_lines, split_fields
from cesura.formats.transcripts.transcript import Transcript

_UTTERANCE_ID = r"^(?<conversation>\w+)(?<speaker>[AB])-"


def read(paths: list[Path], encoding: str | None) -> Transcript:
    lines = split_fields(read_lines(paths, encoding), "name", "start", "end", "text")
    lines = lines.with_columns(pl.col("start", "end").cast(pl.Float64, strict=False))
    runs = lines["name"].rle().struct.unnest()
    sides = runs["value"].str.extract_groups(_UTTERANCE_ID).struct.unnest()
    sides = sides.with_columns(channel=(pl.col("speaker") == "B").cast(pl.Int16))
    lines = lines.hstack(sides[lines["name"].rle_id()])
    incomplete = pl.any_horizontal(pl.col("speaker", "start", "end", "text").is_null())
    refuse_lines(lines, incomplete, "an utterance id, a start, an end and a word")
    return Transcript(lines.drop("content").filter(pl.col("text") != "[silence]"))
