"""Text to tokens, cut at every kind of white space, as `str.split` cuts it."""

from collections.abc import Sequence

import numpy as np

from cesura.corpus.lexicon import Tokens

_WIDE_SPACES = "\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))


def split_text(content: bytes) -> Tokens:
    """From UTF-8."""
    if not content.isascii():
        text = content.decode(errors="surrogatepass")
        for space in _WIDE_SPACES:
            text = text.replace(space, " ")
        content = text.encode(errors="replace")
    return Tokens.split(content)


def split_lines(lines: Sequence[str]) -> Tokens:
    """Each string is one line, even if it holds line feeds."""
    tokens = split_text("\n".join(lines).encode(errors="replace"))
    if count_lines(tokens) > max(len(lines), 1):
        return split_lines([line.replace("\n", " ") for line in lines])
    return tokens


def count_lines(tokens: Tokens) -> int:
    return len(tokens.lengths) - int(np.count_nonzero(tokens.lengths))
