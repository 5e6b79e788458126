"""One recording's sentences: as they would be quoted, and as arrays of terms."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from cesura.corpus.casing import capitalised
from cesura.corpus.events import ends_sentence
from cesura.corpus.spelling import normalise
from cesura.retrieval.analyser import Analyser
from cesura.retrieval.summaries import english
from cesura.runtime.arrays import Bools, Floats, Ints
from cesura.topics.counts import Counts, count_terms

CONTENT, LINK, GRAMMAR, CHATTER = range(4)
_MOST_PASSAGES, _PASSAGE_WORDS = 256, 100
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}]"
_text, _passage = pl.col("text"), pl.col("passage")


@dataclass(frozen=True)
class Sentences:
    table: pl.DataFrame  # speaker, start, end, text, size (in words), complete, row
    owners: Ints  # for each occurrence of a term, in order, its sentence
    ids: Ints  # and its term
    terms: list[str]  # stems, or the closed-class words themselves
    classes: Ints  # for each term

    def __len__(self) -> int:
        return self.table.height

    @cached_property
    def sizes(self) -> Ints:
        return self.table["size"].to_numpy().astype(np.int64)

    @cached_property
    def is_content(self) -> Bools:
        return self.classes[self.ids] == CONTENT

    @cached_property
    def counts(self) -> Counts:
        """Each sentence's content terms."""
        return self._count(self.owners, len(self))

    @cached_property
    def passages(self) -> Ints:
        """Each sentence's passage. A very long recording has longer ones, which keeps the work linear."""
        before = np.cumsum(self.sizes) - self.sizes
        return np.unique(before // max(_PASSAGE_WORDS, before[-1] // _MOST_PASSAGES), return_inverse=True)[1]

    @cached_property
    def passage_counts(self) -> Counts:
        return self._count(self.passages[self.owners], self.passages[-1] + 1)

    def share(self, marked: Bools) -> Floats:
        """For each sentence, the share of its terms that are marked."""
        total = np.bincount(self.owners, minlength=len(self))
        return np.bincount(self.owners, marked, len(self)) / np.maximum(total, 1)

    def _count(self, documents: Ints, total: int) -> Counts:
        return count_terms(documents[self.is_content], self.ids[self.is_content], (total, len(self.terms)))


def sentences_of(tokens: pl.DataFrame, analyser: Analyser) -> Sentences:
    """From the clean view of one conversation, as `formats.display.readable.shown_tokens` gives it."""
    written = tokens["text"].unique()
    tokens = tokens.with_columns(
        word=_text.replace_strict(written, [normalise(text) for text in written], return_dtype=pl.String),
        ending=_text.last().over(_passage),
    )
    if analyser.language == "en":
        trimmed = tokens.filter(~english.is_discourse_marker(pl.col("word"), _text, _passage))
        tokens = trimmed if trimmed.height else tokens
    tokens = tokens.with_columns(_passage.rle_id())

    words = tokens["word"].unique().sort().to_list()
    found = [(word, *term) for word in words for term in classified(word, analyser)]
    lexicon = pl.DataFrame(found, {"word": pl.String, "term": pl.String, "class": pl.Int64}, orient="row")
    lexicon = lexicon.with_columns(id=pl.struct("class", "term").rank("dense").cast(pl.Int64) - 1)
    terms = lexicon.unique("id").sort("id")
    stream = tokens.select("passage", "word").join(lexicon, on="word", maintain_order="left_right")
    owners = stream["passage"].to_numpy().astype(np.int64)
    return Sentences(
        _quoted(tokens), owners, stream["id"].to_numpy(), terms["term"].to_list(), terms["class"].to_numpy()
    )


def classified(word: str, analyser: Analyser) -> list[tuple[str, int]]:
    """A word's terms, each with its class. Outside English, the stop words are all the closed classes."""
    if analyser.language == "en":
        if word in english.CHATTER or ("'" in word and re.match(english.CONTRACTION, word)):
            return [(word, CHATTER)]
        if word in english.LINKS or word in english.GRAMMAR:
            return [(word, LINK if word in english.LINKS else GRAMMAR)]
    return [(term, CONTENT) for term in analyser.terms(word)] or [(word, GRAMMAR)]


def content_terms(text: str, analyser: Analyser) -> list[str]:
    found = (each for word in text.split() for each in classified(normalise(word), analyser))
    return [term for term, kind in found if kind == CONTENT]


def _quoted(tokens: pl.DataFrame) -> pl.DataFrame:
    """A row for each sentence, with the capital and the stop that its trimmed words had."""
    table = tokens.group_by("passage", maintain_order=True).agg(
        pl.col("speaker", "ending", "row").first(),
        pl.col("start").min(),
        pl.col("end").max(),
        _text.str.join(" "),
    )
    complete = ends_sentence(pl.col("ending"))
    stop = pl.when(complete).then(pl.col("ending").str.extract(r"\W*$", 0)).otherwise(pl.lit("…"))
    closed = pl.when(ends_sentence(_text)).then(_text).otherwise(_text.str.strip_chars_end(" ,;:-") + stop)
    text = pl.when(closed.str.contains(r"^\S*\p{Lu}")).then(closed).otherwise(capitalised(closed))
    size = pl.max_horizontal(text.str.count_matches(r"\S+"), text.str.count_matches(_UNSPACED))
    return table.select("speaker", "start", "end", "row", text=text, size=size, complete=complete)
