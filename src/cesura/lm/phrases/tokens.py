"""What a phrase model reads: a token for each word, word class and class of event."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from cesura.acoustic.english.numbers import spoken_forms
from cesura.corpus.vocabulary import END, MARKERS, Vocabulary
from cesura.lm.steps import Steps
from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.ragged import bounds_of
from cesura.store.records import Record

NUMBER = "number"
_NUMERAL = r"^[$£€]?\d[\d.,:]*%?$"
_PRIOR_COUNT = 0.5


def number_words(words: pl.Series, language: str) -> list[str]:
    """Those of the words that are numerals, or English words for numbers."""
    values = [*range(20), *range(20, 101, 10), 10**3, 10**6, 10**9] if language == "en" else []
    spoken = [word for value in values for word in spoken_forms(str(value))[0]]
    types = words.unique().sort()
    return types.filter(types.str.to_lowercase().is_in(spoken) | types.str.contains(_NUMERAL)).to_list()


def utterance_bounds(stream: pl.DataFrame) -> Ints:
    return bounds_of(stream["utterance"].rle().struct.field("len").to_numpy())


@dataclass(frozen=True, eq=False)
class Tokens:
    """A *member* is a word of the vocabulary, or after those a label of an event that is no word."""

    vocabulary: Vocabulary
    labels: list[str]
    names: list[str]  # of the tokens: a word, a <class> or an [event]
    of: Ints  # each member's token
    shares: Floats  # log P(member | its token)

    @classmethod
    def fit(
        cls, vocabulary: Vocabulary, ids: Ints, classes: Mapping[str, Collection[str]], events: pl.DataFrame
    ) -> Self:
        """`ids` is the training text, and `events` its rows that are no words. A word's first class wins."""
        keys = [("", word) for word in vocabulary.words]
        for name, members in reversed(list(classes.items())):
            for word in vocabulary.lookup(list(members)).tolist():
                if word > END:
                    keys[word] = ("<>", name)
        seen = events.group_by("word").agg(pl.col("event").min(), pl.len()).sort("word")
        keys += [("[]", name) for name in seen["event"]]
        numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
        of = np.array([numbers[key] for key in keys])
        counts = np.append(np.bincount(ids, minlength=len(vocabulary)), seen["len"]) + _PRIOR_COUNT
        names = [f"{marks[:1]}{name}{marks[1:]}" for marks, name in numbers]
        shares = np.log(counts / np.bincount(of, counts)[of])
        return cls(vocabulary, seen["word"].to_list(), names, of, shares)

    @cached_property
    def events(self) -> Ints:
        return np.unique(self.of[len(self.vocabulary) :])

    def text(self, stream: pl.DataFrame, ids: Ints) -> Steps:
        """From an `event_stream` and its corpus's word ids. An event that has no token is dropped."""
        known = {self.names[token][1:-1]: token for token in self.events.tolist()}
        event = pl.col("event").replace_strict(known, default=None, return_dtype=pl.Int64)
        words = pl.Series(self.of[ids], dtype=pl.Int64).gather(stream["position"])
        stream = stream.select("utterance", token=pl.coalesce(words, event)).drop_nulls()
        return Steps(stream["token"].to_numpy(), utterance_bounds(stream))

    def to_record(self) -> Record:
        arrays = {"names": np.frombuffer("\n".join(self.names).encode(), np.uint8)}
        return Record("tokens", {"labels": self.labels}, arrays | {"of": self.of, "shares": self.shares})

    @classmethod
    def from_record(cls, record: Record, vocabulary: Vocabulary) -> Self:
        labels = list(map(str, record.settings["labels"]))
        names = record.arrays["names"].tobytes().decode().split("\n")
        size = len(vocabulary) + len(labels)
        of, shares = record.arrays["of"].astype(np.int64).reshape(size), record.arrays["shares"].reshape(size)
        words, events = of[len(MARKERS) : len(vocabulary)], of[len(vocabulary) :]
        sound = of[: len(MARKERS)].tolist() == [0, 1, 2] and not np.isin(words, events).any()
        sound = sound and (of[len(MARKERS) :] > END).all() and of.max() < len(names)
        if not (sound and (shares <= 0).all() and np.isfinite(shares).all()):
            raise ValueError("the tokens do not fit the vocabulary")
        return cls(vocabulary, labels, names, of, shares)
