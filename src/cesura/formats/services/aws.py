"""Amazon Transcribe's batch results, with speakers, channels or alternatives."""

from typing import Any

import msgspec

from cesura.formats.parsing.json_text import laid_out
from cesura.formats.services.stretch import Reading, Stretch, Word, reading_of, spanning
from cesura.runtime.files import PathLike


class _Content(msgspec.Struct, gc=False):
    content: str = ""
    confidence: float | None = None


class _Item(_Content, gc=False):
    """Its content is its own inside a segment, and elsewhere that of its first alternative."""

    start_time: float | None = None
    end_time: float | None = None
    type: str = "pronunciation"
    speaker_label: str | None = None
    alternatives: list[_Content] = []


class _Items(msgspec.Struct, gc=False):
    items: list[_Item] = []
    transcript: str = ""
    channel_label: str = ""


class _Segment(msgspec.Struct, gc=False):
    alternatives: list[_Items] = []
    start_time: float | None = None
    end_time: float | None = None


class _Labels(msgspec.Struct):
    segments: list[_Items] = []
    channels: list[_Items] = []


class _Results(_Items):
    transcripts: list[_Items] = []
    segments: list[_Segment] = []
    speaker_labels: _Labels | list[_Labels] | None = None  # a list if there are channels too
    channel_labels: _Labels | None = None
    language_code: str | None = None


Speakers = dict[tuple[float | None, float | None], str | None]


def stretches(document: Any, path: PathLike) -> list[Stretch]:
    results = laid_out(document["results"], _Results, "Amazon Transcribe's results", path)
    labels = results.speaker_labels or []
    speakers = {
        (item.start_time, item.end_time): item.speaker_label
        for each in (labels if isinstance(labels, list) else [labels])
        for segment in each.segments
        for item in segment.items
    }
    channels = results.channel_labels.channels if results.channel_labels else []
    streams = [
        spanning(
            [reading_of(_words(stream.items, speakers))], channel=_channel(stream, place), unsegmented=True
        )
        for place, stream in enumerate(channels or [results])
    ]
    if results.segments:
        found = _segments(results.segments, streams, speakers)
    elif channels or results.items:
        found = streams
    else:
        found = [Stretch([Reading(each.transcript)], unsegmented=True) for each in results.transcripts]
    return [msgspec.structs.replace(stretch, language=results.language_code) for stretch in found]


def _channel(stream: _Items, place: int) -> int:
    number = stream.channel_label.removeprefix("ch_")
    return int(number) if number.isdecimal() and len(number) < 4 else place


def _segments(segments: list[_Segment], streams: list[Stretch], speakers: Speakers) -> list[Stretch]:
    """A segment does not say whose it is, but its words are in a channel's list too."""
    channels = {
        (word.start, word.end): stream.channel for stream in streams for word in stream.readings[0].words
    }
    found = []
    for segment in segments:
        readings = [
            Reading(each.transcript, None, _words(each.items, speakers)) for each in segment.alternatives
        ]
        heard = [channels.get((word.start, word.end)) for reading in readings[:1] for word in reading.words]
        channel = max(dict.fromkeys(heard), key=heard.count, default=None)
        found.append(Stretch(readings, segment.start_time, segment.end_time, channel=channel))
    return found


def _words(items: list[_Item], speakers: Speakers) -> list[Word]:
    words: list[Word] = []
    for item in items:
        best = item.alternatives[0] if item.alternatives else item
        if item.type != "punctuation":
            speaker = item.speaker_label or speakers.get((item.start_time, item.end_time))
            words.append(Word(best.content, item.start_time, item.end_time, best.confidence, speaker))
        elif words:
            words[-1].text += best.content
    return words
