"""A conversation as a long TextGrid, with tiers of words, utterances and phones for each speaker."""

from pathlib import Path

import polars as pl

from cesura.corpus.table import Corpus
from cesura.formats.parsing.text_lines import save_text
from cesura.runtime.errors import CesuraError

_SHORTEST_SECONDS = 0.001  # Praat has no empty intervals
_start, _end = pl.col("start"), pl.col("end")


def write(corpus: Corpus, path: Path, layers: dict[str, pl.DataFrame] | None = None) -> None:
    """Named `layers`, with a speaker, start, end and text, become tiers in place of the utterances."""
    if (count := corpus.tokens["conversation"].n_unique()) > 1:
        remedy = f"for a file each, write to 'FOLDER/{{conversation}}{path.suffix}'"
        raise CesuraError(f"a TextGrid holds one conversation, and there are {count:,}; {remedy}", path)
    if untimed := corpus.tokens["start"].null_count():
        raise CesuraError(f"a TextGrid needs times, and {untimed:,} tokens have none; export to .csv", path)
    tiers = {}
    by_speaker = corpus.tokens.sort("speaker", maintain_order=True)
    for (speaker,), tokens in by_speaker.group_by("speaker", maintain_order=True):
        prefix = "" if speaker is None else f"{speaker} - "
        tiers[f"{prefix}words"] = words = _apart(tokens)
        for name, layer in (layers or {}).items():
            tiers[f"{prefix}{name}"] = _apart(layer.filter(pl.col("speaker").eq_missing(speaker)))
        if not layers:
            utterances = words.group_by(pl.col("utterance").rle_id(), maintain_order=True)
            tiers[f"{prefix}utterances"] = utterances.agg(
                _start.first(), _end.last(), pl.col("text").str.join(" ")
            )
        if not (phones := corpus.phones.filter(pl.col("speaker").eq_missing(speaker))).is_empty():
            tiers[f"{prefix}phones"] = _apart(phones.rename({"phone": "text"}))
    recordings = (corpus.audio["offset"] + corpus.audio["duration"]).drop_nulls()
    duration = max(*(tier["end"][-1] for tier in tiers.values() if len(tier)), 0, *recordings)
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", "xmin = 0", f"xmax = {duration}"]
    lines += ["tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    for number, (name, intervals) in enumerate(tiers.items(), 1):
        lines += [f"    item [{number}]:", *_tier_lines(name, intervals, duration)]
    save_text("\n".join(lines) + "\n", path)


def _apart(rows: pl.DataFrame) -> pl.DataFrame:
    """In time order, none empty, and each cut short where the next begins."""
    steps = pl.int_range(pl.len()) * _SHORTEST_SECONDS
    rows = rows.sort("start", maintain_order=True).with_columns(((_start - steps).cum_max() + steps).round(6))
    end = pl.max_horizontal(pl.min_horizontal(_end, _start.shift(-1)), _start + _SHORTEST_SECONDS)
    return rows.with_columns(end.round(6).alias("end"))


def _tier_lines(name: str, labelled: pl.DataFrame, duration: float) -> list[str]:
    pauses = pl.DataFrame(
        {"start": [0.0, *labelled["end"]], "end": [*labelled["start"], duration], "text": ""}
    )
    intervals = pl.concat([labelled.select(pauses.columns), pauses.filter(_start < _end)]).sort("start")
    layout = 'intervals [{}]:\n    xmin = {}\n    xmax = {}\n    text = "{}"'.replace("\n", "\n" + " " * 8)
    text = pl.col("text").str.replace_all('"', '""', literal=True)
    entries = intervals.select(
        pl.format(layout, pl.int_range(1, pl.len() + 1), _start, _end, text)
    ).to_series()
    quoted = name.replace('"', '""')
    header = ['class = "IntervalTier"', f'name = "{quoted}"', "xmin = 0", f"xmax = {duration}"]
    return [" " * 8 + line for line in (*header, f"intervals: size = {len(entries)}", *entries)]
