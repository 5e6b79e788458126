"""Word times from recordings. A list's first hypothesis is aligned, and its rivals only where they differ."""

from dataclasses import replace
from difflib import SequenceMatcher
from functools import cache, lru_cache

import numpy as np

from cesura.acoustic.model import AcousticModel
from cesura.audio.mfcc import file_cepstra
from cesura.audio.tracks import FRAMES_PER_SECOND
from cesura.decode.align import Aligner
from cesura.rescoring.batches import Batch
from cesura.runtime.arrays import Floats


def aligned(model: AcousticModel, batch: Batch) -> Batch:
    aligner, lists, times = Aligner(model), batch.lists, batch.times.copy()
    bounds = lists.words.bounds[lists.bounds]
    cepstra_of = lru_cache(2)(lambda path, channel: file_cepstra(path, [channel])[0])
    sounds = batch.sounds.select("path", "channel", "offset", "start", "end").iter_rows()
    for utterance, (path, channel, offset, start, end) in enumerate(sounds):
        own = times[:, bounds[utterance] : bounds[utterance + 1]]
        if path is not None and np.isnan(own).any():
            first, last = (max(0, round((time - offset) * FRAMES_PER_SECOND)) for time in (start, end))
            rivals = [lists.words[row] for row in range(*lists.bounds[utterance : utterance + 2])]
            frames = align_rivals(aligner, cepstra_of(path, channel)[first:last], rivals)
            own[:] = offset + (first + np.hstack(frames)) / FRAMES_PER_SECOND
    return replace(batch, times=times)


def align_rivals(aligner: Aligner, cepstra: Floats, rivals: list[list[str]]) -> list[Floats]:
    """For each rival, two rows: the frames at which its words start and end."""

    @cache
    def place(words: tuple[str, ...], first: int, last: int) -> Floats:
        if not words or first >= last:
            return np.full((2, len(words)), float(first))
        return first + aligner(cepstra[first:last], list(words)).spans()

    anchor = place(tuple(rivals[0]), 0, len(cepstra))
    openings, closings = np.append(0, anchor[1]).astype(int), np.append(anchor[0], len(cepstra)).astype(int)
    found = [anchor]
    for words in rivals[1:]:
        parts, done, used = [], 0, 0  # so many words of the first, and of this rival, are behind us
        for theirs, own, size in _shared_runs(rivals[0], words):
            parts += [place(tuple(words[used:own]), openings[done], closings[theirs])]
            parts += [anchor[:, theirs : theirs + size]]
            done, used = theirs + size, own + size
        found.append(np.hstack(parts))
    return found


def _shared_runs(first: list[str], rival: list[str]) -> list[tuple[int, int, int]]:
    """Where each run starts in both, and its length, less any word beside a change. The last is empty."""
    *runs, end = SequenceMatcher(None, first, rival, autojunk=False).get_matching_blocks()
    shared = []
    for theirs, own, size in runs:
        before, after = (theirs, own) != (0, 0), (theirs + size, own + size) != end[:2]
        if size > before + after:
            shared.append((theirs + before, own + before, size - before - after))
    return [*shared, (end.a, end.b, 0)]
