"""Features from word times alone.

Times become whole ticks, so that sums are exact and nothing outside a window can move its value. The future
is measured as the past of a mirrored timeline.
"""

from collections import defaultdict
from functools import cached_property

import numpy as np

from cesura.corpus.table import Corpus
from cesura.prosody.intervals import COVERED, ENDED, Intervals, fill_windows
from cesura.prosody.layout import POINT_FEATURES, Window
from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.threads import spans

TICKS_PER_SECOND = 10_000
# Each conversation, or each voice, has a lane of one long axis, so one search serves them all.
_LANE = 1 << 38
_CACHED_TOTALS = 1 << 14


class _Past:
    """What lies before each word's start."""

    def __init__(self, starts: Ints, ends: Ints, voices: Ints, conversations: Ints):
        self.voices, self.conversations = voices, conversations
        self.own, self.all = (
            Intervals(starts + ids * _LANE, ends + ids * _LANE) for ids in (voices, conversations)
        )

    def fill(self, windows: dict[int, Window], places: Ints, values: Floats) -> None:
        """Write one party's windows, keyed by their rows of `values`.

        Activity is the share of the window spent in words; word rate counts the words that end in it.
        """
        kinds = np.array([COVERED if window.feature == "activity" else ENDED for window in windows.values()])
        edges = np.array([(window.near, window.far) for window in windows.values()], np.int64)
        backs, indices = np.unique(edges * TICKS_PER_SECOND // 1000, return_inverse=True)
        plan = np.column_stack([list(windows), kinds, indices.reshape(-1, 2)])
        lengths = (edges[:, 1] - edges[:, 0]) / 1000 * np.where(kinds == COVERED, TICKS_PER_SECOND, 1)
        others = next(iter(windows.values())).who == "interlocutor"
        for words in spans(len(places), max(256, _CACHED_TOTALS // len(backs))):
            totals = np.zeros((len(backs), 2, words.stop - words.start), np.int64)
            self.own.add_totals(words, backs, -1 if others else 1, totals)
            if others:
                self.all.add_totals(words, backs, 1, totals)
            fill_windows(totals, plan, lengths, places[words], values)

    def since_others(self) -> Floats:
        """Seconds since anyone else spoke: 0 while they do, and NaN before they have."""
        voices = self.voices[self.all.by_end]
        changes = np.diff(voices, prepend=-1) != 0
        run_starts = np.maximum.accumulate(np.where(changes, np.arange(len(voices)), 0))
        last = self.all.ended - 1
        last = np.where((last >= 0) & (voices[last] == self.voices), run_starts[last] - 1, last)
        heard = (last >= 0) & (self.conversations[self.all.by_end][last] == self.conversations)
        silence = np.where(heard, (self.all.onsets - self.all.ends[last]) / TICKS_PER_SECOND, np.nan)
        return np.where(self.all.begun - self.all.ended > self.own.begun - self.own.ended, 0, silence)


class Timeline:
    """The timed words at some positions of a corpus, each voice's in the order spoken."""

    def __init__(self, corpus: Corpus, positions: slice):
        rows = positions.start + np.flatnonzero(~np.isnan(corpus.starts[positions]))
        self.rows = rows = rows[np.lexsort((corpus.starts[rows], corpus.voice_ids[rows]))]
        self.corpus = corpus
        self.voices = corpus.voice_ids[rows]
        self.starts, ends = (_ticks(times[rows]) for times in (corpus.starts, corpus.ends))
        self.follows = self.voices[1:] == self.voices[:-1]
        # A speaker's word is over once their next has begun, and lasts a tick so as not to precede itself.
        ends[:-1] = np.where(self.follows, np.minimum(ends[:-1], self.starts[1:]), ends[:-1])
        self.ends = np.maximum(ends, self.starts + 1)
        self._views: dict[str, _Past] = {}

    def _view(self, window: Window) -> _Past:
        if window.direction not in self._views:
            starts, ends = (-self.ends, -self.starts) if window.looks_ahead else (self.starts, self.ends)
            self._views[window.direction] = _Past(
                starts, ends, self.voices, self.corpus.conversation_ids[self.rows]
            )
        return self._views[window.direction]

    def fill(self, windows: dict[int, Window], values: Floats) -> None:
        """Write windows into their rows of `values`, which has a column for each word of the corpus."""
        if not self.rows.size:
            return
        sides: dict[tuple[str, str], dict[int, Window]] = defaultdict(dict)
        for row, window in windows.items():
            if window.feature in POINT_FEATURES:
                values[row, self.rows] = self.measure(window)
            else:
                sides[window.who, window.direction][row] = window
        for side in sides.values():
            self._view(next(iter(side.values()))).fill(side, self.rows, values)

    def measure(self, window: Window) -> Floats:
        """The feature at each of `rows`."""
        if window.feature == "utterance_time":
            firsts = self.corpus.bounds[np.searchsorted(self.corpus.bounds, self.rows, "right") - 1]
            return np.maximum(self.corpus.starts[self.rows] - self.corpus.starts[firsts], 0)
        if window.feature == "duration":
            durations = np.where(self._estimated, np.nan, (self.ends - self.starts) / TICKS_PER_SECOND)
            return self._beside(durations[1:] if window.looks_ahead else durations[:-1], window)
        if window.feature == "pause":
            own = window.who == "speaker"
            return self._beside(self._gaps(), window) if own else self._view(window).since_others()
        values = np.empty((1, len(self.rows)), np.float32)
        self._view(window).fill({0: window}, np.arange(len(self.rows)), values)
        return values[0]

    @cached_property
    def _estimated(self) -> np.ndarray:
        return (self.corpus.words["timing"].gather(self.rows) == "estimated").to_numpy()

    def _gaps(self) -> Floats:
        """Seconds between neighbours: unknown at a join of clips, and between times that were shared out."""
        utterances = self.corpus.words["utterance"].gather(self.rows)
        inside = np.diff(utterances.to_numpy()) == 0
        joins = self.corpus.utterances["after_join"].gather(utterances).to_numpy()[1:]
        unknown = np.where(inside, self._estimated[1:] | self._estimated[:-1], joins)
        return np.where(unknown, np.nan, np.maximum(self.starts[1:] - self.ends[:-1], 0) / TICKS_PER_SECOND)

    def _beside(self, between: Floats, window: Window) -> Floats:
        """Give a value for each pair of neighbours to the later word (past) or to the earlier (future)."""
        values = np.where(self.follows, between, np.nan)
        return np.append(values, np.nan) if window.looks_ahead else np.append(np.nan, values)


def _ticks(seconds: Floats) -> Ints:
    return np.rint(seconds * TICKS_PER_SECOND).astype(np.int64)
