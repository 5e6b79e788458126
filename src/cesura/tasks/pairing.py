"""Finding which hypothesis belongs to which reference."""

from dataclasses import replace
from typing import Any

import numpy as np

from cesura.formats.alternatives.keyed_text import Texts
from cesura.formats.parsing.file_names import bare_name, stem
from cesura.formats.parsing.text_lines import first_tokens, look_like_ids
from cesura.hypotheses.words import Splitter, Words
from cesura.runtime.errors import CesuraError
from cesura.runtime.progress import log
from cesura.runtime.ragged import bounds_of
from cesura.tasks.sides import TEXT_FORMATS, TIMED, Side


def paired(reference: Side, hypothesis: Side, whole: bool) -> tuple[Texts, Words, dict[str, Any]]:
    """The references; the hypothesis for each; and how they were paired, with counts of those left over."""
    _settle(reference, hypothesis)
    if not whole and reference.kind == "stm" and hypothesis.kind in TIMED - {"stm"}:
        from cesura.formats.alternatives.timed_text import by_segment

        heard = by_segment(hypothesis.timed_words, reference.segments, hypothesis.splitter.form, hypothesis)
        return reference.texts, heard.words, {"paired_by": "time"}
    said, heard = reference.texts, hypothesis.texts
    if not whole and said.names is None and heard.names is None:
        return *_by_line(reference, hypothesis), {"paired_by": "line"}
    timed = {reference.kind, hypothesis.kind} <= TIMED
    whole |= timed and said.recordings is None and heard.recordings is None
    if not whole and said.names == heard.names:
        return said, heard.words, {"paired_by": "id"}
    key, rows = "id", _rows(said, heard)
    if whole or (rows < 0).all():
        said, heard = _recordings(reference, hypothesis)
        key, rows = "recording", _rows(said, heard)
        keyed = not whole and {reference.kind, hypothesis.kind} & {"kaldi", "trn"}
        if len(said.words) == len(heard.words) == 1 and not keyed:
            rows[:] = 0
    if (rows < 0).all():
        if bare := [side for side in (reference, hypothesis) if side.texts.names is None]:
            remedy = "give both sides ids or neither, or --whole to join the lines of each"
            raise CesuraError(f"{bare[0]}: has no ids, and the other side has; {remedy}")
        first, second = (next(iter(side.texts.names or []), "none") for side in (reference, hypothesis))
        raise CesuraError(
            f"{hypothesis}: none of its ids ({second}...) is in {reference} ({first}...); name them alike"
        )
    missing, unscored = int((rows < 0).sum()), len(heard.words) - len(np.unique(rows[rows >= 0]))
    if missing:
        log.warning("%s: %s references have no hypothesis, and count as deleted", hypothesis, f"{missing:,}")
    if unscored:
        log.warning("%s: %s hypotheses have no reference, and are not scored", hypothesis, f"{unscored:,}")
    # A reference with no hypothesis gets the empty text that is added at the end.
    padded = replace(heard.words, bounds=np.append(heard.words.bounds, len(heard.words.ids)))
    return said, padded.take(rows % len(padded)), {"paired_by": key, "missing": missing, "unscored": unscored}


def references_for(names: list[str], source: Any, encoding: str | None) -> list[str]:
    side = Side(source, Splitter(str), True, encoding=encoding)
    side.kind = "kaldi" if side.kind in ("text", "stream") else side.kind
    rows = _rows(replace(side.texts, names=names), side.texts)
    if len(lost := np.flatnonzero(rows < 0)):
        raise CesuraError(
            f"{side}: lacks {len(lost):,} of the utterances, such as {names[lost[0]]}; add them"
        )
    texts = [side.texts.words[row] for row in rows.tolist()]
    if side.kind == "trn" and "{" in side.texts.words.types:
        raise CesuraError(f"{side}: offers choices in braces, which only `wer` can score; keep one of each")
    return list(map(" ".join, texts))


