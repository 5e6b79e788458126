"""A corpus as training examples: short stretches of frames, each with its words."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from cesura.acoustic.streams import Stream, streams_by_file
from cesura.audio.mfcc import file_cepstra
from cesura.audio.tracks import FRAMES_PER_SECOND
from cesura.corpus.table import Corpus
from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.errors import CesuraError
from cesura.runtime.progress import log
from cesura.runtime.threads import parallel_map

LONGEST_SECONDS = 120
_USUAL_FRAMES = 2000
_MARGIN_FRAMES = 100


@dataclass(frozen=True)
class Example:
    first: int  # in the cepstra of all examples
    length: int
    words: list[str]
    windows: Ints

    @property
    def frames(self) -> Ints:
        return np.arange(self.first, self.first + self.length)


def gather_examples(corpus: Corpus, wanted: pl.Expr) -> tuple[Floats, list[Example]]:
    """The cepstra of all examples end to end, and the examples."""

    def cut_file(streams: list[Stream]) -> list[tuple[Floats, list[str], Ints]]:
        channels = file_cepstra(streams[0].path, [stream.channel for stream in streams])
        return [
            (cepstra[first:last], stream.words[tokens], stream.windows[:, tokens] - first)
            for stream, cepstra in zip(streams, channels, strict=True)
            for tokens, first, last in _cuts(stream, len(cepstra))
        ]

    files = streams_by_file(corpus, wanted)
    parts, examples, overlong, total = [], [], [], 0
    cut_files = parallel_map(cut_file, list(files.values()), "Reading recordings")
    for path, cuts in zip(files, cut_files, strict=True):
        for cepstra, words, windows in cuts:
            if len(cepstra) > LONGEST_SECONDS * FRAMES_PER_SECOND:
                overlong.append(path)
            elif len(cepstra):
                parts.append(cepstra)
                examples.append(Example(total, len(cepstra), words, windows))
                total += len(cepstra)
    if overlong:
        fault = f"goes on for over {LONGEST_SECONDS} s with no times; give its utterances times, or cut it up"
        if not examples:
            raise CesuraError(fault, overlong[0])
        log.warning("Left out %d stretches. The first, in %s, %s", len(overlong), overlong[0], fault)
    if not examples:
        raise CesuraError("no word of the corpus lies in a recording; check that they belong together")
    return np.concatenate(parts), examples


def _cuts(stream: Stream, frames: int) -> list[tuple[slice, int, int]]:
    """Cut where the given times leave a long pause, or any gap once a stretch is long."""
    if np.isnan(stream.spans).any():
        return [(slice(None), 0, frames)]
    opens, closes = stream.spans[0], np.maximum.accumulate(stream.spans[1])
    pauses = opens[1:] - closes[:-1]
    edges = [0]
    for token in (np.flatnonzero(pauses > -1) + 1).tolist():
        elapsed, pause = closes[token - 1] - opens[edges[-1]], pauses[token - 1]
        if pause > 2 * _MARGIN_FRAMES or elapsed > _USUAL_FRAMES * (0.25 if pause > 20 else 1):
            edges.append(token)
    middles = [0, *(closes[:-1] + pauses / 2), frames]
    return [
        (
            slice(first, last),
            round(max(middles[first], opens[first] - _MARGIN_FRAMES, 0)),
            round(min(middles[last], closes[last - 1] + _MARGIN_FRAMES)),
        )
        for first, last in pairwise([*edges, len(opens)])
    ]
