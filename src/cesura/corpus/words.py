"""Rows of text to rows of one token each, with its word and kind."""

import polars as pl

from cesura.corpus.spelling import PAUSE, PUNCTUATION, fillers, spell
from cesura.corpus.table import KINDS, TOKENS, WORD_KINDS
from cesura.runtime.errors import CesuraError

LONGEST_WORD = 10_000  # A paragraph in a script without spaces is one word.
_KINDS_AS_READ = pl.Enum((*KINDS, PAUSE, PUNCTUATION))
# A label such as [door slams] is one token, and loose punctuation stays with the word before it.
_TOKEN = r"(?:\[[^\[\]]*\s[^\[\]]*\]|\S+)(?:\s+[.,;:?!…]+(?:\s|$))?"


def one_token_a_row(rows: pl.DataFrame, language: str) -> pl.DataFrame:
    """Split phrases, fill in `word` and `kind` where they are null, and drop the rows that mark pauses."""
    if rows["word"].has_nulls():
        rows = _spell(rows)
        if (rows["kind"] == PUNCTUATION).any():
            rows = _attach_punctuation(rows)
    fragment = pl.col("word").str.ends_with("-") & (pl.col("word") != "-")
    kind = pl.col("kind").cast(TOKENS["kind"], strict=False)
    rows = rows.with_columns(
        kind=kind.fill_null(pl.when(fragment).then(_kind("fragment")).otherwise(_kind("word")))
    )
    for code in rows["language"].unique():
        filler = pl.col("language").eq_missing(code) & pl.col("word").is_in(fillers(code or language))
        rows = rows.with_columns(kind=pl.when(filler).then(_kind("filler")).otherwise("kind"))
    return rows


def _kind(name: str) -> pl.Expr:
    return pl.lit(name, TOKENS["kind"])


def _spell(rows: pl.DataFrame) -> pl.DataFrame:
    types = rows["text"].unique()
    if types.str.contains(r"\s").any():
        rows = _split_phrases(rows)
        types = rows["text"].unique()
    if len(long := types.filter(types.str.len_chars() > LONGEST_WORD)):
        row = rows.filter(pl.col("text") == long[0]).row(0, named=True)
        message = f"has a word over the limit of {LONGEST_WORD:,} characters ({long[0][:20]!r}...); remove it"
        raise CesuraError(message, row["file"], row["line"])
    words, kinds = zip(*map(spell, types.to_list()), strict=True)
    index = rows["text"].cast(pl.Enum(types)).to_physical()
    kind = pl.when(pl.col("word").is_null()).then(pl.Series(kinds, dtype=_KINDS_AS_READ).gather(index))
    return rows.with_columns(
        word=pl.col("word").fill_null(pl.Series(words).gather(index)),
        kind=pl.col("kind").cast(_KINDS_AS_READ).fill_null(kind),
    ).filter(pl.col("kind").ne_missing(PAUSE))


def _split_phrases(rows: pl.DataFrame) -> pl.DataFrame:
    """Each word gets an equal share of its row's time. Shares by spelling would give the word away."""
    text, start, end = pl.col("text"), pl.col("start"), pl.col("end")
    phrase = pl.col("word").is_null() & text.str.contains(r"\S\s+\S")
    pieces = pl.when(phrase).then(text).str.extract_all(_TOKEN)
    rows = rows.with_columns(pieces=pieces).with_columns(shares=pl.col("pieces").list.len().fill_null(1))
    rows = rows.with_columns(first=pl.col("shares").cum_sum() - pl.col("shares")).explode("pieces")
    place = pl.int_range(pl.len()) - pl.col("first")
    share, shared = (end - start) / pl.col("shares"), pl.col("shares") > 1
    return rows.with_columns(
        text=pl.coalesce("pieces", "text").str.strip_chars(),
        start=pl.when(place > 0).then(start + place * share).otherwise(start),
        end=pl.when(place + 1 < pl.col("shares")).then(start + (place + 1) * share).otherwise(end),
        timing=pl.when(shared).then(pl.lit("estimated", TOKENS["timing"])).otherwise("timing"),
    ).drop("pieces", "shares", "first")


def _attach_punctuation(rows: pl.DataFrame) -> pl.DataFrame:
    """A mark joins the text of the speaker's word before it, or after it when there is none before."""
    mark, row = pl.col("kind").eq_missing(PUNCTUATION), pl.col("row")
    token = pl.when(pl.col("kind").is_in(WORD_KINDS).fill_null(True)).then(row)
    rows = rows.with_row_index("row").with_columns(
        host=token.forward_fill().backward_fill().over("conversation", "speaker", "channel")
    )
    text = pl.col("text")
    marks = (
        rows.select("row", "host", "text", "kind")
        .filter(mark)
        .with_columns(pl.when(text.str.starts_with("-")).then(" " + text).otherwise(text).alias("text"))
    )
    rows = rows.filter(~mark)
    for before in (True, False):
        joined = marks.filter((row < pl.col("host")) == before).group_by("host").agg(marks=text.str.join(""))
        rows = rows.join(joined, left_on="row", right_on="host", how="left", maintain_order="left")
        parts = ("marks", "text") if before else ("text", "marks")
        rows = rows.with_columns(text=pl.concat_str(parts, ignore_nulls=True)).drop("marks")
    return rows.drop("row", "host")
