"""`NgramModel`. It imports its kernels on first use, so that opening a file does not wait for Numba."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import asdict
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from cesura.corpus.vocabulary import BEGIN, END, UNKNOWN, Vocabulary
from cesura.lm.ngram.recipe import Recipe
from cesura.lm.ngram.trie import ABSENT, Trie
from cesura.lm.protocol import FiniteStateModel, Predictor, Scores
from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.errors import CesuraError
from cesura.store.records import Record

if TYPE_CHECKING:
    from cesura.corpus.table import Corpus
    from cesura.lm.ngram.sentences import SentenceScorer
    from cesura.lm.ngram.states import Machine


class NgramModel(FiniteStateModel):
    """A back-off n-gram model. All its scores are natural logs."""

    kind = "ngram"
    memory = 0

    def __init__(self, vocabulary: Vocabulary, trie: Trie, recipe: Recipe | None = None):
        self.vocabulary, self.trie, self.recipe = vocabulary, trie, recipe

    def __reduce__(self) -> tuple[Any, ...]:
        """Leave out what is cached, which holds closures."""
        return NgramModel, (self.vocabulary, self.trie, self.recipe)

    @property
    def order(self) -> int:
        return self.trie.order

    def unknown_logprob(self) -> float:
        return float(self.trie.logprobs[UNKNOWN])

    def score(self, corpus: Corpus) -> Scores:
        from cesura.lm.ngram.scoring import score_utterances

        return score_utterances(self.trie, self.vocabulary.encode(corpus), corpus.bounds)

    def score_sentences(self, sentences: Iterable[str], *, bos: bool = True, eos: bool = True) -> Floats:
        """The log probability of each string, split at white space, after `<s>` and with its `</s>`."""
        return self._sentences.totals(_listed(sentences), bos, eos)

    def score_ids(self, ids: Ints, bounds: Ints) -> Scores:
        """Each word's score in the utterances `ids[bounds[i] : bounds[i + 1]]`, given without markers."""
        from cesura.lm.ngram.scoring import score_utterances

        ids, bounds = np.asarray(ids, np.int64), np.asarray(bounds, np.int64)
        if ((ids < 0) | (ids >= len(self.vocabulary)) | (ids == BEGIN) | (ids == END)).any():
            raise CesuraError("ids must be those of `vocabulary.lookup`, without <s> and </s>")
        if bounds[:1].tolist() != [0] or bounds[-1] != len(ids) or (np.diff(bounds) < 0).any():
            raise CesuraError(f"bounds must rise from 0 to {len(ids)}, the number of ids")
        return score_utterances(self.trie, ids, bounds)

    def distributions_after(self, openings: Iterable[str]) -> Floats:
        """The next-word probabilities after each string, taken as the start of an utterance."""
        from cesura.lm.ngram.scoring import match

        openings = _listed(openings)
        stream, firsts = self._sentences.stream(openings, eos=False)
        lasts = np.append(firsts, len(stream))[1:] - 1
        return self._fill(np.ascontiguousarray(match(self.trie, stream)[:-1].T[lasts]))

    @cached_property
    def _sentences(self) -> SentenceScorer:
        from cesura.lm.ngram.sentences import SentenceScorer

        return SentenceScorer(self.vocabulary, self.trie)

    def predictor(self, corpus: Corpus) -> Predictor:
        from cesura.lm.ngram.scoring import match, to_stream

        stream, places = to_stream(self.vocabulary.encode(corpus), corpus.bounds)
        contexts = np.ascontiguousarray(match(self.trie, stream)[:-1].T[places - 1])
        fill = self._fill
        return lambda positions: fill(contexts.take(positions, axis=0))

    def distributions_at(self, contexts: Ints) -> Floats:
        """The next-word probabilities after each row of the trie's nodes: a context and its suffixes."""
        if ((contexts < ABSENT) | (contexts >= len(self.trie.backoffs))).any():
            raise CesuraError("some context is not one of this model's")
        return self._fill(np.ascontiguousarray(contexts, np.int32))

    @cached_property
    def _fill(self) -> Callable[[Ints], Floats]:
        from cesura.lm.ngram.scoring import fill_distributions

        trie = self.trie
        arrays = (trie.children, trie.words, np.exp(trie.logprobs), trie.backoffs)

        def fill(contexts: Ints) -> Floats:
            rows = np.empty((len(contexts), trie.starts[1]), np.float32)
            fill_distributions(*arrays, contexts, rows)
            return rows

        return fill

    def begin(self) -> int:
        return BEGIN if self.order > 1 else ABSENT

    def advance(self, state: int, word: int) -> tuple[float, int]:
        starts = self.trie.starts
        if not (0 <= word < starts[1] and ABSENT <= state < starts[-1]):
            raise CesuraError(f"state {state} or word id {word} is not one of this model's")
        return self._step(int(state), int(word))

    def advance_all(self, states: Ints, words: Ints) -> tuple[Floats, Ints]:
        """`advance` for a whole beam. The two arrays are broadcast together."""
        states, words = np.broadcast_arrays(np.asarray(states, np.int64), np.asarray(words, np.int64))
        starts = self.trie.starts
        if ((words < 0) | (words >= starts[1]) | (states < ABSENT) | (states >= starts[-1])).any():
            raise CesuraError("some state or word id is not one of this model's")
        flat = (array.astype(np.int32).ravel() for array in (states, words))
        scores, following = self.machine.step(*flat, minimal=True)
        return scores.reshape(words.shape), following.reshape(words.shape)

    @cached_property
    def machine(self) -> Machine:
        from cesura.lm.ngram.states import Machine

        return Machine(self.trie)

    @cached_property
    def _step(self) -> Callable[[int, int], tuple[float, int]]:
        from cesura.lm.ngram.states import step_one

        return partial(step_one, *self.machine.arrays)

    def refit(self, corpus: Corpus) -> NgramModel | None:
        from cesura.lm.ngram.train import fit_corpus

        return fit_corpus(corpus, self.vocabulary, self.recipe) if self.recipe else None

    def describe(self) -> dict[str, Any]:
        recipe = {name: value for name, value in asdict(self.recipe).items() if value} if self.recipe else {}
        return {"order": self.order, "ngrams": self.trie.sizes} | recipe

    def to_record(self) -> Record:
        settings = {"recipe": asdict(self.recipe) if self.recipe else None}
        return Record(self.kind, settings, {"vocabulary": self.vocabulary.to_array()} | self.trie.to_arrays())

    @classmethod
    def from_record(cls, record: Record) -> Self:
        vocabulary = Vocabulary.from_array(record.arrays["vocabulary"])
        stored = record.settings["recipe"]
        recipe = Recipe(**stored | {"cutoffs": tuple(stored["cutoffs"])}) if stored else None
        return cls(vocabulary, Trie.from_arrays(record.arrays, len(vocabulary)), recipe)


def _listed(strings: Iterable[str]) -> list[str]:
    if isinstance(strings, str):
        raise CesuraError("give a list of strings, even for one")
    return list(strings)
