"""P(W, S) over words and the break after each, and P(W) with the breaks summed out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from cesura.corpus.table import Corpus
from cesura.corpus.vocabulary import BEGIN, END
from cesura.lm.forest.breaks import Breaks
from cesura.lm.forest.exchange import U
from cesura.lm.forest.ladder import Ladder
from cesura.lm.forest.stage import distinct, keys_of
from cesura.lm.protocol import Predictor, Scores
from cesura.lm.steps import Steps
from cesura.runtime.arrays import Bools, Floats, Ints
from cesura.runtime.kernels import kernel
from cesura.runtime.progress import track
from cesura.runtime.threads import spans
from cesura.store.records import Record

TUPLES, DECOMPOSED = FORMS = ("tuples", "decomposed")
MOST_STATES = 256
_QUERIES_AT_ONCE, _PROBABILITIES_AT_ONCE = 1 << 20, 1 << 23


def possible_targets(form: str, words: int, levels: int) -> list[Bools]:
    """For each ladder. A tuple is word * levels + break, and `</s>` has the break 0 alone."""
    spoken = np.arange(words) != BEGIN
    if form == DECOMPOSED:
        return [spoken, np.ones(levels, bool)]
    tuples = np.repeat(spoken, levels)
    tuples[END * levels + 1 : (END + 1) * levels] = False
    return [tuples]


def known_breaks(breaks: Breaks, steps: Steps, corpus: Corpus) -> Ints:
    """The break at each step. An unknown one is the strongest after an utterance, and else the weakest."""
    after = breaks.after(corpus)
    guess = np.zeros_like(after)
    guess[steps.bounds[1:] - 1] = breaks.levels - 1
    return steps.spread(np.where(after == breaks.levels, guess, after), 0)


@dataclass(frozen=True, eq=False)
class Joint:
    """Tuples have one ladder. Decomposed, P(w | history) and P(s | w, history) have one each.

    Their positions are the words and then the breaks, nearest first, and for the second ladder w comes last.
    """

    breaks: Breaks
    reach: int
    ladders: Sequence[Ladder]

    @property
    def form(self) -> str:
        return FORMS[len(self.ladders) - 1]

    def log_joint(self, steps: Steps, corpus: Corpus) -> float:
        """log P(W, S), with the corpus's own breaks."""
        breaks = known_breaks(self.breaks, steps, corpus)
        table = self._next(steps.words(self.reach), steps.earlier(breaks, self.reach, 0), steps.targets)
        columns = np.where(steps.targets == END, -1, breaks.astype(int))
        return float(np.log(table[np.arange(len(table)), columns], dtype=float).sum())

    def score(self, steps: Steps, heard: object) -> Scores:
        return steps.scores(*self._forward(steps, None))

    def predictor(self, steps: Steps, heard: object) -> Predictor:
        states = self._states.shape[1]
        words, beliefs = steps.words(self.reach), np.empty((len(steps.targets), states), np.float32)
        self._forward(steps, beliefs)
        first, levels = self.ladders[0], self.breaks.levels if self.form == TUPLES else 1

        def predict(positions: Ints) -> Floats:
            rows = np.empty((len(positions), len(first.possible) // levels), np.float32)
            for span in spans(len(rows), _PROBABILITIES_AT_ONCE // len(first.possible) + 1):
                at = steps.places[positions[span]]
                found = first.distributions(self._histories(*self._in_every_state(words[:, at])), beliefs[at])
                rows[span] = found.reshape(len(at), -1, levels).sum(axis=2)
            return rows

        return predict

    def _next(self, words: Ints, breaks: Ints, targets: Ints) -> Floats:
        """For each history, P(target, s) for each break s, and then P(</s>)."""
        histories, levels = self._histories(words, breaks), self.breaks.levels
        ends = np.full_like(targets, END)
        every = np.broadcast_to(np.arange(levels, dtype=U), (len(targets), levels))
        if self.form == TUPLES:
            wanted = np.column_stack([targets[:, None] * levels + every, ends * levels])
            return self.ladders[0].probabilities(histories, wanted)
        said = self.ladders[0].probabilities(histories, np.column_stack([targets, ends]))
        following = self.ladders[1].probabilities(np.vstack([histories, targets]), every)
        return np.column_stack([said[:, :1] * following, said[:, 1]])

    def _histories(self, words: Ints, breaks: Ints) -> Ints:
        return words * self.breaks.levels + breaks if self.form == TUPLES else np.vstack([words, breaks])

    @cached_property
    def _states(self) -> Ints:
        """A column for each history of breaks. The nearest break is the highest digit of its number."""
        return np.indices([self.breaks.levels] * self.reach, U).reshape(self.reach, -1)

    def _in_every_state(self, words: Ints) -> tuple[Ints, Ints]:
        return np.repeat(words, self._states.shape[1], axis=1), np.tile(self._states, words.shape[1])

    def _forward(self, steps: Steps, beliefs: Floats | None) -> tuple[Floats, Floats]:
        """Each step's probability of its target and of `</s>`. `beliefs` gets P(state | the words so far)."""
        words, targets, states = steps.words(self.reach), steps.targets, self._states.shape[1]
        (hit, ending), belief = np.empty((2, len(targets))), np.eye(1, states)[0]
        chunks = spans(len(targets), _QUERIES_AT_ONCE // states)
        for span in track(chunks, "Summing out the breaks", len(chunks)):
            own = targets[span]
            rows, kinds = distinct(keys_of([*words[:, span], own], len(own)))
            table = self._next(*self._in_every_state(words[:, span][:, rows]), np.repeat(own[rows], states))
            kept = np.empty((len(own), states), np.float32) if beliefs is None else beliefs[span]
            _advance(table.reshape(len(rows), states, -1), kinds, own, belief, kept, hit[span], ending[span])
        return hit, ending

    def to_record(self) -> Record:
        parts = {str(index): ladder.to_record() for index, ladder in enumerate(self.ladders)}
        return Record(self.form, parts=parts | {"breaks": self.breaks.to_record()})

    @classmethod
    def from_record(cls, record: Record, words: int, reach: int) -> Self:
        breaks, form = Breaks.from_record(record.parts["breaks"]), record.kind
        if form not in FORMS or breaks.levels**reach > MOST_STATES:
            raise ValueError("the joint model has an unknown form, or too many states")
        sizes = [reach] if form == TUPLES else [2 * reach, 2 * reach + 1]
        ladders = [
            Ladder.from_record(record.parts[str(index)], sizes[index], possible, words * breaks.levels)
            for index, possible in enumerate(possible_targets(form, words, breaks.levels))
        ]
        return cls(breaks, reach, ladders)


@kernel
def _advance(
    table: Floats, kinds: Ints, targets: Ints, belief: Floats, kept: Floats, hit: Floats, ending: Floats
) -> None:
    """The forward algorithm. `table[kinds[step], state]` is a row of `Joint._next`."""
    states, levels = table.shape[1], table.shape[2] - 1
    following = np.empty(states)
    for step in range(len(kinds)):
        hit[step] = ending[step] = 0.0
        for state in range(states):
            kept[step, state], following[state] = belief[state], 0.0
        for state in range(states):
            ending[step] += belief[state] * table[kinds[step], state, levels]
            for level in range(levels):
                mass = belief[state] * table[kinds[step], state, level]
                following[(level * states + state) // levels] += mass
                hit[step] += mass
        for state in range(states):
            belief[state] = (state == 0) * 1.0 if targets[step] == END else following[state] / hit[step]
