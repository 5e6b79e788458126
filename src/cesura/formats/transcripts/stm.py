"""NIST STM: `recording channel speaker start end [<labels>] words`, a line for each segment."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from cesura.formats.parsing.line_tables import read_lines, refuse_lines, seconds, split_fields
from cesura.formats.transcripts.ctm import with_channels, without_tags
from cesura.formats.transcripts.transcript import Transcript

_LABELS = r"^<([^>]*)> ?"
_NO_SPEECH = ["inter_segment_gap", "excluded_region"]  # in the place of a speaker
_FIRST_CHOICE = r"\{([^{}/]*)/[^{}]*\}"
_DEEPEST_CHOICES = 3


def read_segments(paths: Sequence[Path], encoding: str | None = None) -> pl.DataFrame:
    """A row for each line: `conversation`, `label` (the channel as written), `speaker`, `start`, `end`,
    `labels`, `text` as written, and whether the segment is `ignored` in scoring; also `file` and `line`.
    """
    lines = read_lines(paths, encoding).filter(~pl.col("content").str.starts_with(";;"))
    lines = split_fields(lines, "conversation", "label", "speaker", "start", "end", "text")
    lines = lines.with_columns(seconds("start", "end"), pl.col("text").fill_null(""))
    sound = pl.all_horizontal(pl.col("start", "end").is_finite()).fill_null(False)
    refuse_lines(lines, ~sound, "a recording, a channel, a speaker, a start, an end and the words")
    text = pl.col("text")
    labelled = ~text.str.contains("(?i)^<unk>")
    return lines.drop("content").with_columns(
        labels=pl.when(labelled).then(text.str.extract(_LABELS)),
        text=pl.when(labelled).then(text.str.replace(_LABELS, "")).otherwise(text),
        ignored=text.str.contains("(?i)ignore_?time_?segment_?in_?scoring"),
    )


def read(paths: list[Path], encoding: str | None) -> Transcript:
    segments = read_segments(paths, encoding).with_row_index("utterance")
    segments = with_channels(segments.filter(~pl.col("ignored"), ~pl.col("speaker").is_in(_NO_SPEECH)))
    text = pl.col("text")
    for _ in range(_DEEPEST_CHOICES):
        text = text.str.replace_all(_FIRST_CHOICE, " $1 ")
    text = (
        without_tags(text)
        .str.replace_all(r"(^| )@( |$)", " ")  # the choice of no word
        .str.replace_all(r"\{(BREATH|COUGH|NOISE|SMACK)\}", "[$1]")  # These two are TED-LIUM's ways.
        .str.replace(r"\(\S+-[\d.]+-[\d.]+-\S+\)$", "")
    )
    kept = ("file", "line", "conversation", "speaker", "channel", "utterance", "start", "end")
    return Transcript(segments.select(*kept, text))
