"""Cutting streams of words into utterances, and putting utterances in order.

Both use nothing later than a word's onset, so that neither can tell a causal model about the future.
"""

import polars as pl

from cesura.corpus.table import WORD_KINDS

LONG_PAUSE_SECONDS = 1.0

_start, _end, _is_word = pl.col("start"), pl.col("end"), pl.col("kind").is_in(WORD_KINDS)


def split_streams(tokens: pl.DataFrame) -> pl.DataFrame:
    """Cut each `group`, one speaker's tokens, into utterances numbered by `part`.

    A word opens an utterance after a long pause, or if another speaker began a word inside the pause.
    Without times, every change of speaker opens one.
    """
    untimed = tokens.with_columns(part=pl.col("group").rle_id().cast(pl.Int64)).filter(_start.is_null())
    tokens = tokens.filter(_start.is_not_null()).sort("talk", "start", maintain_order=True)
    tokens = tokens.with_columns(
        quiet_since=pl.when(_is_word).then(_end).cum_max().forward_fill().shift().over("group"),
        onset=pl.when(_is_word).then(_start),
    )
    # The latest onset strictly before this one. If it lies in the pause, it is someone else's.
    earlier = pl.col("onset").forward_fill().shift().over("talk")
    latest_onset = pl.when(earlier < _start).then(earlier).forward_fill().over("talk")
    own_onset = pl.col("onset").forward_fill().shift().over("group")
    tokens = tokens.with_columns(heard=latest_onset, own=own_onset)
    interrupted = (pl.col("heard") >= pl.col("quiet_since")) & (pl.col("heard") > pl.col("own"))
    long_pause = ((_start - pl.col("quiet_since")).round(6) >= LONG_PAUSE_SECONDS).fill_null(True)
    opens = _is_word & (long_pause | interrupted.fill_null(False))
    stray_noise = ~_is_word & long_pause
    tokens = tokens.with_columns(part=2 * opens.cum_sum().over("group").cast(pl.Int64) + stray_noise)
    return pl.concat([tokens.select(untimed.columns), untimed])


def order_utterances(tokens: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Make each `group` an utterance. Returns the tokens in order, and a row for each utterance.

    An utterance spans its words, or its noises if it has no words. One with no times stays after the one
    that came before it in the source.
    """
    spans = (
        tokens.select(
            "group",
            "start",
            "end",
            word_start=pl.when(_is_word).then(_start),
            word_end=pl.when(_is_word).then(_end),
        )
        .with_row_index("row")
        .group_by("group", maintain_order=True)
        .agg(pl.col("row").first(), pl.col("start", "word_start").min(), pl.col("end", "word_end").max())
    )
    heads = tokens.select("talk", "conversation", "speaker", "channel", "name", "after_join", "prompt")
    utterances = heads[spans["row"]].hstack(
        spans.select("group", start=pl.coalesce("word_start", "start"), end=pl.coalesce("word_end", "end"))
    )
    timed = _start.is_not_null()
    utterances = utterances.sort(
        "talk",
        _start.forward_fill().over("talk"),
        ~timed,
        pl.when(timed).then("speaker").alias("tied_speaker"),
        pl.when(timed).then("channel").alias("tied_channel"),
        maintain_order=True,
    )
    number = pl.col("group").replace_strict(
        utterances["group"], pl.int_range(utterances.height, dtype=pl.UInt32, eager=True)
    )
    tokens = tokens.with_columns(utterance=number)
    if not tokens["utterance"].is_sorted():
        tokens = tokens.sort("utterance", maintain_order=True)
    return tokens, utterances


def first_rows(table: pl.DataFrame, *keys: str) -> pl.Series:
    """For each row, a number shared by the rows with the same keys, rising by first appearance."""
    # Equal keys mostly come in runs, and comparing neighbours is much cheaper than hashing every row.
    opens = run_starts(table, *keys)
    runs = table.select(keys).filter(opens).with_row_index("run")
    return runs.select(pl.col("run").min().over(keys)).to_series().gather(opens.cum_sum() - 1)


def run_starts(table: pl.DataFrame, *keys: str) -> pl.Series:
    """Whether each row's keys differ from those of the row before."""
    varying = [key for key in keys if table[key].null_count() < table.height]
    changes = (pl.col(key).ne_missing(pl.col(key).shift()) for key in varying)
    return table.select(pl.any_horizontal(pl.int_range(pl.len()) == 0, *changes)).to_series()
