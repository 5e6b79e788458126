"""One beam search, over any acoustic scores, from a network and an n-gram to a lattice."""

import threading
from dataclasses import asdict, dataclass, replace
from math import isfinite
from typing import Any

import numpy as np

from cesura.corpus.vocabulary import END
from cesura.decode import beam
from cesura.decode.network import SPELLED, Network
from cesura.hypotheses.lattice import NO_WORD, Lattice, near_best
from cesura.lm.ngram.model import NgramModel
from cesura.runtime.arrays import Floats, Ints, Seconds
from cesura.runtime.errors import CesuraError

_FIRST_ROOM = 1 << 15
_MOST_ROOM = 1 << 25


@dataclass(frozen=True)
class Settings:
    """A path scores acoustic + lm_weight * language + word_penalty * words, in natural logs."""

    lm_weight: float
    word_penalty: float
    beam: float  # how far below the best a token may score
    max_active: int  # about how many tokens outlive a frame
    lattice_beam: float  # how far below the best a path of the lattice may score

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            option = "--" + name.replace("_", "-")
            if not isfinite(value):
                raise CesuraError(f"{option} must be a finite number, not {value}")
            if (value < 0 and name != "word_penalty") or (value == 0 and name in ("beam", "max_active")):
                raise CesuraError(f"{option} is too low at {value}; give a number above 0")

    def but(self, **changes: float | None) -> "Settings":
        """With the changes that are not None."""
        given: dict[str, Any] = {name: value for name, value in changes.items() if value is not None}
        return replace(self, **given)


class _Room(threading.local):
    """A thread's buffers, kept from one utterance to the next."""

    def __init__(self) -> None:
        self.sizes = [_FIRST_ROOM >> 4, _FIRST_ROOM, _FIRST_ROOM, _FIRST_ROOM]
        self._allocate()

    def enlarge(self, buffer: int) -> None:
        if self.sizes[buffer] >= _MOST_ROOM:
            self.table[:] = beam.EMPTY
            raise CesuraError("the search is too wide to fit in memory; lower --beam or --max-active")
        self.sizes[buffer] *= 2 if buffer == beam.TOKENS else 4
        self._allocate()

    def _allocate(self) -> None:
        self.tokens = np.empty((2, self.sizes[beam.TOKENS]), beam.TOKEN)
        self.table = np.full(2 * self.sizes[beam.TOKENS], beam.EMPTY, np.int32)
        self.junctions = np.empty(self.sizes[beam.JUNCTIONS], beam.JUNCTION)
        self.links = np.empty(self.sizes[beam.LINKS], beam.LINK)
        self.letters = np.empty(self.sizes[beam.LETTERS], beam.LETTER)


_room = _Room()


@dataclass(frozen=True, eq=False)
class Search:
    """Threads may share one."""

    network: Network
    ngram: NgramModel
    settings: Settings

    def lattice(
        self, scores: Floats, frame_seconds: Seconds, start: Seconds = 0.0, lattice_beam: float | None = None
    ) -> Lattice:
        """The paths near the best, for finite log scores of shape (frames, columns) that begin at `start`."""
        junctions, links, letters = self._run(np.require(scores, np.float32, ["C", "W"]))
        settings = self.settings
        within = settings.lattice_beam if lattice_beam is None else lattice_beam
        # If the sound stops inside every word in the beam, the paths end where a word last did.
        last = np.arange(np.searchsorted(junctions["frame"], junctions["frame"][-1]), len(junctions))
        closing = np.zeros(len(last), beam.LINK)
        closing["source"], closing["target"], closing["word"] = last, len(junctions), NO_WORD
        closing["language"] = self.ngram.advance_all(junctions["context"][last], np.array(END))[0]
        closing["score"] = settings.lm_weight * closing["language"]
        links = np.concatenate([links, closing])
        links = links[near_best(links["source"], links["target"], links["score"], within)]
        links = links[np.argsort(links["target"], kind="stable")]

        nodes, ends = np.unique([links["source"], links["target"]], return_inverse=True)
        frames = np.append(junctions["frame"][nodes[:-1]], len(scores))
        words, labels, spelling = self._words(links, letters)
        language = links["language"] + spelling
        weight, penalty = settings.lm_weight, settings.word_penalty
        acoustic = links["score"] - weight * language - penalty * (labels != NO_WORD)
        times, (sources, targets) = start + frames * frame_seconds, ends.reshape(2, -1)
        return Lattice(times, sources, targets, labels, words, acoustic, language, weight, penalty)

    def _run(self, scores: Floats) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        network, settings, room, used = self.network, self.settings, _room, np.zeros(4, np.int64)
        if scores.ndim != 2 or scores.shape[1] < network.columns:
            raise CesuraError(f"the scores have shape {scores.shape}; give (frames, {network.columns})")
        fixed = (
            *(scores, network.states, network.arcs, network.exits, network.collapses),
            *(tuple(map(read_only, self.ngram.machine.arrays)), self.ngram.begin()),
            *map(float, (settings.lm_weight, settings.word_penalty, settings.beam)),
            int(settings.max_active),
        )
        while True:
            buffers = (room.tokens, room.table, room.junctions, room.links, room.letters)
            if (full := beam.search(*fixed, *buffers, used)) == beam.DONE:  # type: ignore[call-arg, arg-type]
                return room.junctions[: used[beam.JUNCTIONS]], room.links[: used[beam.LINKS]], room.letters
            room.enlarge(full)

    def _words(self, links: np.ndarray, letters: np.ndarray) -> tuple[tuple[str, ...], Ints, Floats]:
        """The distinct words, each link's index among them, and the log probability of what it spelled."""
        network, previous, columns = self.network, letters["previous"], letters["column"]
        keys = np.where(links["word"] == SPELLED, SPELLED - links["letter"], links["word"])
        distinct, places = np.unique(keys, return_inverse=True)
        ids: dict[str, int] = {}
        labels, scores = np.full(len(distinct), NO_WORD), np.zeros(len(distinct))
        for place, key in enumerate(distinct.tolist()):
            if key == NO_WORD:
                continue
            word, letter = (network.words[key], beam.EMPTY) if key >= 0 else ("", SPELLED - key)
            while letter != beam.EMPTY:
                word = network.letters[columns[letter]] + word
                scores[place] += network.letter_scores[columns[letter]]
                letter = previous[letter]
            labels[place] = ids.setdefault(word, len(ids))
        return tuple(ids), labels[places], scores[places]


def read_only(array: np.ndarray) -> np.ndarray:
    """So that the search compiles once, for mapped models and new ones alike."""
    view = array.view(np.ndarray)
    view.flags.writeable = False
    return view
