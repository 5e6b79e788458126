"""Tables of words or of utterances, whichever kind of file held them."""

import unicodedata
from pathlib import Path

import polars as pl

from cesura.corpus.build import corpus_rows
from cesura.corpus.events import NONE, SENTENCE, STANDARD_EVENTS
from cesura.corpus.table import KINDS, TIMINGS, WORD_KINDS, Corpus
from cesura.corpus.utterances import first_rows
from cesura.formats.parsing.cells import numbers, times
from cesura.formats.parsing.columns import TIME_COLUMNS, WANTED_COLUMNS, find_columns, key_and_unit
from cesura.formats.tables import write_table
from cesura.formats.transcripts.transcript import Transcript
from cesura.runtime.errors import CesuraError

_SHARE_OF_PHRASES = 0.2  # above this, the rows are utterances and not words
_SLOWEST_SECONDS_A_WORD = 10
_MILLISECONDS_A_WORD = range(61, 2001)
_ROWS_TO_JUDGE_PACE = 10


def from_table(table: pl.DataFrame, lines: pl.Series | None, path: Path) -> Transcript:
    """`table` has the file's own column names, and `lines` each row's line, if rows have lines."""
    names = find_columns(table.columns)
    if not names:
        raise CesuraError(
            f"has the columns {', '.join(table.columns)[:200]}; it needs {WANTED_COLUMNS}", path
        )
    if nested := [name for name in names.values() if table[name].dtype.is_nested()]:
        raise CesuraError(f"{nested[0]} holds lists or objects; give one value in each row", path)
    rows = table.select(**{column: _tidy(name, table[name].dtype, column) for column, name in names.items()})
    rows = rows.with_columns(file=pl.lit(str(path)), line=pl.lit(lines, pl.UInt32))
    repairs: list[str] = []
    if not {"word", "text", "kind"} <= names.keys():  # Only an export has words that are already spelled.
        written = "word" if "word" in names else "text"
        rows = rows.with_columns(text=written).drop("word", "kind", strict=False)
        rows = _with_one_spelling_a_speaker(rows, repairs) if "speaker" in names else rows
    if "start" in names and (count := (rows["text"].is_null() & rows["start"].is_not_null()).sum()):
        repairs.append(f"timed rows with no word, taken as pauses: {count:,} in {path}")
    rows = rows.drop_nulls("text")
    if "tier" in names:
        rows = rows.filter(~pl.col("tier").str.contains("(?i)phone(me)?s?$").fill_null(False)).drop("tier")
    rows = _with_times(_typed(rows), names, path, repairs)
    return Transcript(_with_utterances(rows), repairs=tuple(repairs))


def write(corpus: Corpus, path: Path) -> None:
    """Every token, with all that is needed to read the same corpus back. Unused columns are left out."""
    rows = corpus_rows(corpus)
    number = pl.col("utterance") - pl.col("utterance").min().over("conversation")
    name = pl.coalesce("name", number.cast(pl.String)) if rows["name"].is_not_null().any() else number
    rows = rows.with_columns(
        utterance=name,
        after_join=pl.when("after_join").then(True),
        language=pl.when(pl.col("language") != "en").then("language"),
    )
    optional = ("channel", "confidence", "event", "disfluent", "after_join", "prompt", "language")
    used = [column for column in optional if rows[column].is_not_null().any()]
    first = ("conversation", "speaker", "start", "end", "word", "text", "kind", "utterance", "timing")
    write_table(rows.select(*first, *used), path)


def _tidy(name: str, dtype: pl.DataType, column: str) -> pl.Expr:
    cells = pl.selectors.by_name(name)
    if column in (*TIME_COLUMNS, "confidence") and dtype.is_numeric():
        return cells.cast(pl.Float64)
    if column in TIME_COLUMNS and dtype == pl.Duration:
        return cells.dt.total_microseconds() / 1e6
    text = cells.cast(pl.String).str.strip_chars()
    return pl.when(text != "").then(text)


def _with_one_spelling_a_speaker(rows: pl.DataFrame, repairs: list[str]) -> pl.DataFrame:
    """`Agent`, `AGENT` and `agent.` are one person, though `A` and `a` need not be."""
    first_spellings: dict[str, str] = {}
    others = {}
    for name in rows["speaker"].drop_nulls().unique(maintain_order=True):
        key = unicodedata.normalize("NFKC", name).rstrip(".:")
        if (first := first_spellings.setdefault(key.casefold() if len(key) > 1 else key, name)) != name:
            others[name] = first
            repairs.append(f"speaker {name!r} taken to be {first!r} in {rows['file'][0]}")
    return rows.with_columns(pl.col("speaker").replace(others)) if others else rows


