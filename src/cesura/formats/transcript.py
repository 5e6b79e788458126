"""What every reader returns, and the steps that readers of lines share."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from cesura.corpus.build import ROWS, conform
from cesura.corpus.table import AUDIO, PHONES
from cesura.corpus.utterances import run_starts
from cesura.runtime.errors import CesuraError
from cesura.runtime.text import read_text

MOST_CHANNELS = 256
# Recordings as a transcript names them. `channel` is the conversation's and `inner` the file's; null is all.
LISTED = pl.Schema(
    {
        "conversation": pl.String,
        "channel": pl.Int16,
        "location": pl.String,
        "inner": pl.Int16,
        "file": pl.String,
    }
)


@dataclass(frozen=True)
class Transcript:
    """Rows for `build_corpus`. Each has its `file`, which names the conversation if nothing else does."""

    tokens: pl.DataFrame
    phones: pl.DataFrame = field(default_factory=PHONES.to_frame)
    audio: pl.DataFrame = field(default_factory=AUDIO.to_frame)
    repairs: tuple[str, ...] = ()
    in_clips: bool = False  # each utterance is a recording of its own `name`, and is timed from its start
    listed: pl.DataFrame = field(default_factory=LISTED.to_frame)

    @staticmethod
    def concat(parts: Sequence["Transcript"]) -> "Transcript":
        if len(parts) == 1:
            return parts[0]
        return Transcript(
            pl.concat((part.tokens for part in parts), how="diagonal_relaxed", rechunk=True),
            pl.concat((part.phones for part in parts), how="diagonal_relaxed"),
            pl.concat(part.audio for part in parts),
            tuple(repair for part in parts for repair in part.repairs),
            listed=pl.concat(part.listed for part in parts),
        )


def listing(recordings: pl.DataFrame) -> pl.DataFrame:
    return conform(recordings, LISTED)


def table_of(rows: Sequence[tuple[Any, ...]], names: Sequence[str], path: Path) -> pl.DataFrame:
    """One file's tuples as columns of `ROWS`."""
    columns = zip(*rows, strict=True) if rows else ((),) * len(names)
    table = pl.DataFrame(
        [
            pl.Series(name, column, ROWS[name], strict=False)
            for name, column in zip(names, columns, strict=True)
        ]
    )
    return table.with_columns(file=pl.lit(str(path)))


def channel_letter(channel: int) -> str:
    return chr(ord("A") + channel) if 0 <= channel < 26 else str(channel)


def read_lines(paths: Sequence[Path], encoding: str | None) -> pl.DataFrame:
    """The `file`, `line` and `content` of every line that is not blank, with single spaces as white space."""
    files = pl.DataFrame({"file": map(str, paths), "content": [read_text(path, encoding) for path in paths]})
    content = pl.col("content")
    tidy = content.str.replace_all(r"[^\S\n]{2,}|[^\S\n ]", " ").str.replace_all(r" \n ?|\n ", "\n")
    return (
        files.with_columns(tidy.str.strip_chars(" ").str.split("\n"))
        .with_columns(line=pl.int_ranges(1, content.list.len() + 1, dtype=pl.UInt32))
        .explode("content", "line")
        .filter(content != "")
    )


def split_fields(lines: pl.DataFrame, *names: str) -> pl.DataFrame:
    """A column for each field of the lines. The last takes the rest of the line."""
    fields = lines["content"].str.splitn(" ", len(names)).struct.rename_fields(names)
    return lines.hstack(fields.struct.unnest())


def seconds(*names: str) -> pl.Expr:
    """Columns of decimal numbers, with a point or a comma, as floats. Anything else is null."""
    return pl.col(names).str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)


def refuse_lines(lines: pl.DataFrame, fault: pl.Expr, expected: str) -> None:
    """Raise for the first line that has the fault."""
    if lines.select(fault.any()).item():
        row = lines.filter(fault).row(0, named=True)
        message = f"expected {expected}, but found {row['content'][:80]!r}; mend or remove the line"
        raise CesuraError(message, row["file"], row["line"])


def voices_of(rows: pl.DataFrame) -> pl.DataFrame:
    """The distinct conversations, speakers, channels and files of the rows, in order."""
    keys = ("conversation", "speaker", "channel", "file")
    return rows.select(keys).filter(run_starts(rows, *keys)).unique(maintain_order=True)
