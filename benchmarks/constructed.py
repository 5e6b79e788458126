"""Constructed corpora with labelled events: real speech, with synthesised fillers and noises between words.

Each is a folder of WAV files with transcripts beside them, as a user's own would be.
Splits share no recording.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import butter, lfilter, resample_poly

from benchmarks.harness import data, work

RATE = 8000
DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
TAKES = {"train": range(10, 50), "dev": range(5, 10), "test": range(5)}
_BACKGROUNDS = {"train": "train-clean-5", "dev": "dev-other", "test": "test-other"}
_CARDS = {"train": 300, "dev": 60, "test": 120}
# An hour is too little to train for the hard sets, so other clean readers tune and test.
_BOOKS = {
    "train": ("train-clean-5", slice(None, None, 2)),
    "dev": ("dev-clean", slice(None, 600, 10)),
    "test": ("dev-clean", slice(800, None, 12)),
}
# The chance of each event at the start of an utterance, at a pause inside it, and at its end.
_CHANCES = {
    "[lip_smack]": (0.25, 0.02, 0.02),
    "[breath]": (0.35, 0.12, 0.10),
    "uh": (0.25, 0.12, 0.0),
    "um": (0.20, 0.08, 0.0),
    "[noise]": (0.08, 0.06, 0.25),
    "[background_speech]": (0.08, 0.05, 0.25),
}
Random = np.random.Generator
Phrase = tuple[np.ndarray, list[str]]


def card_numbers(split: str, *, events: bool) -> Path:
    """Sixteen digits by one speaker, in groups of four. Each take is used before any is used again."""

    def utterances(random: Random) -> Iterator[list[Phrase]]:
        speakers = sorted({path.stem.split("_")[1] for path in data("digits").glob("*.opus")})
        unused: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for card in range(_CARDS[split]):
            speaker, groups = speakers[card % len(speakers)], []
            for _ in range(4):
                sounds, words = [], []
                for _ in range(4):
                    if not unused[speaker]:
                        unused[speaker] = [
                            *random.permutation([(d, t) for d in range(10) for t in TAKES[split]])
                        ]
                    digit, take = unused[speaker].pop()
                    sounds += [
                        _samples(data("digits") / f"{digit}_{speaker}_{take}.opus"),
                        _pause(random, 0, 0.08),
                    ]
                    words.append(DIGITS[digit])
                groups.append((np.concatenate(sounds), words))
            yield groups

    return _write(f"cards-{'events' if events else 'clean'}", split, utterances, events)


def read_speech(split: str) -> Path:
    """LibriSpeech clips, parted at their pauses."""

    def utterances(_: Random) -> Iterator[list[Phrase]]:
        subset, chosen = _BOOKS[split]
        folder, clips = data("librispeech") / subset, defaultdict(list)
        for line in (folder / "words.ctm").read_text().splitlines():
            name, _, start, length, word = line.split()[:5]
            clips[name].append((float(start), float(start) + float(length), word.lower()))
        for path in sorted(folder.rglob("*.opus"))[chosen]:
            if not (timed := clips[path.stem]):
                continue
            starts, ends, words = zip(*timed, strict=True)
            cuts = [place for place in range(1, len(words)) if starts[place] - ends[place - 1] > 0.2]
            sounds = np.split(_samples(path), [int((starts[c] + ends[c - 1]) / 2 * RATE) for c in cuts])
            yield list(zip(sounds, (part.tolist() for part in np.split(np.array(words), cuts)), strict=True))

    return _write("books", split, utterances, True)


def _write(
    name: str, split: str, utterances: Callable[[Random], Iterator[list[Phrase]]], events: bool
) -> Path:
    folder = work(name) / split
    if folder.is_dir():
        return folder
    draft = folder.with_suffix(".draft")
    draft.mkdir(parents=True, exist_ok=True)
    speech, random = np.random.default_rng(list(TAKES).index(split)).spawn(2)
    for number, phrases in enumerate(utterances(speech)):
        level = np.percentile(np.abs(np.concatenate([sound for sound, _ in phrases])), 90)
        pitch, tract = random.uniform(90, 200), random.uniform(0.9, 1.15)
        sounds, tokens = [_pause(random, 0.15, 0.4)], []
        for place, (sound, words) in enumerate([*phrases, (np.zeros(0), [])]):
            for label, chances in _CHANCES.items():
                if events and random.random() < chances[0 if not place else 1 if words else 2]:
                    event = _event(label, random, pitch, tract, split)
                    decibels = random.uniform(-8, 0) if label.isalpha() else random.uniform(-20, -6)
                    sounds += [
                        event / event.std() * level / 2 * 10 ** (decibels / 20),
                        _pause(random, 0.03, 0.2),
                    ]
                    tokens.append(label)
            sounds += [sound, _pause(random, 0.05, 0.3)]
            tokens += words
        wave = np.concatenate(sounds)
        wave += random.normal(0, level / 300, len(wave))
        soundfile.write(draft / f"{number:04}.wav", 0.9 * wave / np.abs(wave).max(), RATE)
        (draft / f"{number:04}.txt").write_text(" ".join(tokens) + "\n")
    return draft.rename(folder)


def _event(label: str, random: Random, pitch: float, tract: float, split: str) -> np.ndarray:
    if label == "[background_speech]":
        others = _samples(random.choice(_other_voices(split)))
        length = int(random.uniform(0.5, 1.4) * RATE)
        first = random.integers(RATE // 3, max(len(others) - length, RATE // 2))
        return _faded(others[first : first + length], 0.05)
    if label == "[lip_smack]":
        click = _hiss(random, random.uniform(0.03, 0.07), random.uniform(900, 1800), 3600)
        return click * np.exp(-np.arange(len(click)) / 80)
    if label == "[breath]":
        return _faded(
            _hiss(random, random.uniform(0.25, 0.6), random.uniform(500, 1100), random.uniform(1800, 3200)),
            0.12,
        )
    if label == "[noise]":
        low = random.uniform(100, 1500)
        burst = _hiss(random, random.uniform(0.15, 0.8), low, low + random.uniform(300, 2200))
        return _faded(burst * (1.2 + np.sin(np.arange(len(burst)) * random.uniform(0, 0.02))), 0.01)
    return _filler(random, pitch, tract, closed=label == "um")


def _filler(random: Random, pitch: float, tract: float, closed: bool) -> np.ndarray:
    """A falling pulse train through the formants of a mid vowel, which may close into a hum."""
    time = np.linspace(0, 1, int(random.uniform(0.25, 0.6) * RATE))
    cycles = np.cumsum(pitch * (1.05 - 0.15 * time + random.normal(0, 0.1, len(time)))) / RATE
    source = lfilter([1], [1, -0.9], np.diff(np.floor(cycles), prepend=0) + random.normal(0, 0.01, len(time)))

    def through(*formants: float) -> np.ndarray:
        sound = source - source.mean()
        for centre in np.array(formants) * tract * random.uniform(0.92, 1.08, len(formants)):
            radius = np.exp(-np.pi * (60 + centre / 20) / RATE)
            sound = lfilter([1], [1, -2 * radius * np.cos(2 * np.pi * centre / RATE), radius**2], sound)
        return sound / sound.std()

    hum = np.clip((time - 0.55) * 12, 0, 1) * closed
    return _faded(through(600, 1200, 2450) * (1 - hum) + 0.5 * through(250, 2200) * hum, 0.04)


def _hiss(random: Random, seconds: float, low: float, high: float) -> np.ndarray:
    return lfilter(*butter(2, [low, high], "bandpass", fs=RATE), random.normal(size=int(seconds * RATE)))


def _faded(sound: np.ndarray, seconds: float) -> np.ndarray:
    edge = np.arange(len(sound)) / (seconds * RATE)
    return sound * np.minimum(np.minimum(edge, edge[::-1]), 1)


def _pause(random: Random, shortest: float, longest: float) -> np.ndarray:
    return np.zeros(int(random.uniform(shortest, longest) * RATE))


@cache
def _other_voices(split: str) -> list[Path]:
    return sorted((data("librispeech") / _BACKGROUNDS[split]).rglob("*.opus"))[1::7]


@cache
def _samples(path: Path) -> np.ndarray:
    samples, rate = soundfile.read(path, dtype="float32")
    return resample_poly(samples, RATE, rate)
