"""Writes ARPA files that KenLM and PocketSphinx load."""

from functools import partial
from typing import BinaryIO

import numpy as np

from cesura.corpus.vocabulary import BEGIN, END
from cesura.formats.arpa.lines import NUMBER_BYTES, print_lines
from cesura.lm.ngram.model import NgramModel
from cesura.lm.ngram.trie import Trie
from cesura.runtime.arrays import Ints
from cesura.runtime.octets import PADDING, padded
from cesura.runtime.threads import parallel_map, spans

_LINES_PER_JOB = 1 << 15


def write_arpa(model: NgramModel, file: BinaryIO) -> None:
    trie = _loadable(model.trie)
    spellings = padded(model.vocabulary.to_array().data)
    offsets = np.append(0, np.flatnonzero(spellings[:-PADDING] == ord("\n")) + 1)
    widest = int(np.diff(offsets).max())

    def lines(order: int, span: slice) -> memoryview:
        nodes = slice(trie.starts[order - 1] + span.start, trie.starts[order - 1] + span.stop)
        ngrams = _words_of(trie, order, nodes)
        count = ngrams.shape[1]
        word_bytes = (
            ngrams.size * widest if widest < 256 else int((offsets[ngrams + 1] - offsets[ngrams]).sum())
        )
        text = np.empty(word_bytes + 2 * NUMBER_BYTES * count, np.uint8)
        size = print_lines(spellings, offsets, ngrams, trie.logprobs[nodes], trie.backoffs[nodes], text)
        return text[:size].data

    file.write(b"\\data\\\n" + b"".join(b"ngram %d=%d\n" % pair for pair in enumerate(trie.sizes, 1)))
    for order, size in enumerate(trie.sizes, 1):
        file.write(b"\n\\%d-grams:\n" % order)
        jobs = spans(size, _LINES_PER_JOB)
        file.writelines(parallel_map(partial(lines, order), jobs, f"Writing {size:,} {order}-grams"))
    file.write(b"\n\\end\\\n")


def _words_of(trie: Trie, order: int, nodes: slice) -> Ints:
    """Shape (order, nodes). A run of nodes has a run of ancestors in each order, each covering some lines."""
    ngrams = np.empty((order, nodes.stop - nodes.start), np.int32)
    ngrams[-1] = trie.words[nodes]
    first_lines = np.arange(ngrams.shape[1] + 1)
    for column in reversed(range(order - 1)):
        ends = np.array([nodes.start, nodes.stop - 1], np.int32)
        first, last = (np.searchsorted(trie.children, ends, "right") - 1).tolist()
        first_lines = first_lines.take(trie.children[first : last + 2] - nodes.start, mode="clip")
        nodes = slice(first, last + 1)
        ngrams[column] = np.repeat(trie.words[nodes], np.diff(first_lines))
    return ngrams


def _loadable(trie: Trie) -> Trie:
    """The same model, with no empty highest order and with a bigram, as other readers need."""
    while trie.order > 1 and not trie.sizes[-1] and not trie.backoffs[trie.level(trie.order - 1)].any():
        inner = trie.starts[-3]
        trie = Trie(
            trie.starts[:-1], trie.words, trie.logprobs, trie.backoffs[:inner], trie.children[: inner + 1]
        )
    if trie.order > 1:
        return trie
    fan_out = np.arange(len(trie.words)) == BEGIN
    words, logprobs = [trie.words, trie.words[[END]]], [trie.logprobs, trie.logprobs[[END]]]
    return Trie.from_levels(words, logprobs, [np.zeros_like(trie.logprobs)], [fan_out.astype(np.int32)])
