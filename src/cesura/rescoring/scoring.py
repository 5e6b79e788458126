"""A column of scores for each source, with a row for each hypothesis."""

import numpy as np

from cesura.corpus.vocabulary import END, UNKNOWN
from cesura.hypotheses.alternatives import Alternatives
from cesura.lm.ngram.model import NgramModel
from cesura.lm.ngram.totals import utterance_totals
from cesura.lm.protocol import Model
from cesura.rescoring.lists import spread
from cesura.rescoring.weights import EMPTY, FIRST_PASS, PARTS, PROPOSED, WORDS, unknown_words
from cesura.runtime.arrays import Floats, Ints

Columns = dict[str, Floats]


def given_columns(lists: Alternatives) -> Columns:
    """What the lists bring. A score that a hypothesis lacks is its list's lowest."""
    sizes, table = lists.words.sizes, lists.hypotheses
    columns = {FIRST_PASS: table["score"].to_numpy(), WORDS: sizes, EMPTY: sizes == 0}
    for name in (*PARTS, *lists.columns):
        if table[name].null_count() < table.height and name not in (*columns, PROPOSED):
            values = table[name].to_numpy()
            values = np.where(np.isfinite(values), values, np.nan)
            lowest = np.nan_to_num(np.fmin.reduceat(values, lists.bounds[:-1]))
            columns[name] = np.where(np.isnan(values), spread(lowest, lists.bounds), values)
    return columns


def ngram_columns(name: str, model: NgramModel, lists: Alternatives) -> Columns:
    words = lists.words
    totals, unknown = utterance_totals(model.trie, model_ids(model, words.types), words.ids, words.bounds)
    return {name: totals, unknown_words(name): unknown}


def model_ids(model: Model, words: list[str]) -> Ints:
    ids = model.vocabulary.lookup(words, normalised=True)
    return np.where(ids <= END, UNKNOWN, ids).astype(np.int32)
