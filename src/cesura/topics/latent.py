"""PLSA and LDA: P(w | D) = sum_k P(w | T_k) P(T_k | D).

Both alternate one step: share each count among the topics, then add up the shares, by document or by term.
PLSA (Hofmann, 1999) shares by the probabilities themselves. LDA (Blei, Ng and Jordan, 2003) is fitted by
variational Bayes, which shares by exp(E[log p]) under Dirichlet posteriors.
"""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.kernels import vector_kernel
from cesura.runtime.progress import track
from cesura.runtime.threads import job_count, parallel_map
from cesura.store.records import Record
from cesura.topics.counts import Counts

Method = Literal["plsa", "lda"]
_PRIORS = {"plsa": (0.1, 0.01), "lda": (0.5, 0.03)}  # counts added to each topic of a document; of a term
_THREADED_CELLS = 1 << 22


@dataclass(frozen=True)
class Topics:
    method: Method
    terms: Floats  # P(w | T_k): float32 with shape (terms, topics)
    prior: float  # the count added to each topic of a document

    def fold_in(self, counts: Counts, passes: int = 20) -> Floats:
        """P(T_k | D) for new documents or queries, with shape (documents, topics)."""
        shares = np.ones((counts.shape[0], self.terms.shape[1]), np.float32)
        _update(counts, shares, self.terms, self.prior, self.method == "lda", passes)
        return shares / shares.sum(axis=1, keepdims=True)

    def to_record(self) -> Record:
        return Record(self.method, {"prior": self.prior}, {"terms": self.terms})

    @classmethod
    def from_record(cls, record: Record) -> Self:
        terms, prior = record.arrays["terms"], float(record.settings["prior"])
        if record.kind not in _PRIORS or terms.ndim != 2 or terms.dtype != np.float32 or not terms.size:
            raise ValueError("the topics are not a table of probabilities")
        if not (0 < prior < 1e6 and terms.min() >= 0 and np.allclose(terms.sum(0, float), 1, atol=1e-3)):
            raise ValueError("the topics are not distributions")
        return cls("lda" if record.kind == "lda" else "plsa", terms, prior)


def fit_topics(
    counts: Counts, size: int, method: Method = "plsa", *, passes: int = 50, seed: int = 0
) -> tuple[Topics, Floats]:
    """`size` topics, and P(T_k | D) for the documents, with shape (documents, topics)."""
    random, by_term = np.random.default_rng(seed), counts.T.tocsr()
    documents = np.ones((counts.shape[0], size), np.float32)
    terms = 1 + random.random((counts.shape[1], size), np.float32)
    for done in track(range(passes), f"Fitting {method.upper()}", passes):
        # From a random start variational Bayes drops topics too soon, so it starts from PLSA's steps.
        bayes = method == "lda" and done >= passes // 2
        (prior, term_prior), totals = _PRIORS["lda" if bayes else "plsa"], terms.sum(axis=0)
        _update(counts, documents, _weights(terms, bayes) / totals, prior, bayes, 2)
        _update(by_term, terms, _weights(documents, bayes) / totals, term_prior, bayes, 1)
    topics = Topics(method, (terms / terms.sum(axis=0, dtype=float)).astype(np.float32), _PRIORS[method][0])
    return topics, documents / documents.sum(axis=1, keepdims=True)


def _weights(shares: Floats, bayes: bool) -> Floats:
    if not bayes:
        return shares
    weights = np.empty_like(shares)
    exp_digamma(shares.reshape(-1), weights.reshape(-1))
    return weights


def _update(counts: Counts, own: Floats, other: Floats, prior: float, bayes: bool, steps: int) -> None:
    """Re-estimate each row of `own` in place. Rows are independent, so threads cannot change the result."""
    if other.shape[0] != counts.shape[1]:
        raise ValueError("the counts and the topics have different terms")
    starts, columns = counts.indptr.astype(np.int64), counts.indices.astype(np.int32, copy=False)
    values = counts.data.astype(np.float32, copy=False)
    parts = job_count() if counts.nnz * own.shape[1] > _THREADED_CELLS else 1
    cuts = [*np.searchsorted(starts, np.arange(parts) * counts.nnz // parts).tolist(), len(own)]

    def update(part: int) -> None:
        first, stop = cuts[part : part + 2]
        work = np.empty((2, own.shape[1]), np.float32)
        _share(starts[first : stop + 1], columns, values, own[first:stop], other, prior, bayes, steps, work)

    list(parallel_map(update, range(parts)))


@vector_kernel
def exp_digamma(values: Floats, results: Floats) -> None:
    """exp(digamma(x)), within 0.3% from x = 0.1: a series at x + 2, times exp(-1/x - 1/(x + 1))."""
    one = np.float32(1)
    for index in range(len(values)):
        x = values[index]
        shifted = x + np.float32(1.5)
        step = (one / x + one / (x + one)) * np.float32(1 / 64)
        growth = one + step * (one + step * (np.float32(1 / 2) + step * np.float32(1 / 6)))
        shrink = one / min(growth, np.float32(1.9))
        for _ in range(6):
            shrink *= shrink
        results[index] = (shifted + one / (np.float32(24) * shifted)) * shrink


@vector_kernel
def _share(
    starts: Ints,
    columns: Ints,
    values: Floats,
    own: Floats,
    other: Floats,
    prior: float,
    bayes: bool,
    steps: int,
    work: Floats,
) -> None:
    weights, sums, size = work[0], work[1], own.shape[1]
    for row in range(len(own)):
        for _ in range(steps):
            for topic in range(size):
                weights[topic], sums[topic] = own[row, topic], 0
            if bayes:
                exp_digamma(own[row], weights)
            for cell in range(starts[row], starts[row + 1]):
                column, total = np.uint32(columns[cell]), np.float32(1e-30)
                for topic in range(size):
                    total += weights[topic] * other[column, topic]
                ratio = values[cell] / total
                for topic in range(size):
                    sums[topic] += ratio * other[column, topic]
            for topic in range(size):
                own[row, topic] = np.float32(prior) + weights[topic] * sums[topic]
