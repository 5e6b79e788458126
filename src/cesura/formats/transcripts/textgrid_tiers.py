"""Which tiers of a TextGrid hold words, utterances and phones, and whose, judging by their names."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import polars as pl

from cesura.runtime.errors import CesuraError

_ROLES = {
    "words": r"words?|ort(?:-mau)?|tokens?|tokensalign|mots?|wort|wörter|palabras?|woord(?:en)?",
    "other": r"kan(?:-mau)?|mas|syll\w*|tones?|tobi|notes?|comments?|misc|pos|gloss"
    r"|translation|silences?",
    "breaks": r"breaks?|break[ _-]?ind(?:ex|ices)",
    "phones": r"phon(?:es?|emes?|s|align)?|segments?|mau",
    "utterances": r"utt(?:erances?|s)?|phrases?|sentences?|ipus?|turns?|transcript(?:ion)?|ortho\w*|text|trn",
}
MOST_TIERS = 1000
_LONGEST_NAME = 200
_JOINT = r"[\s\-_@:/.(]+"
_NAMED = {
    role: re.compile(rf"(?:(.*){_JOINT})?(?:{names})|(?:{names})(?:{_JOINT}(.*)|(\d+))", re.IGNORECASE)
    for role, names in _ROLES.items()
}


@dataclass(frozen=True)
class Tier:
    name: str
    first: int  # where its values begin
    size: int  # in intervals or points
    values: pl.Series
    of_points: bool = False


def choose_tiers(tiers: list[Tier], path: Path) -> list[tuple[Tier, str, str | None]]:
    """The tiers to read, each with its role and speaker.

    Where no tier is named for words or utterances, each tier that is not named for something else is a
    speaker's. Tiers of one name are different speakers, unless one is a copy of the other.
    """
    if len(tiers) > MOST_TIERS:
        raise CesuraError(f"has over the limit of {MOST_TIERS:,} tiers; remove those with no speech", path)
    distinct = [
        tier
        for index, tier in enumerate(tiers)
        if not any(other.name == tier.name and other.values.equals(tier.values) for other in tiers[:index])
    ]
    named = [(tier, *role_and_speaker(tier.name)) for tier in distinct]
    named = [entry for entry in named if entry[1] == "breaks" or not entry[0].of_points]
    speakers_of = {role: {speaker for _, found, speaker in named if found == role} for role in _ROLES}
    if speakers_of["words"]:
        # Beside words, a tier of utterances only groups those of its own speaker.
        named = [entry for entry in named if entry[1] != "utterances" or entry[2] in speakers_of["words"]]
    elif not speakers_of["utterances"]:
        named = [(tier, role or _role_by_content(tier), speaker) for tier, role, speaker in named]
    named = [entry for entry in named if entry[1] not in ("", "other")]
    if all(role == "breaks" for _, role, _ in named):
        names = ", ".join(repr(tier.name) for tier in tiers)[:200] or "none"
        raise CesuraError(f"has no tier of words (its tiers: {names}); name one 'words'", path)
    totals, seen = Counter(entry[1:] for entry in named), Counter[tuple[str, str | None]]()
    chosen = []
    for tier, role, speaker in named:
        seen[role, speaker] += 1
        numbered = f"{speaker or ''} {seen[role, speaker]}".strip()
        chosen.append((tier, role, numbered if totals[role, speaker] > 1 else speaker))
    return chosen


@lru_cache(1024)
def role_and_speaker(name: str) -> tuple[str, str | None]:
    """As in `words`, `Ann - words`, `words@Ann` and `Ann (words)`. The role is empty if the name has none."""
    bare = name.removesuffix(")") if len(name) < _LONGEST_NAME else ""
    matches = [(role, match) for role, pattern in _NAMED.items() if (match := pattern.fullmatch(bare))]
    if not matches:
        return "", name or None
    speakers = [(role, "".join(filter(None, match.groups())).strip(" -_@:/.")) for role, match in matches]
    role, speaker = min(speakers, key=lambda entry: len(entry[1]))
    return role, speaker or None


def _role_by_content(tier: Tier) -> str:
    labels = tier.values.gather_every(3, 2).str.strip_chars('" ')
    return "utterances" if labels.str.contains(r"\s").sum() > (labels != "").sum() / 5 else "words"
