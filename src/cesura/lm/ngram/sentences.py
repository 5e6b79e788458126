"""Batch scoring of strings and plain text."""

from collections.abc import Iterable, Sequence

import numpy as np

from cesura.corpus.lexicon import LINE_END, NOT_LISTED, Lexicon, Tokens
from cesura.corpus.splitting import split_lines
from cesura.corpus.vocabulary import BEGIN, END, UNKNOWN, Vocabulary
from cesura.lm.ngram.scoring import match, word_logprobs
from cesura.lm.ngram.text import read_stream
from cesura.lm.ngram.trie import Trie
from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.errors import CesuraError
from cesura.runtime.kernels import kernel
from cesura.runtime.threads import parallel_map, spans

_SENTENCES_PER_JOB = 8192


class SentenceScorer:
    def __init__(self, vocabulary: Vocabulary, trie: Trie):
        self.vocabulary, self.trie = vocabulary, trie
        self.lexicon = Lexicon(vocabulary.to_array().data)
        if len(self.lexicon) != len(vocabulary):
            raise CesuraError("the model's vocabulary repeats a word or holds white space; train it again")

    def totals(self, sentences: Sequence[str], bos: bool, eos: bool) -> Floats:
        def total(span: slice) -> Floats:
            stream, openings = self.stream(sentences[span], eos)
            nodes = match(self.trie, stream, unheard=None if bos else openings)
            return np.add.reduceat(word_logprobs(self.trie, nodes), openings)

        return np.concatenate([[], *parallel_map(total, spans(len(sentences), _SENTENCES_PER_JOB))])

    def stream(self, sentences: Sequence[str], eos: bool) -> tuple[Ints, Ints]:
        """The sentences' stream, and where each one's `<s>` stands in it."""
        ids = self._ids(split_lines(sentences))
        stream, openings = np.empty(len(ids) + len(sentences), np.int32), np.empty(len(sentences), np.int64)
        return stream[: _frame(ids, eos, stream, openings)], openings

    def encode(self, blocks: Iterable[bytes]) -> tuple[Ints, Ints]:
        """The ids and bounds that the text would have as a `Corpus`."""
        column, types = read_stream(blocks, np.empty(1 << 22, np.int32))
        stream, ids = column[:], self._ids(types.tokens())
        ids[ids <= END] = UNKNOWN
        openings = np.flatnonzero(stream == BEGIN)
        bounds = np.append(openings, len(stream)) - 2 * np.arange(len(openings) + 1)
        return ids[stream[(stream != BEGIN) & (stream != END)]], bounds

    def _ids(self, tokens: Tokens) -> Ints:
        """As `Vocabulary.lookup`, which is asked only about the distinct words with no exact entry."""
        ids = self.lexicon.find(tokens)
        if len(unlisted := np.flatnonzero(ids == NOT_LISTED)) and self.vocabulary.folds:
            types = Lexicon()
            indices = types.add(tokens[unlisted])
            ids[unlisted] = self.vocabulary.lookup(types.spellings.tobytes().decode().split("\n"))[indices]
        return ids


@kernel
def _frame(ids: Ints, eos: bool, stream: Ints, openings: Ints) -> int:
    """Unlike training, this keeps empty sentences. One that ends in a literal `</s>` gets no second."""
    length = token = 0
    for sentence in range(len(openings)):
        openings[sentence], stream[length] = length, BEGIN
        length += 1
        while ids[token] != LINE_END:
            stream[length] = max(ids[token], UNKNOWN)
            length, token = length + 1, token + 1
        token += 1
        if eos and stream[length - 1] != END:
            stream[length] = END
            length += 1
    return length
