"""Term detection: where a word or phrase was said, and how sure that is."""

from dataclasses import dataclass

import numpy as np

from cesura.retrieval.index import Index
from cesura.retrieval.matching import literal, near
from cesura.retrieval.queries import analysed, readings
from cesura.retrieval.ranking import rank
from cesura.retrieval.segment import Segment
from cesura.retrieval.spellings import FILLER, GRAM, Spellings
from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.errors import CesuraError

# `first` and `last` are rows of a segment's tokens. Times are NaN unless they differ from those rows'.
OCCURRENCE = np.dtype(
    [("passage", "i8"), ("first", "i8"), ("last", "i8"), ("confidence", "f4"), ("start", "f8"), ("end", "f8")]
)
LONGEST = 1000  # letters in a phrase
_CANDIDATES, _CANDIDATE_LETTERS = 500, 5000  # passages searched for near matches: fewer for a long phrase
_MOST_DIFFERENCE = 0.35
_POSITIONS_APART = 3  # an occurrence's positions in rival paths lie at most this far from one another


@dataclass(frozen=True)
class _Found:
    firsts: Ints
    lasts: Ints
    confidences: Floats
    starts: Floats | float = np.nan
    ends: Floats | float = np.nan


def detect(index: Index, phrase: str, least: float) -> np.ndarray:
    """Every `OCCURRENCE` with at least this confidence: the surest first, and then in order."""
    forms = [Spellings.of([each], index.analyser) for each in readings(phrase, index.analyser)]
    if len(forms[0].letters) > LONGEST:
        raise CesuraError(
            f"a quoted phrase may have {LONGEST:,} letters; shorten it, or leave out the quotes"
        )
    forms = [form for form in forms if len(form.literals)]
    candidates = _candidates(index, phrase, forms) if index.subwords and forms else {}
    tables = [np.empty(0, OCCURRENCE)]
    for segment, numbers in zip(index.segments, index.numbers, strict=True):
        found = [_on_best_path(segment, form) for form in forms]
        found += [_among_rivals(segment, form) for form in forms if len(segment.rival_rows)]
        table = _table(segment, found, 0)
        if segment in candidates:
            alike = _table(segment, [_alike(segment, form, candidates[segment]) for form in forms], least)
            table = np.append(table, _apart(alike, table))
        table = table[table["confidence"] >= least]
        table["passage"] = numbers[segment.passage_of(table["first"])]
        tables.append(table)
    table = np.concatenate(tables)
    return table[np.lexsort((table["first"], table["passage"], -table["confidence"]))]


