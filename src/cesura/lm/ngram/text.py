"""Plain text to a stream of ids, a block at a time."""

from collections.abc import Iterable

import numpy as np

from cesura.corpus.lexicon import LINE_END, Lexicon, Tokens
from cesura.corpus.splitting import split_text
from cesura.corpus.vocabulary import BEGIN, END, MARKERS
from cesura.lm.ngram.columns import Appender, Column
from cesura.lm.ngram.trie import MAX_NODES
from cesura.runtime.arrays import Ints
from cesura.runtime.errors import CesuraError
from cesura.runtime.kernels import kernel
from cesura.runtime.threads import parallel_map


def read_stream(blocks: Iterable[bytes], column: Column) -> tuple[Column, Lexicon]:
    """Each block ends at white space, and each text in a line feed. Ids follow first appearance."""

    def prepare(block: bytes) -> tuple[Tokens, Ints]:
        tokens = split_text(block)[:-1]  # Splitting adds a line end, and this line may go on.
        return tokens, tokens.keys()

    lexicon, stream, inside = Lexicon(" ".join(MARKERS).encode()), Appender(column), False
    for tokens, keys in parallel_map(prepare, blocks, "Reading megabytes of text"):
        framed = np.empty(2 * len(keys), np.int32)
        length, inside = _frame(lexicon.add(tokens, keys), inside, framed)
        stream.append(framed[:length])
        if stream.length > MAX_NODES:
            raise CesuraError(f"the text has over {MAX_NODES:,} tokens; train on parts, and `mix` them")
    return stream.finish(), lexicon


@kernel
def _frame(ids: Ints, inside: bool, stream: Ints) -> tuple[int, bool]:
    """A line's end or a literal marker closes the utterance, if one is open; a word opens one."""
    length = 0
    for word in ids:
        closes = (word == LINE_END) | (word == BEGIN) | (word == END)
        stream[length] = END if closes else BEGIN
        length += closes == inside
        stream[length] = word
        length += not closes
        inside = not closes
    return length, inside
