"""Prosodic breaks: a level for the gap after each word, from ToBI labels or from a boundary classifier."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
import polars as pl

from cesura.corpus.events import SENTENCE, STANDARD_EVENTS
from cesura.corpus.table import Corpus
from cesura.corpus.vocabulary import Vocabulary
from cesura.lm.events.cues import AUDIO_CUES, PHONE_CUES, prosodic_cues
from cesura.lm.events.lexicon import Lexicon
from cesura.lm.events.sound import PhoneNorms, with_sound
from cesura.lm.events.streams import streams_of
from cesura.lm.events.trees import Trees, is_timed
from cesura.runtime.arrays import Bools, Floats, Ints
from cesura.runtime.errors import CesuraError
from cesura.store.records import Record

if TYPE_CHECKING:
    from cesura.lm.events.model import EventsModel

_INDICES = ("0", "1-", "1", "1p", "2-", "2", "2p", "3-", "3", "3p", "4-", "4")
# For each number of levels, the level of each ToBI index. Three are fluent, disfluent and a phrase boundary.
TOBI = {2: (0, 0, 0, 1, 0, 0, 1, 1, 1, 1, 1, 1), 3: (0, 0, 0, 1, 0, 0, 1, 2, 2, 1, 2, 2), 12: range(12)}
_FINE_LEVELS, _TELLING_WORDS, _SAMPLE_WORDS = 60, 2_000, 150_000


@dataclass(frozen=True)
class Classifier:
    """The prosodic part of an events model. It reads a word only for how long that usually lasts."""

    trees: Trees
    lexicon: Lexicon
    phones: PhoneNorms
    causal: bool  # it stops listening at the next word's onset

    @classmethod
    def of(cls, model: EventsModel, *, causal: bool) -> Self:
        from cesura.lm.events.detector import BOOSTED

        if BOOSTED not in model.detector.trees:
            raise CesuraError("this events model hears no prosody; train it on a corpus with word times")
        lexicon = replace(model.detector.lexicon, names={})
        return cls(model.detector.trees[BOOSTED], lexicon, model.facts.phones, causal)

    def posteriors(self, corpus: Corpus) -> Floats:
        """For each position, the probability that a sentence ends after the word; NaN without times."""
        if not corpus.has_times:
            return np.full(len(corpus), np.nan)
        streams = streams_of(corpus)
        if self.causal:  # A word that is still going on at the next one's onset has no known duration.
            overlap = np.nan_to_num(streams["end"] - streams.following(streams["start"])).clip(0)
            duration = streams["duration"] - overlap
            streams = streams.changed(duration=np.where(duration < 0, np.nan, duration))
        elif set(self.trees.cues) & {*PHONE_CUES, *AUDIO_CUES}:
            streams = with_sound(streams, corpus, self.phones)
        cues = prosodic_cues(streams, self.lexicon.usual_seconds(streams), causal=self.causal)
        ends = self.trees.posteriors(cues)[:, STANDARD_EVENTS.index(SENTENCE)]
        return streams.by_position(np.where(is_timed(cues), ends, np.nan))

    def to_record(self) -> Record:
        arrays = {"vocabulary": self.lexicon.vocabulary.to_array(), "lengthenings": self.lexicon.lengthenings}
        settings = {"phones": self.phones, "causal": self.causal}
        return Record("classifier", settings, arrays, {"trees": self.trees.to_record()})

    @classmethod
    def from_record(cls, record: Record) -> Self:
        vocabulary = Vocabulary.from_array(record.arrays["vocabulary"])
        lexicon = Lexicon(vocabulary, record.arrays["lengthenings"].reshape(len(vocabulary)), {})
        trees = Trees.from_record(record.parts["trees"])
        if len(trees.prior) < 2:
            raise ValueError("the classifier knows no sentence ends")
        return cls(trees, lexicon, record.settings["phones"], record.settings["causal"])


@dataclass(frozen=True)
class Breaks:
    """Levels count from 0, the weakest. The level `levels` itself is an unknown break."""

    levels: int
    classifier: Classifier | None = None  # without one, the corpus's `event` column holds ToBI indices
    edges: Floats | None = None  # the posteriors between the levels

    def __post_init__(self) -> None:
        if self.levels not in TOBI:
            raise CesuraError(f"--breaks must be 2, 3 or 12 levels, not {self.levels}")

    @property
    def hears_next_word(self) -> bool:
        """Whoever labels a break has listened to both sides of it."""
        return not (self.classifier and self.classifier.causal)

    def fitted(self, corpus: Corpus, ids: Ints) -> Self:
        """With the edges that keep most of what the posterior says about the next word."""
        if self.classifier is None:
            return self
        corpus, ids = corpus.filter(slice(_SAMPLE_WORDS)), ids[:_SAMPLE_WORDS]
        heard = before(corpus, self.classifier.posteriors(corpus), np.nan)
        known = ~np.isnan(heard)
        return replace(self, edges=_telling_edges(heard[known], ids[known], self.levels))

    def after(self, corpus: Corpus) -> Ints:
        """For each position, the level of the gap after the word."""
        if self.classifier is None or self.edges is None:
            index = pl.col("event").str.to_lowercase().str.replace(r"\.0$|\?$", "").str.replace("p-", "p")
            levels = index.replace_strict(_INDICES, list(TOBI[self.levels]), default=self.levels)
            return corpus.words.select(levels).to_series().to_numpy()
        posteriors = self.classifier.posteriors(corpus)
        return np.where(np.isnan(posteriors), self.levels, np.searchsorted(self.edges, posteriors))

    def unknown(self, corpus: Corpus) -> Bools:
        return self.after(corpus) == self.levels

    def to_record(self) -> Record:
        if self.classifier is None or self.edges is None:
            return Record("breaks", {"levels": self.levels})
        parts = {"classifier": self.classifier.to_record()}
        return Record("breaks", {"levels": self.levels}, {"edges": self.edges}, parts)

    @classmethod
    def from_record(cls, record: Record) -> Self:
        if (levels := record.settings["levels"]) not in TOBI:
            raise ValueError(f"breaks cannot have {levels} levels")
        if not record.parts:
            return cls(int(levels))
        edges = record.arrays["edges"].reshape(levels - 1)
        return cls(int(levels), Classifier.from_record(record.parts["classifier"]), edges)


def before(corpus: Corpus, after: np.ndarray, unknown: float) -> np.ndarray:
    """For each position, the value of its speaker's previous word, in whichever utterance."""
    order = np.argsort(corpus.voice_ids, kind="stable")
    follows = np.diff(corpus.voice_ids[order]) == 0
    values = np.full(len(order), unknown)
    values[order[1:][follows]] = after[order[:-1][follows]]
    return values


def _telling_edges(posteriors: Floats, ids: Ints, levels: int) -> Floats:
    """Start from fine quantiles, and merge the neighbours whose next words differ least."""

    def score(counts: Floats) -> Floats:
        total = counts.sum(axis=1)
        return (counts * np.log(counts.clip(1))).sum(axis=1) - total * np.log(total.clip(1))

    shares = np.arange(1, _FINE_LEVELS) / _FINE_LEVELS
    edges = np.quantile(posteriors, shares) if len(posteriors) else shares
    cells = np.searchsorted(edges, posteriors) * _TELLING_WORDS + np.minimum(ids, _TELLING_WORDS - 1)
    counts = np.bincount(cells, minlength=_FINE_LEVELS * _TELLING_WORDS).reshape(_FINE_LEVELS, -1) * 1.0
    while len(counts) > levels:
        alone = score(counts)
        lower = int(np.argmin(alone[:-1] + alone[1:] - score(counts[:-1] + counts[1:])))
        counts[lower + 1] += counts[lower]
        counts, edges = np.delete(counts, lower, axis=0), np.delete(edges, lower)
    return edges
