"""Summaries as plain text, or as a table."""

from pathlib import Path

import polars as pl

from cesura.formats.parsing.text_lines import save_text
from cesura.formats.tables import TABLE_SUFFIXES, write_table
from cesura.runtime.errors import CesuraError
from cesura.runtime.files import is_stream


def summary_text(summary: pl.DataFrame, times: bool) -> str:
    """A sentence a line. Several recordings get a heading each."""
    name, seconds = pl.col("conversation"), pl.col("start").clip(0).cast(pl.Int64)
    heading = pl.when(name.is_first_distinct() & (name.n_unique() > 1)).then("\n# " + name + "\n")
    minute, second = ((seconds // unit % 60).cast(pl.String).str.zfill(2) for unit in (60, 1))
    labels = [pl.format("[{}:{}:{}] ", seconds // 3600, minute, second), pl.col("speaker") + ": "]
    lines = summary.select(pl.concat_str(heading, *(labels if times else ()), "text", ignore_nulls=True))
    return "\n".join(lines.to_series()).lstrip("\n")


def check_summary_name(path: Path) -> None:
    if path.suffix.lower() not in (".txt", *TABLE_SUFFIXES) and not is_stream(path):
        raise CesuraError(f"the name's ending picks the format; use .txt, {', '.join(TABLE_SUFFIXES)}", path)


def write_summary(summary: pl.DataFrame, path: Path, times: bool) -> None:
    if path.suffix.lower() in TABLE_SUFFIXES:
        write_table(summary, path)
    else:
        save_text(summary_text(summary, times) + "\n", path)
