"""`Rivals`: every hypothesis of some conversations, and the history that each one follows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from cesura.corpus.table import Corpus
from cesura.runtime.arrays import Bools, Ints
from cesura.runtime.ragged import owners_of, runs


@dataclass(frozen=True, eq=False)
class Rivals:
    """Each utterance of `corpus` is one hypothesis, and holds words. Those of one *turn* are adjacent.

    A hypothesis hears its own prompt and words, and its conversation's earlier turns as `chosen`. It never
    hears a rival. Scores and predictors are indexed by the positions of `corpus`.
    """

    corpus: Corpus
    turns: Ints  # for each hypothesis; they never fall
    chosen: Bools  # for each hypothesis; at most one in a turn

    @cached_property
    def owners(self) -> Ints:
        """For each position, its hypothesis."""
        return owners_of(np.diff(self.corpus.bounds))

    @cached_property
    def history(self) -> Ints:
        """The positions of the chosen hypotheses."""
        return np.flatnonzero(self.chosen[self.owners])

    @cached_property
    def heard(self) -> tuple[Ints, Ints]:
        """`first` and `stop`: hypothesis h follows the positions `history[first[h] : stop[h]]`."""
        firsts, talks = self.corpus.bounds[:-1], self.corpus.conversation_ids
        openings = np.searchsorted(talks, talks[firsts]), firsts[np.searchsorted(self.turns, self.turns)]
        return np.searchsorted(self.history, openings[0]), np.searchsorted(self.history, openings[1])

    @cached_property
    def twins(self) -> Ints:
        """For each position, the first in its turn with the same words and times up to and including it.

        A causal model gives twins one score, so it need only score the positions that are their own twins.
        """
        bounds, owners = self.corpus.bounds, self.owners
        places = {"turn": self.turns[owners], "place": np.arange(len(owners)) - bounds[owners]}
        terms = self.corpus.words.select("word", "start", "end", **places).hash_rows().to_numpy()
        running = np.cumsum(terms)  # It wraps around, so each difference hashes one prefix.
        prefixes = running - (running - terms)[bounds[owners]]
        _, firsts, groups = np.unique(prefixes, return_index=True, return_inverse=True)
        return firsts[groups]

    @cached_property
    def last_spoken(self) -> Ints:
        """For each hypothesis, the place in `history` of its own speaker's last word, or -1."""
        voices, size = self.corpus.voice_ids, len(self.history) + 1
        keys = np.sort(np.append(-1, voices[self.history] * size + np.arange(size - 1)))
        lowest = voices[self.corpus.bounds[:-1]] * size
        found = keys[np.searchsorted(keys, lowest + self.heard[1]) - 1]
        return np.where(found >= lowest, found - lowest, -1)

    def unrolled(self, words: int | Ints) -> tuple[Corpus, Ints]:
        """A corpus with a conversation for each hypothesis, and the place in it of each position.

        Each opens with so many `words` of history, after the last word of the speaker and of anyone else.
        """
        if np.isscalar(words) and not words:
            return self.corpus, np.arange(len(self.corpus))
        first, stop = self.heard
        begin = np.maximum(first, stop - words)
        voices = np.append(self.corpus.voice_ids[self.history], -1)
        before_run = np.maximum.accumulate(np.diff(voices, prepend=-1).astype(bool) * np.arange(len(voices)))
        extras = np.sort([self.last_spoken, np.append(before_run - 1, -1)[stop - 1]], axis=0)
        extras[0, extras[0] == extras[1]] = -1
        bounds, heard = self.corpus.bounds, len(self.history)
        starts = np.column_stack([*extras, begin, heard + bounds[:-1]]).ravel()
        sizes = np.column_stack([*((extras >= first) & (extras < begin)), stop - begin, np.diff(bounds)])
        places, owners = runs(starts, sizes.ravel()), owners_of(sizes.sum(axis=1))
        positions = np.append(self.history, np.arange(len(self.corpus)))[places]
        return self._copies(positions, owners), np.flatnonzero(places >= heard)

    def _copies(self, positions: Ints, owners: Ints) -> Corpus:
        corpus, name = self.corpus, pl.col("copy").cast(pl.String).alias("conversation")
        tokens = corpus.words[positions].with_columns(copy=owners)
        numbers = tokens.select(pl.struct("copy", "utterance").rle_id()).to_series()
        opens = tokens.filter(numbers.is_first_distinct())
        utterances = corpus.utterances[opens["utterance"]].with_columns(opens.select(name))
        copies = opens.select("conversation", "copy").unique(maintain_order=True)
        audio = corpus.audio.join(copies, on="conversation", maintain_order="left").with_columns(name)
        tokens = tokens.with_columns(name, utterance=numbers).drop("copy")
        return replace(
            corpus,
            tokens=tokens,
            utterances=utterances,
            phones=corpus.phones.clear(),
            audio=audio.drop("copy"),
        )
