"""Recognising a training conversation by the words heard so far, whatever its name.

The training conversations are dealt to `FOLDS` folds. A *fingerprint* hashes a run of 12 words, or all that
a conversation has said if that is less, and its lowest bits name the fold that holds the run.
"""

import numpy as np

from cesura.lm.conversation.context import PROMPTER, count_within
from cesura.lm.topical.history import History
from cesura.lm.topical.passages import Training, conversations_of
from cesura.runtime.arrays import Ints

FOLDS = 10
NO_FOLD, EVERY_FOLD = -1, 15
_FOLD_BITS = np.uint64(15)
_RUN, _STRIDE = 12, 4
_MOST_OWNERS = 3  # A run that more conversations share is a stock phrase.
# One match stops all retrieval for a few words, and several within the window for longer. Only a sure copy
# is worth a model without its fold: a quoted paragraph is not.
_SUSPECT_WORDS, _LIKELY_WORDS, _WINDOW_WORDS = 16, 200, 500
_LIKELY_MATCHES, _SURE_MATCHES = 8, 32
_MULTIPLIER = 0x9E3779B97F4A7C15


def fingerprints(training: Training) -> Ints:
    """Sorted. Past a conversation's opening, only every few runs are kept."""
    spoken = training.spoken
    depths = count_within(training.conversations[spoken])
    hashes = _hashes(training.words[spoken], depths, np.arange(len(depths)) - 1)
    order = np.argsort(hashes, kind="stable")
    hashes, talks, depths = hashes[order], training.talks[spoken][order], depths[order]
    changes = np.append(True, hashes[1:] != hashes[:-1])
    firsts = np.flatnonzero(changes)
    owners = np.add.reduceat(changes | (np.diff(talks, prepend=-1) != 0), firsts)
    kept = np.logical_or.reduceat((depths < _SUSPECT_WORDS) | (depths % _STRIDE == 0), firsts)
    lowest, highest = (extreme.reduceat(talks % FOLDS, firsts) for extreme in (np.minimum, np.maximum))
    folds = np.where(lowest == highest, lowest, EVERY_FOLD).astype(np.uint64)
    return (hashes[firsts] | folds)[kept & (owners <= _MOST_OWNERS)]


def barred_folds(known: Ints, history: History) -> Ints:
    """For each position, the fold that it must not retrieve, or NO_FOLD, or EVERY_FOLD."""
    heard, barred = history.heard, np.full(len(history.words), NO_FOLD)
    if not len(known):
        return barred
    spoken = heard.voices != PROMPTER
    depths = count_within(conversations_of(heard)[spoken])
    before = np.append(0, np.cumsum(spoken))
    first, settled = before[heard.first], before[history.settled]
    fork, stop = before[history.fork], before[heard.stop]
    clock, parents = settled - first + stop - fork, np.arange(len(depths)) - 1
    if (rival := heard.fork > 0).any():  # Its own words go on from those that were settled.
        depths[stop[rival]] = clock[rival]
        parents[fork[rival]] = settled[rival] - 1
    hashes = _hashes(heard.words[spoken], depths, parents)
    order, found = np.argsort(hashes), np.empty_like(hashes)  # Searches in order are several times faster.
    found[order] = known[np.minimum(np.searchsorted(known, hashes[order]), len(known) - 1)]
    matches, folds = np.flatnonzero(found ^ hashes <= _FOLD_BITS), (found & _FOLD_BITS).astype(np.int64)

    def bar(places: Ints, reaches: Ints | int, bars: Ints | int) -> None:
        """Each place bars the positions that hear it, for so many words or until they hear the next."""
        if len(places):
            own, earlier = np.searchsorted(places, stop) - 1, np.searchsorted(places, settled) - 1
            latest = np.where(places[own] >= fork, own, earlier)
            near = (latest >= 0) & (places[latest] >= first) & (clock <= (depths[places] + reaches)[latest])
            barred[near] = np.broadcast_to(bars, places.shape)[latest[near]]

    def recurring(places: Ints, count: int) -> Ints:
        earliest, last = places[: 1 - count], places[count - 1 :]
        close = last - earliest <= np.minimum(depths[last], _WINDOW_WORDS)
        return last[close & (folds[last] == folds[earliest])]

    whole = depths[matches] >= _RUN - 1
    bar(matches, np.where(whole, _SUSPECT_WORDS, 1), EVERY_FOLD)
    matches = matches[whole & (matches < settled.max())]
    bar(recurring(matches, _LIKELY_MATCHES), _LIKELY_WORDS, EVERY_FOLD)
    sure = recurring(matches, _SURE_MATCHES)
    bar(sure, _LIKELY_WORDS, np.where(folds[sure] < FOLDS, folds[sure], EVERY_FOLD))
    return barred


def _hashes(words: Ints, depths: Ints, parents: Ints) -> Ints:
    """Of the run that each word ends. `parents` gives the place of the word before."""
    hashes, codes = np.zeros(len(words), np.uint64), words.astype(np.uint64) + 1
    continues = depths > 0
    for _ in range(_RUN):
        hashes = (hashes[parents] * continues + codes) * np.uint64(_MULTIPLIER)
    return hashes & ~_FOLD_BITS
