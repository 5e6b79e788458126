"""Numbers and times as people and spreadsheets write them."""

import polars as pl

from cesura.runtime.errors import CesuraError

_MISSING = ["na", "n/a", "#n/a", "nan", "null", "none", "-", "--undefined--"]
_CLOCK = r"^(?:(?<hours>\d+):)?(?<minutes>\d+):(?<seconds>\d+(?:[.,]\d*)?)$"


def numbers(cells: pl.Series) -> pl.Series:
    """Floats from cells with a decimal point or comma, and perhaps grouped thousands; else null."""
    if cells.dtype != pl.String:
        return cells
    plain = cells.cast(pl.Float64, strict=False)
    if plain.null_count() == cells.null_count():
        return plain
    cells = cells.str.replace_all(r"[\s'\u2019]|\s*s(ec)?$", "").str.replace("\u2212", "-")
    # A mark is surely the decimal one if it comes last and could not be grouping thousands.
    point, comma = (
        cells.str.contains(rf"(^-?0?|\d{{4}}|[.,]\d+){mark}\d+$|{mark}(\d\d?|\d{{4,}})$").any()
        for mark in (r"\.", ",")
    )
    if point != comma:
        grouping = "," if point else r"\."
        grouped = cells.str.contains(rf"^-?[1-9]\d{{0,2}}({grouping}\d{{3}})+([.,]\d+)?$")
        if point or cells.str.contains(r"\.\d{3},").any():
            cells = cells.str.replace_all(grouping, "").zip_with(grouped.fill_null(False), cells)
    return cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)


def times(rows: pl.DataFrame, column: str) -> pl.Series:
    """The column's numbers or `h:mm:ss.sss` clocks. A cell that is neither, and is not empty, is refused."""
    cells = rows[column]
    values = numbers(cells)
    if values.null_count() == cells.null_count():
        return values
    clock = cells.str.extract_groups(_CLOCK).struct.unnest()
    hours, minutes, seconds = (numbers(part.str.replace(",", ".")) for part in clock)
    values = values.fill_null(3600 * hours.fill_null(0) + 60 * minutes + seconds)
    unreadable = values.is_null() & ~cells.str.to_lowercase().is_in(_MISSING)
    if unreadable.any():
        row = rows.filter(unreadable).row(0, named=True)
        message = f"the {column} {row[column][:40]!r} is not a time; write seconds, as in 61.5 or 1:01.5"
        raise CesuraError(message, row["file"], row["line"])
    return values
