"""Cues for words that are said again. A repair is a rough copy of what it takes back."""

from collections.abc import Callable
from operator import itemgetter

import numpy as np

from cesura.lm.events.streams import Streams
from cesura.runtime.arrays import Floats, Ints

_EXACT_REACH, _NEAR, _ROUGH_REACH = 7, 4, 12
EXACT_CUES, ROUGH_CUES = 2 * _EXACT_REACH + 6, 2 * _NEAR + 7
_STEM_LETTERS = 4


def exact_copies(streams: Streams) -> list[np.ndarray]:
    """Whether each word comes again, or came before, at each distance, alone and in a pair."""
    kept = np.flatnonzero(~streams["filler"] & ~streams["fragment"])
    words = (streams["stream"] * len(streams.types) + streams["type"])[kept]
    found = np.zeros((2 * _EXACT_REACH + 4, len(kept)), bool)
    for distance in range(1, _EXACT_REACH + 1):
        same = words[distance:] == words[:-distance]
        found[2 * distance - 2, :-distance] = found[2 * distance - 1, distance:] = same
        pair = same[1:] & same[:-1]
        found[-4, : len(pair)] |= pair
        found[-3, 1 : 1 + len(pair)] |= pair
        found[-2, distance : distance + len(pair)] |= pair
        found[-1, distance + 1 :] |= pair
    placed = np.zeros((len(found), len(streams)), bool)
    placed[:, kept] = found
    openings = _classes(streams, lambda word: word[:2])
    alike = [np.where(streams.last, False, openings == np.roll(openings, -distance)) for distance in (1, 2)]
    alike[1] &= ~np.roll(streams.last, -1)
    return [*placed, *alike]


def rough_copies(streams: Streams, rarity: Floats) -> Floats:
    """Shape (ROUGH_CUES, words). Words match by their stems, and a fragment matches what begins like it.

    The rows are the matches at each near distance; the most telling match ahead and behind; three measures
    of how well the words before each gap are copied after it; and two of those for the words so copied.
    """
    kept = np.flatnonzero(~streams["filler"])
    stream, fragment, rarity = streams["stream"][kept], streams["fragment"][kept], rarity[kept]
    stems = _classes(streams, lambda word: word.split("'")[0][:_STEM_LETTERS])[kept]
    initials, openings = (_classes(streams, itemgetter(slice(letters)))[kept] for letters in (1, 2))
    single = np.array([len(word.rstrip("-")) == 1 for word in streams.types])[streams["type"][kept]]
    found = np.zeros((ROUGH_CUES, len(kept)), np.float32)
    near, (ahead, behind), gaps, spans = np.split(found, np.cumsum([2 * _NEAR, 2, 3]))
    for distance in range(min(_ROUGH_REACH, len(kept) - 1), 0, -1):
        early, late, fading = slice(-distance), slice(distance, None), np.float32(distance**-0.3)
        begun = np.where(single[early], initials[early] == initials[late], openings[early] == openings[late])
        same = (stream[early] == stream[late]) & ((stems[early] == stems[late]) | (fragment[early] & begun))
        if distance <= _NEAR:
            near[2 * distance - 2, early] = near[2 * distance - 1, late] = same
        for row in ahead[early], behind[late]:
            np.maximum(row, same * rarity[early] * fading, out=row)
        # A copy at this distance makes a reparandum of as many words, from a first word that matches.
        padded = np.pad(same, distance)
        totals, opens = np.cumsum(padded, dtype=np.int32), padded[1 : len(kept) + 1]
        matches = (totals[distance:] - totals[:-distance]).astype(np.float32)
        fits = opens * matches / distance, opens * np.minimum(matches - 1, 3) / 2 * fading, matches / distance
        np.maximum(gaps, fits, out=gaps)
        for rows in (np.flatnonzero(opens) - back for back in range(1, distance)):
            spans[:, rows] = np.maximum(spans[:, rows], [fits[0][opens], fits[1][opens]])
    placed = np.zeros((ROUGH_CUES, len(streams)), np.float32)
    placed[:, kept] = found
    return placed


def _classes(streams: Streams, part: Callable[[str], str]) -> Ints:
    """For each word, a number that it shares with those that have the same part."""
    parts = [part(word.rstrip("-")) for word in streams.types]
    return np.unique(parts, return_inverse=True)[1][streams["type"]]
