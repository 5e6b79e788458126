"""What the four kinds share: a base model b, adapted by a cache and by one more source.

Scaled:  P(w | H) is in proportion to  b(w) (1 + sum_i weight_i s_i(w) / P(w | C)^power_i).
Linear:  P(w | H) is in proportion to  b(w) + sum_i weight_i s_i(w).
"""

from __future__ import annotations

from copy import copy
from dataclasses import asdict, astuple, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from threadpoolctl import threadpool_limits

from cesura.lm.conversation.context import Context
from cesura.lm.conversation.rivals import RivalContext
from cesura.lm.ngram.model import NgramModel
from cesura.lm.ngram.sparse import Distributions, SparseNgram
from cesura.lm.protocol import Model, NormalisedModel, Scores
from cesura.lm.scaling import SMALLEST_PROBABILITY, ScaledModel, Scaler
from cesura.lm.topical.history import MEMORY, History
from cesura.lm.topical.passages import Passages, Training
from cesura.lm.topical.sources import Cache, Follower, Footing, Recipe, Source, Tuning
from cesura.lm.widened import normalised_model
from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.threads import parallel_map, spans
from cesura.store.records import Record

if TYPE_CHECKING:
    from cesura.corpus.table import Corpus
    from cesura.lm.rivals import Rivals

CACHE = "cache"
LARGEST_SIZE = 2_000
_BATCH_WORDS = 1 << 14
_LIMITS = Tuning(1e9, 1e6, 1e3, 2, 1e3)


