"""Azure Speech: batch and fast transcription, and the results of its SDK."""

from typing import Any

import msgspec

from cesura.formats.parsing.json_text import laid_out
from cesura.formats.services.stretch import Reading, Stretch, Word, label, with_words
from cesura.runtime.files import PathLike

_TICKS_A_SECOND = 1e7
_NAME = "Azure's results"


class _Timed(msgspec.Struct, gc=False):
    """Batch, fast and SDK results each have their own names."""

    offsetInTicks: float | None = None
    durationInTicks: float = 0.0
    offsetMilliseconds: float | None = None
    durationMilliseconds: float = 0.0
    Offset: float | None = None
    Duration: float = 0.0
    confidence: float | None = None
    Confidence: float | None = None
    display: str = ""
    Display: str = ""
    displayText: str = ""
    DisplayText: str = ""
    text: str = ""
    lexical: str = ""
    Lexical: str = ""
    word: str = ""
    Word: str = ""


class _Alternative(_Timed, gc=False):
    displayWords: list[_Timed] | None = None
    words: list[_Timed] | None = None
    Words: list[_Timed] | None = None


class _Phrase(_Alternative, gc=False):
    nBest: list[_Alternative] | None = None  # best first, whatever their confidences
    NBest: list[_Alternative] | None = None
    speaker: str | int | None = None
    SpeakerId: str | None = None
    channel: int | None = None
    Channel: int | None = None
    locale: str | None = None


def stretches(document: Any, path: PathLike) -> list[Stretch]:
    if isinstance(document, dict):
        document = document.get("recognizedPhrases", document.get("phrases", [document]))
    found = [
        Stretch(
            [*map(_reading, phrase.nBest or phrase.NBest or [phrase])],
            *_span(phrase),
            label(phrase.SpeakerId or phrase.speaker),
            phrase.channel if phrase.Channel is None else phrase.Channel,
            phrase.locale,
        )
        for phrase in laid_out(document, list[_Phrase], _NAME, path)
    ]
    return with_words(found)


def _reading(each: _Alternative) -> Reading:
    listed = each.displayWords or each.words or each.Words or []
    words = [Word(_text(word), *_span(word), _confidence(word)) for word in listed]
    return Reading(_text(each), _confidence(each), words)


def _text(each: _Timed) -> str:
    shown = each.display or each.Display or each.displayText or each.DisplayText or each.text
    return shown or each.word or each.Word or each.lexical or each.Lexical


def _confidence(each: _Timed) -> float | None:
    return each.confidence if each.Confidence is None else each.Confidence


def _span(each: _Timed) -> tuple[float | None, float | None]:
    for offset, duration, unit in (
        (each.offsetInTicks, each.durationInTicks, _TICKS_A_SECOND),
        (each.Offset, each.Duration, _TICKS_A_SECOND),
        (each.offsetMilliseconds, each.durationMilliseconds, 1000),
    ):
        if offset is not None:
            return offset / unit, (offset + duration) / unit
    return None, None
