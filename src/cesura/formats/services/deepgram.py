"""Deepgram's results for a recording."""

from typing import Any

import msgspec

from cesura.formats.parsing.json_text import laid_out
from cesura.formats.services.stretch import Reading, Stretch, Word, label, spanning
from cesura.runtime.files import PathLike


class _Word(msgspec.Struct, gc=False):
    word: str
    start: float
    end: float
    confidence: float | None = None
    punctuated_word: str | None = None
    speaker: int | str | None = None


class _Alternative(msgspec.Struct, gc=False):
    transcript: str = ""
    confidence: float | None = None
    words: list[_Word] = []
    channel: int = 0  # of an utterance


class _Channel(msgspec.Struct):
    alternatives: list[_Alternative]
    detected_language: str | None = None


class _Results(msgspec.Struct):
    channels: list[_Channel]
    utterances: list[_Alternative] | None = None


def stretches(document: Any, path: PathLike) -> list[Stretch]:
    results = laid_out(document["results"], _Results, "Deepgram's results", path)
    languages = {number: channel.detected_language for number, channel in enumerate(results.channels)}
    # Utterances repeat the best alternative, so they serve only where there is no other.
    if results.utterances and all(len(channel.alternatives) == 1 for channel in results.channels):
        return [
            spanning([_reading(each)], channel=each.channel, language=languages.get(each.channel))
            for each in results.utterances
        ]
    return [
        spanning(
            [*map(_reading, channel.alternatives)],
            channel=number,
            language=languages[number],
            unsegmented=True,
        )
        for number, channel in enumerate(results.channels)
    ]


def _reading(each: _Alternative) -> Reading:
    words = [
        Word(word.punctuated_word or word.word, word.start, word.end, word.confidence, label(word.speaker))
        for word in each.words
    ]
    return Reading(each.transcript, each.confidence, words)
