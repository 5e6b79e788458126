"""Scoring a batch with the models that hear the conversation so far."""

from collections.abc import Mapping

import numpy as np

from cesura.corpus.vocabulary import UNKNOWN
from cesura.lm.pretrained import PretrainedModel, Turn
from cesura.lm.protocol import Model
from cesura.rescoring.batches import Batch
from cesura.rescoring.corpus import as_rivals, windows
from cesura.rescoring.lists import winners
from cesura.rescoring.scoring import Columns, model_ids
from cesura.rescoring.weights import Weights, unknown_words, weighted_sum
from cesura.runtime.arrays import Floats, Ints

_LEAST_CHANCE_OF_SILENCE = 1e-4  # Models learn from utterances with words, and some give the others none.
_LOWEST = -1e4  # nats; a weight of 0 must silence a model that rules a hypothesis out


def walk(
    models: Mapping[str, Model], weights: Weights, passes: int, job: tuple[Batch, Columns, bool]
) -> Columns:
    """The models' columns. They first hear the first pass's best, and then each pass's own choices.

    A job is a batch, its columns so far, and whether those hold the models' first pass already. The
    passes settle on what a walk from one utterance to the next would choose, but score all at once.
    """
    batch, columns, begun = job
    bounds, heard = batch.lists.bounds, batch.lists.bounds[:-1]
    if not begun:
        columns = columns | _columns(models, batch, heard)
    remembering = {name: model for name, model in models.items() if model.memory and weights.get(name)}
    followed = np.diff(batch.lists.utterances["conversation"].rle_id().to_numpy().astype(int), append=-1) == 0
    for _ in range(passes - 1 if remembering else 0):
        best = winners(weighted_sum(columns, weights), bounds)
        if (best == heard)[followed].all():
            break
        columns = columns | _columns(remembering, batch, heard := best)
    return columns


def _columns(models: Mapping[str, Model], batch: Batch, best: Ints) -> Columns:
    words, owners = batch.lists.words, batch.lists.owners
    columns = {name: np.full(len(words), np.log(_LEAST_CHANCE_OF_SILENCE)) for name in models}
    for rows, heard_only in windows(batch, best):
        fresh, spoken = rows[heard_only:], rows[words.sizes[rows] > 0]
        if not len(spoken):
            continue
        rivals, wanted = as_rivals(batch, spoken, best), spoken >= fresh[0]
        for name, model in models.items():
            scores, bounds = model.score_rivals(rivals), rivals.corpus.bounds
            silence = np.full(len(best), _LEAST_CHANCE_OF_SILENCE)
            silence[rivals.turns] = np.fmax(-np.expm1(scores.going_on[bounds[:-1]]), _LEAST_CHANCE_OF_SILENCE)
            columns[name][fresh] = np.log(silence[owners[fresh]])
            columns[name][spoken[wanted]] = np.nan_to_num(
                scores.totals(bounds)[wanted], nan=_LOWEST, neginf=_LOWEST
            )
    for name, model in models.items():
        unknown = np.cumsum(model_ids(model, words.types)[words.ids] == UNKNOWN)
        columns[unknown_words(name)] = np.diff(np.append(0, unknown)[words.bounds]).astype(float)
    return columns


def pretrained_scores(model: PretrainedModel, batch: Batch) -> Floats:
    """It is too slow for a second pass, so it hears the first pass's best."""
    lists = batch.lists
    texts, talks = lists.hypotheses["text"].to_list(), lists.utterances["conversation"]
    facts = zip(
        talks.is_first_distinct(), lists.utterances["prompt"], lists.bounds, lists.bounds[1:], strict=False
    )
    return model.score_turns([Turn(texts[first:stop], prompt, opens) for opens, prompt, first, stop in facts])
