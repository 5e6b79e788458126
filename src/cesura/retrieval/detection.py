"""Term detection: where a word or phrase was said, and how sure that is."""

import re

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
    passages, found = np.empty(0, np.int64), NONE
    for phrase in dict.fromkeys(phrases):
        spoken = readings(phrase, index.analyser)
        forms = _forms(spoken, index)
        literals = _forms([*spoken, _ACRONYM.sub(lambda word: " ".join(word[0]), phrase)], index)
        forms = [form for form in forms if index.subwords and (form.roles != FILLER).any()]
        candidates = None
        for segment, numbers in sorted(
            zip(index.segments, index.numbers, strict=True), key=lambda each: each[1].min()
        ):
            full = len(found) == limit
            floor = float(found.confidences[-1]) if full else least
            if full and floor == 1 and numbers.min() > passages[-1]:
                break
            own = said = Occurrences.concat([on_best_path(segment, form) for form in literals])
            if len(segment.rival_rows):
                own = Occurrences.concat(
                    [said[~_have_rivals(segment, said)], *(among_rivals(segment, form) for form in literals)]
                )
            if forms and floor <= SUREST_NEAR:
                candidates = _candidates(index, phrase, forms[0]) if candidates is None else candidates
                if segment in candidates:
                    near = Occurrences.concat(
                        [alike(segment, form, candidates[segment], least) for form in forms]
                    )
                    own = _merged(own, _apart(near, said)) if len(near) else own
            own = own[own.confidences >= np.float32(floor)]
            passages, found = (
                np.append(passages, numbers[segment.passage_of(own.firsts)]),
                Occurrences.concat([found, own]),
            )
            if limit is not None and len(found) >= limit:
                passages, found = _best(passages, found, limit)
    return _best(passages, found, len(found))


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


def _candidates(index: Index, phrase: str, form: Spellings) -> dict[Segment, Ints]:
    """The passages that share most sub-words with the phrase."""
    depth = min(_CANDIDATES, _CANDIDATE_LETTERS // max(len(form.letters), 1))
    passages = rank(index, analysed([phrase], index.analyser, True), depth, kl=False, grouped=False).passages[
        0
    ]
    return {segment: own for segment, _, own in index.locate(passages[passages >= 0])}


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
