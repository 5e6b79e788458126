"""What every reader returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from cesura.corpus.build import ROWS, conform
from cesura.corpus.table import AUDIO, PHONES
from cesura.corpus.utterances import run_starts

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


def voices_of(rows: pl.DataFrame) -> pl.DataFrame:
    """The distinct conversations, speakers, channels and files of the rows, in order."""
    keys = ("conversation", "speaker", "channel", "file")
    return rows.select(keys).filter(run_starts(rows, *keys)).unique(maintain_order=True)