class TopicalModel(ScaledModel):
    methods: ClassVar[dict[str, type[Source]]]
    defaults: ClassVar[tuple[str, ...]]  # the methods that are tried, unless the user names one
    memory = MEMORY

    def __init__(self, base: NormalisedModel, reference: Model | None, recipe: Recipe, unigram: Floats):
        super().__init__(base, reference)
        self.recipe, self.unigram = recipe, unigram
        self.sources: dict[str, Source] = {CACHE: Cache.over(len(unigram))}
        self.tunings: dict[str, Tuning] = {}  # for the sources that are in use

    @classmethod
    def estimate(
        cls, base: NormalisedModel, reference: Model | None, recipe: Recipe, training: Training
    ) -> Self:
        """A model with its sources, and no tuning yet."""
        model = cls(base, reference, recipe, training.unigram())
        if recipe.method != CACHE:
            model.learn(training, training.passages(cls.methods[recipe.method].passage_words))
        return model

    def learn(self, training: Training, passages: Passages) -> None:
        method = self.recipe.method
        self.sources[method] = self.methods[method].estimate(passages, self.recipe)

    def knobs(self, name: str) -> list[str]:
        """The fields of a source's tuning that shape its boost."""
        evidence = self.sources[name].sharpness is not None
        return ["span", "others", *["power"] * (not self.recipe.linear), *["sharpness"] * evidence]

    def follower(self, name: str, history: History) -> Follower:
        serving = np.zeros(len(history.words), np.int8)
        return Follower(history, {0: self.sources[name]}, serving, self.unigram, self.recipe.linear)

    def _followers(self, history: History) -> list[tuple[Follower, Tuning]]:
        return [(self.follower(name, history), each) for name, each in self.tunings.items() if each.weight]

    def _history(self, corpus: Corpus) -> History:
        return History(Context(corpus, self.vocabulary))

    def _rival_history(self, rivals: Rivals) -> History:
        return History(RivalContext(rivals, self.vocabulary), rivals)

    def scaler(self, corpus: Corpus) -> Scaler:
        return self._scaler(self._history(corpus))

    def rival_scaler(self, rivals: Rivals) -> Scaler:
        return self._scaler(self._rival_history(rivals))

    def _scaler(self, history: History) -> Scaler:
        followers = self._followers(history)

        def scale(positions: Ints, base: Floats) -> None:
            by = base.sum(axis=1, keepdims=True) if self.recipe.linear else base.copy()
            for follower, tuning in followers:
                rows = follower.rows(tuning, positions)
                rows *= by
                rows *= tuning.weight
                base += rows

        return scale

    @property
    def is_sparse(self) -> bool:
        """Whether it can score without whole distributions."""
        return self.recipe.linear or isinstance(self.base, NgramModel)

    def _score_batch(self, corpus: Corpus) -> Scores:
        if not len(corpus):
            return self.base.score(corpus)
        if not self.is_sparse:
            return super()._score_batch(corpus)
        return self._adapted(self.base.score(corpus), corpus.bounds, self._history(corpus), "Scoring")

    def score_rivals(self, rivals: Rivals) -> Scores:
        if not self.is_sparse:
            return super().score_rivals(rivals)
        base = self.base.score_rivals(rivals)
        return self._adapted(base, rivals.corpus.bounds, self._rival_history(rivals))

    def _adapted(self, base: Scores, bounds: Ints, history: History, label: str | None = None) -> Scores:
        footing, followers = self.footing(base, bounds, history.words), self._followers(history)
        words = footing.logprobs + base.going_on

        def adapt(span: slice) -> None:
            positions, terms = np.arange(span.start, span.stop), np.ones((2, span.stop - span.start))
            for follower, tuning in followers:
                terms += tuning.weight * footing.terms(follower, tuning, positions)
            words[span] += np.log(terms[0] / terms[1])

        with threadpool_limits(1, "blas"):
            list(parallel_map(adapt, spans(len(words), _BATCH_WORDS), label))
        return replace(base, words=words)

    def footing(self, base: Scores, bounds: Ints, words: Ints) -> Footing:
        logprobs, linear = base.given_a_word, self.recipe.linear
        if isinstance(self.base, NgramModel):
            distributions, masses = self._sparse_base.distributions(words, bounds)
            logprobs = base.words - np.log(masses)  # An ARPA file's probabilities need not sum to 1.
        if linear:
            logprobs = np.maximum(logprobs, np.log(SMALLEST_PROBABILITY))
            distributions = Distributions.flat(len(words), len(self.unigram))
        return Footing(logprobs, distributions, linear)

    @cached_property
    def _sparse_base(self) -> SparseNgram:
        assert isinstance(self.base, NgramModel)
        return SparseNgram(self.base)

    def on(self, base: NormalisedModel) -> Self:
        """The same sources and tuning, on another base."""
        if base is self.base:
            return self
        model = copy(self)
        vars(model).pop("_sparse_base", None)
        ScaledModel.__init__(model, base, self.reference)
        return model

    def without_prosody(self) -> Self:
        return self.on(normalised_model(self.base.without_prosody()))

    def refit(self, corpus: Corpus) -> Self | None:
        if (base := self.base.refit(corpus)) is None:
            return None
        model = self.estimate(base, None, self.recipe, Training(corpus, self.vocabulary))
        model.tunings = self.tunings
        return model

    def describe(self) -> dict[str, Any]:
        recipe = self.recipe
        facts: dict[str, Any] = {"linear": recipe.linear} if recipe.method == CACHE else asdict(recipe)
        for name, tuning in self.tunings.items():
            facts[name] = {knob: getattr(tuning, knob) for knob in ("weight", *self.knobs(name))}
        return facts | {"base": {"kind": self.base.kind} | self.base.describe()}

    def to_record(self) -> Record:
        settings = asdict(self.recipe) | {"tunings": {name: asdict(t) for name, t in self.tunings.items()}}
        learnt = {name: source.to_record() for name, source in self.sources.items() if name != CACHE}
        return Record(self.kind, settings, {"unigram": self.unigram}, self.parts() | learnt)

    @classmethod
    def from_record(cls, record: Record) -> Self:
        base, reference = cls.load_parts(record)
        stored, unigram = record.settings, np.asarray(record.arrays["unigram"], np.float32)
        recipe = Recipe(stored["method"], int(stored["size"]), int(stored["seed"]), bool(stored["linear"]))
        if unigram.shape != (len(base.vocabulary),) or not ((unigram > 1e-12) & (unigram <= 1)).all():
            raise ValueError("the unigram is not one of this vocabulary")
        if not (1 <= recipe.size <= LARGEST_SIZE and recipe.seed >= 0):
            raise ValueError("the recipe is out of range")
        model = cls(base, reference, recipe, unigram)
        if (method := recipe.method) != CACHE:
            model.sources[method] = cls.methods[method].from_record(record.parts[method], len(unigram))
        for name, knobs in dict(stored["tunings"]).items():
            model.tunings[name] = Tuning(**{knob: float(value) for knob, value in dict(knobs).items()})
            values = np.array(astuple(model.tunings[name]))
            sound = (values <= astuple(_LIMITS)).all() and values[0] >= 0 and (values[1:] >= 1e-3).all()
            if not sound or name not in model.sources:
                raise ValueError(f"the tuning of {name} is out of range")
        return model
