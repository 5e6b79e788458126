"""Every way to give each gap its posteriors, from words alone to the combination of everything."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from cesura.corpus.events import FILLED_PAUSE
from cesura.lm.events.cues import prosodic_cues
from cesura.lm.events.hidden import HiddenEvents
from cesura.lm.events.labels import REPARANDUM
from cesura.lm.events.lexicon import Lexicon
from cesura.lm.events.reparanda import reparandum_posterior
from cesura.lm.events.streams import Streams
from cesura.lm.events.tagger import Tagger
from cesura.lm.events.trees import Trees
from cesura.runtime.arrays import Floats, Ints

Posteriors = dict[str, Floats]  # for each event and mark, in the streams' order

WORDS, PAPER, HIDDEN, TAGGER, COMBINED = "words", "paper", "hidden", "tagger", "combined"
TREE, BOOSTED = "tree", "boosted"
METHODS = (WORDS, TREE, BOOSTED, PAPER, HIDDEN, TAGGER, COMBINED)
TREES_OF = {PAPER: TREE, HIDDEN: BOOSTED}
_SUREST = 1e-6


@dataclass(frozen=True)
class Tuning:
    """What dev decides."""

    exponents: dict[str, float] = field(default_factory=dict)  # of the likelihoods, for each classifier
    blend: dict[str, list[float]] = field(default_factory=dict)  # a target's weights: tagger, hidden, bias
    thresholds: dict[str, dict[str, float]] = field(default_factory=dict)  # by method, then by target
    adaptive: list[str] = field(default_factory=list)  # targets whose blend is calibrated


@dataclass(frozen=True)
class Detector:
    events: list[str]
    lexicon: Lexicon
    hidden: HiddenEvents
    reach: Floats
    trees: dict[str, Trees]  # empty without prosody
    tagger: Tagger | None
    tuning: Tuning = field(default_factory=Tuning)

    @property
    def methods(self) -> list[str]:
        """Those that this model has, the best last."""
        prosodic = (TREE, BOOSTED, PAPER, HIDDEN) if self.trees else ()
        tagged = (TAGGER, COMBINED) if self.tagger else ()
        return [WORDS, *prosodic, *tagged]


class Hearing:
    """One detector on some streams. Each part of the work is done once, for all the methods."""

    def __init__(self, detector: Detector, streams: Streams):
        self.detector, self.streams = detector, streams
        self._ratios: dict[str, Floats] = {}
        self._found: dict[str, Posteriors] = {}

    @cached_property
    def ids(self) -> Ints:
        return self.detector.lexicon.ids(self.streams.types)[self.streams["type"]]

    @cached_property
    def prosody(self) -> dict[str, Floats]:
        return prosodic_cues(self.streams, self.detector.lexicon.usual_seconds(self.streams))

    def ratios(self, trees: str) -> Floats:
        if trees not in self._ratios:
            self._ratios[trees] = self.detector.trees[trees].likelihoods(self.prosody)
        return self._ratios[trees]

    def likelihoods(self, method: str = HIDDEN) -> Floats:
        """P(F | E) / P(F) to its tuned power, or 1 for the words alone."""
        if (trees := TREES_OF.get(method)) not in self.detector.trees:
            return np.ones((len(self.streams), len(self.detector.events)))
        return self.ratios(trees) ** self.detector.tuning.exponents.get(trees, 1.0)

    def at(self, rows: Ints) -> "Hearing":
        """Of some gaps alone, with the cues that they have among the rest."""
        part = Hearing(self.detector, Streams(self.streams.table[rows], self.streams.types))
        part.prosody = {name: values[rows] for name, values in self.prosody.items()}
        return part

    def posteriors(self, method: str) -> Posteriors:
        if method not in self._found:
            self._found[method] = self._posteriors(method)
        return self._found[method]

    def _posteriors(self, method: str) -> Posteriors:
        detector = self.detector
        if method == COMBINED:
            tagged, hidden = self.posteriors(TAGGER), self.posteriors(HIDDEN)
            return tagged | {
                name: expit(first * logit(tagged[name]) + second * logit(hidden[name]) + bias)
                for name, (first, second, bias) in detector.tuning.blend.items()
            }
        if method == TAGGER and detector.tagger:
            logits = detector.tagger.logits(self.streams, self.prosody, detector.lexicon)
            found = dict(zip(detector.tagger.targets, expit(logits).T, strict=True))
        else:
            if method in detector.trees:
                table: Floats = self.ratios(method) * detector.trees[method].prior
            else:
                table = detector.hidden.posteriors(self.ids, self.streams.bounds, self.likelihoods(method))
            found = dict(zip(detector.events[1:], table.T[1:], strict=True))
        if REPARANDUM not in found:
            found[REPARANDUM] = reparandum_posterior(self.streams, found, list(detector.reach))
        return {FILLED_PAUSE: self.streams["filler"].astype(float)} | found


def logit(probabilities: Floats) -> Floats:
    probabilities = probabilities.astype(float).clip(_SUREST, 1 - _SUREST)
    return np.log(probabilities / (1 - probabilities))


def expit(logits: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(logits / 2)
