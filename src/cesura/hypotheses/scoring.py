"""One system's transcripts, aligned with their references."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cesura.hypotheses.words import Words
from cesura.metrics.choices import MARKS, Rules, Step, align_choices
from cesura.metrics.edit_paths import CORRECT, DELETION, INSERTION
from cesura.metrics.word_errors import LEVENSHTEIN, WordErrors, align_ids
from cesura.runtime.arrays import Ints
from cesura.runtime.errors import CesuraError
from cesura.runtime.ragged import bounds_of, owners_of

_LONG_WORDS, _BLOCK_WORDS = 200, 50


@dataclass(frozen=True)
class Alignment:
    """`said` and `heard` share their ids, and hold the words that were chosen where there was a choice."""

    said: Words
    heard: Words
    errors: WordErrors

    @classmethod
    def of(cls, said: Words, heard: Words, names: list[str], rules: Rules) -> "Alignment":
        heard = heard.like(said)
        said = Words(heard.types, said.ids, said.bounds)
        odd = {*MARKS, *(filter(rules.is_special, said.types) if rules != Rules() else ())}
        if odd.isdisjoint(said.types):
            return cls(said, heard, align_ids(said.ids, said.bounds, heard.ids, heard.bounds))
        special = np.array([word in odd for word in said.types])
        rows = np.union1d(*(_texts_with(special, side) for side in (said, heard)))
        chosen = []
        for row in rows.tolist():
            try:
                chosen.append(align_choices(said[row], heard[row], rules))
            except CesuraError as error:
                raise CesuraError(f"the utterance {names[row]} {error}") from None
        return cls._with_choices(said, heard, rows, chosen)

    @classmethod
    def _with_choices(cls, said: Words, heard: Words, rows: Ints, chosen: list[list[Step]]) -> "Alignment":
        """An optional word that one side lacks is correct, and is given to both."""
        places = {word: place for place, word in enumerate(said.types)}
        others = np.setdiff1d(np.arange(len(said)), rows)
        order = np.argsort(np.concatenate([others, rows]))
        plain = said.take(others), heard.take(others)
        found = align_ids(plain[0].ids, plain[0].bounds, plain[1].ids, plain[1].bounds)

        def merged(ids: Ints, bounds: Ints, more: list[list[int]]) -> Words:
            flat = np.concatenate([ids, [each for text in more for each in text]]).astype(np.int32)
            return Words(said.types, flat, bounds_of([*np.diff(bounds), *map(len, more)])).take(order)

        references = [[places[one or two] for edit, one, two in each if edit != INSERTION] for each in chosen]
        hypotheses = [[places[two or one] for edit, one, two in each if edit != DELETION] for each in chosen]
        edits = merged(found.edits, found.bounds, [[step[0] for step in each] for each in chosen])
        cells = 4 * owners_of(edits.sizes) + edits.ids
        counts = np.bincount(cells, minlength=4 * len(edits)).reshape(-1, 4)
        return cls(
            merged(plain[0].ids, plain[0].bounds, references),
            merged(plain[1].ids, plain[1].bounds, hypotheses),
            WordErrors(edits.ids, edits.bounds, counts),
        )

    def steps(self, row: int) -> Iterator[Step]:
        said, heard = iter(self.said[row]), iter(self.heard[row])
        for edit in self.errors.edits[self.errors.bounds[row] : self.errors.bounds[row + 1]].tolist():
            yield edit, "" if edit == INSERTION else next(said), "" if edit == DELETION else next(heard)

    def characters(self) -> WordErrors:
        """By plain edit distance, with a space between words."""
        return align_ids(*_spelled(self.said), *_spelled(self.heard), LEVENSHTEIN)

    def errors_in_blocks(self, blocks: Ints) -> Ints:
        """The errors in each of the equal parts, `blocks[i]` in number, of each reference i."""
        errors, sizes = self.errors, self.said.sizes
        if (blocks == 1).all():
            return errors.per_pair
        wrong = np.flatnonzero(errors.edits != CORRECT)
        rows = np.searchsorted(errors.bounds, wrong, "right") - 1
        inserted = errors.edits[wrong] == INSERTION
        places = wrong - (np.cumsum(inserted) - inserted) - self.said.bounds[rows]
        parts = np.minimum(places * blocks[rows] // np.maximum(sizes[rows], 1), blocks[rows] - 1)
        return np.bincount(bounds_of(blocks)[rows] + parts, minlength=blocks.sum())


def differences(first: Alignment, second: Alignment) -> Ints:
    """The second system's errors less the first's, by utterance. Long ones count as many short ones."""
    sizes = first.said.sizes
    blocks = np.where(sizes > _LONG_WORDS, sizes // _BLOCK_WORDS, 1)
    return second.errors_in_blocks(blocks) - first.errors_in_blocks(blocks)


def _texts_with(wanted: np.ndarray, words: Words) -> Ints:
    return np.searchsorted(words.bounds, np.flatnonzero(wanted[words.ids]), "right") - 1


def _spelled(words: Words) -> tuple[Ints, Ints]:
    letters = np.frombuffer("".join(f"{word} " for word in words.types).encode("utf-32-le"), np.int32).copy()
    spelled = Words([], letters, bounds_of([len(word) + 1 for word in words.types])).take(words.ids)
    bounds = spelled.bounds[words.bounds]
    filled = words.sizes > 0
    return np.delete(spelled.ids, bounds[1:][filled] - 1), bounds - bounds_of(filled.astype(int))
