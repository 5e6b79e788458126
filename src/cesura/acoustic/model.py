"""The acoustic model: left-to-right HMMs for phones, whole words, events and silence."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from cesura.acoustic.gaussians import FEATURES, Mixtures, observations
from cesura.acoustic.lexicon import Lexicon, Pronunciation
from cesura.runtime.arrays import Floats
from cesura.store.records import Record

SILENCES = ("<sil>", "<rustle>")  # learned without labels
UNKNOWN = "<unk>"  # any sound at all
BACKGROUND = 0  # the state of UNKNOWN
EDGE = ""  # the neighbour of a word's first and last unit

# A state, or a question: [0 for the left neighbour or 1 for the right, the units that say yes, yes, no].
Tree = int | list[Any]


def own_unit(word: str) -> str:
    """The name of the unit for a whole word or an event. `[noise]` and `<noise>` share one."""
    return "=" + word.lower().strip("[]<>(){}+")


@dataclass(frozen=True, eq=False, repr=False)
class AcousticModel:
    """Each state either stays for another frame or leaves for the next. Context stops at a word's edges."""

    kind: ClassVar[str] = "acoustic"

    units: dict[str, list[Tree]]  # a tree for each of the unit's states in turn
    mixtures: Mixtures
    stay: Floats  # for each state, the probability of staying
    lexicon: Lexicon
    events: tuple[str, ...] = ()  # the labels and fillers that have units, as the transcripts spell them
    facts: dict[str, Any] = field(default_factory=dict)  # how it was trained, and credits

    def __repr__(self) -> str:
        return f"<AcousticModel of {len(self.units)} units in {len(self.mixtures):,} states>"

    @cached_property
    def log_stay(self) -> Floats:
        return np.log(self.stay, dtype=np.float32)

    @cached_property
    def log_leave(self) -> Floats:
        return np.log1p(-self.stay, dtype=np.float32)

    def pronunciations(self, word: str) -> list[Pronunciation]:
        """The ways to say a normalised word or event label with this model's units. There may be none."""
        return [tuple(unit for part in reading for unit in part) for reading in self.readings(word)]

    def readings(self, word: str) -> list[tuple[Pronunciation, ...]]:
        """`pronunciations`, each cut into the words that are said: `42` is two."""
        readings = self.lexicon.readings(word, self._whole_word)
        return [parts for parts in readings if all(unit in self.units for part in parts for unit in part)]

    def _whole_word(self, word: str) -> str | None:
        return own_unit(word) if own_unit(word) in self.units else None

    def states(self, units: Sequence[str]) -> list[int]:
        """The states that a path through one word's units visits, in order."""
        padded = (EDGE, *units, EDGE)
        return [
            leaf(tree, (padded[place], padded[place + 2]))
            for place, unit in enumerate(units)
            for tree in self.units[unit]
        ]

    def log_likelihoods(self, cepstra: Floats) -> Floats:
        """Shape (frames, states), in nats, from the cepstra of `audio.mfcc`."""
        return self.mixtures.log_likelihoods(observations(cepstra))

    def describe(self) -> dict[str, Any]:
        return {
            "units": len(self.units),
            "states": len(self.mixtures),
            "gaussians": len(self.mixtures.means),
            "events": list(self.events),
            "pronunciations": len(self.lexicon.lines),
            "spelling": self.lexicon.spelling,
            "dictionary": self.lexicon.notice.partition("\n")[0] or None,
        } | self.facts

    def to_record(self) -> Record:
        arrays = {
            "bounds": self.mixtures.bounds,
            "log_weights": self.mixtures.log_weights,
            "means": self.mixtures.means.astype(np.float16),
            "deviations": self.mixtures.deviations.astype(np.float16),
            "stay": self.stay,
        }
        settings = {"units": self.units, "events": self.events, "facts": self.facts}
        return Record(self.kind, settings, arrays, {"lexicon": self.lexicon.to_record()})

    @classmethod
    def from_record(cls, record: Record) -> "AcousticModel":
        arrays, settings = record.arrays, record.settings
        bounds, stay = arrays["bounds"].astype(np.int64), arrays["stay"]
        mixtures = Mixtures(bounds, arrays["log_weights"], arrays["means"], arrays["deviations"])
        units = settings["units"]
        states = [state for trees in units.values() for tree in trees for state in leaves(tree)]
        texts = (*settings["events"], settings["facts"].get("language", ""))
        # Kernels do not check their indices.
        if not (
            bounds[0] == 0
            and (np.diff(bounds) > 0).all()
            and mixtures.means.shape == mixtures.deviations.shape == (bounds[-1], FEATURES)
            and mixtures.log_weights.shape == (bounds[-1],)
            and stay.shape == (len(mixtures),)
            and ((stay > 0) & (stay < 1)).all()
            and np.isfinite(mixtures.coefficients).all()
            and 0 <= min(states) <= max(states) < len(mixtures)
            and all(units.values())
            and {UNKNOWN, *SILENCES} <= units.keys()
            and all(isinstance(text, str) for text in texts)
        ):
            raise ValueError("its arrays do not fit together")
        lexicon = Lexicon.from_record(record.parts["lexicon"])
        return cls(units, mixtures, stay, lexicon, tuple(settings["events"]), settings["facts"])


def leaf(tree: Tree, neighbours: tuple[str, str]) -> int:
    while not isinstance(tree, int):
        side, members, yes, no = tree
        tree = yes if neighbours[side] in members else no
    return tree


def leaves(tree: Tree) -> list[int]:
    if isinstance(tree, int):
        return [tree]
    side, members, yes, no = tree
    if side not in (0, 1) or not isinstance(side, int) or not isinstance(members, list | tuple):
        raise ValueError("a question of its trees is malformed")
    return leaves(yes) + leaves(no)