def _settle(*sides: Side) -> None:
    """Whether a text file's lines begin with ids."""
    for side in sides:
        if side.kind == "stream":
            known = (other.kind for other in sides if other.kind != "stream")
            side.kind = {"stm": "ctm", "lists": "kaldi"}.get(kind := next(known, "stream"), kind)
            if side.kind not in (*TEXT_FORMATS, "text"):
                raise CesuraError(f"{side}: a pipe's format cannot be told in advance; give --format")
    unsure = [side for side in sides if side.kind == "text"]
    openings = [first_tokens(side.path) for side in unsure if side.path and side.path.is_file()]
    if not openings:
        return
    if others := [side for side in sides if side.kind != "text"]:
        names = others[0].texts.names
        keyed = names is not None and not set(openings[0]).isdisjoint(names)
        keyed |= others[0].kind in ("kaldi", "trn", "lists") and look_like_ids(openings[0])
    else:
        distinct = all(len(set(tokens)) == len(tokens) for tokens in openings)
        shuffled = distinct and openings[0] != openings[-1] and set(openings[0]) == set(openings[-1])
        named = any(side.path and bare_name(side.path) == "text" for side in unsure)
        keyed = shuffled or named or any(map(look_like_ids, openings))
    for side in unsure:
        side.kind = "kaldi" if keyed else "lines"


def _by_line(reference: Side, hypothesis: Side) -> tuple[Texts, Words]:
    """Empty lines at the end of a file count only where the other file has words."""
    said, heard = reference.texts.words, hypothesis.texts.words
    if reference.path or hypothesis.path:
        used = [int(np.searchsorted(side.bounds, len(side.ids))) for side in (said, heard)]
        stated = [len(side) - bool(given.path) for side, given in ((said, reference), (heard, hypothesis))]
        if all(max(count, lines) >= max(used) for count, lines in zip(used, stated, strict=True)):
            said, heard = (replace(side, bounds=side.bounds[: max(used) + 1]) for side in (said, heard))
            return Texts(said), heard
        sizes = [max(pair) for pair in zip(used, stated, strict=True)]
    elif len(said) == len(heard):
        return Texts(said), heard
    else:
        sizes = [len(said), len(heard)]
    counts = f"has {sizes[1]:,} lines, and {reference} has {sizes[0]:,}"
    raise CesuraError(f"{hypothesis}: {counts}; give --whole to join the lines, or --format kaldi for ids")


def _rows(said: Texts, heard: Texts) -> np.ndarray:
    """Each reference's hypothesis, or -1. An id that finds none may differ in case, or in _ for a space."""
    names = heard.names or []
    places = dict(zip(names, range(len(names)), strict=True))
    rows = np.array([places.get(name, -1) for name in said.names or []], np.int64)
    if (rows < 0).any():
        taken = set(rows.tolist())
        loose = {_loosely(name): place for name, place in places.items() if place not in taken}
        for row in np.flatnonzero(rows < 0).tolist():
            rows[row] = loose.pop(_loosely((said.names or [])[row]), -1)
    return rows


def _loosely(name: str) -> str:
    return "_".join(name.casefold().split())


def _recordings(*sides: Side) -> list[Texts]:
    if not {side.kind for side in sides} <= TIMED:
        return [_whole(side.texts, side) for side in sides]
    from cesura.formats.alternatives.timed_text import by_channel

    return by_channel([side.timed_words for side in sides], sides[0].splitter.form)


def _whole(texts: Texts, side: Side) -> Texts:
    """A text for each recording. Lines with no ids are all of one, which has the file's name."""
    if texts.names is None:
        name = stem(side.path) if side.path else ""
        return Texts(replace(texts.words, bounds=texts.words.bounds[[0, -1]]), [name])
    if texts.recordings is None:
        return texts
    places: dict[str, int] = {}
    owners = np.array([places.setdefault(name, len(places)) for name in texts.recordings], np.int64)
    words = texts.words.take(np.argsort(owners, kind="stable"))
    return Texts(replace(words, bounds=words.bounds[bounds_of(np.bincount(owners))]), list(places))
