"""Learned salience: what a person's account of the recording would say, and which sentences they would pick.

Three small logistic models, fitted by `python -m benchmarks summaries:fit`. They know no content word.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from cesura.retrieval.summaries.sentences import CHATTER, CONTENT, GRAMMAR, LINK, Sentences
from cesura.runtime.arrays import Floats, Ints

Features = dict[str, Floats]
_USUAL_TERMS = 5000


@dataclass(frozen=True)
class Coefficients:
    """In `terms` and `pairs`, `mention` multiplies the log of k, in P(the account has it k times or more)."""

    terms: dict[str, float]
    pairs: dict[str, float]
    sentences: dict[str, float]
    # Chosen on dev, against the worth of a content term.
    pair_worth: float = 3.0
    closed_class_worth: float = 0.5
    sentence_weight: float = 0.2


FITTED = Coefficients(
    terms={
        "bias": -4.95,
        "link": 2.64,
        "grammar": 0.52,
        "chatter": -2.2,
        "count": 1.42,
        "recording": -0.58,
        "letters": 1.19,
        "compound": 0.38,
        "amid_chatter": -2.76,
        "mention": -2.08,
    },
    pairs={
        "bias": -1.4,
        "count": 1.07,
        "term_odds": 0.59,
        "term_counts": -0.6,
        "content": 0.9,
        "mention": -2.19,
    },
    sentences={
        "words": 0.82,
        "complete": 0.29,
        "holds_floor": 0.18,
        "bias": -3.13,
        "content": 1.73,
        "chatter": -1.59,
        "repeats": -1.27,
    },
)


def log_odds(features: Features, coefficients: dict[str, float]) -> Floats:
    return np.column_stack(list(features.values())) @ [coefficients.get(name, 0) for name in features]


@dataclass(frozen=True)
class Pairs:
    """Terms that follow one another inside a sentence."""

    owners: Ints  # for each occurrence, its sentence
    ids: Ints  # and its pair
    first: Ints  # for each pair, its terms
    second: Ints


def pairs_of(sentences: Sentences) -> Pairs:
    ids, owners, terms = sentences.ids, sentences.owners, len(sentences.terms)
    inside = np.flatnonzero(owners[1:] == owners[:-1])
    keys, pairs = np.unique(ids[inside] * terms + ids[inside + 1], return_inverse=True)
    return Pairs(owners[inside], pairs, *np.divmod(keys, terms))


def term_features(sentences: Sentences, focus: Floats) -> Features:
    ids, content = sentences.ids, sentences.classes == CONTENT
    counts = np.bincount(ids)

    def usual(values: Floats) -> Floats:
        """A content term's mean over its occurrences, and one imagined average one."""
        return content * (np.bincount(ids, values) + values.mean()) / (counts + 1)

    neighbours = np.roll(sentences.is_content, 1).astype(float) + np.roll(sentences.is_content, -1)
    return {
        "bias": np.ones(len(counts)),
        "link": sentences.classes == LINK,
        "grammar": sentences.classes == GRAMMAR,
        "chatter": sentences.classes == CHATTER,
        "count": np.log(np.bincount(ids, focus[sentences.owners])),
        "recording": np.full(len(counts), np.log(focus[sentences.owners].sum() / _USUAL_TERMS)),
        "letters": content * np.log1p([min(len(term), 10) for term in sentences.terms]),
        "compound": usual(neighbours),
        "amid_chatter": usual(sentences.share(sentences.classes[ids] == CHATTER)[sentences.owners]),
    }


def pair_features(
    sentences: Sentences, pairs: Pairs, focus: Floats, terms: Features, odds: Floats
) -> Features:
    content = sentences.classes == CONTENT
    return {
        "bias": np.ones(len(pairs.first)),
        "count": np.log(np.bincount(pairs.ids, focus[pairs.owners])),
        "term_odds": odds[pairs.first] + odds[pairs.second],
        "term_counts": terms["count"][pairs.first] + terms["count"][pairs.second],
        "content": content[pairs.first] & content[pairs.second],
    }


def sentence_features(sentences: Sentences) -> Features:
    speaker = pl.col("speaker")
    table = sentences.table.select(
        words=pl.col("size").log(),
        complete=pl.col("complete"),
        holds_floor=pl.sum_horizontal(speaker.eq_missing(speaker.shift(step)) for step in (-1, 1)),
    )
    return {name: table[name].to_numpy().astype(float) for name in table.columns} | {
        "bias": np.ones(len(sentences)),
        "content": sentences.share(sentences.is_content),
        "chatter": sentences.share(sentences.classes[sentences.ids] == CHATTER),
        "repeats": sentences.share(_mentions(sentences.owners, sentences.ids) > 1),
    }


class Coverage:
    """How many more of the account's terms and pairs each candidate is expected to match."""

    def __init__(self, sentences: Sentences, focus: Floats, fitted: Coefficients):
        pairs, features = pairs_of(sentences), term_features(sentences, focus)
        odds = log_odds(features, fitted.terms)
        pair_odds = log_odds(pair_features(sentences, pairs, focus, features, odds), fitted.pairs)
        worth = np.where(sentences.classes == CONTENT, 1, fitted.closed_class_worth)
        pair_worth = fitted.pair_worth * np.maximum(worth[pairs.first], worth[pairs.second])
        self._worth = np.append(worth, pair_worth)
        self._against = np.exp(-np.append(odds, pair_odds))
        self._decay = -np.repeat(
            [fitted.terms["mention"], fitted.pairs["mention"]], [len(odds), len(pair_odds)]
        )
        self._owners = np.append(sentences.owners, pairs.owners)
        self._items = np.append(sentences.ids, len(odds) + pairs.ids)
        self._mentions = _mentions(self._owners, self._items)
        self._said, self._size = np.zeros(len(self._worth)), len(sentences)

    def restrict(self, candidates: Ints) -> None:
        """From here on, sentences are numbered by their place among the sorted `candidates`."""
        kept = np.isin(self._owners, candidates)
        self._owners, self._size = np.searchsorted(candidates, self._owners[kept]), len(candidates)
        self._items, self._mentions = self._items[kept], self._mentions[kept]

    def gains(self) -> Floats:
        items = self._items
        against = self._against[items] * (self._said[items] + self._mentions) ** self._decay[items]
        return np.bincount(self._owners, self._worth[items] / (1 + against), self._size).astype(float)

    def take(self, candidate: int) -> None:
        np.add.at(self._said, self._items[self._owners == candidate], 1)


def _mentions(owners: Ints, items: Ints) -> Ints:
    """For each occurrence, how many times its sentence has had the item, this time included."""
    keys = owners * (items.max() + 1) + items
    order = np.argsort(keys, kind="stable")
    mentions = np.empty_like(order)
    mentions[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order]) + 1
    return mentions
