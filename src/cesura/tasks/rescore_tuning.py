"""`rescore --tune` and `--rerank`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from cesura.formats.weights import SavedWeights
from cesura.hypotheses.alternatives import Alternatives
from cesura.hypotheses.nbest import NBestLists
from cesura.rescoring.lists import winners
from cesura.rescoring.reranker import Reranker, train_reranker
from cesura.rescoring.sheet import Sheet
from cesura.rescoring.tuning import tune
from cesura.rescoring.weights import EMPTY, FIRST_PASS, PROPOSED, RERANKER, WORDS, unknown_words, weighted_sum
from cesura.runtime.progress import log

_FEW_WORDS = 1_000


def tuned(
    sheet: Sheet, models: Mapping[str, Any], usable: list[str], reranker: Reranker | None, passes: int
) -> tuple[SavedWeights, dict[str, Any]]:
    """The weights, and how they do on the tuning lists. Of the given columns, only the `usable` get one."""
    lists = sheet.lists
    errors, bounds, size = lists.errors(), lists.bounds, max(1, int(lists.reference_sizes.sum()))
    if size < _FEW_WORDS:
        log.warning("Tuning on only %d words: the weights may not carry over to other speech", size)
    given = [name for name in usable if name not in (FIRST_PASS, WORDS, EMPTY, *models)]
    sources = [[name] for name in given] + [[name, unknown_words(name)] for name in models]
    sources += [[RERANKER]] * (reranker is not None and RERANKER not in given)
    wanted = {FIRST_PASS, WORDS, EMPTY, *(name for source in sources for name in source)}
    columns = {name: values for name, values in sheet.first_pass().items() if name in wanted}
    # Later sources go first, so that of two that say the same, the one named first stays.
    doubted = [[EMPTY], *sources[::-1], *([unknown_words(name)] for name in models)]
    weights = tune(columns, errors, bounds, positive=[*models, RERANKER], sources=doubted)

    totals = weighted_sum(sheet.walked(weights, passes), weights)
    before, after = errors[bounds[:-1]], errors[winners(totals, bounds)]
    if after.sum() > before.sum():
        weights, after = dict.fromkeys(weights, 0.0) | {FIRST_PASS: 1.0}, before
    report = {
        "words": size,
        "first_pass_wer": 100 * float(before.sum()) / size,
        "wer": 100 * float(after.sum()) / size,
        "oracle_wer": 100 * float(np.minimum.reduceat(errors, bounds[:-1]).sum()) / size,
    }
    kinds = {name: model.kind for name, model in models.items()}
    useful = reranker and (weights[RERANKER] or reranker.proposes)
    return SavedWeights(weights, kinds, reranker if useful else None), report


def with_reranker(
    training: Alternatives, tuning: Alternatives, proposes: bool
) -> tuple[Reranker, Alternatives]:
    """It learns from both sets. Its weight is tuned on scores from rerankers that never saw those lists."""
    keys = ["id", "conversation", "ref"]
    others = training.utterances.with_row_index().join(tuning.utterances, on=keys, how="anti")["index"].sort()
    parts = [training.take(others.to_numpy()), tuning] if len(others) else [tuning]
    fresh = pl.exclude(PROPOSED, RERANKER)
    pool = NBestLists.concat([NBestLists(part.utterances, part.hypotheses.select(fresh)) for part in parts])
    lists = Alternatives.tidy(pool, scale=tuning.scale)
    return train_reranker(lists, np.arange(len(lists)) >= len(others), proposes)
