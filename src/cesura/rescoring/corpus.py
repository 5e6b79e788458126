"""N-best lists as the `Rivals` that language models score."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import polars as pl

from cesura.corpus.build import conform
from cesura.corpus.table import AUDIO, TOKENS, UTTERANCES, Corpus
from cesura.corpus.words import one_token_a_row
from cesura.lm.rivals import Rivals
from cesura.rescoring.batches import Batch
from cesura.runtime.arrays import Ints
from cesura.runtime.ragged import bounds_of, owners_of, runs

_DECIMALS = 6
_WINDOW_WORDS, _HISTORY_WORDS = 100_000, 4_000


def windows(batch: Batch, best: Ints) -> Iterator[tuple[Ints, int]]:
    """Rows to score together, and how many are only history. This bounds a long conversation's memory."""
    bounds, sizes = batch.lists.bounds, batch.lists.words.sizes
    firsts = np.flatnonzero(np.diff(batch.lists.words.bounds[bounds[:-1]] // _WINDOW_WORDS, prepend=-1))
    said = bounds_of(sizes[best])
    # A speaker's norms of pitch and volume need to know all their earlier speech.
    reach = said[-1] if batch.audio.height else _HISTORY_WORDS
    for first, stop in pairwise([*firsts, len(best)]):
        history = best[max(0, np.searchsorted(said, said[first] - reach) - 1) : first]
        yield np.append(history, np.arange(bounds[first], bounds[stop])), len(history)


def as_rivals(batch: Batch, rows: Ints, best: Ints) -> Rivals:
    """The hypotheses in `rows`, which all hold words. Later turns hear those in `best`."""
    lists, language, sizes = batch.lists, batch.language, batch.lists.words.sizes[rows]
    turns, owners, places = lists.owners[rows], owners_of(sizes), runs(lists.words.bounds[rows], sizes)
    facts = lists.utterances.select("conversation", "speaker", "prompt", after_join=batch.after_join)
    utterances = conform(facts[turns], UTTERANCES)

    # With no text as written, a vocabulary knows that the words have lost their case.
    types = pl.DataFrame({"word": lists.words.types}, {"word": pl.String})
    types = types.with_columns(text=pl.lit(""), kind=None, language=pl.lit(language))
    starts, ends = (pl.Series(row.round(_DECIMALS), nan_to_null=True) for row in batch.times[:, places])
    tokens = (
        one_token_a_row(types, language)[lists.words.ids[places]]
        .hstack(utterances.select("conversation", "speaker")[owners])
        .with_columns(utterance=owners, start=starts, end=ends)
        .with_columns(
            timing=pl.when(pl.col("start").is_null()).then(pl.lit("none")).otherwise(pl.lit("given"))
        )
    )
    corpus = Corpus(conform(tokens, TOKENS), utterances, audio=conform(batch.audio, AUDIO), language=language)
    return Rivals(corpus, turns, np.isin(rows, best))
