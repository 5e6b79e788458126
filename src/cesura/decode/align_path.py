"""The best path through a stretch of words, as the times of its words and phones."""

from dataclasses import dataclass

import numpy as np

from cesura.acoustic.gaussians import observations
from cesura.acoustic.graph import STRAY, WORD, GraphMaker
from cesura.acoustic.trellis import best_path, forward
from cesura.runtime.arrays import Bools, Floats, Ints

UNPLACED = -1
_LONGEST_GUESS = 60  # frames
# A logistic curve's slope and intercept, fitted on LibriSpeech dev-other with a word in ten replaced.
_CONFIDENCE = (0.15, 1.9)


@dataclass(frozen=True)
class Stretch:
    """Words, and the frames in [first, last) that hold them."""

    cepstra: Floats  # of the whole recording
    first: int
    last: int
    words: list[str]
    windows: Ints  # each word's earliest and latest frame, in two rows

    def part(self, first: int, last: int, words: slice) -> "Stretch":
        return Stretch(self.cepstra, first, min(last, self.last), self.words[words], self.windows[:, words])


@dataclass(frozen=True)
class Alignment:
    """Times are frames of the recording."""

    starts: Ints  # for each word; UNPLACED if it was not heard
    ends: Ints
    fits: Floats  # the sum over its frames of the log-likelihood ratio against the background state
    phones: Ints  # three rows: start, end, and place among the model's units
    stray: Bools  # for each frame of the stretch: it is neither a word nor silence

    @property
    def placed(self) -> Bools:
        return self.starts != UNPLACED

    @property
    def confidence(self) -> Floats:
        """The chance that the word was said here: 0 if it was not heard, and even if any sound would do."""
        slope, intercept = _CONFIDENCE
        frames = np.maximum(self.ends - self.starts, 1)
        odds = slope * self.fits / np.sqrt(frames) + intercept * (self.fits != 0)
        return np.where(self.placed, 1 / (1 + np.exp(-odds.clip(-30, 30))), 0)

    def spans(self, given: Floats | None = None) -> Floats:
        """Two rows, starts and ends, for a whole recording, with a guess for each word that was not heard.

        It keeps its `given` span if that fits between its neighbours. Otherwise it shares the stray sound
        between them, or the start of the pause.
        """
        spans = np.array([self.starts, self.ends], np.float64)
        edges = np.flatnonzero(np.diff(self.placed, prepend=True, append=True))
        for first, last in edges.reshape(-1, 2):
            left = self.ends[first - 1] if first else 0
            right = self.starts[last] if last < len(self.starts) else len(self.stray)
            if given is not None:
                spans[:, first:last] = kept = given[:, first:last].clip(left, right)
                if (kept[1] > kept[0]).all() and (kept[0, 1:] >= kept[1, :-1]).all():
                    continue
                if not np.isnan(kept).any():
                    left = max(left, int(kept.min()) - _LONGEST_GUESS)
                    right = min(right, int(kept.max()) + _LONGEST_GUESS)
            if len(stray := left + np.flatnonzero(self.stray[left:right])):
                left, right = stray[0], stray[-1] + 1
            width = min(right - left, _LONGEST_GUESS * (last - first))
            start = left if first else right - width
            marks = np.linspace(start, start + width, last - first + 1)
            spans[:, first:last] = marks[:-1].round(), marks[1:].round()
        return spans

    @staticmethod
    def concat(parts: list["Alignment"]) -> "Alignment":
        columns = zip(*((p.starts, p.ends, p.fits, p.phones, p.stray) for p in parts), strict=True)
        return Alignment(*(np.concatenate(column, axis=-1) for column in columns))

    @staticmethod
    def unheard(stretch: Stretch) -> "Alignment":
        nowhere, frames = np.full(len(stretch.words), UNPLACED), stretch.last - stretch.first
        return Alignment(
            nowhere, nowhere, np.zeros(len(nowhere)), np.empty((3, 0), int), np.zeros(frames, bool)
        )


def viterbi(
    maker: GraphMaker, stretch: Stretch, beam: float, *, open_start: bool = False, open_end: bool = False
) -> Alignment | None:
    """None if no path within the beam gets through. At an open start or end, words may be left out freely."""
    graph = maker.graph(stretch.words, stretch.windows - stretch.first)
    observed = observations(stretch.cepstra, np.arange(stretch.first, stretch.last))
    trellis = forward(graph, maker.model.mixtures, observed, maker.costs, beam, open_start=open_start)
    if not len(observed) or (trellis.last_cell < 0 and not open_end):
        return None
    path = best_path(trellis, open_end=open_end)
    nodes = path["node"]
    role, unit = graph.role[nodes], graph.unit[nodes]
    frames = np.flatnonzero(role == WORD)
    word, count = graph.word[nodes[frames]], len(stretch.words)
    lengths = np.bincount(word, minlength=count)
    starts = np.full(count, UNPLACED)
    starts[lengths > 0] = stretch.first + frames[np.diff(word, prepend=-1) > 0]
    opens = np.flatnonzero((unit >= 0) & (np.diff(nodes, prepend=-1) != 0))
    phones = np.array([opens + stretch.first, np.append(opens[1:], len(nodes)) + stretch.first, unit[opens]])
    fits = np.bincount(word, path["fit"][frames], count).astype(np.float64)
    return Alignment(starts, starts + lengths, fits, phones[:, role[opens] == WORD], role == STRAY)
