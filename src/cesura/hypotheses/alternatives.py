"""A recogniser's rival transcripts for many utterances, checked and ready to be scored."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from cesura.hypotheses.hypothesis import scored_form, spoken_form
from cesura.hypotheses.lattice import Lattice, mixed
from cesura.hypotheses.nbest import HYPOTHESES, NBestLists
from cesura.hypotheses.path_lists import path_lists
from cesura.hypotheses.words import Words, spoken_words
from cesura.metrics.word_errors import align_ids
from cesura.runtime.arrays import Bools, Floats, Ints
from cesura.runtime.errors import CesuraError
from cesura.runtime.kernels import kernel
from cesura.runtime.ragged import bounds_of, owners_of, runs

_ODD = 0x2545F4914F6CDD1D


@dataclass(frozen=True, eq=False, repr=False)
class Alternatives(NBestLists):
    """No utterance has the same words twice. Where there are lattices, the lists are their best paths."""

    words: Words = field(kw_only=True)  # of each hypothesis
    lattices: list[Lattice] | None = None  # one for each utterance
    scale: float = 1.0  # turns the lists' scores into log posteriors

    @classmethod
    def tidy(
        cls, lists: NBestLists, lattices: list[Lattice] | None = None, scale: float = 1.0
    ) -> "Alternatives":
        """Sort each list. Of hypotheses that differ only in case, punctuation or noises, the best stays."""
        table = lists.hypotheses
        if (order := _ranking(table)) is not None:
            table = table[order]
        found = cls(lists.utterances, table, lattices, scale, words=spoken_words(table["text"]))
        seen = np.full((2 << int(np.diff(found.bounds).max(initial=1)).bit_length(), 2), -1, np.int64)
        first = np.empty(table.height, bool)
        _mark_first(found.words.ids, found.words.bounds, found.bounds, seen, first)
        if first.all():
            return found
        words = found.words.squeeze(np.flatnonzero(first))
        return replace(found, hypotheses=table.filter(first), words=words)

    @classmethod
    def of_lattices(cls, utterances: pl.DataFrame, lattices: list[Lattice], count: int) -> "Alternatives":
        return cls.tidy(NBestLists(utterances, path_lists(lattices, count)), lattices, lattices[0].scale)

    @cached_property
    def bounds(self) -> Ints:
        """Utterance u has the hypotheses from `bounds[u]` up to `bounds[u + 1]`."""
        return bounds_of(np.bincount(self.owners, minlength=len(self)))

    @property
    def owners(self) -> Ints:
        """Each hypothesis's utterance."""
        return self.hypotheses["utterance"].to_numpy().astype(np.int64)

    @property
    def columns(self) -> list[str]:
        """The names of the scores that came from outside."""
        return [name for name in self.hypotheses.columns if name not in HYPOTHESES]

    def keep(self, rows: Ints) -> "Alternatives":
        """These hypotheses alone. They must be in order of utterance, with at least one for each."""
        return replace(self, hypotheses=self.hypotheses[rows], words=self.words.take(rows))

    def take(self, utterances: Ints | Sequence[int]) -> "Alternatives":
        chosen = np.asarray(utterances, np.int64)
        sizes = np.diff(self.bounds)[chosen]
        kept = self.keep(runs(self.bounds[chosen], sizes))
        return replace(
            kept,
            utterances=self.utterances[chosen],
            hypotheses=kept.hypotheses.with_columns(utterance=owners_of(sizes).astype(np.uint32)),
            lattices=self.lattices and [self.lattices[row] for row in chosen.tolist()],
        )

    def rescored(self, scores: Floats) -> "Alternatives":
        """The lists, sorted by new scores. Ties keep their order. The lattices no longer match, and go."""
        table = self.hypotheses.with_columns(score=np.asarray(scores, float))
        scored, order = replace(self, hypotheses=table, lattices=None), _ranking(table)
        return scored if order is None else scored.keep(order)

    def word_times(self) -> tuple[Floats, Floats]:
        """The start and the end of each of `words.ids`; NaN where unknown."""
        times = np.full((2, len(self.words.ids)), np.nan)
        timed = self.hypotheses["starts"].is_not_null()
        if timed.any():
            table = self.hypotheses.filter(timed)
            tokens = spoken_words(table["text"], str)
            spoken = np.array([bool(spoken_form(token)) for token in tokens.types], bool)[tokens.ids]
            for row, name in zip(times, ("starts", "ends"), strict=True):
                flat = table[name].filter(tokens.sizes > 0).explode().to_numpy()
                row[np.repeat(timed.to_numpy(), self.words.sizes)] = flat[spoken]
        return times[0], times[1]

    @property
    def reference_texts(self) -> pl.Series:
        if (missing := self.utterances.filter(pl.col("ref").is_null())).height:
            which = f"{missing.height:,} of {len(self):,} utterances, such as {missing['id'][0]}"
            raise CesuraError(
                f"there is no reference for {which}; give each a 'ref', or a file of references"
            )
        return self.utterances["ref"]

    @cached_property
    def references(self) -> Words:
        """Their ids agree with those of `words`."""
        return spoken_words(self.reference_texts).like(self.words)

    @property
    def reference_sizes(self) -> Ints:
        return self.references.sizes

    def errors(self) -> Ints:
        """Each hypothesis's word errors against its utterance's reference, as `wer` counts them."""
        heard = spoken_words(self.hypotheses["text"], scored_form)
        said = spoken_words(self.reference_texts, scored_form).like(heard).take(self.owners)
        return align_ids(said.ids, said.bounds, heard.ids, heard.bounds).per_pair


def _ranking(hypotheses: pl.DataFrame) -> Ints | None:
    """The rows by utterance and falling score, or None if they are so already."""
    owners, scores = hypotheses["utterance"].to_numpy(), hypotheses["score"].to_numpy()
    same = owners[1:] == owners[:-1]
    if ((owners[1:] > owners[:-1]) | (same & (scores[1:] <= scores[:-1]))).all():
        return None
    order = pl.arg_sort_by("utterance", "score", descending=[False, True], maintain_order=True)
    return hypotheses.select(order).to_series().to_numpy().astype(np.int64)


@kernel
def _mark_first(ids: Ints, word_bounds: Ints, bounds: Ints, seen: Ints, first: Bools) -> None:
    for utterance in range(len(bounds) - 1):
        for row in range(bounds[utterance], bounds[utterance + 1]):
            words = 0
            for place in range(word_bounds[row], word_bounds[row + 1]):
                words = (words ^ words >> 29 ^ (ids[np.uint64(place)] + 1)) * _ODD
            words = mixed(words, word_bounds[row + 1] - word_bounds[row])
            slot = words & (len(seen) - 1)
            while seen[slot, 0] == utterance and seen[slot, 1] != words:
                slot = (slot + 1) & (len(seen) - 1)
            first[row] = seen[slot, 0] != utterance
            seen[slot, 0], seen[slot, 1] = utterance, words
