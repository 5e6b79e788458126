"""What was really said when the recogniser heard something similar before."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from cesura.hypotheses.words import Words, spoken_words
from cesura.metrics.word_errors import align_ids
from cesura.rescoring.cues import Evidence
from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.threads import spans

MOST_EXAMPLES = 20_000
_NEIGHBOURS = 30
_SHARPNESSES = (8, 25)  # of the softmax over the neighbours' cosines
_LEAST_COSINE = 0.2
_PROMPT_SHARE = 0.4
_LISTS_AT_ONCE = 128
RISKS = 2 * len(_SHARPNESSES)


@dataclass(frozen=True, eq=False)
class Examples:
    """Utterances with their references. A *profile* weighs the words of the list, and then of the prompt."""

    types: list[str]
    rarities: Floats  # for each column of a profile
    profiles: sparse.csr_array
    references: list[str]

    @classmethod
    def of(cls, evidence: Evidence, references: Words, rows: Ints) -> "Examples":
        types = evidence.prompts.types
        bags = [bag[rows] for bag in _bags(evidence, types)]
        counts = np.concatenate([bag.sign().sum(axis=0) for bag in bags])
        rarities = np.sqrt(np.log((len(rows) + 1) / (counts + 0.5)))
        texts = [" ".join(references[row]) for row in rows.tolist()]
        return cls(types, rarities, _profiles(bags, rarities), texts)

    def risks(self, evidence: Evidence, barred: tuple[Ints, Ints] | None = None) -> Floats:
        """Shape (hypotheses, RISKS): the errors that each would have, were its neighbours' references true.

        `barred` gives a group for each utterance and each example; none is a neighbour within its own group.
        """
        profiles, count = _profiles(_bags(evidence, self.types), self.rarities), len(self.references)
        said, bounds = self._said.like(evidence.words), evidence.bounds
        risks, nearest = np.zeros((bounds[-1], RISKS)), min(_NEIGHBOURS, count)
        for span in spans(profiles.shape[0], _LISTS_AT_ONCE):
            cosines = (profiles[span] @ self._by_word).toarray()
            if barred:
                cosines[barred[0][span, None] == barred[1]] = 0
            found = np.argpartition(cosines, count - nearest, axis=1)[:, -nearest:]
            rows = np.arange(bounds[span.start], bounds[span.stop])
            owners = evidence.owners[rows] - span.start
            cosines, found = np.take_along_axis(cosines, found, axis=1)[owners], found[owners]
            near = cosines > _LEAST_COSINE
            texts = said.take(found[near]), evidence.words.take(rows[np.nonzero(near)[0]])
            distances = np.zeros(near.shape)
            distances[near] = align_ids(texts[0].ids, texts[0].bounds, texts[1].ids, texts[1].bounds).per_pair
            for index, sharpness in enumerate(_SHARPNESSES):
                shares = np.exp(sharpness * cosines)
                risks[rows, 2 * index] = (shares * distances).sum(axis=1) / shares.sum(axis=1)
            risks[rows, 1::2] = risks[rows, ::2] * cosines.max(axis=1, keepdims=True) ** 2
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
