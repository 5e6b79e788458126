"""Praat TextGrids, long or short. Both are the same series of numbers and quoted strings, among comments."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from cesura.formats.transcripts.textgrid_tiers import Tier, choose_tiers
from cesura.formats.transcripts.textgrid_writer import write
from cesura.formats.transcripts.tier_joins import in_utterances, with_breaks
from cesura.formats.transcripts.transcript import Transcript
from cesura.runtime.errors import CesuraError
from cesura.runtime.text import read_text
from cesura.runtime.threads import parallel_map, spans

__all__ = ["read", "write"]

# An index such as [3] and a comment are matched only so that their digits are not taken for values.
_VALUE = r'"(?:[^"]|"")*"|\[[0-9 ]*\]|![^\n]*|-?[0-9.]+(?:[eE][-+]?[0-9]+)?'
_TIERS = dict.fromkeys(("file", "role", "speaker"), pl.String) | dict.fromkeys(
    ("first", "stop", "width"), pl.Int64
)
_FILES_A_BATCH = 256
_DAMAGED = "is cut short or damaged; open it in Praat and save it as a text file"
_PAUSE = r"^(sil|sp|SIL|SP|_|#|<p:>|\s*)$"


def read(paths: list[Path], encoding: str | None) -> Transcript:
    batches = spans(len(paths), _FILES_A_BATCH)
    return Transcript.concat(
        list(parallel_map(lambda batch: _read_batch(paths[batch], encoding), batches, "Reading"))
    )


def _read_batch(paths: list[Path], encoding: str | None) -> Transcript:
    files = pl.Series([read_text(path, encoding) for path in paths]).str.extract_all(_VALUE)
    files = files.list.filter(~(pl.element().str.starts_with("[") | pl.element().str.starts_with("!")))
    values = files.explode(empty_as_null=False)
    chosen, first = [], 0
    for path, count in zip(paths, files.list.len(), strict=True):
        for tier, role, speaker in choose_tiers(list(_tiers(values, first, first + count, path)), path):
            width = 2 if tier.of_points else 3
            chosen.append((str(path), role, speaker, tier.first, tier.first + width * tier.size, width))
        first += count
    tiers = pl.DataFrame(chosen, schema=_TIERS, orient="row")
    intervals = _intervals(values, tiers)
    words, utterances, phones, breaks = (
        intervals.filter(role=role).drop("role") for role in ("words", "utterances", "phones", "breaks")
    )
    if not breaks.is_empty():
        words = with_breaks(words, breaks)
    spoken = {file for file, role, *_ in chosen if role in ("words", "utterances")}
    repairs = tuple(
        f"no tier of words, so its phones are read as words: {path}"
        for path in paths
        if str(path) not in spoken
    )
    if repairs:
        unspoken = phones.filter(~pl.col("file").is_in(list(spoken)))
        words = pl.concat([words, unspoken.with_columns(word="text")], how="diagonal")
    phones = phones.rename({"text": "phone"}).with_columns(conversation=pl.lit(None, pl.String))
    return Transcript(in_utterances(words, utterances), phones, repairs=repairs)


def _tiers(values: pl.Series, first: int, stop: int, path: Path) -> Iterator[Tier]:
    """The tiers among one file's values."""
    header = values.slice(first, min(5, stop - first)).to_list()
    if len(header) < 2 or header[1] != '"TextGrid"':
        raise CesuraError("is not a TextGrid in text form; save it from Praat as a text file", path)
    if len(header) < 5 or not header[4].isdigit():
        raise CesuraError(_DAMAGED, path)
    first += 5
    for _ in range(int(header[4])):
        header = values.slice(first, min(5, stop - first)).to_list()
        if len(header) < 5 or header[0] not in ('"IntervalTier"', '"TextTier"') or not header[4].isdigit():
            raise CesuraError(_DAMAGED, path)
        size, has_intervals = int(header[4]), header[0] == '"IntervalTier"'
        first, tier_first = first + 5 + size * (3 if has_intervals else 2), first + 5
        if first > stop:
            raise CesuraError(_DAMAGED, path)
        name = header[1].strip('"').replace('""', '"').strip()
        yield Tier(name, tier_first, size, values.slice(tier_first, first - tier_first), not has_intervals)
    if first != stop:
        raise CesuraError(_DAMAGED, path)


def _intervals(values: pl.Series, tiers: pl.DataFrame) -> pl.DataFrame:
    rows = (
        tiers.select("file", "role", "speaker", "width", place=pl.int_ranges("first", "stop", "width"))
        .explode("place")
        .drop_nulls("place")
    )
    start, end, text = (
        values.gather(rows["place"] + field) for field in (0, rows["width"] - 2, rows["width"] - 1)
    )
    rows = rows.drop("place", "width").with_columns(
        start=start.cast(pl.Float64, strict=False), end=end.cast(pl.Float64, strict=False), text=text
    )
    faulty = rows.filter(
        pl.col("start").is_null() | pl.col("end").is_null() | ~pl.col("text").str.starts_with('"')
    )
    if not faulty.is_empty():
        raise CesuraError(_DAMAGED, faulty["file"][0])
    label = (
        pl.col("text").str.strip_prefix('"').str.strip_suffix('"').str.replace_all('""', '"', literal=True)
    )
    rows = rows.with_columns(pl.col("start", "end") + 0.0, label.str.strip_chars())
    return rows.filter(~pl.col("text").str.contains(_PAUSE))
