"""Files with a record on each line and spaces between its fields, as tables."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from cesura.formats.parsing.text_lines import bad_line
from cesura.runtime.files import PathLike, atomic_path
from cesura.runtime.text import read_text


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
        raise bad_line(expected, row["content"], row["file"], row["line"])


def write_lines(fields: pl.DataFrame, path: PathLike, **number_format: Any) -> None:
    """A line for each row, with no header and no quotes."""
    with atomic_path(path) as draft, draft.open("wb") as file:
        fields.write_csv(file, include_header=False, separator=" ", quote_style="never", **number_format)
