"""Term detection: where a word or phrase was said, and how sure that is."""

import re
from functools import cached_property

import numpy as np

from cesura.retrieval.index import Index
from cesura.retrieval.occurrences import NONE, SUREST_NEAR, Occurrences, alike, among_rivals, on_best_path
from cesura.retrieval.queries import analysed, readings
from cesura.retrieval.ranking import rank
from cesura.retrieval.segment import Segment
from cesura.retrieval.spellings import FILLER, Spellings
from cesura.runtime.arrays import Bools, Ints
from cesura.runtime.errors import CesuraError

_LONGEST = 1000  # letters in a phrase
_CANDIDATES, _CANDIDATE_LETTERS = 500, 4000  # passages searched for near matches: fewer for a long phrase
_ACRONYM = re.compile(r"\A\W*[A-Za-z]{2,5}\W*\Z|\b[A-Z]{2,5}\b")


def detect(
    index: Index, phrases: list[str], least: float, limit: int | None = None
) -> tuple[Ints, Occurrences]:
    """Occurrences of any of the phrases with at least this confidence, and their passages.

    The surest come first, and equally sure ones in order. Past `limit`, only better ones are sought.
    """
    passages: Ints = np.empty(0, np.int64)
    found = NONE
    segments = sorted(zip(index.segments, index.numbers, strict=True), key=lambda each: each[1].min())
    for phrase in dict.fromkeys(phrases):
        sought = _Sought(index, phrase, least)
        for segment, numbers in segments:
            floor = float(found.confidences[-1]) if len(found) == limit else least
            if len(found) == limit and floor == 1 and numbers.min() > passages[-1]:
                break
            own = sought.occurrences(segment, floor)
            passages = np.append(passages, numbers[segment.passage_of(own.firsts)])
            found = Occurrences.concat([found, own])
            if limit is not None and len(found) >= limit:
                passages, found = _best(passages, found, limit)
    return _best(passages, found, len(found))


class _Sought:
    """A phrase, with the ways in which it may be written."""

    def __init__(self, index: Index, phrase: str, least: float):
        self._index, self._phrase, self._least = index, phrase, least
        spoken = readings(phrase, index.analyser)
        self._literal = _forms([*spoken, _ACRONYM.sub(lambda word: " ".join(word[0]), phrase)], index)
        self._near = [
            form for form in _forms(spoken, index) if index.subwords and (form.roles != FILLER).any()
        ]

    def occurrences(self, segment: Segment, floor: float) -> Occurrences:
        # A near match must not stand in for a literal one, however unsure, so those are all needed.
        is_near = self._near and floor <= SUREST_NEAR and segment in self._candidates
        found = said = Occurrences.concat(
            [on_best_path(segment, form, 0 if is_near else floor) for form in self._literal]
        )
        if len(segment.rival_rows):
            rivals = (among_rivals(segment, form) for form in self._literal)
            found = Occurrences.concat([said[~_have_rivals(segment, said)], *rivals])
        if is_near:
            passages = self._candidates[segment]
            near = Occurrences.concat([alike(segment, form, passages, self._least) for form in self._near])
            found = _merged(found, _apart(near, said)) if len(near) else found
        return found[found.confidences >= floor]

    @cached_property
    def _candidates(self) -> dict[Segment, Ints]:
        """The passages that share most sub-words with the phrase."""
        depth = min(_CANDIDATES, _CANDIDATE_LETTERS // max(len(self._near[0].letters), 1))
        query = analysed([self._phrase], self._index.analyser, True)
        passages = rank(self._index, query, depth, kl=False, grouped=False).passages[0]
        return {segment: own for segment, _, own in self._index.locate(passages[passages >= 0])}


def _best(passages: Ints, found: Occurrences, limit: int) -> tuple[Ints, Occurrences]:
    keys = -found.confidences.view(np.int32).astype(np.int64) << 32 | passages
    kept = np.flatnonzero(keys <= np.partition(keys, limit - 1)[limit - 1]) if limit else keys[:0]
    kept = kept[np.lexsort((found.firsts[kept], keys[kept]))[:limit]]
    return passages[kept], found[kept]


def _forms(texts: list[str], index: Index) -> list[Spellings]:
    forms = [Spellings.of([text], index.analyser) for text in dict.fromkeys(texts)]
    if len(forms[0].letters) > _LONGEST:
        raise CesuraError(
            f"a quoted phrase may have {_LONGEST:,} letters; shorten it, or leave out the quotes"
        )
    return list({form.literals.tobytes(): form for form in forms if len(form.literals)}.values())


def _have_rivals(segment: Segment, found: Occurrences) -> Bools:
    """Whether each lies inside one utterance that has rivals, so that their posteriors say how sure it is."""
    tokens, recordings = segment.contents.tables["tokens"], segment.owners[segment.passage_of(found.firsts)]
    inside = tokens.cells("utterance", found.firsts) == tokens.cells("utterance", found.lasts)
    return inside & (np.diff(segment.contents.bounds["rivals"])[recordings] > 0)


def _overlapped(found: Occurrences, others: Occurrences) -> Ints:
    """For each, the last of the others that overlaps it, or -1."""
    order = np.append(np.argsort(others.firsts, kind="stable"), -1)
    places = order[np.searchsorted(others.firsts[order[:-1]], found.lasts, "right") - 1]
    return np.where(np.append(others.lasts, -1)[places] >= found.firsts, places, -1)


def _apart(near: Occurrences, settled: Occurrences) -> Occurrences:
    """The surest of those that overlap one another, unless it overlaps a settled one."""
    near = near[_overlapped(near, settled) < 0]
    taken, kept = set[int](), []
    for place in np.lexsort((near.lasts, near.firsts, -near.confidences)).tolist():
        rows = range(near.firsts[place], near.lasts[place] + 1)
        if taken.isdisjoint(rows):
            taken.update(rows)
            kept.append(place)
    return near[np.array(kept, int)]


def _merged(found: Occurrences, near: Occurrences) -> Occurrences:
    """Where a rival lies on a near match, they are one occurrence, as sure as the surer of them."""
    places = _overlapped(found, near)
    np.maximum.at(near.confidences, places[places >= 0], found.confidences[places >= 0])
    return Occurrences.concat([found[places < 0], near])
