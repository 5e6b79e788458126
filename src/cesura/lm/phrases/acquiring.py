"""Acquiring phrases: merge the pairs of highest weighted mutual information, re-segment, and go round."""

from collections.abc import Sequence

import numpy as np

from cesura.lm.phrases.book import LONGEST, NO_TOKENS, Phrasebook
from cesura.lm.phrases.unfolding import Phrase
from cesura.lm.steps import Steps
from cesura.runtime.arrays import Bools, Ints
from cesura.runtime.progress import track

MOST_PHRASES = 20_000
_FEWEST_MERGES, _GROWTH = 4, 0.25  # a round adds this many phrases, or this share
_FEWEST_OCCURRENCES = 3
_PATIENCE, _MOST_ROUNDS = 8, 80
_CANDIDATES = 20  # looked at for each merge, since many overlap a better one


def acquire(
    train: Steps, held: Steps, joins: Bools, order: int, most: int = MOST_PHRASES, given: Ints = NO_TOKENS
) -> Phrasebook:
    """The phrases, of tokens that `joins` allows, under which the held-out text is likeliest."""
    tokens, text = len(joins), train
    book = best = Phrasebook.count(text, tokens, [], order)
    top, waited = log_likelihood(book, held, given), 0
    for _ in track(range(_MOST_ROUNDS), "Rounds of merging"):
        wanted = min(max(_FEWEST_MERGES, int(_GROWTH * len(book.phrases))), most - len(book.phrases))
        if waited == _PATIENCE or not (pairs := _best_pairs(text, joins, book.phrases, wanted)):
            break
        text, phrases = _merged(text, tokens, book.phrases, pairs)
        book, text = recounted(Phrasebook.count(text, tokens, phrases, order), train)
        score, waited = log_likelihood(book, held, given), waited + 1
        if score > top:
            best, top, waited = book, score, 0
    return best


def log_likelihood(book: Phrasebook, text: Steps, given: Ints = NO_TOKENS) -> float:
    scores = book.score(text, given)
    return float(scores.words.sum() + scores.ends.sum())


def recounted(book: Phrasebook, tokens: Steps) -> tuple[Phrasebook, Steps]:
    """A book counted on the likeliest segmentation, less the phrases that it does not use; and that text."""
    text = book.segment(tokens)
    used = np.bincount(text.ids, minlength=book.units.starts[1]) > 0
    used[: book.tokens] = True
    phrases = [phrase for phrase, kept in zip(book.phrases, used[book.tokens :], strict=True) if kept]
    text = Steps((np.cumsum(used) - 1)[text.ids], text.bounds)
    return Phrasebook.count(text, book.tokens, phrases, book.units.order), text


def _pair_keys(text: Steps, size: int) -> Ints:
    """For each unit, a number for it and the next; -1 at an utterance's end."""
    keys = text.ids.astype(np.int64) * size + np.roll(text.ids, -1)
    keys[text.bounds[1:] - 1] = -1
    return keys


def _best_pairs(text: Steps, joins: Bools, phrases: Sequence[Phrase], wanted: int) -> list[tuple[int, int]]:
    """By P(a, b) log(P(a, b) / (P(a) P(b))). No pair ends with a unit that begins another."""
    size = len(joins) + len(phrases)
    keys, counts = np.unique(_pair_keys(text, size), return_counts=True)
    (left, right), counts = np.divmod(keys[1:], size), counts[1:]
    singles = np.bincount(text.ids, minlength=size).astype(float)
    lengths = np.append(np.where(joins, 1, LONGEST), [len(phrase) for phrase in phrases])
    scores = counts * np.log(counts / singles[left] * len(text.ids) / singles[right])
    usable = np.flatnonzero((counts >= _FEWEST_OCCURRENCES) & (lengths[left] + lengths[right] <= LONGEST))
    ranked = usable[np.argsort(-scores[usable], kind="stable")[: _CANDIDATES * wanted]]
    pairs, lefts, rights = list[tuple[int, int]](), set(), set()
    for a, b in zip(left[ranked].tolist(), right[ranked].tolist(), strict=True):
        if len(pairs) < wanted and a not in rights and b not in lefts:
            pairs.append((a, b))
            lefts.add(a)
            rights.add(b)
    return pairs


def _merged(
    text: Steps, tokens: int, phrases: Sequence[Phrase], pairs: list[tuple[int, int]]
) -> tuple[Steps, list[Phrase]]:
    size, ids = tokens + len(phrases), {phrase: unit for unit, phrase in enumerate(phrases, tokens)}
    pairs = sorted(pairs)
    spelled = [[(unit,) if unit < tokens else phrases[unit - tokens] for unit in pair] for pair in pairs]
    joined = np.array([ids.setdefault(a + b, tokens + len(ids)) for a, b in spelled])
    chosen, keys = np.array([a * size + b for a, b in pairs]), _pair_keys(text, size)
    hits = np.flatnonzero(np.isin(keys, chosen))
    run_starts = np.maximum.accumulate(np.where(np.diff(hits, prepend=-2) > 1, hits, 0))
    hits = hits[(hits - run_starts) % 2 == 0]  # In "no no no", only the first two merge.
    units = text.ids.astype(np.int64)
    units[hits] = joined[np.searchsorted(chosen, keys[hits])]
    return Steps(np.delete(units, hits + 1), text.bounds - np.searchsorted(hits + 1, text.bounds)), list(ids)
