"""What other tiers say about a tier of words: their utterances, and ToBI's break indices."""

import polars as pl

_FARTHEST_SECONDS = 0.5
_voice = pl.concat_str("file", "speaker", separator="\n", ignore_nulls=True)  # A null would match nothing.


def with_breaks(words: pl.DataFrame, breaks: pl.DataFrame) -> pl.DataFrame:
    """Each break becomes the `event` of the word that ends nearest to it, if the word has no nearer one."""
    words = words.with_row_index("row")
    ends = words.select("row", voice=_voice, ending="end").sort("ending")
    marks = breaks.select(voice=_voice, time="end", event="text").sort("time")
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


def in_utterances(words: pl.DataFrame, utterances: pl.DataFrame) -> pl.DataFrame:
    """Each word joins its speaker's utterance that holds its middle. A speaker with no words has phrases."""
    voice = ["file", "speaker"]
    unknown_speech = pl.col("text") == "spn"
    words = words.with_columns(
        word=pl.when(unknown_speech)
        .then("text")
        .otherwise(pl.col("word") if "word" in words.columns else None),
        kind=pl.when(unknown_speech).then(pl.lit("unknown_speech")),
    )
    if utterances.is_empty():
        return words
    utterances = utterances.with_row_index("utterance")
    phrases = utterances.join(
        words.select(voice).unique(), on=voice, how="anti", nulls_equal=True, maintain_order="left"
    )
    bounds = utterances.select("utterance", voice=_voice, middle="start", until="end").sort("middle")
    words = words.with_row_index("row").with_columns(
        voice=_voice, middle=(pl.col("start") + pl.col("end")) / 2
    )
    words = (
        words.sort("middle").join_asof(bounds, on="middle", by="voice", check_sortedness=False).sort("row")
    )
    words = words.with_columns(utterance=pl.when(pl.col("middle") <= pl.col("until")).then("utterance"))
    return pl.concat([words.drop("row", "voice", "middle", "until"), phrases], how="diagonal")
