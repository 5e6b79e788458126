"""The training text, and its conversations cut into passages that serve as documents."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cesura.corpus.table import Corpus
from cesura.corpus.vocabulary import END, Vocabulary
from cesura.lm.conversation.context import Context, Heard, count_within
from cesura.runtime.arrays import Bools, Floats, Ints
from cesura.store.records import Record
from cesura.topics.counts import Counts, collection_model, count_terms, counts_from_arrays, counts_to_arrays

# A text with no times that is longer than the first is taken for many conversations as long as the second.
_LONGEST_UNTIMED, _UNTIMED_TALK = 20_000, 2_000


@dataclass(frozen=True)
class Passages:
    counts: Counts  # without <unk>
    talks: Ints  # each one's conversation

    def take(self, chosen: Bools) -> Self:
        return type(self)(self.counts[chosen], self.talks[chosen])

    def to_record(self) -> Record:
        return Record("passages", {}, counts_to_arrays(self.counts) | {"talks": self.talks})

    @classmethod
    def from_record(cls, record: Record, vocabulary_size: int) -> Self:
        counts, talks = counts_from_arrays(record.arrays, vocabulary_size), record.arrays["talks"]
        if talks.shape != counts.shape[:1] or not len(talks):
            raise ValueError("each passage must belong to one conversation")
        return cls(counts, talks.astype(np.int32))


class Training:
    """Every word and prompt in the order heard, with a number in `talks` for its conversation."""

    def __init__(self, corpus: Corpus, vocabulary: Vocabulary):
        self.heard, self.vocabulary_size = Context(corpus, vocabulary).heard, len(vocabulary)
        self.talks = talks = conversations_of(self.heard)
        if not corpus.has_times:
            depths, long = count_within(talks), np.bincount(talks)[talks] > _LONGEST_UNTIMED
            self.talks = np.cumsum(np.where(long, depths % _UNTIMED_TALK, depths) == 0) - 1

    def unigram(self) -> Floats:
        words = self.heard.words
        counts = count_terms(np.zeros_like(words), words, (1, self.vocabulary_size))
        return collection_model(counts).astype(np.float32)

    def passages(self, length: int) -> Passages:
        """Each conversation in equal parts of about so many words."""
        words, talks, sizes = self.heard.words, self.talks, np.bincount(self.talks)
        pieces = np.maximum(np.round(sizes / length), 1).astype(np.int64)
        numbers = (np.cumsum(pieces) - pieces)[talks] + count_within(talks) * pieces[talks] // sizes[talks]
        counts = count_terms(numbers[words > END], words[words > END], (pieces.sum(), self.vocabulary_size))
        return Passages(counts, np.repeat(np.arange(len(sizes), dtype=np.int32), pieces))


def conversations_of(heard: Heard) -> Ints:
    """For each heard word, a number for its conversation."""
    opens = np.zeros(len(heard.words), np.int64)
    opens[heard.first] = 1
    return np.cumsum(opens) - 1
