"""One recording, made ready to read and hear."""

from functools import cached_property
from itertools import islice
from typing import Any

import polars as pl

from cesura.corpus.events import STANDARD_EVENTS
from cesura.corpus.table import WORD_KINDS, Corpus
from cesura.formats.display.readable import shown_tokens, with_paragraphs
from cesura.formats.transcripts.labels import with_labels
from cesura.retrieval.analyser import analyser_for
from cesura.server.sound import Sound
from cesura.tasks.summarize import summary_of
from cesura.tasks.views import word_views

Rows = list[dict[str, Any]]
_text, _passage = pl.col("text"), pl.col("passage")


class Recording:
    def __init__(self, indexed: Corpus):
        self._indexed = indexed

    @cached_property
    def sound(self) -> Sound | None:
        return Sound(self._indexed.audio) if self._indexed.has_audio else None

    @cached_property
    def corpus(self) -> Corpus:
        return with_labels(self._indexed, STANDARD_EVENTS)

    @cached_property
    def _views(self) -> pl.DataFrame:
        return word_views(self.corpus)

    @cached_property
    def tokens(self) -> pl.DataFrame:
        """In reading order: row, speaker, start, end, text, clean (null if left out), opens, paragraph."""
        clean = shown_tokens(self.corpus, self._views, clean=True).select("row", clean="text")
        tokens = shown_tokens(self.corpus, self._views, clean=False)
        tokens = tokens.join(clean, on="row", how="left", maintain_order="left")
        return with_paragraphs(tokens).with_columns(opens=_passage.is_first_distinct())

    def paragraphs(self, query: str) -> list[tuple[str | None, float | None, bool, list[tuple]]]:
        """Each one's speaker, start, whether any of it is clean, and its tokens for the page."""
        analyser = analyser_for(self.corpus.language)
        wanted, clean = set(analyser.terms(query)), pl.col("clean")
        types = self.tokens["text"].unique().to_list() if wanted else []
        matching = pl.Series(
            [text for text in types if wanted.intersection(analyser.terms(text))], dtype=pl.String
        )
        classes = {"opens": pl.col("opens"), "match": _text.is_in(matching.implode()), "cut": clean.is_null()}
        names = (pl.when(holds).then(pl.lit(name)) for name, holds in classes.items())
        tokens = self.tokens.select(
            "row",
            pl.col("start").round(3),
            pl.concat_str(names, separator=" ", ignore_nulls=True),
            pl.when(clean != _text).then(clean),
            "text",
        ).iter_rows()
        heads = self.tokens.group_by("paragraph", maintain_order=True).agg(
            pl.col("speaker", "start").first(), clean.is_not_null().any(), pl.len()
        )
        return [
            (speaker, start, kept, list(islice(tokens, size)))
            for _, speaker, start, kept, size in heads.rows()
        ]

    def row_of(self, indexed_row: int) -> int | None:
        """The row here of one in the index. Taking out tags and loose marks leaves the words in step."""
        is_word = pl.col("kind").is_in(WORD_KINDS) & _text.str.contains(r"^[^<{]*\w")
        before, after = (
            each.tokens.select(is_word.arg_true()).to_series() for each in (self._indexed, self.corpus)
        )
        return after[min(int((before < indexed_row).sum()), len(after) - 1)] if len(after) else None

    def summary(self, words: int, query: str | None) -> Rows:
        summary = summary_of(self.corpus, self._views, words, query)
        return [] if summary is None else summary.to_dicts()

    def spoken(self, speakers: list[str | None], start: int, end: int) -> Rows:
        """These speakers' tokens in a stretch, each with its `number` among all of theirs."""
        own = self.tokens.filter(pl.col("speaker").is_in(speakers, nulls_equal=True)).with_row_index("number")
        return own.filter(pl.col("start") < end, pl.col("end") > start).to_dicts()
