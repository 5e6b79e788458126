"""Hits: where to listen or read, with a snippet."""

from dataclasses import dataclass, replace
from unicodedata import east_asian_width

import numpy as np

from cesura.retrieval.analyser import is_unspaced
from cesura.retrieval.checks import blaming
from cesura.retrieval.index import Index
from cesura.retrieval.matching import near
from cesura.retrieval.occurrences import Occurrences
from cesura.retrieval.proximity import WINDOW
from cesura.retrieval.queries import Queries, readings
from cesura.retrieval.ranking import idf
from cesura.retrieval.segment import Segment
from cesura.retrieval.spellings import GRAM, Spellings
from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.ragged import runs

_CONTEXT = 8  # tokens on each side of a quoted term
_REST = 0.25  # the cost of a letter round a query's word, so that it is marked in a compound
_LONGEST_WORD = 100  # characters that a snippet shows of one token
_MOST_SOUGHT = 32  # a longer query marks only the words that it shares


@dataclass(frozen=True)
class Hit:
    recording: str
    score: float
    confidence: float | None  # of a quoted term
    start: float | None  # seconds
    end: float | None
    speaker: str | None
    utterance: str | None  # its id, if the source gave one
    text: str  # the snippet
    marks: list[tuple[int, int]]  # the characters of `text` that match
    first: int  # the matching rows of `index.corpus(recording).tokens`
    stop: int


def occurrence_hits(index: Index, passages: Ints, found: Occurrences) -> list[Hit]:
    hits = {}
    for segment, places, _ in index.locate(passages):
        for place in places:
            first, last, rivals = found.firsts[place], found.lasts[place], found.rivals[place]
            shown = range(first - _CONTEXT, last + _CONTEXT + 1)
            confidence = round(float(found.confidences[place]), 4)
            hits[place] = _hit(segment, shown, np.arange(first, last + 1), confidence, confidence)
            if rivals[0] >= 0:
                starts, ends = (
                    segment.contents.tables["rivals"].values(name, rivals) for name in ("start", "end")
                )
                if None not in (starts[0], ends[1]):
                    hits[place] = replace(hits[place], start=starts[0], end=ends[1])
    return [hits[place] for place in sorted(hits)]


