"""A phrase's occurrences in one segment: on the best path, among its rivals, and as near matches."""

from dataclasses import dataclass, fields

import numpy as np

from cesura.retrieval.matching import literal, near
from cesura.retrieval.segment import Segment
from cesura.retrieval.spellings import Spellings
from cesura.runtime.arrays import Bools, Floats, Ints
from cesura.runtime.ragged import runs

SUREST_NEAR = 0.9
# The log odds that a near match is right, from the log of the phrase's length and the difference for each
# letter. Fitted on the dev calls of Earnings-21.
_INTERCEPT, _PER_LENGTH, _PER_DIFFERENCE = -5.16, 2.58, 22.3
_MOST_DIFFERENCE = 0.35
_DISTINCTIVE = 6  # from so many letters, the same ones with other spaces are the same term
_POSITIONS_APART, _SECONDS_APART = 3, 0.2  # how far one occurrence may move between rival paths
_LONGEST_GAP = 2.0  # seconds for each step from word to word
_ROWS_A_UNIT = 4  # a phrase may take this many tokens for each of its units, with fillers and noises


@dataclass(frozen=True)
class Occurrences:
    firsts: Ints  # rows of a segment's tokens
    lasts: Ints
    confidences: Floats
    rivals: Ints  # with shape (occurrences, 2): the first and last rival, which hold the times; or -1

    @classmethod
    def of(cls, firsts: Ints, lasts: Ints, confidences: Floats) -> "Occurrences":
        return cls(firsts, lasts, confidences.astype(np.float32), np.broadcast_to(-1, (len(firsts), 2)))

    @staticmethod
    def concat(parts: list["Occurrences"]) -> "Occurrences":
        filled = [part for part in parts if len(part)] or [NONE]
        columns = (np.concatenate([getattr(part, each.name) for part in filled]) for each in fields(NONE))
        return filled[0] if len(filled) == 1 else Occurrences(*columns)

    def __len__(self) -> int:
        return len(self.firsts)

    def __getitem__(self, which: Bools | Ints | slice) -> "Occurrences":
        return Occurrences(self.firsts[which], self.lasts[which], self.confidences[which], self.rivals[which])


NONE = Occurrences.of(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))


def on_best_path(segment: Segment, phrase: Spellings, least: float) -> Occurrences:
    """A phrase is as sure as its words are on average."""
    firsts, lasts, _ = literal(segment.tokens, phrase, *_where_to_look(segment, phrase))
    if not len(firsts):
        return NONE
    tokens, sizes = segment.contents.tables["tokens"], lasts - firsts + 1
    sums = sizes
    if "confidence" in tokens.arrays:
        given = np.nan_to_num(tokens.cells("confidence", runs(firsts, sizes)), nan=1).clip(0, 1)
        sums = np.add.reduceat(given, sizes.cumsum() - sizes)
    found = Occurrences.of(firsts, lasts, sums / sizes)
    return _in_one_breath(segment, found[found.confidences >= least])


def _where_to_look(segment: Segment, phrase: Spellings) -> tuple[Ints, Ints]:
    """Stretches in which the phrase may begin: in or just before the passages that hold its rarest unit."""
    spellings, postings, cuts = segment.tokens.spellings, segment.postings, segment.contents.cuts
    choices = []
    for key in phrase.literals:
        stems = spellings.stems[spellings.literals == key]
        if stems.all():
            terms = postings.find(np.unique(stems))
            choices.append(postings.passages[postings.entries(terms[terms >= 0])[0]])
    if not choices:
        return cuts[:1], cuts[-1:]
    passages = np.unique(np.minimum(min(choices, key=len).astype(np.int64), len(cuts) - 2))
    stops = cuts[passages + 1]
    return np.maximum(cuts[passages] - _ROWS_A_UNIT * len(phrase.literals), np.append(0, stops)[:-1]), stops


