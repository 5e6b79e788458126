"""Cutting a long recording at anchors: places with clearly heard words on both sides.

The search follows the transcript half a minute at a time. Where it loses its place, it listens to short
probes for any of the words to come, and works back from the first that it finds.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cesura.acoustic.graph import GraphMaker
from cesura.decode.align_path import Stretch, viterbi

LONGEST_PIECE, _SHORTEST_PIECE = 4000, 300  # frames
_BACK_STEPS, _QUICKEST_WORD = (1000, 700, 500, 300), 12
_WINDOW, _WINDOW_WORDS = 3000, 250
_PROBE, _PROBE_WORDS = 800, 1000
_CLEAR_FRAMES = 200  # between two words' windows, to cut there without listening
_BEAM = 100.0
_LEAD_IN = 80  # frames, at the quietest of which a probe begins, so as to miss the middle of a word
_SIDE_WORDS, _SIDE_FRAMES = 3, 40  # on each side of an anchor
_LEAST_FIT = 1.0  # nats a frame
# Among thousands of words, a few in a row will match a little by chance.
_LEAST_PROBE_FIT, _FEWEST_PROBE_ANCHORS = 200.0, 5


class Anchor(NamedTuple):
    frame: int
    word: int  # the first after it


def pieces(maker: GraphMaker, stretch: Stretch) -> list[Stretch]:
    """Consecutive stretches that share out all the frames and words."""
    earliest = np.minimum.accumulate(stretch.windows[0, ::-1])[::-1]
    latest = np.maximum.accumulate(stretch.windows[1])
    apart = np.flatnonzero(latest[:-1] + _CLEAR_FRAMES <= earliest[1:])
    middles = ((latest[apart] + earliest[apart + 1]) // 2).clip(stretch.first, stretch.last)
    parts = _cut(stretch, list(map(Anchor, middles.tolist(), (apart + 1).tolist())))
    return [piece for part in parts for piece in _cut(part, _anchors(maker, part))]


def _cut(stretch: Stretch, anchors: list[Anchor]) -> list[Stretch]:
    edges = [Anchor(stretch.first, 0), *anchors, Anchor(stretch.last, len(stretch.words))]
    return [stretch.part(a.frame, b.frame, slice(a.word, b.word)) for a, b in pairwise(edges)]


def _anchors(maker: GraphMaker, stretch: Stretch) -> list[Anchor]:
    found = [Anchor(stretch.first, 0)]
    while len(stretch.words) - found[-1].word >= 2 * _SIDE_WORDS:
        frame, word = found[-1]
        if stretch.last - frame <= LONGEST_PIECE and len(stretch.words) - word <= _WINDOW_WORDS:
            break
        heard = _listen(maker, stretch, frame, frame + _WINDOW, word, word + _WINDOW_WORDS, probe=False)
        ahead = _spaced(heard) or _recover(maker, stretch, found[-1])
        if not ahead:
            break
        found += ahead
    return found[1:]


def _recover(maker: GraphMaker, stretch: Stretch, lost: Anchor) -> list[Anchor]:
    """Each probe tries the next words, and one block in turn of those further on."""
    blocks = max((len(stretch.words) - lost.word - 1) // _PROBE_WORDS, 1)
    for attempt, frame in enumerate(range(lost.frame, stretch.last, 2 * _PROBE)):
        due = max(lost.word, int(np.argmax(stretch.windows[1] > frame)))
        for word in (due, due + _PROBE_WORDS * (1 + attempt % blocks)):
            heard = _listen(maker, stretch, frame, frame + _PROBE, word, word + _PROBE_WORDS, probe=True)
            if len(heard) >= _FEWEST_PROBE_ANCHORS:
                return _work_back(maker, stretch, lost, heard[len(heard) // 2])
    return []


def _work_back(maker: GraphMaker, stretch: Stretch, lost: Anchor, found: Anchor) -> list[Anchor]:
    """Steps shorten as they begin to reach into the part that is wrong."""
    anchors = [found]
    for step in _BACK_STEPS:
        while anchors[0].frame - lost.frame > step // 2:
            frame, word = anchors[0]
            firsts = max(lost.frame, frame - step), max(lost.word, word - step // _QUICKEST_WORD)
            if not (heard := _listen(maker, stretch, firsts[0], frame, firsts[1], word, probe=True)):
                break
            anchors.insert(0, heard[0])
    return anchors


def _spaced(anchors: list[Anchor]) -> list[Anchor]:
    """The last anchor, and enough before it to keep pieces short, since a fault makes its piece slow."""
    kept = anchors[-1:]
    for anchor in reversed(anchors):
        if kept[0].frame - anchor.frame >= _SHORTEST_PIECE:
            kept.insert(0, anchor)
    return kept


def _listen(
    maker: GraphMaker,
    stretch: Stretch,
    first: int,
    last: int,
    first_word: int,
    last_word: int,
    *,
    probe: bool,
) -> list[Anchor]:
    """The anchors among some frames and words; those in pauses alone, if there are any."""
    if probe:
        first += int(stretch.cepstra[first : min(first + _LEAD_IN, stretch.last), 0].argmin())
    part = stretch.part(first, last, slice(first_word, last_word))
    if len(part.words) < 2 * _SIDE_WORDS or part.windows[0].min() > last:
        return []
    found = viterbi(maker, part, _BEAM, open_start=probe, open_end=True)
    if found is None:
        return []

    def sides(values: np.ndarray) -> np.ndarray:
        sums = np.convolve(values, np.ones(_SIDE_WORDS), "valid")
        return np.array([sums[:-_SIDE_WORDS], sums[_SIDE_WORDS:]])

    fits, lengths = sides(found.fits), sides(found.ends - found.starts)
    after = np.arange(fits.shape[1]) + _SIDE_WORDS
    strays = np.append(0, np.cumsum(found.stray))
    opens = (found.starts[after - _SIDE_WORDS] - first).clip(0)
    closes = (found.ends[after + _SIDE_WORDS - 1] - first).clip(0)
    sure = (sides(found.placed) == _SIDE_WORDS) & (lengths >= _SIDE_FRAMES) & (fits > _LEAST_FIT * lengths)
    sure = sure.all(axis=0) & (strays[closes] - strays[opens] < _SIDE_FRAMES)
    after = after[sure & (fits.sum(axis=0) >= (_LEAST_PROBE_FIT if probe else 0))]
    paused = after[found.starts[after] > found.ends[after - 1]]
    after = paused if len(paused) and not probe else after
    return [
        Anchor(int(found.ends[word - 1] + found.starts[word]) // 2, first_word + int(word)) for word in after
    ]
