"""What all recognisers' files come down to. Times are seconds, and None is unknown."""

import msgspec


class Word(msgspec.Struct, gc=False):
    text: str
    start: float | None = None
    end: float | None = None
    confidence: float | None = None
    speaker: str | None = None


class Reading(msgspec.Struct, gc=False):
    """One hypothesis. `words` is empty if the recogniser gave only the text."""

    text: str
    confidence: float | None = None
    words: list[Word] = []


class Stretch(msgspec.Struct, gc=False):
    """Speech that was recognised as a unit, with its readings, best first."""

    readings: list[Reading]
    start: float | None = None
    end: float | None = None
    speaker: str | None = None
    channel: int | None = None  # from 0
    language: str | None = None
    unsegmented: bool = False  # it is a whole recording or channel, and not an utterance


def reading_of(words: list[Word], confidence: float | None = None) -> Reading:
    return Reading(" ".join(word.text for word in words), confidence, words)


def spanning(readings: list[Reading], **fields: object) -> Stretch:
    """A stretch that lasts as long as the words of its best reading."""
    words = readings[0].words if readings else []
    start, end = (words[0].start, words[-1].end) if words else (None, None)
    return msgspec.structs.replace(Stretch(readings, start, end), **fields)


def with_words(stretches: list[Stretch]) -> list[Stretch]:
    return [stretch for stretch in stretches if any(each.text or each.words for each in stretch.readings)]


def label(speaker: str | int | None) -> str | None:
    return None if speaker is None else str(speaker)


def continues(piece: str) -> bool:
    """Whisper puts a space before each word, and none before a later piece of one, as in " mid" "-day"."""
    return piece[:1] != " " and piece[:1] < "\u0e00"  # Thai onwards write no spaces.
