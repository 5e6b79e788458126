"""Unsegmented words and long recordings. Their times are in benchmarks/."""

import tracemalloc
from functools import partial

import numpy as np
import soundfile
from signals import syllables
from transcripts import put

import cesura
from cesura.audio.cache import file_tracks
from cesura.runtime.threads import jobs


def peak_bytes(call, *arguments):
    tracemalloc.start()
    try:
        with jobs(1):
            call(*arguments)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_ten_thousand_words_with_no_pause_take_linear_memory(tmp_path):
    def use(path):
        corpus = cesura.read(path)
        assert corpus.utterances.height == 1
        assert len(cesura.features(corpus)) == len(corpus)
        assert np.isfinite(cesura.train("ngram", corpus).score(corpus).words).all()

    words = np.random.default_rng(0).integers(500, size=10_000)
    lines = [f"talk 1 {0.3 * place:.1f} 0.3 w{word}\n" for place, word in enumerate(words)]
    short, long = (put(tmp_path / f"{count}.ctm", "".join(lines[:count])) for count in (2500, 10_000))
    use(short)
    assert peak_bytes(use, long) < 5 * peak_bytes(use, short)


def test_a_longer_recording_is_never_held_whole(tmp_path):
    speech, track = syllables(3, 8000), partial(file_tracks, causal=False)
    for seconds in 3, 150, 450:
        soundfile.write(tmp_path / f"{seconds}.wav", np.tile(speech, seconds // 3), 8000)
    _, short, long = (peak_bytes(track, tmp_path / f"{seconds}.wav") for seconds in (3, 150, 450))
    added_samples = 300 * 8000
    assert long - short < 2 * added_samples  # Holding them would take four bytes each.
