"""ELAN's tab-delimited export, which has no header: a tier, perhaps a participant, times, and the text."""

import csv
import io
import re
from pathlib import Path

import polars as pl

from cesura.formats.parsing.cells import times
from cesura.formats.parsing.columns import NO_HEADER
from cesura.formats.transcripts.elan_tiers import Tier, role_of, speaker_of
from cesura.runtime.errors import CesuraError


def table_tiers(text: str, first: re.Match[str], path: Path) -> list[Tier]:
    """`first` is the match of `ELAN_ROW`."""
    named, stamps = first[1] is not None, first[2].replace('"', "").split()
    # Each time may be written in two ways, side by side.
    step = 2 if (":" in stamps[0]) != (":" in stamps[1]) else 1
    width = 2 + named + len(stamps)
    reader = csv.reader(
        io.StringIO(text),
        delimiter="\t",
        quoting=csv.QUOTE_MINIMAL if text[0] == '"' else csv.QUOTE_NONE,
        strict=True,
    )
    try:
        rows = [(reader.line_num, row) for row in reader if "".join(row).strip()]
    except csv.Error as error:
        raise CesuraError(
            f"is cut short or damaged ({error}); export it again", path, reader.line_num
        ) from None
    for line, row in rows:
        fits = len(row) >= width and not any(row[width:]) and len(stamps) > step
        if not (fits and row[1 + named] and row[1 + named + step]):
            raise CesuraError(f"expected {width} cells with a start and an end; export it again", path, line)
    cells = [(str(path), line, row[1 + named], row[1 + named + step]) for line, row in rows]
    table = pl.DataFrame(cells, schema=["file", "line", "start", "end"], orient="row")
    tiers: dict[tuple[str, str | None], Tier] = {}
    for (_, row), start, end in zip(rows, times(table, "start"), times(table, "end"), strict=True):
        if row[width - 1].strip() and start is not None and end is not None:
            name, who = row[0], (named and row[1]) or None
            if (name, who) not in tiers:
                role = role_of(name)
                tiers[name, who] = Tier(name, True, role, bool(role), who, who or speaker_of(name), True, [])
            tiers[name, who].entries.append((row[width - 1].strip(), (start, end, True)))
    texts = {row[width - 1] for _, row in rows}
    if len(tiers) > len(texts):  # The words come first, so it is some other table.
        raise CesuraError(NO_HEADER, path)
    return list(tiers.values())