def _candidates(index: Index, phrase: str, forms: list[Spellings]) -> dict[Segment, Ints]:
    if len(forms[-1].letters) < GRAM and len(forms[0].letters) < 2:
        return {}
    depth = min(_CANDIDATES, _CANDIDATE_LETTERS // max(len(forms[0].letters), 1))
    passages = rank(index, analysed([phrase], index.analyser, True), depth, kl=False, grouped=False).passages[
        0
    ]
    return {segment: own for segment, _, own in index.locate(passages[passages >= 0])}


def _table(segment: Segment, found: list[_Found], least: float) -> np.ndarray:
    """Those that one speaker says in one recording."""
    tables = [np.empty(0, OCCURRENCE)]
    for each in found:
        tables.append(table := np.zeros(len(each.firsts), OCCURRENCE))
        for name, column in zip(
            ("first", "last", "confidence", "start", "end"), vars(each).values(), strict=True
        ):
            table[name] = column
    table = np.concatenate(tables)
    ends = np.array([table["first"], table["last"]])
    recordings = segment.owners[segment.passage_of(ends)]
    speakers = segment.contents.tables["tokens"].cells("speaker", ends)
    return table[
        (recordings[0] == recordings[1]) & (speakers[0] == speakers[1]) & (table["confidence"] >= least)
    ]


def _on_best_path(segment: Segment, phrase: Spellings) -> _Found:
    """A phrase is as sure as its words are on average. Inside an utterance that has rivals, they decide."""
    firsts, lasts, _ = literal(segment.tokens, phrase)
    tokens = segment.contents.tables["tokens"]
    if len(segment.rival_rows):
        has_rivals = (
            np.diff(segment.contents.bounds["rivals"])[segment.owners[segment.passage_of(firsts)]] > 0
        )
        kept = ~has_rivals | (tokens.cells("utterance", firsts) != tokens.cells("utterance", lasts))
        firsts, lasts = firsts[kept], lasts[kept]
    return _Found(firsts, lasts, _mean_confidence(segment, firsts, lasts))


def _mean_confidence(segment: Segment, firsts: Ints, lasts: Ints) -> Floats:
    tokens, sums = segment.contents.tables["tokens"], np.zeros(len(firsts))
    for offset in range((lasts - firsts).max(initial=0) + 1):
        given = tokens.cells("confidence", np.minimum(firsts + offset, lasts))
        sums += np.nan_to_num(given, nan=1).clip(0, 1) * (firsts + offset <= lasts)
    return sums / (lasts - firsts + 1)


def _among_rivals(segment: Segment, phrase: Spellings) -> _Found:
    """One occurrence has several positions, as rival paths differ in the words before it. Their chances add up."""
    rivals, positions = segment.contents.tables["rivals"], segment.rival_positions
    firsts, lasts, chances = literal(segment.rivals, phrase, (positions, segment.posteriors))
    starts, ends = rivals.cells("start", firsts), rivals.cells("end", lasts)
    utterances = np.cumsum(np.diff(positions[firsts], prepend=positions[firsts[:1]]) > _POSITIONS_APART)
    order = np.lexsort((np.nan_to_num(starts), utterances))
    firsts, lasts, chances, starts, ends, utterances = (
        each[order] for each in (firsts, lasts, chances, starts, ends, utterances)
    )
    opens = np.ones(len(firsts), bool)
    opens[1:] = (utterances[1:] != utterances[:-1]) | (starts[1:] > ends[:-1] + 0.05)
    before = np.cumsum(chances, dtype=float) - chances
    # Chances that add up to more than 1 are of a repetition.
    repetitions = (before + chances / 2 - before[opens][np.cumsum(opens) - 1]).astype(int)
    groups = np.cumsum(opens | (np.diff(repetitions, prepend=0) != 0)) - 1
    order = np.lexsort((-chances, groups))
    best = order[np.diff(groups, prepend=-1) > 0]
    rows, sums = segment.rival_rows, np.minimum(np.bincount(groups, chances), 1)
    return _Found(rows[firsts[best]], rows[lasts[best]], sums, starts[best], ends[best])


def _alike(segment: Segment, phrase: Spellings, passages: Ints) -> _Found:
    """Each passage is searched with the few words round it, so that a match may cross its edge."""
    cuts, reach = segment.contents.cuts, 2 * len(phrase.literals)
    firsts, stops = np.maximum(cuts[passages] - reach, 0), np.minimum(cuts[passages + 1] + reach, cuts[-1])
    most = -1 if (phrase.roles == FILLER).all() else _MOST_DIFFERENCE
    firsts, lasts, differences = near(segment.tokens, phrase, firsts, stops, most)
    kept = np.isin(segment.passage_of(firsts), passages)
    firsts, lasts, differences = firsts[kept], lasts[kept], differences[kept]
    sureness = _mean_confidence(segment, firsts, lasts)
    return _Found(firsts, lasts, near_confidence(differences, len(phrase.letters), sureness))


def near_confidence(differences: Floats, letters: int, sureness: Floats) -> Floats:
    odds = -4 + 2.5 * np.log(letters) - 20 * differences + 0 * sureness
    return 1 / (1 + np.exp(-odds))


def _apart(table: np.ndarray, settled: np.ndarray) -> np.ndarray:
    """The surest of those that overlap one another, unless it overlaps a settled one."""
    settled = settled[np.argsort(settled["first"])]
    reaches = np.append(-1, np.maximum.accumulate(settled["last"]))
    table = table[reaches[np.searchsorted(settled["first"], table["last"], "right")] < table["first"]]
    taken, kept = set[int](), []
    for place in np.lexsort((table["last"], table["first"], -table["confidence"])).tolist():
        rows = range(table["first"][place], table["last"][place] + 1)
        if taken.isdisjoint(rows):
            taken.update(rows)
            kept.append(place)
    return table[kept]
