"""Writing any table as CSV, TSV, JSON or Parquet."""

import io
from pathlib import Path

import polars as pl

from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike, atomic_path, is_stream

TABLE_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".parquet")
# A spreadsheet runs a cell that starts like this, unless an apostrophe comes first. Cells that already
# have apostrophes there get one more, so that reading can undo it.
_FORMULA = r"('*[=+\-@\t\r])"


def table_suffix(path: PathLike) -> str:
    """The ending that picks the format. A stream, such as /dev/stdout, gets CSV."""
    path = Path(path)
    if path.suffix.lower() in TABLE_SUFFIXES:
        return path.suffix.lower()
    if is_stream(path):
        return ".csv"
    raise CesuraError(f"a table's name must end in one of {', '.join(TABLE_SUFFIXES)}", path)


def write_table(frame: pl.DataFrame, path: PathLike) -> None:
    """Write the table atomically, in the format that the name's ending asks for. NaN is left empty."""
    suffix = table_suffix(path)
    frame = frame.with_columns(pl.col(pl.Float32, pl.Float64).fill_nan(None))
    with atomic_path(path) as draft, draft.open("wb") as file:
        if suffix == ".parquet":
            file.write(as_parquet(frame))
        elif suffix == ".json":
            frame.write_json(file)
        elif suffix == ".jsonl":
            frame.write_ndjson(file)
        else:
            safe = frame.with_columns(pl.col(pl.String).str.replace(f"^{_FORMULA}", "'$1"))
            safe.write_csv(file, separator="\t" if suffix == ".tsv" else ",")


def as_parquet(table: pl.DataFrame) -> memoryview:
    """Through memory, since Polars reports a full disk as an error of its own."""
    table.write_parquet(content := io.BytesIO())
    return content.getbuffer()


def unguarded(cells: pl.Series) -> pl.Series:
    """Text as it was before `write_table` guarded it against spreadsheets."""
    return cells.str.replace(f"^'{_FORMULA}", "$1") if cells.str.starts_with("'").any() else cells
