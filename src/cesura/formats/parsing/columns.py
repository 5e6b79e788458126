"""What the columns of a word list, or of another table, are called."""

import re
from collections.abc import Sequence

# Each column's usual names, best first, in lower case and without spaces or punctuation.
_NAMES = {
    "word": "word token words tokens",
    "text": "text transcript transcription sentence content label",
    "start": "start starttime begin begintime onset tmin xmin from startts",
    "end": "end endtime stop stoptime offset tmax xmax to endts",
    "duration": "duration dur",
    "conversation": "conversation conversationid recording recordingid file filename fileid callid meeting",
    "speaker": "speaker speakerid speakerlabel speakername spk talker participant who",
    "channel": "channel channelindex",
    "utterance": "utterance utteranceid utt uttid segment segmentid sentenceid turn turnid",
    "confidence": "confidence conf probability score",
    "tier": "tier type",
    "event": "event break breaks breakindex",
    "kind": "kind",
    "timing": "timing",
    "disfluent": "disfluent",
    "sentence_end": "sentenceend",
    "after_join": "afterjoin",
    "prompt": "prompt",
    "language": "language",
}
_UNIT = re.compile(r"(.+?)(?:in)?(ms|msec|milliseconds|s|sec|secs|seconds)?")
TIME_COLUMNS = ("start", "end", "duration")
WANTED_COLUMNS = "a column named word or text, and for times start and end"
NO_HEADER = f"has no header row with {WANTED_COLUMNS}; add one"


def find_columns(header: list[str]) -> dict[str, str]:
    """From each column that Cesura uses to its name in this header. Empty if none holds the words."""
    keys = {key_and_unit(name)[0]: name for name in reversed(header)}
    found = {
        column: next(keys[alias] for alias in aliases.split() if alias in keys)
        for column, aliases in _NAMES.items()
        if not keys.keys().isdisjoint(aliases.split())
    }
    if "word" not in found and "text" not in found and "utterance" in keys:
        found["text"] = keys["utterance"]
        del found["utterance"]
    return found if "word" in found or "text" in found else {}


def find_header(lines: Sequence[str], *wanted: Sequence[str]) -> tuple[int, str, list[int]] | None:
    """The first line to name every wanted column: its number from 1, its separator, and their places.

    A wanted column is given as patterns for its key, best first.
    """
    for number, line in enumerate(lines, 1):
        for separator in "\t,;|":
            keys = [key_and_unit(cell)[0] for cell in line.split(separator)]
            matches = [
                [
                    place
                    for pattern in patterns
                    for place, key in enumerate(keys)
                    if re.fullmatch(pattern, key)
                ]
                for patterns in wanted
            ]
            if all(matches):
                return number, separator, [places[0] for places in matches]
    return None


def key_and_unit(name: str) -> tuple[str, str]:
    key = re.sub(r"[\W_]", "", name.lower())
    parts = _UNIT.fullmatch(key)
    if parts and any(parts[1] in _NAMES[column].split() for column in TIME_COLUMNS):
        return parts[1], parts[2] or ""
    return key, ""
