"""Vosk's results, alone, in a list or one after another; and the JSON of `vosk-transcriber`."""

from typing import Any

import msgspec

from cesura.formats.parsing.json_text import as_records, laid_out
from cesura.formats.services.stretch import Reading, Stretch, Word, reading_of, spanning, with_words
from cesura.runtime.files import PathLike

_NAME = "Vosk's results"


class _Word(msgspec.Struct, gc=False):
    word: str
    start: float | None = None
    end: float | None = None
    conf: float | None = None


class _Alternative(msgspec.Struct, gc=False):
    text: str = ""
    confidence: float | None = None  # a log score, and not a probability
    result: list[_Word] = []


class _Result(_Alternative, gc=False):
    alternatives: list[_Alternative] = []


class _Term(msgspec.Struct, gc=False):
    text: str
    start: float
    end: float
    confidence: float | None = None


class _Monologue(msgspec.Struct):
    terms: list[_Term]


def stretches(document: Any, path: PathLike) -> list[Stretch]:
    if isinstance(document, dict) and "monologues" in document:
        return [
            spanning([reading_of([Word(*msgspec.structs.astuple(term)) for term in monologue.terms])])
            for monologue in laid_out(document["monologues"], list[_Monologue], _NAME, path)
        ]
    results = laid_out(as_records(document), list[_Result], _NAME, path)
    found = [spanning([*map(_reading, result.alternatives or [result])]) for result in results]
    # Partial results, which a later one replaces, have neither text nor words.
    return with_words(found)


def _reading(alternative: _Alternative) -> Reading:
    words = [Word(word.word, word.start, word.end, word.conf) for word in alternative.result]
    return Reading(alternative.text.strip(), alternative.confidence, words)
