"""`Phrasebook`: phrases of tokens, and a Kneser-Ney n-gram over them and the single tokens."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from cesura.corpus.vocabulary import BEGIN, END, MARKERS, UNKNOWN, Vocabulary
from cesura.lm.ngram.model import NgramModel
from cesura.lm.ngram.recipe import Recipe
from cesura.lm.ngram.trie import ABSENT, Trie
from cesura.lm.phrases.summing import IMPOSSIBLE, Forward, forward
from cesura.lm.phrases.unfolding import ALONE, FIRST, Phrase, unfold
from cesura.lm.protocol import Scores
from cesura.lm.steps import Steps
from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.ragged import bounds_of, runs
from cesura.store.records import Record

LONGEST, MOST_ORDER = 12, 4
NO_TOKENS = np.zeros(0, np.int64)


def numbered(size: int) -> Vocabulary:
    return Vocabulary(map(str, range(len(MARKERS), size)))


@dataclass(frozen=True, eq=False)
class Phrasebook:
    """A *unit* is a token, or phrase i as `tokens + i`."""

    phrases: Sequence[Phrase]
    counts: Ints  # of each phrase, in the text that the n-gram counted
    units: Trie

    @classmethod
    def count(cls, text: Steps, tokens: int, phrases: Sequence[Phrase], order: int) -> Self:
        """From a text of units."""
        from cesura.lm.ngram.train import fit_ids

        size = tokens + len(phrases)
        trie = fit_ids(text.ids, text.bounds, numbered(size), Recipe(order)).trie
        return cls(phrases, np.bincount(text.ids, minlength=size)[tokens:], trie)

    @property
    def tokens(self) -> int:
        return self.units.starts[1] - len(self.phrases)

    @cached_property
    def unfolded(self) -> tuple[NgramModel, Ints]:
        """See `unfold`."""
        trie, entries = unfold(self.units, self.phrases)
        return NgramModel(numbered(trie.starts[1]), trie), entries

    def forward(self, text: Steps, given: Ints = NO_TOKENS) -> Forward:
        return forward(*self.unfolded, text.targets, given)

    def score(self, text: Steps, given: Ints = NO_TOKENS) -> Scores:
        """The `given` tokens are history but are not predicted: the rest share out their probability."""
        found = self.forward(text, given)
        scores = text.scores(found.hit / (1 - found.aside), found.ending / (1 - found.aside))
        predicted = ~np.isin(text.ids, given)
        return Scores(scores.words[predicted], scores.going_on[predicted], scores.ends)

    def distributions(self, found: Forward, steps: Ints) -> Floats:
        """The probability of each token at these steps."""
        (ngram, entries), firsts = self.unfolded, found.bounds[steps]
        sizes = found.bounds[steps + 1] - firsts
        nodes = found.nodes[runs(firsts, sizes)]
        chain, links = [nodes["state"]], np.append(ngram.machine.links, ABSENT)
        while (chain[-1] != ABSENT).any():
            chain.append(links[chain[-1]])
        marked = ngram.distributions_at(np.column_stack(chain[::-1]))
        marked *= nodes["share"].astype(np.float32)[:, None]
        marked = np.add.reduceat(marked, bounds_of(sizes)[:-1])
        rows = marked[:, : self.tokens]
        for column in entries.T[FIRST:]:
            rows[:, column != ABSENT] += marked[:, column[column != ABSENT]]
        return rows

    def segment(self, text: Steps) -> Steps:
        """The likeliest units of a text of tokens."""
        marks = self.forward(text).marks[text.places]
        firsts = np.flatnonzero(marks <= FIRST)
        units, long = text.ids[firsts].astype(np.int64), marks[firsts] != ALONE
        # A phrase is known by the sum of a random number for each token and place.
        salts = np.random.default_rng(0).integers(1 << 58, size=(LONGEST, self.tokens))
        places = np.arange(len(marks)) - np.repeat(firsts, np.diff(firsts, append=len(marks)))
        sums = np.add.reduceat(salts[places, text.ids], firsts)[long]
        known = np.array([salts[range(len(phrase)), phrase].sum() for phrase in self.phrases], np.int64)
        order = np.argsort(known)
        units[long] = self.tokens + order[np.searchsorted(known[order], sums)]
        return Steps(units, np.searchsorted(firsts, text.bounds))

    def to_record(self) -> Record:
        arrays = self.units.to_arrays() | {"counts": self.counts}
        return Record("phrasebook", {"phrases": self.phrases}, arrays)

    @classmethod
    def from_record(cls, record: Record, tokens: int) -> Self:
        phrases = [tuple(map(int, phrase)) for phrase in record.settings["phrases"]]
        units = Trie.from_arrays(record.arrays, tokens + len(phrases))
        sound = all(2 <= len(each) <= LONGEST and END < min(each) <= max(each) < tokens for each in phrases)
        if not sound or len(set(phrases)) < len(phrases) or units.order > MOST_ORDER:
            raise ValueError("the phrases do not fit the model")
        book = cls(phrases, record.arrays["counts"].reshape(len(phrases)), units)
        trie = book.unfolded[0].trie
        Trie.from_arrays(trie.to_arrays(), trie.starts[1])  # A damaged n-gram may unfold into an unsound one.
        logs = np.concatenate([np.delete(units.logprobs, BEGIN), units.backoffs, trie.logprobs[END:tokens]])
        if not (np.abs(np.append(logs, trie.logprobs[UNKNOWN])) < -IMPOSSIBLE / MOST_ORDER).all():
            raise ValueError("some token would have no segmentation")
        return book
