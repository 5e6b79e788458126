"""AssemblyAI's transcripts. Times are milliseconds, and channels count from 1."""

from typing import Any

import msgspec

from cesura.formats.parsing.json_text import laid_out
from cesura.formats.services.stretch import Stretch, Word, label, reading_of, spanning
from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike


class _Word(msgspec.Struct, gc=False):
    text: str
    start: float
    end: float
    confidence: float | None = None
    speaker: str | int | None = None
    channel: int | None = None


class _Utterance(msgspec.Struct):
    words: list[_Word] | None = None


class _Document(_Utterance):
    utterances: list[_Utterance] | None = None
    status: str = "completed"
    language_code: str | None = None


def stretches(document: Any, path: PathLike) -> list[Stretch]:
    """Its utterances are whole turns, often minutes long, so each channel is left to be cut at pauses."""
    whole = laid_out(document, _Document, "AssemblyAI's transcripts", path)
    if whole.status.lower() != "completed":
        raise CesuraError(f"is a job whose status is {whole.status[:40]!r}; save it once completed", path)
    channels: dict[int | None, list[Word]] = {}
    for word in [word for turn in whole.utterances or [] for word in turn.words or []] or whole.words or []:
        channels.setdefault(None if word.channel is None else word.channel - 1, []).append(
            Word(word.text, word.start / 1000, word.end / 1000, word.confidence, label(word.speaker))
        )
    return [
        spanning([reading_of(words)], channel=channel, language=whole.language_code, unsegmented=True)
        for channel, words in channels.items()
    ]
