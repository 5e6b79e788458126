"""A layout's features for rival hypotheses, each on its own word times."""

from dataclasses import replace

import numpy as np

from cesura.lm.rivals import Rivals
from cesura.prosody.layout import Layout
from cesura.prosody.measure import measure
from cesura.runtime.arrays import Floats, Ints


def measure_rivals(rivals: Rivals, layout: Layout) -> Floats:
    """As `measure`, at the positions of `rivals.corpus`. The future holds no words beyond the hypothesis.

    All rivals share one set of frame tracks, whose norms count as speech whatever any of them has a word in.
    """
    corpus = rivals.corpus
    values = np.full((len(layout), len(corpus)), np.nan, np.float32)
    heard = np.array([window.needs_audio for window in layout.windows], bool)
    if corpus.has_times and heard.any():
        values[heard] = measure(corpus, layout.keep(lambda window: window.needs_audio)).T
    if corpus.has_times and not heard.all():
        timing = layout.keep(lambda window: not window.needs_audio)
        seconds = max(window.far * (not window.looks_ahead) for window in timing.windows) / 1000
        silent = replace(rivals, corpus=replace(corpus, audio=corpus.audio.clear()))
        unrolled, places = silent.unrolled(_words_within(rivals, seconds))
        values[~heard] = measure(unrolled, timing).T[:, places]
    return values.T


def _words_within(rivals: Rivals, seconds: float) -> Ints:
    """For each hypothesis, how far back its history must go to cover so many seconds before it."""
    corpus, (_, stop) = rivals.corpus, rivals.heard
    lanes = corpus.conversation_ids * (np.nanmax(corpus.ends) + seconds + 1)
    ended = np.maximum.accumulate((lanes + np.nan_to_num(corpus.ends))[rivals.history])
    onsets = np.fmin.reduceat(lanes + corpus.starts, corpus.bounds[:-1])
    return np.maximum(stop - np.searchsorted(ended, onsets - seconds) + 1, 1)
