"""`EventsModel`: it finds the events in a transcript, and sums over them as a language model."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import msgspec
import numpy as np
import polars as pl

from cesura.corpus.events import FILLED_PAUSE, INTERRUPTIONS, STANDARD_EVENTS
from cesura.corpus.table import Corpus
from cesura.corpus.vocabulary import Vocabulary
from cesura.lm.events.detector import BOOSTED, COMBINED, METHODS, TREE, Detector, Hearing, Tuning
from cesura.lm.events.hidden import HiddenEvents
from cesura.lm.events.labels import MOST_EVENTS, REPARANDUM
from cesura.lm.events.lexicon import Lexicon
from cesura.lm.events.reparanda import REACH
from cesura.lm.events.sound import PhoneNorms, with_sound
from cesura.lm.events.streams import Streams, streams_of
from cesura.lm.events.summing import Utterances
from cesura.lm.events.tagger import Tagger
from cesura.lm.events.trees import Trees
from cesura.lm.ngram.model import NgramModel
from cesura.lm.protocol import NormalisedModel, Predictor, Scores
from cesura.lm.rivals import Rivals
from cesura.runtime.arrays import Bools, Floats
from cesura.runtime.errors import CesuraError
from cesura.store.records import Record

_HISTORY_WORDS = 200  # enough to know a speaker's pace
_RIVALS_HISTORY_WORDS = 30  # enough to know it roughly, when each of many hypotheses needs a copy
_DEFAULT_THRESHOLD = 0.5
_PRIOR_EVENTS = 40  # found and expected, which dev's threshold is worth


@dataclass(frozen=True)
class Facts:
    ending: list[float]  # for each event, the probability that an utterance ends in its gap
    phones: PhoneNorms
    language: str
    notes: dict[str, Any] = field(default_factory=dict)  # how it was trained, for `info`
    hears_prosody: bool = True


class EventsModel(NormalisedModel):
    """With prosody it hears the words themselves, so it has no `reference` and reports no cut."""

    kind = "events"

    def __init__(self, detector: Detector, facts: Facts, trigram: NgramModel | None):
        self.detector, self.facts, self.trigram = detector, facts, trigram
        self.vocabulary, self.events = detector.lexicon.vocabulary, detector.events
        self.hears_word = self.look_ahead = facts.hears_prosody
        self.memory = _HISTORY_WORDS if facts.hears_prosody else 0
        self.reference = None if facts.hears_prosody else trigram

    def without_prosody(self) -> "EventsModel":
        if not self.facts.hears_prosody:
            return self
        return EventsModel(self.detector, replace(self.facts, hears_prosody=False), self.trigram)

    def unknown_logprob(self) -> float:
        return (self.trigram or self.detector.hidden.ngram).unknown_logprob()

    def hear(self, corpus: Corpus) -> Hearing:
        streams = streams_of(corpus)
        if self.facts.hears_prosody:
            return Hearing(self.detector, with_sound(streams, corpus, self.facts.phones))
        return Hearing(self.detector, streams.without_times())

    def posteriors(self, corpus: Corpus, method: str | None = None) -> pl.DataFrame:
        """For each position, the probability of each event after the word, and of each mark on it.

        It reads neither punctuation, case nor utterances. The default method is the model's best.
        """
        hearing = self.hear(corpus)
        found = hearing.posteriors(self.method(method))
        return pl.DataFrame({name: hearing.streams.by_position(values) for name, values in found.items()})

    def likeliest_events(self, corpus: Corpus) -> list[str]:
        """The Viterbi path of the hidden-event model: the event after each position."""
        hearing = self.hear(corpus)
        streams: Streams = hearing.streams
        path = self.detector.hidden.viterbi(hearing.ids, streams.bounds, hearing.likelihoods())
        return [self.events[event] for event in streams.by_position(path).tolist()]

    def method(self, name: str | None) -> str:
        own = self.detector.methods
        if name is not None and name not in own:
            fault = "was trained without what {!r} needs" if name in METHODS else "has no method {!r}"
            raise CesuraError(f"this model {fault.format(name)}; choose from {', '.join(own)}")
        return name or own[-1]

    def threshold(self, target: str, method: str | None = None) -> float:
        return self.detector.tuning.thresholds.get(self.method(method), {}).get(target, _DEFAULT_THRESHOLD)

    def says(self, target: str, posterior: pl.Expr, method: str | None = None) -> pl.Expr:
        """The decision for each word of a table that has the column `conversation`.

        F1 is best at a threshold of half its own value, which is lower where the model is less sure. So
        calibrated posteriors pick the threshold for their conversation, drawn towards the one from dev.
        """
        tuned = self.threshold(target, method)
        if self.method(method) != COMBINED or target not in self.detector.tuning.adaptive:
            return posterior >= tuned
        right, found = posterior.sort(descending=True).cum_sum(), pl.int_range(1, pl.len() + 1)
        halves = (right + _PRIOR_EVENTS * tuned) / (found + posterior.sum() + _PRIOR_EVENTS)
        return posterior >= halves.max().over("conversation")

    def decisions(self, corpus: Corpus, target: str, posteriors: Floats, method: str | None = None) -> Bools:
        table = corpus.words.select("conversation", posterior=posteriors)
        return table.select(self.says(target, pl.col("posterior"), method)).to_series().to_numpy()

    def score(self, corpus: Corpus) -> Scores:
        return self._utterances(corpus).scores() if len(corpus) else Scores(*np.empty((3, 0)))

    def predictor(self, corpus: Corpus) -> Predictor:
        return self._utterances(corpus).predictor()

    def score_candidates(self, history: Corpus, candidates: Sequence[Corpus]) -> Floats:
        """The paper's joint score, in which each rival also earns by how well it explains its prosody."""
        history, totals = history.filter(slice(-_HISTORY_WORDS, None)), np.zeros(len(candidates))
        for index, candidate in enumerate(candidates):
            if len(candidate):
                heard = Corpus.concat([history, candidate]) if self._listens_to(candidate) else candidate
                each = self._utterances(heard).scores(joint=True).totals(heard.bounds)
                totals[index] = each[1 - len(candidate.bounds) :].sum()
        return totals

    def score_rivals(self, rivals: Rivals) -> Scores:
        """Joint scores, as in `score_candidates`. As in the paper, they hear only the words' times."""
        return self._rival_utterances(rivals).scores(joint=True)

    def rival_predictor(self, rivals: Rivals) -> Predictor:
        return self._rival_utterances(rivals).predictor()

    def _rival_utterances(self, rivals: Rivals) -> Utterances:
        corpus = rivals.corpus
        if not self._listens_to(corpus):
            return self._utterances(corpus)
        silent = replace(rivals, corpus=replace(corpus, audio=corpus.audio.clear()))
        unrolled, places = silent.unrolled(_RIVALS_HISTORY_WORDS)
        hearing = self.hear(unrolled)
        rows = hearing.streams.by_position(np.arange(len(unrolled)))[places]
        return self._with_likelihoods(corpus, hearing.at(rows).likelihoods())

    def _listens_to(self, corpus: Corpus) -> bool:
        return self.facts.hears_prosody and corpus.has_times

    def _utterances(self, corpus: Corpus) -> Utterances:
        if self._listens_to(corpus):
            hearing = self.hear(corpus)
            likelihoods = hearing.streams.by_position(hearing.likelihoods())
        else:
            likelihoods = np.ones((len(corpus), len(self.events)))
        return self._with_likelihoods(corpus, likelihoods)

    def _with_likelihoods(self, corpus: Corpus, likelihoods: Floats) -> Utterances:
        ids = self.vocabulary.encode(corpus)
        return Utterances(self.detector.hidden, np.array(self.facts.ending), ids, corpus.bounds, likelihoods)

    def tree_lines(self) -> list[str]:
        """The CART tree, as text."""
        self.method(TREE)
        return self.detector.trees[TREE].lines(self.events)

    def describe(self) -> dict[str, Any]:
        detector = self.detector
        networks = detector.tagger.networks if detector.tagger else []
        return {
            "events": self.events[1:],
            "language": self.facts.language,
            "methods": detector.methods,
            "prosodic_cues": detector.trees[TREE].cues if detector.trees and self.hears_word else [],
            "tagger_parameters": sum(array.size for weights in networks for array in weights.values()),
            "order": detector.hidden.ngram.order,
            "ngrams": detector.hidden.ngram.trie.sizes,
            "training": self.facts.notes,
        }

    def to_record(self) -> Record:
        detector, lexicon = self.detector, self.detector.lexicon
        settings = {"events": self.events, "names": lexicon.names, "tuning": asdict(detector.tuning)}
        parts = {"ngram": detector.hidden.ngram, "tagger": detector.tagger, "reference": self.trigram}
        return Record(
            self.kind,
            settings | {"facts": asdict(self.facts)},
            {"lengthenings": lexicon.lengthenings, "reach": detector.reach},
            {name: part.to_record() for name, part in (parts | detector.trees).items() if part},
        )

    @classmethod
    def from_record(cls, record: Record) -> Self:
        stored, arrays, parts = record.settings, record.arrays, record.parts
        events, facts = msgspec.convert(stored["events"], list[str]), msgspec.convert(stored["facts"], Facts)
        ngram = NgramModel.from_record(parts["ngram"])
        trees = {name: Trees.from_record(parts[name]) for name in (TREE, BOOSTED) if name in parts}
        sound = (
            tuple(events[:2]) == STANDARD_EVENTS[:2]
            and len(events) <= min(MOST_EVENTS, len(ngram.vocabulary) - 1)
            and 2 <= ngram.order <= 4
            and {len(facts.ending), *(len(each.prior) for each in trees.values())} == {len(events)}
        )
        if not sound:
            raise ValueError("the events do not fit the model's parts")
        hidden = HiddenEvents(ngram, len(events))
        vocabulary = Vocabulary(ngram.vocabulary.words[: hidden.words])
        names = msgspec.convert(stored["names"], dict[str, tuple[str, float]])
        lexicon = Lexicon(vocabulary, arrays["lengthenings"].reshape(len(vocabulary)), names)
        tagger = Tagger.from_record(parts["tagger"]) if "tagger" in parts else None
        reach, tuning = (
            arrays["reach"].reshape(len(INTERRUPTIONS), REACH),
            msgspec.convert(stored["tuning"], Tuning),
        )
        blendable = {*events[1:], FILLED_PAUSE, REPARANDUM} & set(tagger.targets if tagger else ())
        if not all(name in blendable and len(weights) == 3 for name, weights in tuning.blend.items()):
            raise ValueError("the blend does not fit the tagger")
        trigram = NgramModel.from_record(parts["reference"]) if "reference" in parts else None
        return cls(Detector(events, lexicon, hidden, reach, trees, tagger, tuning), facts, trigram)
