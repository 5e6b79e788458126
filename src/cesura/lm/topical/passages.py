"""The training text, and its conversations cut into passages that serve as documents."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cesura.corpus.table import Corpus
from cesura.corpus.vocabulary import END, Vocabulary
from cesura.lm.conversation.context import PROMPTER, Context, Heard, count_within
from cesura.runtime.arrays import Bools, Floats, Ints
from cesura.runtime.threads import spans
from cesura.store.records import Record
from cesura.topics.counts import Counts, collection_model, count_terms, counts_from_arrays, counts_to_arrays

# A text with no times that is longer than the first is taken for many conversations as long as the second.
_LONGEST_UNTIMED, _UNTIMED_TALK = 20_000, 2_000
_WORDS_AT_ONCE = 100_000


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
    """Words in the order heard. Prompts are not `spoken`. `talks` are conversations, with long texts cut."""

    def __init__(self, corpus: Corpus, vocabulary: Vocabulary):
        def listen(span: slice) -> tuple[Ints, Bools, Ints]:
            heard = Context(corpus.filter(span), vocabulary).heard
            conversations = corpus.conversation_ids[span.start] + conversations_of(heard)
            return heard.words, heard.voices != PROMPTER, conversations

        columns = zip(*map(listen, spans(len(corpus), _WORDS_AT_ONCE)), strict=True)
        self.words, self.spoken, self.conversations = map(np.concatenate, columns)
        self.vocabulary_size = len(vocabulary)
        self.talks = talks = self.conversations
        if not corpus.has_times:
            depths, long = count_within(talks), np.bincount(talks)[talks] > _LONGEST_UNTIMED
            self.talks = np.cumsum(np.where(long, depths % _UNTIMED_TALK, depths) == 0) - 1

    def unigram(self) -> Floats:
        words = self.words
        counts = count_terms(np.zeros_like(words), words, (1, self.vocabulary_size))
        return collection_model(counts).astype(np.float32)

    def passages(self, length: int) -> Passages:
        """Each conversation in equal parts of about so many words."""
        words, talks, sizes = self.words, self.talks, np.bincount(self.talks)
        pieces = np.maximum(np.round(sizes / length), 1).astype(np.int64)
        numbers = (np.cumsum(pieces) - pieces)[talks] + count_within(talks) * pieces[talks] // sizes[talks]
        counts = count_terms(numbers[words > END], words[words > END], (pieces.sum(), self.vocabulary_size))
        return Passages(counts, np.repeat(np.arange(len(sizes), dtype=np.int32), pieces))


def conversations_of(heard: Heard) -> Ints:
    """For each heard word, a number for its conversation."""
    opens = np.zeros(len(heard.words), np.int64)
    opens[heard.first] = 1
    return np.cumsum(opens) - 1
