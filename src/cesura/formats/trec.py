"""Queries as `id<TAB>text`, and runs in TREC's format."""

import csv

import polars as pl

from cesura.formats.parsing.columns import find_header
from cesura.formats.parsing.line_tables import write_lines
from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike
from cesura.runtime.text import read_text

_HEADER = (
    ("id", "qid", "queryid", "topic", "topicid", "num"),
    ("text", "query", "question", "title", "term"),
)
_LINES_ABOVE_HEADER = 30


def read_queries(path: PathLike, encoding: str | None = None) -> dict[str, str]:
    """Each query by its id. A header is passed over, with whatever stands above it.

    Under a header, commas or semicolons may separate the cells, and quotes are then CSV's own.
    """
    lines = read_text(path, encoding).split("\n")
    above, separator, columns = find_header(lines[:_LINES_ABOVE_HEADER], *_HEADER) or (0, "\t", None)
    queries: dict[str, str] = {}
    for number, line in enumerate(lines[above:], above + 1):
        if not line.strip(f" \t{separator}"):
            continue
        cells = line.split("\t") if separator == "\t" else next(csv.reader([line], delimiter=separator))
        if len(cells) <= max(columns or (1,)):
            raise CesuraError(
                f"expected an id, a tab and the query, but found {line[:60]!r}; mend it", path, number
            )
        name, text = (cells[column] for column in columns) if columns else (cells[0], " ".join(cells[1:]))
        name, text = name.strip().strip('"'), text.strip()
        in_quotes = separator == "\t" and text[:1] == text[-1:] == '"'
        if in_quotes and (cells[0].startswith('"') or _is_doubled(text)):
            text = text[1:-1].replace('""', '"')
        if not text:
            continue
        if not name or name in queries:
            raise CesuraError(
                f"the id {name!r} is empty or was used before; give each query its own", path, number
            )
        queries[name] = text
    if not queries:
        raise CesuraError("holds no queries; give a line for each, with an id, a tab and the query", path)
    return queries


def _is_doubled(text: str) -> bool:
    """Whether a spreadsheet has put quotes round a cell that held some. Otherwise they mark a phrase."""
    return '""' in text and '"' not in text[1:-1].replace('""', "")


def write_run(run: pl.DataFrame, path: PathLike) -> None:
    """White space in an id becomes `%20`, so that a line keeps its six fields."""
    query, recording = (pl.col(name).str.replace_all(r"\s", "%20") for name in ("query", "recording"))
    lines = run.select(query, pl.lit("Q0"), recording, "rank", "score", tag=pl.lit("cesura"))
    write_lines(lines, path)
