"""A layout's features at every position of a corpus."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from cesura.corpus.parts import Parts, conversation_spans
from cesura.corpus.table import Corpus
from cesura.prosody.acoustic import measure_acoustic
from cesura.prosody.layout import Layout, Window
from cesura.prosody.timing import Timeline
from cesura.prosody.voices import Voice, voices
from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.cluster import cluster_map
from cesura.runtime.threads import parallel_map

_BATCH_WORDS = 8_000


def measure(corpus: Corpus, layout: Layout) -> Floats:
    """Float32, shape (positions, windows), each column contiguous. NaN where a feature is undefined."""
    return Meter(corpus, remember=False).measure(layout)


class Meter:
    """Measures one corpus. To measure many layouts, it can remember the timelines and the frame tracks."""

    def __init__(self, corpus: Corpus, *, remember: bool):
        self.corpus, self._remember = corpus, remember
        self._timelines: dict[int, Timeline] = {}
        self._voices: list[tuple[Corpus, list[Voice]]] = []

    def measure(self, layout: Layout, space: Floats | None = None) -> Floats:
        """As `measure`. It may overwrite `space`, with a row for each window, to save a large allocation."""
        corpus = self.corpus
        values = np.empty((len(layout), len(corpus)), np.float32) if space is None else space
        values.fill(np.nan)
        timed = {index: window for index, window in enumerate(layout.windows) if not window.needs_audio}
        heard = [index for index, window in enumerate(layout.windows) if window.needs_audio]
        heard_windows = [layout.windows[index] for index in heard]

        def time(positions: slice) -> None:
            self._timeline(positions).fill(timed, values)

        if timed and corpus.has_times:
            label = None if self._timelines else "Timing features"
            list(parallel_map(time, conversation_spans(corpus, _BATCH_WORDS), label))
        if heard and corpus.has_times and corpus.has_audio:
            for positions, measured in self._listen(heard_windows):
                values[heard, positions] = measured
        return (values[:, _shuffle_within(corpus.voice_ids)] if layout.shuffled else values).T

    def _timeline(self, positions: slice) -> Timeline:
        timeline = self._timelines.get(positions.start) or Timeline(self.corpus, positions)
        return self._timelines.setdefault(positions.start, timeline) if self._remember else timeline

    def _listen(self, windows: list[Window]) -> Iterator[tuple[slice, Floats]]:
        parts, label = Parts(self.corpus), "Pitch and volume"
        if not self._remember:
            return zip(parts.spans, cluster_map(partial(_hear, windows), parts, label), strict=True)
        if not self._voices:
            self._voices = list(
                parallel_map(lambda part: (part, list(voices(part, causal=True))), parts, label)
            )
        measured = parallel_map(lambda heard: measure_acoustic(*heard, windows), self._voices)
        return zip(parts.spans, measured, strict=True)


def _hear(windows: list[Window], conversation: Corpus) -> Floats:
    return measure_acoustic(conversation, voices(conversation, causal=True), windows)


def measurable(layout: Layout, corpus: Corpus, *, look_ahead: bool) -> Layout:
    """The windows that a model may use, and for which the corpus has the times, audio and speakers."""
    dialogue = len(corpus) > 0 and corpus.voice_ids.max() >= len(corpus.conversations)
    return layout.keep(
        lambda window: (
            corpus.has_times
            and (look_ahead or not window.looks_ahead)
            and (corpus.has_audio or not window.needs_audio)
            and (dialogue or window.who == "speaker")
        )
    )


def _shuffle_within(groups: Ints) -> Ints:
    order = np.empty_like(groups)
    noise = np.random.default_rng(0).random(len(groups))
    order[np.argsort(groups, kind="stable")] = np.lexsort((noise, groups))
    return order
