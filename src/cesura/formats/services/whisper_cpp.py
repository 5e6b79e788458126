"""whisper.cpp's `--output-json`, and `--output-json-full` with its tokens. Offsets are milliseconds."""

import codecs
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from cesura.formats.parsing.json_text import laid_out
from cesura.formats.services.stretch import Reading, Stretch, Word, continues, reading_of, spanning
from cesura.runtime.files import PathLike

_CONTROL = re.compile(r"\[_\w+\]|<\|.*\|>")  # such as [_BEG_] and [_TT_150]


class _Offsets(msgspec.Struct, gc=False, rename={"start": "from", "end": "to"}):
    start: float
    end: float


class _Token(msgspec.Struct, gc=False):
    text: str
    offsets: _Offsets | None = None
    p: float | None = None


class _Segment(_Token, gc=False):
    tokens: list[_Token] = []
    speaker: str | None = None  # "0", "1" or "?": the louder channel


class _Result(msgspec.Struct):
    language: str | None = None


class _Document(msgspec.Struct):
    transcription: list[_Segment]
    result: _Result = msgspec.field(default_factory=_Result)


def stretches(document: Any, path: PathLike) -> list[Stretch]:
    whole = laid_out(document, _Document, "whisper.cpp's results", path)
    segments, language = whole.transcription, _mended(whole.result.language or "") or None
    # With `--max-len 1`, each segment is a word or a piece of one.
    if len(segments) > 1 and not any(" " in segment.text.strip() for segment in segments):
        return [spanning([reading_of(_words(segments))], language=language, unsegmented=True)]
    found = []
    for segment in segments:
        tokens = [token for token in segment.tokens if not _CONTROL.fullmatch(token.text)]
        said = _word(segment, _mended(segment.text))
        timed = any(token.offsets for token in tokens)
        reading = reading_of(_words(tokens)) if timed else Reading(said.text)
        found.append(Stretch([reading], said.start, said.end, said.speaker, language=language))
    return found


def _word(token: _Token, text: str) -> Word:
    start, end = (token.offsets.start / 1000, token.offsets.end / 1000) if token.offsets else (None, None)
    speaker = getattr(token, "speaker", "?") or "?"
    return Word(text, start, end, token.p, None if speaker == "?" else _mended(speaker))


def _words(tokens: list[Any]) -> list[Word]:
    """A word is as doubtful as its most doubtful piece, and a mark after it takes no time."""
    words: list[Word] = []
    for piece in _whole_characters(tokens):
        if not (words and continues(piece.text)):
            words.append(piece)
            continue
        last = words[-1]
        last.text += piece.text
        if any(map(str.isalnum, piece.text)):
            last.end = piece.end
            last.confidence = min(filter(None, (last.confidence, piece.confidence)), default=None)
    for word in words:
        word.text = word.text.strip()
    return [word for word in words if word.text]


def _whole_characters(tokens: list[Any]) -> Iterator[Word]:
    """The tokens, with any that stops inside a character joined to the next."""
    decoder, first = codecs.getincrementaldecoder("utf-8")("replace"), None
    for token in tokens:
        piece = _word(token, decoder.decode(token.text.encode(errors="surrogateescape")))
        if first:
            piece.text, piece.start = first.text + piece.text, first.start
        first = piece if decoder.getstate()[0] else None
        if not first:
            yield piece


def _mended(text: str) -> str:
    return text.encode(errors="surrogateescape").decode(errors="replace").strip()
