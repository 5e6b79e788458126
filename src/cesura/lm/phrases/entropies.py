"""Do events predict words? Rose and Riccardi's measures, in bits, on held-out text."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from cesura.corpus.background import CLASSES
from cesura.corpus.vocabulary import END, Vocabulary
from cesura.lm.phrases.acquiring import MOST_PHRASES, acquire, log_likelihood
from cesura.lm.phrases.book import NO_TOKENS, Phrasebook
from cesura.lm.phrases.tokens import utterance_bounds
from cesura.lm.steps import Steps
from cesura.runtime.arrays import Ints
from cesura.runtime.threads import parallel_map

_BIT = np.log(2)
_FEWEST_WORDS = 10  # after a class of event, for its information to be worth reporting


@dataclass(frozen=True, eq=False)
class Texts:
    """Tables of `utterance` and `token`. Event class i is the token `words + i`; fillers are events here."""

    train: pl.DataFrame
    dev: pl.DataFrame
    test: pl.DataFrame
    words: int

    def seen(self, classes: Collection[str]) -> list[str]:
        """Those of the classes that the training text holds."""
        return [name for name in classes if self.words + CLASSES.index(name) in self.train["token"]]

    def keeping(self, classes: Sequence[str]) -> list[Steps]:
        """Each text, with `classes[i]` as the token `words + i`, and the other events dropped."""
        renumbered = np.append(np.arange(self.words), np.full(len(CLASSES), -1))
        for token, name in enumerate(classes, self.words):
            renumbered[self.words + CLASSES.index(name)] = token
        tables = (
            t.with_columns(token=renumbered[t["token"].to_numpy()]) for t in (self.train, self.dev, self.test)
        )
        kept = (table.filter(pl.col("token") >= 0) for table in tables)
        return [Steps(table["token"].to_numpy(), utterance_bounds(table)) for table in kept]


def tokenised(stream: pl.DataFrame, vocabulary: Vocabulary, numbers: Collection[str]) -> pl.DataFrame:
    """An `event_stream` as a table for `Texts`, with one token for all numbers, and no wordless utterance."""
    stream = stream.filter(pl.col("event").is_null().any().over("utterance"))
    types = stream["word"].unique()
    ids = vocabulary.lookup(types.to_list())
    ids = np.where(types.is_in(list(numbers)), len(vocabulary), np.where(ids > END, ids, 0))
    event = pl.col("event").cast(pl.Enum(CLASSES)).to_physical().cast(pl.Int64) + len(vocabulary) + 1
    word = pl.col("word").replace_strict(types, ids, return_dtype=pl.Int64)
    return stream.select("utterance", token=pl.coalesce(event, word))


def _entropy(book: Phrasebook, text: Steps, given: Ints = NO_TOKENS) -> float:
    predicted = len(text.targets) - np.isin(text.ids, given).sum()
    return float(-log_likelihood(book, text, given) / predicted / _BIT)


def _fitted(texts: Texts, classes: Sequence[str], most: int) -> tuple[Phrasebook, Steps]:
    train, dev, test = texts.keeping(classes)
    return acquire(train, dev, np.arange(texts.words + len(classes)) > END, 2, most), test


def entropy_row(texts: Texts, *, phrases: bool) -> dict[str, Any]:
    """H(W) without events; H(W' | d) a token, with events as tokens; and H(W | d) a word, given them."""
    fit = partial(_fitted, texts, most=MOST_PHRASES * phrases)
    plain, full = parallel_map(fit, [[], texts.seen(CLASSES)])
    without, as_tokens = _entropy(*plain), _entropy(*full)
    given = _entropy(*full, np.arange(texts.words, full[0].tokens))
    return {
        "H": without,
        "H_events_as_tokens": as_tokens,
        "G": without - as_tokens,
        "H_given_events": given,
        "I": without - given,
        "phrases": len(plain[0].phrases),
        "phrases_with_events": len(full[0].phrases),
    }


def class_row(texts: Texts, name: str, without: float) -> dict[str, Any]:
    """`without` is the word bigram's H(W). A measure is None where the class is too rare to give it."""
    token, (train, _, test) = texts.words + CLASSES.index(name), texts.keeping(CLASSES)
    following = train.targets[train.places[train.ids == token] + 1]
    if not len(following):
        return dict.fromkeys(("I", "G", "KL"))
    shares = np.unique(following, return_counts=True)[1] / len(following)
    return {
        "I": _information(train, test, token, texts.words),
        "G": without - _entropy(*_fitted(texts, [name], 0)) if token in test.ids else None,
        "KL": float(np.log2(len(shares)) + shares @ np.log2(shares)),
    }


def _words_after(text: Steps, token: int, words: int) -> Ints:
    """The next word after each such event, other events aside; each word once."""
    targets = text.targets
    others = np.flatnonzero(targets < words)
    following = targets[others[np.unique(np.searchsorted(others, np.flatnonzero(targets == token)))]]
    return following[following != END]


def _information(train: Steps, test: Steps, token: int, words: int) -> float | None:
    """H(W) - H(W | d) over the test words after d. P(w | d) backs off to the unigram, by Witten-Bell."""
    seen, fresh = _words_after(train, token, words), _words_after(test, token, words)
    if min(len(seen), len(fresh)) < _FEWEST_WORDS:
        return None
    unigram = np.bincount(train.ids[train.ids < words], minlength=words) + 0.5
    counts, kinds = np.bincount(seen, minlength=words), len(np.unique(seen))
    unigram /= unigram.sum()
    return float(np.log2((counts + kinds * unigram) / (len(seen) + kinds) / unigram)[fresh].mean())
