"""Concept matching: document models from PLSA or LDA, mixed with the literal ones."""

import zlib
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np

from cesura.retrieval.index import Index
from cesura.retrieval.postings import ONCE, places_in
from cesura.retrieval.queries import Queries
from cesura.retrieval.ranking import MU, Ranking, total_length
from cesura.retrieval.spellings import WORDY
from cesura.runtime.arrays import Bools, Floats, Ints
from cesura.runtime.errors import CesuraError
from cesura.runtime.threads import spans
from cesura.store.records import Record, read_record, write_record
from cesura.topics.counts import Counts, count_terms
from cesura.topics.latent import Method, Topics, fit_topics

_MOST_TOPICS = 64  # a small index gets the root of its number of passages
_SHARE = 0.3  # of the topic model in a document's model
_MOST_TERMS = 50_000
_CELLS = 1 << 21  # of terms by passages, at a time


@dataclass(frozen=True)
class Concepts:
    keys: Ints  # of the stems that have topics, ascending
    topics: Topics
    passages: Floats  # P(T_k | D), with shape (passages, topics)

    @classmethod
    def of(cls, index: Index, method: Method) -> Self:
        """Fitted on first use, and kept beside the segments until they change."""
        recipe = repr(index.manifest.parts).encode()
        path = index.path / f"{method}-{zlib.crc32(recipe):08x}.cesura"
        with suppress(CesuraError, KeyError, TypeError, ValueError, OSError):  # Absent or damaged: fit again.
            return cls._from_record(read_record(path), len(index.owners))
        keys = np.unique(
            np.concatenate([each.postings.keys[each.postings.keys >= WORDY] for each in index.segments])
        )
        keys = np.sort(keys[np.argsort(-index.frequencies(keys)[1], kind="stable")[:_MOST_TERMS]])
        size = min(round(len(index.owners) ** 0.5), _MOST_TOPICS)
        fitted = cls(keys, *fit_topics(_counts(index, keys).T.tocsr(), size, method))
        arrays = {"keys": keys, "passages": fitted.passages}
        with suppress(CesuraError):  # The index may be read-only.
            write_record(Record("concepts", {}, arrays, {"topics": fitted.topics.to_record()}), path)
        return fitted

    @classmethod
    def _from_record(cls, record: Record, passages: int) -> Self:
        found = cls(
            record.arrays["keys"], Topics.from_record(record.parts["topics"]), record.arrays["passages"]
        )
        terms, size = found.topics.terms.shape
        if found.keys.shape != (terms,) or found.passages.shape != (passages, size):
            raise ValueError("the topics are of another index")
        if not (found.passages.min() >= 0 and found.passages.max() <= 1):
            raise ValueError("the topics are not distributions")
        return found

    def scores(self, index: Index, queries: Queries) -> Floats:
        """sum_w q(w) log(P(w | D) / P(w | C)), with shape (queries, passages)."""
        prior, lengths = np.float32(MU), index.lengths.astype(np.float32)
        background = (index.frequencies(queries.keys)[0] / total_length(index)).astype(np.float32)
        shape = (len(queries), len(queries.keys))
        weights = count_terms(queries.owners, queries.terms, shape, queries.weights).tocsc()
        known, scores = np.flatnonzero(background), np.zeros((len(queries), len(lengths)), np.float32)
        for span in spans(len(known), max(_CELLS // len(lengths), 1)):
            keys, usual = queries.keys[known[span]], background[known[span], None]
            literal = (_counts(index, keys).toarray() / usual + prior) / (lengths + prior)
            rows = places_in(self.keys, keys)
            listed = rows >= 0
            topical = self.topics.terms[rows[listed]] @ self.passages.T / usual[listed]
            literal[listed] = (1 - _SHARE) * literal[listed] + _SHARE * topical
            scores += weights[:, known[span]] @ np.log(literal)
        scores[weights[:, known].count_nonzero(axis=1) == 0] = -np.inf
        return scores

    def rank(self, index: Index, queries: Queries, depth: int, grouped: bool, among: Bools | None) -> Ranking:
        passages = np.full((len(queries), max(min(depth, len(index.owners)), 1)), -1)
        best = np.full(passages.shape, -np.inf, np.float32)
        for query, scores in enumerate(self.scores(index, queries)):
            order = np.argsort(-scores, kind="stable")
            order = order[np.isfinite(scores[order]) & (True if among is None else among[order])]
            if grouped:
                order = order[index.first_of_each_recording(order)]
            order = order[:depth]
            passages[query, : len(order)], best[query, : len(order)] = order, scores[order]
        return Ranking(passages, best)


def _counts(index: Index, keys: Ints) -> Counts:
    """c(w, D), with shape (keys, passages)."""
    columns = []
    for segment, numbers in zip(index.segments, index.numbers, strict=True):
        postings = segment.postings
        terms = postings.find(keys)
        known = np.flatnonzero(terms >= 0)
        entries, sizes = postings.entries(terms[known])
        passages = numbers.take(postings.passages[entries], mode="clip")
        columns.append((known.repeat(sizes), passages, postings.counts[entries] / np.float32(ONCE)))
    rows, passages, counts = map(np.concatenate, zip(*columns, strict=True))
    return count_terms(rows, passages, (len(keys), len(index.owners)), counts)