def passage_hits(
    index: Index, text: str, query: Queries, passages: Ints, scores: Floats, marked_only: bool
) -> list[Hit]:
    """A hit at each passage's best window. A passage with no word to mark is left out if `marked_only`.

    Such a passage shares only stray sub-words with the query.
    """
    wanted = (query.keys[query.terms] > 0) & (query.weights > 0)
    keys = query.keys[query.terms[wanted]]
    rarities = idf(index.frequencies(keys)[1], len(index.owners))
    values = dict(zip(keys.tolist(), query.weights[wanted] * rarities, strict=True))
    sought = _sought(index, text) if index.subwords else []
    hits = {}
    for segment, places, own in index.locate(passages):
        cuts, terms = segment.contents.cuts, segment.terms(own, subwords=False)
        shared = np.isin(terms.keys, keys) & (terms.all_shares > 0)
        columns = [(terms.rows[shared], terms.keys[shared], np.ones(shared.sum()))]
        for word in sought:
            most = min(len(word.letters) / 40, 0.35)  # A longer word can differ more, and still be known.
            firsts, lasts, _ = near(segment.tokens, word, cuts[own], cuts[own + 1], most, _REST)
            rows = runs(firsts, lasts + 1 - firsts)
            columns.append((rows, np.full(len(rows), word.stems[0]), np.full(len(rows), 0.5)))
        rows, marked_keys, strengths = map(np.concatenate, zip(*columns, strict=True))
        owners = segment.passage_of(rows)
        for place, passage in zip(places, own, strict=True):
            inside = owners == passage
            if inside.any():
                marked = _best_window(rows[inside], marked_keys[inside], strengths[inside], values)
            elif marked_only or cuts[passage] == cuts[passage + 1]:
                continue
            else:
                marked = rows[:0]
            first, last = marked[[0, -1]] if len(marked) else (cuts[passage], cuts[passage] + WINDOW - 1)
            margin = max((WINDOW - (last - first)) // 2, 2) if len(marked) else 0
            shown = range(first - margin, last + margin + 1)
            hits[place] = _hit(segment, shown, marked, round(float(scores[place]), 4))
    return [hits[place] for place in sorted(hits)]


def _sought(index: Index, text: str) -> list[Spellings]:
    analyser = index.analyser
    units = dict.fromkeys(analyser.spaced(" ".join(readings(text, analyser))).split())
    words = [unit for unit in units if GRAM <= len(unit) < _LONGEST_WORD and analyser.stem(unit)]
    return [Spellings.of([word], analyser) for word in words] if len(words) <= _MOST_SOUGHT else []


def _best_window(rows: Ints, keys: Ints, strengths: Floats, values: dict[int, float]) -> Ints:
    """The marked rows of the window whose distinct terms are worth most."""
    distinct = np.unique(rows)
    worth = np.zeros(len(distinct))
    for key in np.unique(keys).tolist():
        best = np.zeros(len(distinct))
        for strength in np.unique(strengths):
            own = np.sort(rows[(keys == key) & (strengths == strength)])
            best[np.searchsorted(own, distinct) < np.searchsorted(own, distinct + WINDOW)] = strength
        worth += values.get(key, 0) * best
    first = distinct[worth.argmax()]
    return distinct[(distinct >= first) & (distinct < first + WINDOW)]


def _hit(segment: Segment, shown: range, marked: Ints, score: float, confidence: float | None = None) -> Hit:
    contents = segment.contents
    tokens, anchor = contents.tables["tokens"], marked[0] if len(marked) else shown.start
    recording = int(segment.owners[segment.passage_of(np.array(anchor))])
    opening, closing = contents.bounds["tokens"][recording : recording + 2].tolist()
    rows = slice(max(shown.start, opening), min(shown.stop, closing))
    matched = slice(int(marked[0]), int(marked[-1]) + 1) if len(marked) else rows
    with blaming(segment.path):
        texts, words = tokens.values("text", rows), tokens.values("word", rows)
        times = [
            time for name in ("start", "end") for time in tokens.values(name, matched) if time is not None
        ]
        speaker, utterance = tokens.values("speaker", matched)[0], tokens.cells("utterance", matched)[:1]
        utterance = contents.bounds["utterances"][recording] + utterance[utterance >= 0].astype(int)
        utterance_name = next(iter(contents.tables["utterances"].values("name", utterance)), None)
    shown_words = [text or word or "" for text, word in zip(texts, words, strict=True)]
    return Hit(
        contents.recordings["name"][recording],
        score,
        confidence,
        min(times, default=None),
        max(times, default=None),
        speaker,
        utterance_name,
        *_snippet(shown_words, set((marked - rows.start).tolist())),
        first=int(matched.start - opening),
        stop=int(matched.stop - opening),
    )


def _snippet(words: list[str], marked: set[int]) -> tuple[str, list[tuple[int, int]]]:
    """Neighbouring marks join, and so do the characters of a script without spaces."""
    text, marks = "", list[tuple[int, int]]()
    for place, word in enumerate(words):
        if text and word and not (_joins(text[-1]) or _joins(word[0])):
            text += " "
        begin = marks.pop()[0] if {place - 1, place} <= marked else len(text)
        text += word if len(word) <= _LONGEST_WORD else f"{word[:_LONGEST_WORD]}…"
        if place in marked:
            marks.append((begin, len(text)))
    return text, marks


def _joins(letter: str) -> bool:
    """Korean is searched by its characters too, but it has spaces."""
    return (is_unspaced(letter) or east_asian_width(letter) in "WF") and not "가" <= letter <= "힣"
