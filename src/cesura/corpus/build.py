"""From whatever a reader found to a sound `Corpus`."""

from dataclasses import replace

import polars as pl

from cesura.corpus.spelling import fillers, language_code
from cesura.corpus.table import AUDIO, PHONES, TOKENS, UTTERANCES, Corpus
from cesura.corpus.times import estimate_times, keep_onsets_in_order, mend_times
from cesura.corpus.utterances import first_rows, order_utterances, split_streams
from cesura.corpus.words import one_token_a_row

ROWS = pl.Schema(
    {
        **TOKENS,
        "utterance": pl.Int64(),
        "name": pl.String(),  # of the utterance; it is a key too
        "after_join": pl.Boolean(),
        "prompt": pl.String(),
        "earliest": pl.Float64(),  # the utterance's bounds, for placing words that have no times
        "latest": pl.Float64(),
        "language": pl.String(),  # null: the corpus's
        "file": pl.String(),  # for messages
        "line": pl.UInt32(),
    }
)
_UTTERANCE_KEY = ("conversation", "speaker", "channel", "utterance", "name")
_DECIMALS = 6  # so that a start plus a duration equals the next start


def build_corpus(
    tokens: pl.DataFrame,
    *,
    audio: pl.DataFrame | None = None,
    phones: pl.DataFrame | None = None,
    language: str = "en",
) -> Corpus:
    """Make a corpus from a table with a `text` column, and any other columns of `ROWS`.

    `utterance` may be any key, and a string becomes the utterance's name. Rows without one are cut into
    utterances at pauses and turns. Where `word` is not given, `text` is normalised, and a row of several
    words is split. Small faults in times are mended and listed in `repairs`.

    >>> build_corpus(pl.DataFrame({"text": ["Well,", "uh", "[noise]"]})).words["word"].to_list()
    ['well', 'uh']
    """
    repairs: list[str] = []
    rows = settle(as_rows(tokens), language, repairs)
    return arrange(rows, audio=audio, phones=phones, language=language, repairs=repairs)


def settle(rows: pl.DataFrame, language: str, repairs: list[str]) -> pl.DataFrame:
    """The first half of building: a token a row, with sound times. Speakers may still change after it."""
    rows = rows.with_columns(pl.col("conversation").fill_null("conversation"), pl.col("text").fill_null(""))
    rows = one_token_a_row(mend_times(rows, repairs), language)
    if rows["start"].has_nulls() or rows["end"].has_nulls():
        rows = estimate_times(rows.with_columns(group=first_rows(rows, *_UTTERANCE_KEY)), repairs)
    return rows.with_columns(pl.col("start", "end").round(_DECIMALS))


def arrange(
    rows: pl.DataFrame,
    *,
    audio: pl.DataFrame | None,
    phones: pl.DataFrame | None,
    language: str,
    repairs: list[str],
) -> Corpus:
    """The second half of building: utterances, in order."""
    rows = _group_into_utterances(rows, repairs)
    start, timing = pl.col("start"), pl.col("timing")
    given, none = (pl.lit(name, TOKENS["timing"]) for name in ("given", "none"))
    rows = rows.with_columns(
        timing=pl.when(start.is_null()).then(none).when(timing != "none").then(timing).otherwise(given),
        after_join=pl.col("after_join").fill_null(False),
    )
    rows, utterances = order_utterances(rows)
    return Corpus(
        rows.select(*TOKENS),
        utterances.select(*UTTERANCES),
        conform(phones, PHONES).with_columns(pl.col("start", "end").round(_DECIMALS)),
        conform(audio, AUDIO).with_columns(pl.col("offset").fill_null(0.0)),
        language_code(language),
        tuple(repairs),
    )


def corpus_rows(corpus: Corpus) -> pl.DataFrame:
    """Rows from which `build_corpus` makes the same corpus again."""
    utterances = corpus.utterances.select("name", "after_join", "prompt")[corpus.tokens["utterance"]]
    return corpus.tokens.hstack(utterances).with_columns(language=pl.lit(corpus.language))


def in_language(corpus: Corpus, language: str) -> Corpus:
    """With that language's fillers."""
    if language_code(language) == corpus.language:
        return corpus
    kind = pl.col("kind").replace("filler", "word")
    kind = pl.when(pl.col("word").is_in(fillers(language))).then(pl.lit("filler")).otherwise(kind)
    tokens = corpus.tokens.with_columns(kind=kind.cast(TOKENS["kind"]))
    return replace(corpus, tokens=tokens, language=language_code(language))


def as_rows(tokens: pl.DataFrame) -> pl.DataFrame:
    """The table with exactly the columns of `ROWS`."""
    if "utterance" in tokens.columns and not tokens["utterance"].dtype.is_integer():
        tokens = tokens.with_columns(name=pl.col("utterance").cast(pl.String)).drop("utterance")
    return conform(tokens, ROWS)


def conform(table: pl.DataFrame | None, schema: pl.Schema) -> pl.DataFrame:
    """The table with exactly the schema's columns, null where it had none."""
    if table is None or table.is_empty():
        return schema.to_frame()
    return table.select(
        (pl.col(name).cast(dtype) if name in table.columns else pl.lit(None, dtype)).alias(name)
        for name, dtype in schema.items()
    )


def _group_into_utterances(rows: pl.DataFrame, repairs: list[str]) -> pl.DataFrame:
    """Number the conversations as `talk` and the utterances as `group`, and settle the times."""
    rows = rows.with_columns(talk=first_rows(rows, "conversation"))
    rows = rows.with_columns(group=first_rows(rows, *_UTTERANCE_KEY))
    in_stream = rows["utterance"].is_null() & rows["name"].is_null()
    if not in_stream.all():
        rows = keep_onsets_in_order(rows, ~in_stream, repairs)
    if not in_stream.any():
        return rows
    rows = pl.concat([rows.filter(~in_stream), split_streams(rows.filter(in_stream))], how="diagonal")
    return rows.with_columns(group=first_rows(rows, "group", "part"))
