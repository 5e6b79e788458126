"""Cutting a corpus into whole conversations, in time linear in its size."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from cesura.corpus.table import Corpus


def conversation_spans(corpus: Corpus, words: int = 1) -> list[slice]:
    """The positions of each conversation, or of runs of conversations that hold about so many words."""
    firsts = np.flatnonzero(np.diff(corpus.conversation_ids, prepend=-1))
    firsts = firsts[np.diff(firsts // words, prepend=-1) > 0]
    return [slice(first, stop) for first, stop in pairwise([*firsts.tolist(), len(corpus)])]


class Parts:
    """A corpus for each of `conversation_spans`, made when needed. Wordless conversations are left out."""

    def __init__(self, corpus: Corpus, words: int = 1):
        self.spans = conversation_spans(corpus, words)
        self._corpus = corpus

    def __len__(self) -> int:
        return len(self.spans)

    def __iter__(self) -> Iterator[Corpus]:
        corpus, ids = self._corpus, self._corpus.conversation_ids
        if len(self) == 1 and corpus.tokens["conversation"].n_unique() == len(corpus.conversations):
            return iter([corpus])
        runs = (corpus.conversations[ids[span.start] : ids[span.stop - 1] + 1] for span in self.spans)
        return subcorpora(corpus, runs)


def subcorpora(corpus: Corpus, groups: Iterable[Sequence[str]]) -> Iterator[Corpus]:
    """`corpus.select` for each group of names, without a pass over the whole corpus for each.

    The parts list no `sources`, which would travel with every job. Guard outputs with the whole corpus.
    """
    tables = [(table, _rows_by_conversation(table)) for table in (corpus.tokens, corpus.phones, corpus.audio)]
    none = np.empty(0, np.uint32)
    for names in groups:
        tokens, phones, audio = (
            table[np.concatenate([rows.get(name, none) for name in names])] for table, rows in tables
        )
        utterances = corpus.utterances[tokens["utterance"].unique(maintain_order=True)]
        tokens = tokens.with_columns(pl.col("utterance").rle_id())
        yield Corpus(tokens, utterances, phones, audio, corpus.language)


def _rows_by_conversation(table: pl.DataFrame) -> dict[str, np.ndarray]:
    groups = table.select("conversation").with_row_index().group_by("conversation").agg("index")
    return {name: rows.to_numpy() for name, rows in zip(*groups.get_columns(), strict=True)}
