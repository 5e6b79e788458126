"""N-best lists as the `Rivals` that language models score."""

import numpy as np
import polars as pl

from cesura.corpus.build import conform
from cesura.corpus.table import AUDIO, TOKENS, UTTERANCES, Corpus
from cesura.corpus.words import one_token_a_row
from cesura.lm.rivals import Rivals
from cesura.rescoring.batches import Batch
from cesura.runtime.arrays import Ints

_DECIMALS = 6


def as_rivals(batch: Batch, best: Ints) -> Rivals:
    """The hypotheses that hold words. Later turns hear the rows in `best`."""
    lists, language = batch.lists, batch.language
    words, spoken = lists.words, np.flatnonzero(lists.words.sizes)
    turns, owners = lists.owners[spoken], np.repeat(np.arange(len(spoken)), words.sizes[spoken])
    facts = lists.utterances.select("conversation", "speaker", "prompt", after_join=batch.after_join)
    utterances = conform(facts[turns], UTTERANCES)

    used, ids = np.unique(words.ids, return_inverse=True)
    # With no text as written, a vocabulary knows that the words have lost their case.
    types = pl.DataFrame({"word": [words.types[word] for word in used.tolist()]}, {"word": pl.String})
    types = types.with_columns(text=pl.lit(""), kind=None, language=pl.lit(language))
    starts, ends = (pl.Series(row.round(_DECIMALS), nan_to_null=True) for row in batch.times)
    tokens = (
        one_token_a_row(types, language)[ids]
        .hstack(utterances.select("conversation", "speaker")[owners])
        .with_columns(utterance=owners, start=starts, end=ends)
        .with_columns(
            timing=pl.when(pl.col("start").is_null()).then(pl.lit("none")).otherwise(pl.lit("given"))
        )
    )
    corpus = Corpus(conform(tokens, TOKENS), utterances, audio=conform(batch.audio, AUDIO), language=language)
    return Rivals(corpus, turns, np.isin(spoken, best))
