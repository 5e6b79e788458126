"""Lhotse's manifests: supervisions, with the recordings manifest beside them, or cuts."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import msgspec
import polars as pl

from cesura.formats.parsing.json_text import as_records, laid_out, load_json
from cesura.formats.transcripts.transcript import LISTED, MOST_CHANNELS, Transcript, table_of
from cesura.runtime.errors import CesuraError

_NAME = "Lhotse's manifests"
_HARMLESS = ("Resample", "Volume")  # Other transforms make the audio differ from its file.
_COLUMNS = ("conversation", "speaker", "channel", "name", "language", "text", "start", "end", "confidence")
_Channel = Annotated[int, msgspec.Meta(ge=0, lt=MOST_CHANNELS)]


class _Item(msgspec.Struct, gc=False, array_like=True):
    symbol: str
    start: float
    duration: float
    score: float | None = None


class _Supervision(msgspec.Struct, gc=False):
    id: str | int
    recording_id: str
    start: float
    duration: float
    channel: _Channel | list[_Channel] = 0
    text: str | None = None
    language: str | None = None
    speaker: str | int | None = None
    alignment: dict[str, list[Any]] | None = None


class _Source(msgspec.Struct, gc=False):
    type: str
    channels: list[_Channel]
    source: str


class _Transform(msgspec.Struct, gc=False):
    name: str


class _Recording(msgspec.Struct, gc=False):
    id: str
    sources: list[_Source]
    transforms: list[_Transform] | None = None


class _Cut(msgspec.Struct, gc=False):
    id: str
    start: float = 0.0
    supervisions: list[_Supervision] = []
    recording: _Recording | None = None
    tracks: list["_Track"] = []


class _Track(msgspec.Struct, gc=False):
    cut: _Cut
    offset: float = 0.0


def is_manifest(keys: set[str]) -> bool:
    marks = ({"supervisions"}, {"tracks", "type"}, {"sources", "sampling_rate"}, {"recording_id", "duration"})
    return "id" in keys and keys.isdisjoint(("word", "end")) and any(mark <= keys for mark in marks)


def from_records(records: list[Any], keys: set[str], path: Path, encoding: str | None) -> Transcript:
    if "sources" in keys:
        raise CesuraError("lists recordings only; give Lhotse's supervisions or cuts", path)
    if "recording_id" in keys:
        supervisions = laid_out(records, list[_Supervision], _NAME, path)
        placed = [(each, each.recording_id, 0.0, 0.0) for each in supervisions]
        recordings = _recordings_beside(path, encoding)
    else:
        cuts = laid_out(records, list[_Cut], _NAME, path)
        placed = [entry for cut in cuts for entry in _placed(cut, None, cut.start)]
        recordings = [cut.recording for cut in cuts if cut.recording]
    # Windows that overlap hold the same supervision twice.
    once = {
        (name, each.id, round(each.start + shift, 3)): (each, name, shift, lead)
        for each, name, shift, lead in placed
    }
    rows = [row for entry in once.values() for row in _rows(*entry, path)]
    listed = [
        row for recording in {each.id: each for each in recordings}.values() for row in _sources(recording)
    ]
    sources = pl.DataFrame([(*row, str(path)) for row in listed], schema=LISTED, orient="row")
    return Transcript(table_of(rows, _COLUMNS, path), listed=sources)


def _recordings_beside(path: Path, encoding: str | None) -> list[_Recording]:
    beside = path.with_name(path.name.replace("supervisions", "recordings"))
    if beside == path or not beside.is_file():
        return []
    return laid_out(as_records(load_json(beside, encoding)), list[_Recording], _NAME, beside)


def _placed(cut: _Cut, mix: str | None, shift: float) -> Iterator[tuple[_Supervision, str, float, float]]:
    """Each supervision, its conversation, and the cut's start on that clock and in the cut's recording."""
    for each in cut.supervisions:
        yield each, mix or (cut.recording.id if cut.recording else each.recording_id), shift, cut.start
    for track in cut.tracks:
        yield from _placed(track.cut, mix or cut.id, shift + track.offset)


def _rows(each: _Supervision, name: str, shift: float, lead: float, path: Path) -> list[tuple[Any, ...]]:
    channels = each.channel if isinstance(each.channel, list) else [each.channel]
    head = (name, each.speaker, channels[0] if len(channels) == 1 else None, each.id, each.language)
    start = each.start + shift
    end = start + each.duration
    aligned = each.alignment and (each.alignment.get("word") or each.alignment.get("words"))
    if not (items := aligned and _items(aligned, path)):
        return [(*head, each.text, start, end, None)]
    # By release and recipe, alignments count from the recording, the cut or the supervision.
    first, last = items[0].start, items[-1].start + items[-1].duration
    origin = min(
        (shift - lead, shift, start), key=lambda at: round(max(start - first - at, last + at - end, 0.0), 1)
    )
    written = (each.text or "").split()
    texts = written if len(written) == len(items) else [item.symbol for item in items]
    return [
        (*head, text, item.start + origin, item.start + item.duration + origin, item.score)
        for text, item in zip(texts, items, strict=True)
    ]


def _items(aligned: list[Any], path: Path) -> list[_Item]:
    if isinstance(aligned[0], dict):  # as before Lhotse 1.8
        aligned = [list(item.values()) if isinstance(item, dict) else item for item in aligned]
    return [item for item in laid_out(aligned, list[_Item], _NAME, path) if item.symbol.strip()]


def _sources(recording: _Recording) -> Iterator[tuple[str, int | None, str, int | None]]:
    changed = any(transform.name not in _HARMLESS for transform in recording.transforms or [])
    for source in recording.sources:
        # Audio that Lhotse computes is listed as a command is, and so never used.
        command = f"{source.source} |" if source.type == "command" else source.source
        location = "transformed by Lhotse |" if changed else command
        if len(recording.sources) == 1:
            yield recording.id, None, location, None
        for place, channel in enumerate(source.channels):
            yield recording.id, channel, location, place if len(source.channels) > 1 else None
