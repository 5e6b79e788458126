"""Google Cloud Speech-to-Text, versions 1 and 2, as its REST API and its client libraries write them."""

from itertools import accumulate
from typing import Annotated, Any

import msgspec

from cesura.formats.parsing.json_text import laid_out
from cesura.formats.services.stretch import Reading, Stretch, Word, label, reading_of, spanning, with_words
from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike

_WRAPPERS = ("response", "inlineResult", "inline_result", "transcript", "results")


class _Duration(msgspec.Struct, gc=False):
    seconds: float = 0.0
    nanos: float = 0.0


_Time = Annotated[str, msgspec.Meta(pattern=r"^-?\d+(\.\d+)?s?$")] | float | _Duration | None


# Names come in camel case or snake case. A zero stands for "not set", and is often left out.
class _Word(msgspec.Struct, gc=False):
    word: str
    startTime: _Time = None
    start_time: _Time = None
    startOffset: _Time = None
    start_offset: _Time = None
    endTime: _Time = None
    end_time: _Time = None
    endOffset: _Time = None
    end_offset: _Time = None
    speakerTag: int | None = None
    speaker_tag: int | None = None
    speakerLabel: str | None = None
    speaker_label: str | None = None
    confidence: float | None = None


class _Alternative(msgspec.Struct, gc=False):
    transcript: str = ""
    confidence: float | None = None
    words: list[_Word] = []


class _Result(msgspec.Struct, gc=False):
    alternatives: list[_Alternative] = []
    channelTag: int | None = None  # from 1
    channel_tag: int | None = None
    languageCode: str | None = None
    language_code: str | None = None


def stretches(document: Any, path: PathLike) -> list[Stretch]:
    channels: dict[int | None, list[Stretch]] = {}
    found = []
    for result in laid_out(_unwrapped(document, path), list[_Result], "Google's results", path):
        tag = result.channelTag or result.channel_tag
        readings = [
            Reading(each.transcript.strip(), each.confidence or None, [*map(_word, each.words)])
            for each in result.alternatives
        ]
        if readings:
            language = result.languageCode or result.language_code or None
            found.append(spanning(readings, channel=tag - 1 if tag else None, language=language))
            channels.setdefault(tag, []).append(found[-1])
    for own in channels.values():
        _share_out_summary(own)
    return with_words(found)


def _unwrapped(value: Any, path: PathLike) -> Any:
    """The list of results inside a long-running operation, or a batch of one recording."""
    while isinstance(value, dict):
        inner = [value[key] for key in _WRAPPERS if value.get(key) is not None] or list(value.values())
        if len(inner) != 1 and value.keys().isdisjoint(_WRAPPERS):
            message = "holds Google's results for no recording or for several; save a file for each"
            raise CesuraError(message, path)
        value = inner[0] if inner else None
    return value


def _word(word: _Word) -> Word:
    start = _seconds(word.startTime or word.start_time or word.startOffset or word.start_offset)
    end = _seconds(word.endTime or word.end_time or word.endOffset or word.end_offset)
    speaker = word.speakerLabel or word.speaker_label or word.speakerTag or word.speaker_tag or None
    start = 0.0 if start is None and end is not None else start
    return Word(word.word, start, end, word.confidence or None, label(speaker))


def _seconds(time: str | float | _Duration | None) -> float | None:
    if isinstance(time, _Duration):
        return time.seconds + time.nanos / 1e9
    return float(time.rstrip("s\n")) if isinstance(time, str) else time


def _share_out_summary(own: list[Stretch]) -> None:
    """With speakers, version 1's last result repeats every word so far. Give each back to its own result."""
    last = own[-1].readings[0]
    words = last.words
    if len(own) == 1 or not words or words[0].speaker is None or len(words) <= len(last.text.split()):
        return
    if own[0].start is not None and (words[0].start or 0.0) > own[0].start:
        return
    stops = list(accumulate(len(stretch.readings[0].text.split()) for stretch in own))
    if stops[-1] != len(words):
        for stretch in own[:-1]:
            stretch.readings = []
        own[-1].readings, own[-1].unsegmented = [reading_of(words)], True
        return
    for stretch, first, stop in zip(own, [0, *stops], stops, strict=False):
        stretch.readings[0].words = words[first:stop]
        if first < stop:
            stretch.start, stretch.end = words[first].start, words[stop - 1].end
