"""The hidden-event n-gram as a language model over utterances, with the events summed out.

An utterance ends in a gap with a probability that depends on the gap's event: `ending`.
"""

from dataclasses import dataclass

import numpy as np

from cesura.corpus.vocabulary import BEGIN, END
from cesura.lm.events.hidden import HiddenEvents
from cesura.lm.events.lattice import Lattice
from cesura.lm.ngram.trie import ABSENT
from cesura.lm.protocol import Predictor, Scores
from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.ragged import owners_of, runs
from cesura.runtime.threads import spans

_POSITIONS_AT_ONCE = 32


@dataclass(frozen=True)
class Utterances:
    hidden: HiddenEvents
    ending: Floats
    ids: Ints
    bounds: Ints
    likelihoods: Floats  # (words, events): P(F | E) / P(F)

    def scores(self, joint: bool = False) -> Scores:
        """Each word given the words and the prosody of the gaps before it. These sum to 1.

        `joint` scores also earn by the prosody: an utterance's add up to the log of the sum over E of
        P(W, E) times the product of P(F_i | E_i) / P(F_i).
        """
        sums, evidence, going_on = self._sums().T
        following = sums if joint else sums - evidence
        words, going_on = np.roll(following, 1), np.roll(going_on - evidence, 1)
        firsts = self.bounds[:-1]
        words[firsts], going_on[firsts] = self.hidden.opening(self.ids[firsts]), 0
        return Scores(words, going_on, following[self.bounds[1:] - 1])

    def _weights(self) -> Floats:
        weights = self.likelihoods * (1 - self.ending)
        weights[self.bounds[1:] - 1] = self.likelihoods[self.bounds[1:] - 1] * self.ending
        return weights

    def _sums(self) -> Floats:
        """For each gap, the log probability of its prosody with what follows, alone, and with any word."""
        weights = self._weights()

        def measure(lattice: Lattice, span: slice) -> Floats:
            _, sums, priors = lattice.forward(weights[span])
            heard = priors * self.likelihoods[span]
            return np.log(np.column_stack([sums, heard.sum(axis=1), heard @ (1 - self.ending)]))

        return self.hidden.over(self.ids, self.bounds, measure)

    def predictor(self) -> Predictor:
        weights, hidden = self._weights(), self.hidden
        record = np.dtype([("gap", np.int64), ("state", np.int32), ("alpha", np.float32)])

        def filtered(lattice: Lattice, span: slice) -> np.ndarray:
            gaps = np.repeat(np.arange(span.start, span.stop), np.diff(lattice.layers))
            return np.rec.fromarrays([gaps, lattice.states, lattice.forward(weights[span])[0]], dtype=record)

        known = hidden.over(self.ids, self.bounds, filtered)
        layers = np.searchsorted(known["gap"], np.arange(len(self.ids) + 1))
        opens = np.isin(np.arange(len(self.ids)), self.bounds)

        def predict(positions: Ints) -> Floats:
            rows = np.empty((len(positions), hidden.words), np.float32)
            for span in spans(len(positions), _POSITIONS_AT_ONCE):
                gaps = np.maximum(positions[span] - 1, 0)
                sizes = layers[gaps + 1] - layers[gaps]
                chosen = known[runs(layers[gaps], sizes)]
                rows[span] = self._after(chosen, owners_of(sizes), opens[positions[span]])
            return rows

        return predict

    def _after(self, known: np.ndarray, owners: Ints, opens: np.ndarray) -> Floats:
        """For each owner, mix the n-gram's distributions after its states and their events."""
        hidden, ngram = self.hidden, self.hidden.ngram
        events = len(hidden.tokens)
        states, tokens = np.repeat(known["state"], events - 1), np.tile(hidden.tokens[1:], len(known))
        scores, nodes = ngram.advance_all(states, tokens)
        nodes[tokens == END] = BEGIN
        chance = np.exp(scores).reshape(-1, events - 1)
        chance = np.column_stack([1 - chance.sum(axis=1), chance])
        nodes = np.column_stack([known["state"], nodes.reshape(-1, events - 1)])
        shares = known["alpha"][:, None] * chance * self.likelihoods[known["gap"]]
        shares /= np.bincount(owners, shares.sum(axis=1))[owners, None]
        nodes[opens[owners]] = BEGIN
        ending = np.where(opens[owners, None], 0, self.ending)

        distinct, columns = np.unique(nodes, return_inverse=True)
        mixing = np.zeros((len(opens), len(distinct)), np.float32)
        np.add.at(mixing, (owners[:, None], columns.reshape(nodes.shape)), shares * (1 - ending))
        contexts = [distinct]
        for _ in range(ngram.order - 2):
            contexts.insert(0, np.where(contexts[0] == ABSENT, ABSENT, ngram.machine.links[contexts[0]]))
        words = ngram.distributions_at(np.column_stack(contexts))[:, : hidden.words]
        words[:, END] = 0
        rows = (mixing / words.sum(axis=1)) @ words
        rows[:, END] = np.bincount(owners, (shares * ending).sum(axis=1))
        return rows
