"""Paths that a new n-gram likes, however deep in a lattice the first pass left them."""

from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np
import polars as pl

from cesura.decode.expand import rescore_lattice
from cesura.hypotheses.alternatives import Alternatives
from cesura.hypotheses.hypothesis import Hypothesis
from cesura.hypotheses.lattice import Lattice
from cesura.hypotheses.nbest import NBestLists
from cesura.hypotheses.paths import best_paths
from cesura.lm.ngram.model import NgramModel
from cesura.rescoring.scoring import ngram_columns
from cesura.runtime.cluster import cluster_map
from cesura.runtime.errors import CesuraError
from cesura.runtime.progress import log
from cesura.runtime.threads import spans

_LATTICES_A_BATCH = 64


def with_favourites(lists: Alternatives, ngram: NgramModel, count: int) -> Alternatives:
    """Add the best paths under the mean of the old and new language scores. They keep their old scores."""
    lattices = lists.lattices or []
    batches = [lattices[span] for span in spans(len(lattices), _LATTICES_A_BATCH)]
    searched = cluster_map(partial(_favourites, ngram, count), batches, "Searching lattices")
    found = list(chain.from_iterable(searched))
    if crowded := sum(not each for each in found):
        log.warning(
            "%d lattice(s) are too large to search with the n-gram; their best paths are used", crowded
        )
    rows = np.flatnonzero([bool(each) for each in found])
    if not len(rows):
        return lists
    extra = Alternatives.tidy(
        NBestLists(lists.utterances[rows], NBestLists.of([], filter(None, found)).hypotheses)
    )
    owners, mean = rows[extra.owners], extra.hypotheses["language"].to_numpy()
    change = ngram_columns("new", ngram, extra)["new"] - mean
    weights = np.array([lattice.lm_weight for lattice in lattices])[owners]
    table = extra.hypotheses.with_columns(
        utterance=owners.astype(np.uint32), score=pl.col("score") - weights * change, language=mean - change
    )
    joined = replace(lists, hypotheses=pl.concat([lists.hypotheses, table], how="diagonal"))
    return Alternatives.tidy(joined, lists.lattices, lists.scale)


def _favourites(ngram: NgramModel, count: int, lattices: list[Lattice]) -> list[list[Hypothesis]]:
    found = []
    for lattice in lattices:
        try:
            found.append(best_paths(rescore_lattice(lattice, ngram, share=0.5), count))
        except CesuraError:
            found.append([])
    return found
