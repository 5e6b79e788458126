"""AMI's layer of disfluencies, as labels on a speaker's words."""

import re
from collections.abc import Callable

from lxml import etree

from cesura.corpus.events import DELETION, FILLED_PAUSE, NONE, REPAIR, REPETITION

_TYPE = re.compile(r"ami_dsfl_(\d+)\)")
_HESITATION, _REPARANDUM = "5", "19"
_EVENTS = {"12": REPETITION, "1": DELETION, "14": DELETION}  # repeat, delete and restart


def disfluency_labels(
    layer: etree._Element, is_word: list[bool], span_of: Callable[[etree._Element], range]
) -> dict[str, list]:
    """The `event` and `disfluent` of each row. `span_of` gives the rows that a pointer covers.

    Sentence ends are not in this layer: they stay in the punctuation.
    """
    events, disfluent = [NONE] * len(is_word), [False] * len(is_word)
    for mark in layer.iter("dsfl"):
        if (kind := _type(mark)) not in (_HESITATION, _REPARANDUM):
            continue
        rows = sorted(row for child in mark.iter("{*}child") for row in span_of(child) if is_word[row])
        if kind == _HESITATION:
            for row in rows:
                events[row] = FILLED_PAUSE if events[row] == NONE else events[row]
        elif rows:
            events[rows[-1]] = _EVENTS.get(_type(mark.getparent()), REPAIR)
            for row in rows:
                disfluent[row] = True
    return {"event": events, "disfluent": disfluent}


def _type(mark: etree._Element) -> str:
    found = _TYPE.search(" ".join(pointer.get("href", "") for pointer in mark.findall("{*}pointer")))
    return found[1] if found else ""
