"""The segments of Whisper, faster-whisper and WhisperX, with or without word times."""

from bisect import bisect_right
from typing import Any

import msgspec

from cesura.formats.parsing.json_text import laid_out
from cesura.formats.services.stretch import Reading, Stretch, Word, continues, label, reading_of
from cesura.runtime.files import PathLike


class _Word(msgspec.Struct, gc=False):
    word: str | int | None = None
    text: str = ""
    start: float | None = None
    end: float | None = None
    speaker: str | int | None = None
    probability: float | None = None
    score: float | None = None
    confidence: float | None = None


class _Segment(msgspec.Struct, gc=False):
    text: str | None = None
    start: float | None = None
    end: float | None = None
    speaker: str | int | None = None
    words: list[_Word] | None = None


class _Document(msgspec.Struct):
    segments: list[_Segment]
    words: list[_Word] | None = None  # OpenAI's service returns them beside the segments.
    language: Any = None


def stretches(document: Any, path: PathLike) -> list[Stretch]:
    whole = laid_out(document, _Document, "Whisper's segments", path)
    segments = whole.segments
    if whole.words and not any(segment.words for segment in segments):
        segments = _holding(segments or [_Segment()], whole.words)
    language = whole.language if isinstance(whole.language, str) else None
    return [
        Stretch([_reading(segment)], segment.start, segment.end, label(segment.speaker), language=language)
        for segment in segments
    ]


def _holding(segments: list[_Segment], words: list[_Word]) -> list[_Segment]:
    starts = [segment.start or 0.0 for segment in segments[1:]]
    shares: list[list[_Word]] = [[] for _ in segments]
    for word in words:
        shares[bisect_right(starts, ((word.start or 0.0) + (word.end or 0.0)) / 2)].append(word)
    return [
        _Segment(None, old.start, old.end, old.speaker, new)
        for old, new in zip(segments, shares, strict=True)
    ]


def _reading(segment: _Segment) -> Reading:
    if not segment.words:
        return Reading((segment.text or "").strip())
    texts = [word.text if word.word is None else str(word.word) for word in segment.words]
    spaced = texts[0].startswith(" ")
    # WhisperX gives no speaker to a word with no times.
    speaker = next((word.speaker for word in segment.words if word.speaker is not None), segment.speaker)
    words: list[Word] = []
    for word, text in zip(segment.words, texts, strict=True):
        speaker = speaker if word.speaker is None else word.speaker
        if spaced and words and continues(text):
            words[-1].text += text.rstrip()
            words[-1].end = word.end
            continue
        confidence = word.score if word.probability is None else word.probability
        confidence = word.confidence if confidence is None else confidence
        words.append(Word(text.strip(), word.start, word.end, confidence, label(speaker)))
    return reading_of(words)