def among_rivals(segment: Segment, phrase: Spellings) -> Occurrences:
    """The product of the words' posteriors, summed over the positions that one occurrence has in rival paths.

    If its first word's posterior is shared as s_i among those positions, the sum for n words is too small by
    the factor sum s_i^n, since the other words move with the first.
    """
    rivals, positions = segment.contents.tables["rivals"], segment.rival_positions
    first, stop = np.array([[0], [len(positions)]])
    firsts, lasts, chances = literal(segment.rivals, phrase, first, stop, (positions, segment.posteriors))
    openings = segment.posteriors[firsts].astype(float)
    groups = _same_occurrence(
        positions[firsts], rivals.cells("start", firsts), rivals.cells("end", lasts), openings
    )
    totals, sizes = np.bincount(groups, openings), positions[lasts] - positions[firsts] + 1
    order = np.lexsort((-chances, groups))
    best = order[np.diff(groups[order], prepend=-1) > 0]
    factors = np.bincount(groups, (openings / totals[groups]) ** sizes[best][groups])
    sums = np.minimum(np.bincount(groups, chances) / factors, np.minimum(totals, 1))
    ends = np.column_stack([firsts[best], lasts[best]])
    first_rows, last_rows = segment.rival_rows[ends.T]
    return _in_one_breath(segment, Occurrences(first_rows, last_rows, sums.astype(np.float32), ends))


def _same_occurrence(positions: Ints, starts: Floats, ends: Floats, posteriors: Floats) -> Ints:
    """Matches share a number if they are close in position and time, and add up to at most 1."""
    runs = np.cumsum(np.diff(positions, prepend=positions[:1]) > _POSITIONS_APART)
    order = np.lexsort((np.nan_to_num(starts), runs))
    runs, starts, ends, posteriors = runs[order], starts[order], ends[order], posteriors[order]
    opens = np.ones(len(order), bool)
    opens[1:] = (runs[1:] != runs[:-1]) | (starts[1:] > ends[:-1] + _SECONDS_APART)
    before = np.cumsum(posteriors) - posteriors
    repetitions = (before + posteriors / 2 - before[opens][np.cumsum(opens) - 1]).astype(int)
    groups = np.empty(len(order), int)
    groups[order] = np.cumsum(opens | (np.diff(repetitions, prepend=0) != 0)) - 1
    return groups


def alike(segment: Segment, phrase: Spellings, passages: Ints, least: float) -> Occurrences:
    """Near matches that begin in the passages, from the given confidence up."""
    cuts, reach, letters = segment.contents.cuts, 2 * len(phrase.literals), max(len(phrase.letters), 1)
    odds = _INTERCEPT + _PER_LENGTH * np.log(letters)
    most = (odds + np.log(1 / max(least, 1e-9) - 1 + 1e-9)) / _PER_DIFFERENCE
    most = min(max(most, 0) if letters >= _DISTINCTIVE else most, _MOST_DIFFERENCE)
    if most < 0:
        return NONE
    stretches = np.maximum(cuts[passages] - reach, 0), np.minimum(cuts[passages + 1] + reach, cuts[-1])
    firsts, lasts, differences = near(segment.tokens, phrase, *stretches, most)
    if not len(firsts):
        return NONE
    chances = 1 / (1 + np.exp(_PER_DIFFERENCE * differences - odds))
    chances = np.where((differences == 0) & (letters >= _DISTINCTIVE), 1, chances).clip(0, SUREST_NEAR)
    found = Occurrences.of(firsts, lasts, chances)
    return _in_one_breath(segment, found[(segment.passage_of(firsts)[:, None] == passages).any(axis=1)])


def _in_one_breath(segment: Segment, found: Occurrences) -> Occurrences:
    """Those that one speaker says in one recording, and not across a long pause between utterances.

    Without times, a phrase may run over a line's end, but not from one list of rivals into the next.
    """
    if (found.firsts == found.lasts).all():
        return found
    tokens, bounds = segment.contents.tables["tokens"], segment.contents.bounds
    recordings = np.searchsorted(bounds["tokens"], found.firsts, "right") - 1
    speakers, utterances = (
        tokens.cells(name, found.firsts) == tokens.cells(name, found.lasts)
        for name in ("speaker", "utterance")
    )
    steps = np.maximum(found.lasts - found.firsts, 1)
    gaps = (tokens.cells("start", found.lasts) - tokens.cells("end", found.firsts)) / steps
    flowing = np.where(np.isnan(gaps), np.diff(bounds["rivals"])[recordings] == 0, gaps <= _LONGEST_GAP)
    return found[(found.lasts < bounds["tokens"][recordings + 1]) & speakers & (utterances | flowing)]
