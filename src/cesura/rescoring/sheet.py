"""`Sheet`: every source's scores for a set of lists, and the totals under any weights."""

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from cesura.hypotheses.alternatives import Alternatives
from cesura.lm.ngram.model import NgramModel
from cesura.lm.protocol import Model
from cesura.rescoring.scoring import Columns, given_columns, ngram_columns
from cesura.rescoring.weights import RERANKER, Weights
from cesura.runtime.cluster import cluster_map

if TYPE_CHECKING:
    from cesura.rescoring.batches import Batch
    from cesura.rescoring.reranker import Reranker


class Sheet:
    """`cut` makes the batches. N-grams need none, so they never wait for the slower modules to load."""

    def __init__(self, lists: Alternatives, models: Mapping[str, Any], cut: "Callable[[], list[Batch]]"):
        self.lists, self.columns, self._cut = lists, given_columns(lists), cut
        self._walkers: dict[str, Model] = {}
        self._walked = False
        for name, model in models.items():
            if isinstance(model, NgramModel):
                self.columns |= ngram_columns(name, model, lists)
            elif isinstance(model, Model):
                self._walkers[name] = model
            else:
                from cesura.rescoring.walking import pretrained_scores

                self._add(name, partial(pretrained_scores, model))

    @cached_property
    def _batches(self) -> "list[Batch]":
        return self._cut()

    def add_reranker(self, reranker: "Reranker") -> None:
        self._add(RERANKER, partial(_rerank, reranker))

    def _add(self, name: str, score: "Callable[[Batch], np.ndarray]") -> None:
        self.columns[name] = column = np.empty(self.lists.hypotheses.height)
        for batch, scores in zip(self._batches, cluster_map(score, self._batches, name), strict=True):
            column[batch.rows] = scores

    def first_pass(self) -> Columns:
        """All the columns, with the first pass's best as the history."""
        if not self._walked:
            self.columns, self._walked = self.walked({}, 1), True
        return self.columns

    def walked(self, weights: Weights, passes: int) -> Columns:
        """All the columns, with the history that these weights choose."""
        if not self._walkers:
            return self.columns
        from threadpoolctl import threadpool_limits

        from cesura.rescoring.walking import walk

        jobs = [
            (batch, {name: values[batch.rows] for name, values in self.columns.items()}, self._walked)
            for batch in self._batches
        ]
        columns: Columns = {}
        with threadpool_limits(1, "blas"):
            found = list(cluster_map(partial(walk, self._walkers, weights, passes), jobs, "Rescoring"))
        for batch, part in zip(self._batches, found, strict=True):
            for name, values in part.items():
                columns.setdefault(name, np.empty(self.lists.hypotheses.height))[batch.rows] = values
        return columns


def _rerank(reranker: "Reranker", batch: "Batch") -> np.ndarray:
    return reranker.score(batch.lists)
