"""ToBI's break indices, from a tier of their own to the words that they follow."""

import polars as pl

_FARTHEST_SECONDS = 0.5


def with_breaks(words: pl.DataFrame, breaks: pl.DataFrame) -> pl.DataFrame:
    """Each break becomes the `event` of the word that ends nearest to it, if the word has no nearer one."""
    words = words.with_row_index("row")
    voice = pl.concat_str("file", "speaker", separator="\n", ignore_nulls=True)
    ends = words.select("row", voice=voice, ending="end").sort("ending")
    marks = breaks.select(voice=voice, time="end", event="text").sort("time")
    marks = marks.join_asof(
        ends,
        left_on="time",
        right_on="ending",
        by="voice",
        strategy="nearest",
        tolerance=_FARTHEST_SECONDS,
        check_sortedness=False,
    )
    nearest = marks.sort((pl.col("time") - pl.col("ending")).abs()).unique("row", keep="first")
    return words.join(nearest.select("row", "event"), on="row", how="left", maintain_order="left").drop("row")
