"""NIST CTM: `recording channel start duration word [confidence [type speaker]]`."""

from pathlib import Path
from string import ascii_letters, ascii_uppercase

import polars as pl

from cesura.corpus.table import Corpus
from cesura.formats.parsing.line_tables import read_lines, refuse_lines, seconds, split_fields, write_lines
from cesura.formats.transcripts.transcript import Transcript
from cesura.runtime.errors import CesuraError

_CHANNELS = {letter: ascii_uppercase.index(letter.upper()) for letter in ascii_letters}
_UNSTATED_CHANNEL = "1"  # what recognisers write when they heard one stream, whatever the recording had
_MISSING = ["NA", "<NA>", "null"]
_FIELDS = ("conversation", "label", "start", "duration", "text", "confidence", "type", "speaker", "surplus")


def uncommented_lines(paths: list[Path], encoding: str | None) -> pl.DataFrame:
    return read_lines(paths, encoding).filter(~pl.col("content").str.contains("^(;;|#)"))


def read_entries(paths: list[Path], encoding: str | None) -> pl.DataFrame:
    """A row for each word. Of alternatives, the first is kept."""
    lines = split_fields(uncommented_lines(paths, encoding), *_FIELDS)
    text = pl.col("text")
    if lines["text"].str.starts_with("<ALT").any():
        marker = pl.when(text.str.starts_with("<ALT")).then(text)
        lines = lines.filter(marker.is_null() & marker.forward_fill().over("file").ne_missing("<ALT>"))
    if lines["text"].str.contains(";", literal=True).any():
        lines = lines.with_columns(without_tags(text))
    unreadable = seconds("confidence").is_null() & ~pl.col("confidence").is_in(_MISSING)
    lines = lines.with_columns(seconds("start", "duration", "confidence"), unreadable=unreadable)
    incomplete = pl.any_horizontal(pl.col("start", "duration", "text").is_null())
    faulty = incomplete | pl.col("unreadable") | pl.col("surplus").is_not_null()
    refuse_lines(
        lines, faulty, "a recording, a channel, a start, a duration, a word and perhaps a confidence"
    )
    return lines.with_columns(end=pl.col("start") + pl.col("duration"))


def without_tags(text: pl.Expr) -> pl.Expr:
    """sclite's tags follow a word's first unescaped semicolon."""
    return text.str.replace_all(r"([^\\\s]);\S*", "$1").str.replace_all(r"\;", ";", literal=True)


def channel_of() -> pl.Expr:
    """The channel, from 0, that a `label` means: a letter, or a number from 1 unless there is a 0."""
    number = pl.col("label").cast(pl.Int16, strict=False)
    counted_from = (number.min().over("conversation") > 0).cast(pl.Int16)
    letter = pl.col("label").replace_strict(_CHANNELS, default=None, return_dtype=pl.Int16)
    return letter.fill_null(number - counted_from)


def channel_label() -> pl.Expr:
    """How a `channel` is written."""
    return pl.col("channel").replace_strict(dict(enumerate(ascii_uppercase)), default=_UNSTATED_CHANNEL)


def with_channels(entries: pl.DataFrame) -> pl.DataFrame:
    """Add the `channel` that each `label` means, and the `side`: the label, where it tells people apart."""
    label, channel = pl.col("label"), channel_of()
    several = pl.len().over("conversation") > 1
    sides = (
        entries.select("conversation", "label")
        .unique()
        .with_columns(
            channel=pl.when(several | (label != _UNSTATED_CHANNEL)).then(channel),
            side=pl.when(several | channel.is_null()).then(label),
        )
    )
    return entries.join(sides, on=["conversation", "label"], maintain_order="left")


def read(paths: list[Path], encoding: str | None) -> Transcript:
    entries = with_channels(read_entries(paths, encoding))
    speaker = pl.when(~pl.col("speaker").is_in(_MISSING)).then("speaker").otherwise("side")
    kept = ("file", "line", "conversation", "channel", "start", "end", "text", "confidence")
    return Transcript(entries.select(*kept, speaker=speaker))


def write(corpus: Corpus, path: Path) -> None:
    """Sorted as sclite wants it. The speaker is written only where the channel does not name them."""
    tokens = corpus.tokens
    if untimed := tokens["start"].null_count():
        raise CesuraError(f"CTM needs times, and {untimed:,} tokens have none; export to .csv instead", path)
    tokens = tokens.with_columns(
        pl.col("conversation", "speaker", "text").str.replace_all(r"\s+", "_"), label=channel_label()
    )
    implied = pl.when(pl.col("label").n_unique().over("conversation") > 1).then("label")
    fields = [
        *(pl.col(name) for name in ("conversation", "label", "start")),
        (pl.col("end") - pl.col("start")).round(6).alias("duration"),
        pl.col("text").str.replace_all(";", r"\;", literal=True),
    ]
    confidence = pl.col("confidence").cast(pl.String)
    if tokens.select(pl.col("speaker").ne_missing(implied).any()).item():
        fields += [confidence.fill_null("NA"), pl.lit("lex"), pl.col("speaker").fill_null("NA")]
    elif tokens["confidence"].is_not_null().any():
        fields.append(confidence.fill_null("NA"))
    lines = tokens.sort("conversation", "label", "start", maintain_order=True).select(fields)
    write_lines(lines, path, float_scientific=False)
