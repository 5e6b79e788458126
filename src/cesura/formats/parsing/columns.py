"""What the columns of a word list are called."""

import re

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
    **{
        name: name.replace("_", "")
        for name in (
            "kind",
            "timing",
            "disfluent",
            "sentence_end",
            "after_join",
            "prompt",
            "language",
        )
    },
}
_UNIT = re.compile(r"(.+?)(?:in)?(ms|msec|milliseconds|s|sec|secs|seconds)?")
TIME_COLUMNS = ("start", "end", "duration")
WANTED_COLUMNS = "a column named word or text, and for times start and end"
NO_HEADER = f"has no header row with {WANTED_COLUMNS}; add one"


def find_columns(header: list[str]) -> dict[str, str]:
    """From each column that Cesura uses to its name in this header. Empty if none holds the words."""
    keys = {}
    for name in reversed(header):
        key, _ = key_and_unit(name)
        keys[key] = name
    found = {
        column: next(keys[alias] for alias in aliases.split() if alias in keys)
        for column, aliases in _NAMES.items()
        if not keys.keys().isdisjoint(aliases.split())
    }
    if "word" not in found and "text" not in found and "utterance" in keys:
        found["text"] = keys["utterance"]
        del found["utterance"]
    return found if "word" in found or "text" in found else {}


def key_and_unit(name: str) -> tuple[str, str]:
    key = re.sub(r"[\W_]", "", name.lower())
    parts = _UNIT.fullmatch(key)
    if parts and any(parts[1] in _NAMES[column].split() for column in TIME_COLUMNS):
        return parts[1], parts[2] or ""
    return key, ""
