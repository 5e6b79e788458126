"""P(w | words, breaks and binned prosody before it), where all of them are given."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from cesura.corpus.table import Corpus
from cesura.corpus.vocabulary import BEGIN, END
from cesura.lm.forest.breaks import Breaks, before
from cesura.lm.forest.exchange import U
from cesura.lm.forest.ladder import Ladder
from cesura.lm.ngram.model import NgramModel
from cesura.lm.protocol import Predictor, Scores
from cesura.lm.ratios.bins import MOST_BINS, to_bins
from cesura.lm.rival_features import measure_rivals
from cesura.lm.rivals import Rivals
from cesura.lm.steps import Steps
from cesura.prosody.layout import Layout
from cesura.prosody.measure import measure
from cesura.runtime.arrays import Bools, Floats, Ints
from cesura.store.records import Record

if TYPE_CHECKING:
    from cesura.lm.forest.planting import Text

PACE_WORDS = 50  # of the conversation, from which a rival's breaks learn its speaker's pace
_MASKED = np.iinfo(U).max  # in neither set of any question


def names(kind: str, count: int) -> list[str]:
    """Such as word1 and word2: the word before, and the one before that."""
    return [f"{kind}{back}" for back in range(1, count + 1)]


@dataclass(frozen=True, eq=False)
class Positions:
    """What a history holds: `reach` words, as many breaks if any, and a bin for each window."""

    reach: int
    breaks: Breaks | None
    layout: Layout
    edges: Floats  # a row for each window

    @property
    def names(self) -> list[str]:
        breaks = names("break", self.reach) if self.breaks else []
        return [*names("word", self.reach), *breaks, *self.layout.names]

    @property
    def has_prosody(self) -> bool:
        return len(self.names) > self.reach

    def possible(self, words: int) -> Bools:
        """The pause after an utterance would give its end away, so with prosody the trees predict no ends."""
        return ~np.isin(np.arange(words), [BEGIN, END] if self.has_prosody else [BEGIN])

    def text(self, steps: Steps, heard: Corpus | Rivals | None) -> Text:
        """The histories and targets. With nothing `heard`, every position but the words is masked."""
        words = steps.words(self.reach)
        if not self.has_prosody:
            return words, steps.targets
        rows = np.full((len(self.names), len(steps.ids)), _MASKED, U)
        rows[: self.reach] = words[:, steps.places]
        if heard is not None and self.breaks:
            rows[self.reach] = _breaks_before(self.breaks, heard)
            earlier = steps.earlier(steps.spread(rows[self.reach], 0), self.reach - 1, self.breaks.levels)
            rows[self.reach + 1 : 2 * self.reach] = earlier[:, steps.places]
        if heard is not None and len(self.layout):
            windows = (
                measure_rivals(heard, self.layout)
                if isinstance(heard, Rivals)
                else measure(heard, self.layout)
            )
            for row, values, edges in zip(rows[-len(self.layout) :], windows.T, self.edges, strict=True):
                row[:] = to_bins(values, edges)
        return rows, steps.ids.astype(U)


def _breaks_before(breaks: Breaks, heard: Corpus | Rivals) -> Ints:
    if isinstance(heard, Corpus):
        return before(heard, breaks.after(heard), breaks.levels)
    corpus, places = heard.unrolled(PACE_WORDS)
    return _breaks_before(breaks, corpus)[places]


@dataclass(frozen=True, eq=False)
class Given:
    positions: Positions
    ladder: Ladder
    trigram: NgramModel  # With prosody, P(</s>) is its own.
    listens: bool = True

    def score(self, steps: Steps, heard: Corpus | Rivals) -> Scores:
        histories, targets = self.positions.text(steps, heard if self.listens else None)
        if not self.positions.has_prosody:
            wanted = np.column_stack([targets, np.full_like(targets, END)])
            return steps.scores(*self.ladder.probabilities(histories, wanted).T)
        plain = self.trigram.score_ids(steps.ids, steps.bounds)
        given_a_word = np.log(self.ladder.probabilities(histories, targets[:, None])[:, 0], dtype=float)
        return replace(plain, words=given_a_word + plain.going_on)

    def predictor(self, steps: Steps, heard: Corpus | Rivals) -> Predictor:
        histories, _ = self.positions.text(steps, heard if self.listens else None)
        if self.positions.has_prosody:
            going_on = np.exp(self.trigram.score_ids(steps.ids, steps.bounds).going_on)
        else:
            histories, going_on = histories[:, steps.places], np.ones(len(steps.ids))

        def predict(positions: Ints) -> Floats:
            rows = self.ladder.distributions(histories[:, positions], going_on[positions, None])
            rows[:, END] += 1 - going_on[positions]
            return rows

        return predict

    def to_record(self) -> Record:
        own = self.positions
        settings = {"layout": own.layout.to_json(), "listens": self.listens}
        parts = {"ladder": self.ladder.to_record()}
        if own.breaks:
            parts["breaks"] = own.breaks.to_record()
        return Record("given", settings, {"edges": own.edges}, parts)

    @classmethod
    def from_record(cls, record: Record, trigram: NgramModel, reach: int) -> Self:
        layout, edges = Layout.from_json(record.settings["layout"]), record.arrays["edges"].astype(np.float32)
        if edges.ndim != 2 or len(edges) != len(layout) or edges.shape[1] >= MOST_BINS:
            raise ValueError("the bins do not fit the layout")
        breaks = Breaks.from_record(record.parts["breaks"]) if "breaks" in record.parts else None
        own, words = Positions(reach, breaks, layout, edges), len(trigram.vocabulary)
        ladder = Ladder.from_record(
            record.parts["ladder"], len(own.names), own.possible(words), words + MOST_BINS
        )
        return cls(own, ladder, trigram, bool(record.settings["listens"]))
