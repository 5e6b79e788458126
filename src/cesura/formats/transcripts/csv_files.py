"""Word lists in CSV or TSV, with any usual separator and perhaps a title above the header."""

import csv
import io
import re
from itertools import islice
from pathlib import Path

import polars as pl

from cesura.formats.parsing.columns import NO_HEADER, find_columns
from cesura.formats.tables import unguarded
from cesura.formats.transcripts.registry import ELAN_ROW
from cesura.formats.transcripts.transcript import Transcript
from cesura.formats.transcripts.word_lists import from_table, write
from cesura.runtime.errors import CesuraError
from cesura.runtime.text import read_text
from cesura.runtime.threads import parallel_map

__all__ = ["read", "write"]

_SEPARATORS = ",\t;|"
_LINES_ABOVE_HEADER = 30
_LONGEST_HEADER = 100_000


def read(paths: list[Path], encoding: str | None) -> Transcript:
    return Transcript.concat(list(parallel_map(lambda path: _read_file(path, encoding), paths, "Reading")))


def _read_file(path: Path, encoding: str | None) -> Transcript:
    text = read_text(path, encoding)
    if first_row := re.match(ELAN_ROW, text):
        return _elan_export(text, first_row, path)
    above, separator, header = _find_header(text, path)
    *_, header_line, body = f"{text}\n".split("\n", above + 1)
    body = body.removesuffix("\n")
    if f"{separator} " in header_line:  # A quote opens a cell only if nothing comes before it.
        body = re.sub(rf'{re.escape(separator)} +"(?!")', f'{separator}"', body)
    first_line = above + 2
    table = _parse(body, separator, len(header), path, first_line)
    used = find_columns(header).values()
    table = pl.DataFrame({name: unguarded(table[str(header.index(name))]) for name in used})
    lines = pl.int_range(first_line, first_line + table.height, eager=True)
    # Files joined end to end repeat their header.
    repeated = table.select(
        pl.all_horizontal(pl.nth(index).eq_missing(name) for index, name in enumerate(table.columns))
    ).to_series()
    return from_table(table.filter(~repeated), lines.filter(~repeated), path)


def _elan_export(text: str, first_row: re.Match[str], path: Path) -> Transcript:
    from cesura.formats.transcripts.elan import from_tiers
    from cesura.formats.transcripts.elan_table import table_tiers

    return from_tiers({path: table_tiers(text, first_row, path)})


def _find_header(text: str, path: Path) -> tuple[int, str, list[str]]:
    """How many lines lie above the header, the separator, and the names. The header names most columns."""
    lines = islice(io.StringIO(text[:_LONGEST_HEADER]), _LINES_ABOVE_HEADER)
    candidates = [
        (above, separator, _names(line, separator))
        for above, line in enumerate(lines)
        for separator in _SEPARATORS
    ]
    best = max(
        candidates, key=lambda candidate: (len(find_columns(candidate[2])), len(candidate[2])), default=None
    )
    if best is None or not find_columns(best[2]):
        raise CesuraError(NO_HEADER, path)
    return best


def _names(line: str, separator: str) -> list[str]:
    return [name.strip() for name in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def _parse(body: str, separator: str, width: int, path: Path, first_line: int) -> pl.DataFrame:
    """Cells as strings, in columns named by number."""
    schema = {str(index): pl.String for index in range(width + 1)}
    if not body or body.isspace():
        return pl.DataFrame(schema=schema)
    quote = '"' if '"' in body and _quotes_enclose_cells(body, separator, path, first_line) else None
    table = pl.read_csv(
        (separator * width + "\n" + body).encode(),
        separator=separator,
        quote_char=quote,
        has_header=False,
        schema=schema,
        truncate_ragged_lines=True,
    ).slice(1)
    if len(long := (table[str(width)].str.strip_chars() != "").arg_true()):
        message = f"has more cells than the header; put quotes round any cell that holds {separator!r}"
        raise CesuraError(message, path, first_line + long[0])
    last = body.rpartition("\n")[2]
    if last.strip() and last.count(separator) + 1 < width and not (quote and last.count(quote) % 2):
        raise CesuraError("ends in the middle of a row; copy it again", path, first_line + body.count("\n"))
    return table


def _quotes_enclose_cells(body: str, separator: str, path: Path, first_line: int) -> bool:
    """Whether quotes are CSV's own. Many tools write TSV with none, and then a quote is part of the text."""
    bound = rf"\x{ord(separator):02x}\n"
    # In TSV, a "cell" with both tabs and line feeds is really the rows between two stray quotes.
    inside = r'(?:[^"\n]|"")*|(?:[^"\t]|"")*' if separator == "\t" else '(?:[^"]|"")*'
    cell = rf'(?:"(?:{inside})"|[^"{bound}]*)'
    sound = rf"\A(?:{cell}[{bound}])*"
    lines = pl.Series([body + "\n"])
    if lines.str.contains(sound + r"\z").item():
        return True
    if separator == "\t" or not lines.str.contains(rf'(^|[{bound}]) *"').item():
        return False
    message = 'has a stray quote, or is cut short; write a cell that holds quotes as "say ""hi"""'
    raise CesuraError(message, path, first_line + lines.str.extract(sound, 0).item().count("\n"))
