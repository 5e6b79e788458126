"""What was really said when the recogniser heard something similar before."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from cesura.hypotheses.words import Words, spoken_words
from cesura.rescoring.cues import Evidence
from cesura.rescoring.lists import distances
from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.threads import spans

MOST_EXAMPLES = 20_000
_NEIGHBOURS = 30
_SHARPNESSES = (8, 25)  # of the softmax over the neighbours' cosines
_LEAST_COSINE = 0.2
_PROMPT_SHARE = 0.4
_LISTS_AT_ONCE, _ROWS_AT_ONCE = 128, 2048
RISKS = 2 * len(_SHARPNESSES)


@dataclass(frozen=True, eq=False)
class Examples:
    """Utterances with their references. A *profile* weighs the words of the list, and then of the prompt."""

    types: list[str]
    rarities: Floats  # for each column of a profile
    profiles: sparse.csr_array
    references: list[str]

    @classmethod
    def of(cls, evidence: Evidence, references: list[str], rows: Ints) -> "Examples":
        types = evidence.prompts.types
        bags = [bag[rows] for bag in _bags(evidence, types)]
        counts = np.concatenate([bag.sign().sum(axis=0) for bag in bags])
        rarities = np.sqrt(np.log((len(rows) + 1) / (counts + 0.5)))
        return cls(types, rarities, _profiles(bags, rarities), [references[row] for row in rows.tolist()])

    def nearest(self, evidence: Evidence, barred: tuple[Ints, Ints] | None = None) -> tuple[Ints, Floats]:
        """For each list, its nearest examples, and their cosines; 0 for those that are not near.

        `barred` gives a group for each utterance and each example; none is a neighbour within its own group.
        """
        profiles = _profiles(_bags(evidence, self.types), self.rarities)
        shape = profiles.shape[0], min(_NEIGHBOURS, len(self.references))
        found, nearness = np.empty(shape, np.int64), np.empty(shape)
        for span in spans(len(found), _LISTS_AT_ONCE):
            cosines = (profiles[span] @ self._by_word).toarray()
            if barred:
                cosines[barred[0][span, None] == barred[1]] = 0
            found[span] = np.argpartition(cosines, -shape[1], axis=1)[:, -shape[1] :]
            nearness[span] = np.take_along_axis(cosines, found[span], axis=1)
        return found, nearness * (nearness > _LEAST_COSINE)

    def risks(self, evidence: Evidence, barred: tuple[Ints, Ints] | None = None) -> Floats:
        """Shape (hypotheses, RISKS): each one's errors, were its neighbours' references true."""
        found, nearness = self.nearest(evidence, barred)
        said, risks = self._said.like(evidence.words), np.zeros((len(evidence.owners), RISKS))
        for span in spans(len(risks), _ROWS_AT_ONCE):
            cosines = nearness[evidence.owners[span]]
            rows, ranks = np.nonzero(cosines)
            errors, texts = np.zeros(cosines.shape), found[evidence.owners[span][rows], ranks]
            errors[rows, ranks] = distances(said.take(texts), evidence.words.take(span.start + rows))
            for index, sharpness in enumerate(_SHARPNESSES):
                shares = np.exp(sharpness * cosines)
                risks[span, 2 * index] = (shares * errors).sum(axis=1) / shares.sum(axis=1)
            risks[span, 1::2] = risks[span, ::2] * cosines.max(axis=1, keepdims=True) ** 2
        return risks

    @cached_property
    def _said(self) -> Words:
        return spoken_words(self.references)

    @cached_property
    def _by_word(self) -> sparse.csr_array:
        return self.profiles.T.tocsr()


def _bags(evidence: Evidence, types: list[str]) -> list[sparse.csr_array]:
    """The lists' words and the prompts', with a column for each of `types` and a last one for all others."""
    known = {word: column for column, word in enumerate(types)}
    columns = [known.get(word, len(types)) for word in evidence.prompts.types] or [0]
    rows = np.arange(len(columns) + 1)
    moving = sparse.csr_array((np.ones(len(columns)), columns, rows), (len(columns), len(types) + 1))
    return [evidence.heard.sqrt() @ moving, evidence.prompted.sign() @ moving]


def _profiles(bags: list[sparse.csr_array], rarities: Floats) -> sparse.csr_array:
    parts = []
    for bag, weights, share in zip(bags, np.split(rarities, 2), (1, _PROMPT_SHARE), strict=True):
        bag = bag @ sparse.diags_array(weights)
        parts.append(sparse.diags_array(share / np.sqrt(bag.power(2).sum(axis=1) + 1e-12)) @ bag)
    return sparse.hstack(parts, "csr", np.float32)
