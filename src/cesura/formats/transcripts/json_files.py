"""JSON and JSON Lines: a recogniser's results, a manifest, N-best lists, or a list of words or utterances."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from cesura.formats.parsing.columns import WANTED_COLUMNS, find_columns
from cesura.formats.parsing.json_text import as_records, load_json
from cesura.formats.services import Stretch, keys_of, stretches_of
from cesura.formats.services.rows import transcript_of
from cesura.formats.transcripts import lhotse, nemo, spoken_turns
from cesura.formats.transcripts.transcript import Transcript
from cesura.formats.transcripts.word_lists import from_table, write
from cesura.runtime.errors import CesuraError
from cesura.runtime.progress import track

__all__ = ["read", "write"]

_LIST_KEYS = ("words", "word_segments", "utterances", "tokens", "result", "data", "rows", "records", "items")
_KEYS_SHOWN = 30
_WORDS_A_BATCH = 50_000
_OTHER_RECOGNISERS = {"chunks", "cnet"}


def read(paths: list[Path], encoding: str | None) -> Transcript:
    parts, heard, size = [], {}, 0
    for path in track(paths, "Reading", len(paths)):
        if isinstance(found := _contents(load_json(path, encoding), path, encoding), list):
            heard[path] = found
            size += sum(len(reading.words) + 1 for stretch in found for reading in stretch.readings)
        if heard and (size > _WORDS_A_BATCH or isinstance(found, Transcript) or path == paths[-1]):
            parts.append(transcript_of(heard))
            heard, size = {}, 0
        if isinstance(found, Transcript):
            parts.append(found)
    return nemo.with_short_names(Transcript.concat(parts))


def _contents(document: Any, path: Path, encoding: str | None) -> Transcript | list[Stretch]:
    keys = keys_of(document)
    records = as_records(document)
    if "hyps" in keys:
        return spoken_turns.from_records(records, path)
    if "audio_filepath" in keys:
        return nemo.from_records(records, path)
    if lhotse.is_manifest(keys):
        return lhotse.from_records(records, keys, path, encoding)
    if (stretches := stretches_of(document, keys, path)) is not None:
        return stretches
    if keys & _OTHER_RECOGNISERS:
        remedy = "convert it to a list of objects with word, start and end, in seconds"
        raise CesuraError(
            f"is a recogniser's JSON of a kind that is not read as a transcript; {remedy}", path
        )
    return _word_list(document if isinstance(document, dict) else {"rows": records}, path)


def _word_list(outer: dict[str, Any], path: Path) -> Transcript:
    records = next((outer[key] for key in _LIST_KEYS if isinstance(outer.get(key), list)), [outer])
    if not all(isinstance(record, dict) for record in records):
        raise CesuraError(
            f"is not a list of objects; give an object for each word, with {WANTED_COLUMNS}", path
        )
    keys = keys_of(records)
    if "words" in keys and any(isinstance(record.get("words"), list) for record in records):
        transcript = transcript_of({path: stretches_of({"segments": records}, set(), path) or []})
    else:
        transcript = from_table(_table(records, sorted(keys) or ["text"]), None, path)
    if not isinstance(language := outer.get("language"), str):
        return transcript
    return replace(transcript, tokens=transcript.tokens.with_columns(language=pl.lit(language)))


def _table(records: list[dict[str, Any]], keys: list[str]) -> pl.DataFrame:
    """The cells that Cesura uses. If no key holds the words, some others, for the message."""
    used = find_columns(keys).values() or keys[:_KEYS_SHOWN]
    return pl.DataFrame({key: _column([record.get(key) for record in records]) for key in used})


def _column(values: list[Any]) -> pl.Series:
    types = set(map(type, values)) - {type(None)}
    if types == {float}:
        return pl.Series(values, dtype=pl.Float64)
    if types & {list, dict}:
        values = [None if value is None else str(value) for value in values]
    return pl.Series(values, dtype=pl.String, strict=False)
