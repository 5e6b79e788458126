"""Many short texts as one array of word ids."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cesura.corpus.lexicon import LINE_END, Lexicon, Tokens
from cesura.corpus.splitting import count_lines, split_lines, split_text
from cesura.hypotheses.hypothesis import spoken_form
from cesura.runtime.arrays import Ints
from cesura.runtime.kernels import kernel
from cesura.runtime.ragged import bounds_of
from cesura.runtime.threads import parallel_map, spans

_TEXTS_A_BLOCK = 4096
_DROPPED = -1


@dataclass(frozen=True, eq=False)
class Words:
    """Text i is `ids[bounds[i] : bounds[i + 1]]`, and each id indexes `types`."""

    types: list[str]
    ids: Ints  # int32
    bounds: Ints  # int64

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, text: int) -> list[str]:
        return [self.types[word] for word in self.ids[self.bounds[text] : self.bounds[text + 1]].tolist()]

    @property
    def sizes(self) -> Ints:
        return np.diff(self.bounds)

    def take(self, texts: Ints) -> "Words":
        bounds = bounds_of(self.sizes[texts])
        ids = np.empty(bounds[-1], np.int32)
        _gather(self.ids, self.bounds[texts], bounds, ids)
        return Words(self.types, ids, bounds)

    def squeeze(self, texts: Ints) -> "Words":
        """`take` for rising `texts`, in the memory of these words, which are spoilt."""
        bounds = bounds_of(self.sizes[texts])
        _gather(self.ids, self.bounds[texts], bounds, self.ids)
        return Words(self.types, self.ids[: bounds[-1]], bounds)

    def like(self, other: "Words") -> "Words":
        """The same texts, with ids that agree with those of `other`."""
        if self.types[: len(other.types)] == other.types:
            return self
        places = {word: place for place, word in enumerate(other.types)}
        table = np.array([places.setdefault(word, len(places)) for word in self.types], np.int32)
        return Words(list(places), table[self.ids], self.bounds)


class Splitter:
    """Splits at white space, and knows each token by its `form`. One whose form is empty is dropped."""

    def __init__(self, form: Callable[[str], str] = spoken_form):
        self.form, self._lexicon, self._spelled_bytes = form, Lexicon(), 0
        self._fold = str.lower if form("A") == "a" else str  # which is all that a form does to a plain word
        self._places = {"": _DROPPED}
        self._table = bytearray()  # the place of each token's form, as int32

    def split(self, blocks: Iterable[Tokens]) -> Words:
        """A text for each line. The ids of successive calls agree."""
        kept, bounds = bytearray(), [np.zeros(1, np.int64)]  # A bytearray grows without being copied.
        for tokens in blocks:
            ids = self._lexicon.add(tokens)
            self._spell_new_tokens()
            ends = np.empty(len(ids), np.int64)
            words, lines = _respell(ids, np.frombuffer(self._table, np.int32), ends)
            bounds.append(ends[:lines] + len(kept) // 4)
            kept += ids[:words].data
        return Words(list(self._places)[1:], np.frombuffer(kept, np.int32), np.concatenate(bounds))

    def _spell_new_tokens(self) -> None:
        spellings, places = self._lexicon.spellings, self._places
        if new := spellings[self._spelled_bytes :].tobytes().decode():
            pairs = zip(new.split("\n"), self._fold(new).split("\n"), strict=True)
            forms = [
                word if word.isalnum() and token.isascii() else self.form(token) for token, word in pairs
            ]
            found = [places.setdefault(form, len(places) - 1) for form in forms]
            self._table += np.array(found, np.int32).data
            self._spelled_bytes = len(spellings) + 1


def spoken_words(texts: Any, form: Callable[[str], str] = spoken_form) -> Words:
    """The words of a list or Series of strings, as models spell them, without noises. None has no words."""
    return Splitter(form).split(token_blocks(texts))


def token_blocks(texts: Any) -> Iterator[Tokens]:
    return parallel_map(_tokens, [texts[span] for span in spans(len(texts), _TEXTS_A_BLOCK)])


def _tokens(texts: Any) -> Tokens:
    if not isinstance(texts, Sequence):  # Polars joins a Series faster than Python could.
        tokens = split_text(texts.fill_null("").str.join("\n").cast(bytes).item())
        if count_lines(tokens) == len(texts):
            return tokens
    return split_lines([text or "" for text in texts])


@kernel
def _respell(ids: Ints, table: Ints, ends: Ints) -> tuple[int, int]:
    words = lines = 0
    for token in range(len(ids)):
        if ids[token] == LINE_END:
            ends[lines] = words
            lines += 1
        else:
            ids[np.uint64(words)] = word = table[np.uint32(ids[token])]
            words += word != _DROPPED
    return words, lines


@kernel
def _gather(source: Ints, starts: Ints, bounds: Ints, ids: Ints) -> None:
    for text in range(len(starts)):
        shift = starts[text] - bounds[text]
        for place in range(bounds[text], bounds[text + 1]):
            ids[np.uint64(place)] = source[np.uint64(place + shift)]
