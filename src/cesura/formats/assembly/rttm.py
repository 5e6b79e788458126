"""RTTM: who spoke when. Only its `SPEAKER` lines are read."""

from pathlib import Path

import polars as pl

from cesura.corpus.speakers import spans_to_judge, speakers_by_turn, with_speakers
from cesura.formats.parsing.file_names import stem
from cesura.formats.parsing.line_tables import read_lines, refuse_lines, seconds, split_fields
from cesura.runtime.errors import CesuraError

_FIELDS = ("type", "conversation", "channel", "start", "duration", "text", "subtype", "speaker", "rest")
_PLACEHOLDERS = ("waveform", "audio", "stream", "<NA>")  # what diarisers call a recording that has no name
_MOST_WORDS_UNPLACED = 0.5


def _read_turns(path: Path, encoding: str | None) -> pl.DataFrame:
    """The `conversation`, `speaker`, `start` and `end` of each turn in a file, or in a folder's files."""
    paths = sorted(path.rglob("*.rttm")) if path.is_dir() else [path]
    lines = split_fields(read_lines(paths, encoding), *_FIELDS) if paths else None
    if lines is None or (lines := lines.filter(pl.col("type").str.to_uppercase() == "SPEAKER")).is_empty():
        raise CesuraError("has no SPEAKER lines; give the RTTM that a diariser wrote", path)
    lines = lines.with_columns(seconds("start", "duration"))
    end = pl.col("start") + pl.col("duration")
    sound = end.is_finite() & (pl.col("duration") >= 0) & pl.col("speaker").is_not_null()
    refuse_lines(
        lines,
        ~sound.fill_null(False),
        "SPEAKER, a recording, a channel, a start, a duration, <NA> <NA> and a name",
    )
    return lines.select("file", "conversation", "speaker", "start", end=end)


def attach_speakers(rows: pl.DataFrame, rttm: Path, encoding: str | None, notes: list[str]) -> pl.DataFrame:
    """The RTTM's speakers replace the transcript's, in each conversation that it names."""
    turns = _read_turns(rttm, encoding)
    parts = {name: part for (name,), part in rows.group_by("conversation", maintain_order=True)}
    turns_of = {name: part for (name,), part in turns.group_by("conversation", maintain_order=True)}
    for (file,), part in turns.group_by("file"):
        if part["conversation"].n_unique() == 1:
            alone = len(parts) == 1 and part["conversation"][0] in _PLACEHOLDERS
            turns_of.setdefault(next(iter(parts)) if alone else stem(Path(file)), part)
    missing = []
    for name, part in parts.items():
        own = turns_of.get(name, turns_of.get(name.replace(" ", "_")))
        if own is None:
            missing.append(name)
            continue
        speakers = speakers_by_turn(*spans_to_judge(part), own)
        if speakers.null_count() > _MOST_WORDS_UNPLACED * part.height:
            message = f"most words of {part['file'][0]} lie far from its turns or have no times"
            raise CesuraError(f"{message}; check that they are of one recording", own["file"][0])
        if speakers.has_nulls():
            notes.append(
                f"words far from any turn, left with no speaker: {speakers.null_count():,} in {name}"
            )
        parts[name] = with_speakers(part, speakers).with_columns(channel=pl.lit(None, pl.Int16))
    if len(missing) == len(parts):
        message = f"is about {turns['conversation'][0]!r}, but {rows['file'][0]} is about {missing[0]!r}"
        raise CesuraError(f"{message}; give both the same name", rttm)
    if missing:
        notes.append(f"conversations that {rttm} does not name: {len(missing):,} (the first is {missing[0]})")
    return pl.concat(parts.values())