def _typed(rows: pl.DataFrame) -> pl.DataFrame:
    for column, allowed in (("kind", KINDS), ("timing", TIMINGS)):
        if column in rows.columns:
            rows = rows.with_columns(pl.col(column).str.to_lowercase().cast(pl.Enum(allowed), strict=False))
    if "word" in rows.columns:
        rows = rows.with_columns(pl.col("word").str.replace_all(r"\s+", "_"))
    if "confidence" in rows.columns:
        rows = rows.with_columns(numbers(rows["confidence"]).fill_nan(None))
    flags = pl.selectors.by_name("after_join", "disfluent", "sentence_end", require_all=False)
    rows = rows.with_columns(flags.str.to_lowercase().str.contains(r"^(true|yes|y|x|1([.,]0+)?)$"))
    if "sentence_end" in rows.columns:  # As `annotate` writes it, and someone may have corrected it.
        event, ends = pl.col("event") if "event" in rows.columns else pl.lit(None), pl.col("sentence_end")
        other = pl.when(event != SENTENCE).then(event).when(~ends).then(pl.lit(NONE))
        own = ~other.is_in(STANDARD_EVENTS).fill_null(True)
        rows = rows.with_columns(event=pl.when(ends & ~own).then(pl.lit(SENTENCE)).otherwise(other))
    return _with_channels(rows) if "channel" in rows.columns else rows


def _with_channels(rows: pl.DataFrame) -> pl.DataFrame:
    """Channels count from 0, as in the corpus. Where there are no speakers, each of several is one."""
    label = pl.col("channel").str.to_lowercase().str.replace(r"^ch(annel)?[ _]?|[.,]0+$", "")
    sides = {"a": "0", "b": "1", "l": "0", "r": "1", "left": "0", "right": "1", "na": None, "nan": None}
    number = label.replace(sides).cast(pl.UInt8, strict=False)
    if "speaker" not in rows.columns and rows["channel"].n_unique() > 1:
        rows = rows.with_columns(speaker="channel")
    return rows.with_columns(number.cast(pl.Int16))


def _with_times(rows: pl.DataFrame, names: dict[str, str], path: Path, repairs: list[str]) -> pl.DataFrame:
    units = {column: key_and_unit(names[column])[1] for column in TIME_COLUMNS if column in names}
    if units.keys() == {"end", "duration"} and names["end"].lower().startswith("offset"):
        rows, units["start"] = rows.rename({"end": "start"}), units.pop("end")  # An offset and a duration.
    if units and "start" not in units:
        raise CesuraError("has no column of start times; name that column start", path)
    scales = {column: 1000 if unit.startswith("m") else 1 for column, unit in units.items()}
    rows = rows.with_columns(times(rows, column) / scale for column, scale in scales.items())
    if "duration" in units and "end" not in units:
        rows = rows.with_columns(end=pl.col("start") + pl.col("duration"))
    if "end" not in rows.columns or any(units.values()):
        return rows
    pace = rows.select(
        ((pl.col("end") - pl.col("start")) / pl.col("text").str.count_matches(r"\S+")).median()
    ).item()
    span = pl.col("start", "end")
    if pace is None or pace < _SLOWEST_SECONDS_A_WORD:
        return rows
    if (
        int(pace) in _MILLISECONDS_A_WORD
        and rows.select(pl.all_horizontal((span == span.floor()).all())).item()
    ):
        repairs.append(f"times read as milliseconds: {path}")
        return rows.with_columns(span / 1000)
    if rows.height >= _ROWS_TO_JUDGE_PACE:
        remedy = "give times in seconds, or name the columns start_ms and end_ms"
        raise CesuraError(f"its words last about {pace:,.0f} each; {remedy}", path)
    return rows


def _with_utterances(rows: pl.DataFrame) -> pl.DataFrame:
    if "utterance" in rows.columns:
        number = pl.col("utterance").cast(pl.Int64, strict=False)
        rows = rows.with_columns(utterance=number, name=pl.when(number.is_null()).then("utterance"))
    elif rows["text"].str.contains(r"\s").sum() > _SHARE_OF_PHRASES * rows.height:
        return rows.with_row_index("utterance")
    else:
        return rows
    if "start" not in rows.columns:
        return rows
    # Someone may have sorted the sheet by another column. Each utterance's words go back in time order.
    keys = [column for column in ("conversation", "speaker", "utterance", "name") if column in rows.columns]
    onset = (
        pl.when(pl.col("kind").is_in(WORD_KINDS)).then("start") if "kind" in rows.columns else pl.col("start")
    )
    rows = rows.with_columns(group=first_rows(rows, *keys))
    return rows.sort("group", onset.forward_fill().over("group"), maintain_order=True).drop("group")
