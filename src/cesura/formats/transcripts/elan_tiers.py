"""The tiers of an ELAN document, and which of them hold whose speech."""

import re
from dataclasses import dataclass
from pathlib import Path

from lxml import etree

from cesura.formats.transcripts.textgrid_tiers import role_and_speaker
from cesura.runtime.errors import CesuraError

_DAMAGED = "is damaged: {}; open it in ELAN and save it again"
# Names from Toolbox and gesture studies, beyond those that TextGrids use.
_TEXT = re.compile(r"(?i)(?<![a-z])(tx|txt|speech)(?![a-z])")
_NOT_SPEECH = re.compile(r"(?i)(?<![a-z])(ref|ft|ge|gls|mb|segnum|markers?|gestures?|gaze)(?![a-z])")
_SHARE_OF_PHRASES = 0.2
_UNSPACED = "\u0e00"  # Thai onwards write no spaces.
_DEEPEST_TIERS = 16

Span = tuple[float, float, bool]  # a start, an end, and whether both were given


@dataclass
class Tier:
    name: str
    top: bool
    role: str
    by_name: bool  # the role is from the tier's own name, and not its type's
    participant: str | None
    speaker: str | None
    aligned: bool
    entries: list[tuple[str, Span]]


def choose_tiers(tiers: list[Tier], path: Path) -> list[tuple[Tier, str]]:
    """Each speaker's best tier of utterances, of words and of phones, with those roles."""
    usable = [tier for tier in tiers if tier.role not in ("other", "breaks") and (tier.role or tier.top)]
    # Beside tiers that name a participant, or else a role, the rest are the annotator's notes.
    usable = (
        [tier for tier in usable if tier.participant] or [tier for tier in usable if tier.by_name] or usable
    )
    best: dict[tuple[str | None, str], Tier] = {}
    for tier in sorted(usable, key=_merit, reverse=True):
        if tier.aligned or tier.role != "phones":
            timed_parts = tier.aligned and tier.role in ("words", "phones")
            best.setdefault((tier.speaker, tier.role if timed_parts else "utterances"), tier)
    if all(role == "phones" for _, role in best):
        names = ", ".join(repr(tier.name) for tier in tiers)[:200] or "none"
        raise CesuraError(
            f"has no tier of speech (its tiers with text: {names}); name one 'utterances'", path
        )
    return [
        (tier, "words" if _single_words(tier) and (speaker, "words") not in best else role)
        for (speaker, role), tier in best.items()
    ]


def _single_words(tier: Tier) -> bool:
    phrases = sum(" " in text or text > _UNSPACED for text, _ in tier.entries)
    return not tier.role and phrases <= _SHARE_OF_PHRASES * len(tier.entries)


def _merit(tier: Tier) -> tuple[bool, bool, int]:
    return tier.by_name and tier.role == "utterances", tier.top, sum(len(text) for text, _ in tier.entries)


def seconds_in(milliseconds: str, path: Path) -> float:
    try:
        return float(milliseconds) / 1000
    except ValueError:
        raise CesuraError(_DAMAGED.format(f"{milliseconds[:40]!r} is not a time"), path) from None


def read_tiers(root: etree._Element, origin: float, path: Path) -> list[Tier]:
    """The tiers that hold any text. Annotations that refer to another are joined, and take its times."""
    elements = {tier.get("TIER_ID", ""): tier for tier in root.iterfind("TIER")}
    kinds = {kind.get("LINGUISTIC_TYPE_ID"): kind for kind in root.iterfind("LINGUISTIC_TYPE")}
    try:
        spans = _spans(root, list(elements.values()), origin, path)
    except KeyError as missing:
        raise CesuraError(_DAMAGED.format(f"it refers to {missing}, which is not there"), path) from None
    tiers = []
    for name, tier in elements.items():
        texts: dict[Span, list[str]] = {}
        entries, aligned = [], tier.find("*/ALIGNABLE_ANNOTATION") is not None
        for value in tier.iter("ANNOTATION_VALUE"):
            if text := (value.text or "").strip():
                if (span := spans.get(value.getparent().get("ANNOTATION_ID"))) is None:
                    raise CesuraError(
                        _DAMAGED.format(f"{text[:40]!r} has no place in time"), path, value.sourceline
                    )
                if aligned:
                    entries.append((text, span))
                else:
                    texts.setdefault(span, []).append(text)
        entries += [(" ".join(parts), span) for span, parts in texts.items()]
        top, kind = _top(tier, elements), tier.get("LINGUISTIC_TYPE_REF", "")
        own = role_of(name)
        closed = kind in kinds and kinds[kind].get("CONTROLLED_VOCABULARY_REF")
        participant = top.get("PARTICIPANT") or tier.get("PARTICIPANT") or None
        speaker = participant or speaker_of(top.get("TIER_ID", ""))
        role = "other" if closed else own or role_of(kind)
        if entries:
            tiers.append(Tier(name, tier is top, role, bool(own), participant, speaker, aligned, entries))
    return tiers


def role_of(name: str) -> str:
    if _NOT_SPEECH.search(name):
        return "other"
    return role_and_speaker(name)[0] or ("utterances" if _TEXT.search(name) else "")


def speaker_of(name: str) -> str | None:
    rest = _TEXT.sub("", _NOT_SPEECH.sub("", name)).strip(" -_@:/.()")
    return None if rest == "default" else role_and_speaker(name if role_and_speaker(name)[0] else rest)[1]


def _top(tier: etree._Element, elements: dict[str, etree._Element]) -> etree._Element:
    for _ in range(_DEEPEST_TIERS):
        tier = elements.get(tier.get("PARENT_REF", "\0"), tier)
    return tier


def _spans(root: etree._Element, tiers: list[etree._Element], origin: float, path: Path) -> dict[str, Span]:
    slots = {
        slot.get("TIME_SLOT_ID"): None
        if (value := slot.get("TIME_VALUE")) is None
        else seconds_in(value, path) + origin
        for slot in root.iter("TIME_SLOT")
    }
    unset = {name for name, time in slots.items() if time is None}
    spans = {}
    for tier in sorted(tiers, key=lambda tier: tier.get("PARENT_REF") is not None):
        ends = [
            (each.get("ANNOTATION_ID"), each.get("TIME_SLOT_REF1"), each.get("TIME_SLOT_REF2"))
            for each in tier.iter("ALIGNABLE_ANNOTATION")
        ]
        if unset:
            _interpolate({first: second for _, first, second in ends}, slots)
        for name, first, second in ends:
            if (start := slots[first]) is not None and (end := slots[second]) is not None:
                spans[name] = (start, end, first not in unset and second not in unset)
    parents = {each.get("ANNOTATION_ID"): each.get("ANNOTATION_REF") for each in root.iter("REF_ANNOTATION")}
    for _ in range(_DEEPEST_TIERS):
        spans |= {name: spans[parent] for name, parent in parents.items() if parent in spans}
        if not (parents := {name: parent for name, parent in parents.items() if name not in spans}):
            break
    return spans


def _interpolate(following: dict[str, str], slots: dict[str, float | None]) -> None:
    """Subdivisions may be left without times, and ELAN then shows them as equal shares."""
    for first in list(following):
        if (start := slots[first]) is None:
            continue
        chain = [following.pop(first, first)]
        while slots[chain[-1]] is None and chain[-1] in following:
            chain.append(following.pop(chain[-1]))
        if (end := slots[chain[-1]]) is not None:
            for place, slot in enumerate(chain[:-1], 1):
                slots[slot] = start + (end - start) * place / len(chain)
