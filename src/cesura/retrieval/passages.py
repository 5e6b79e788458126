"""Cutting recordings into the passages that are ranked, and text without spaces into tokens."""

import numpy as np
import polars as pl

from cesura.corpus.table import TOKENS
from cesura.retrieval.contents import SENTENCE_END
from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.ragged import runs

SPEECH_TOKENS = 100  # about 40 seconds
DOCUMENT_TOKENS = 2000  # so that a document is ranked whole, unless it is a book
_MOST = 3000  # passages in a recording; a longer one gets longer passages, as their numbers have 16 bits
_SLACK = 20  # how many tokens a cut may move, to fall on a break
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_CHARACTER = rf"[{_UNSPACED}]\p{{M}}*\p{{P}}*"
_LONGEST_WORD = 8  # characters; a longer token in such a script is a clause


def cut(bounds: Ints, size: int, breaks: Floats | None = None) -> tuple[Ints, Ints]:
    """How many passages each recording has, and their sizes. `breaks[row]` favours a cut before the row."""
    lengths = np.diff(bounds)
    counts = np.rint(lengths / size).astype(np.int64).clip(1, _MOST)
    places = runs(np.zeros_like(counts), counts)
    firsts = bounds[:-1].repeat(counts) + places * lengths.repeat(counts) // counts.repeat(counts)
    if breaks is not None:
        moves = np.arange(-_SLACK, _SLACK + 1)
        strengths = breaks[firsts[places > 0, None] + moves] - 0.01 * abs(moves)
        firsts[places > 0] += moves[strengths.argmax(axis=1)]
    return counts, np.diff(firsts, append=bounds[-1])


def breaks_of(tokens: pl.DataFrame) -> Floats:
    """A point each for a new utterance and for a sentence's end, and for each second of pause up to two."""
    pause = (pl.col("start") - pl.col("end").shift()).clip(0, 2)
    opens = pl.col("utterance") != pl.col("utterance").shift()
    stop = pl.col("text").str.contains(SENTENCE_END).shift()
    return tokens.select(pl.sum_horizontal(pause, opens, stop).cast(pl.Float32)).to_series().to_numpy()


def spaced_out(text: str) -> str:
    """With spaces round each character of a script that has none."""
    return text if text.isascii() else pl.Series([text]).str.replace_all(_CHARACTER, " $0 ").item()


def with_clauses_split(tokens: pl.DataFrame) -> pl.DataFrame:
    """A clause without spaces becomes a token for each character, with an equal share of its time."""
    text, start, end, pieces = pl.col("text"), pl.col("start"), pl.col("end"), pl.col("pieces")
    clause = (text.str.len_bytes() > 3 * _LONGEST_WORD) & (pl.col("kind") == "word")
    if not tokens.filter(clause)["text"].str.contains(_CHARACTER).any():
        return tokens
    clause &= text.str.contains(_CHARACTER)
    tokens = tokens.with_columns(
        pieces=pl.when(clause).then(text).str.extract_all(f"{_CHARACTER}|[^{_UNSPACED}]+")
    )
    tokens = tokens.with_columns(
        share=(end - start) / pieces.list.len(), place=pl.int_ranges(pieces.list.len())
    )
    onset = start + pl.col("place") * pl.col("share")
    return (
        tokens.explode("pieces", "place")
        .with_columns(
            text=pl.coalesce(pieces, text),
            word=pl.coalesce(pieces.str.to_lowercase().str.replace_all(r"\s", "_"), "word"),
            start=pl.coalesce(onset, start),
            end=pl.coalesce(onset + pl.col("share"), end),
            timing=pl.when(onset.is_null()).then("timing").otherwise(pl.lit("estimated", TOKENS["timing"])),
        )
        .select(TOKENS.names())
    )
