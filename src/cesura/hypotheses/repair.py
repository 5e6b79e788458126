"""Checks on N-best lists as they were read, and what stands in for the parts that they lack."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from cesura.hypotheses.nbest import NBestLists
from cesura.runtime.errors import CesuraError

# A count, as in 116-288045-0003, or a start and an end, as in sw02001-A_000098-001156.
_PLACE = r"[-_](\d{6}[-_]\d{6}|\d{7}[-_]\d{7}|\d+)$"
_LARGEST_SCORE = 1e30


def with_conversations(lists: NBestLists, path: Path) -> NBestLists:
    """An utterance with no conversation belongs to the one that its id names, less the numbers at its end."""
    table = lists.utterances
    if table["id"].n_unique() < table.height:
        name = table.filter(pl.col("id").is_duplicated())["id"][0]
        raise CesuraError(f"has the utterance {name} twice; give each its own id", path)
    if table["conversation"].has_nulls():
        table = table.with_columns(pl.col("conversation").fill_null(pl.col("id").str.replace(_PLACE, "")))
    return replace(lists, utterances=table)


def spoken_order(utterances: pl.DataFrame) -> list[int]:
    """Files come in order of name, which puts one channel before the other."""
    if utterances["start"].has_nulls():
        return list(range(utterances.height))
    first = pl.int_range(pl.len()).alias("row")
    rows = utterances.with_columns(first).sort(pl.col("row").min().over("conversation"), "start", "row")
    return rows["row"].to_list()


def with_scores(
    lists: NBestLists, lm_weight: float | None, word_penalty: float | None, path: Path
) -> NBestLists:
    """Hypotheses with no score, or with minus infinity, follow their list's worst, a step of 1 apart."""
    table, score = lists.hypotheses, pl.col("score")
    tokens = pl.col("text").str.count_matches(r"\S+")

    def refuse(fault: pl.Expr, message: str) -> None:
        if table.select(fault.any()).item():
            name = lists.utterances["id"][table.filter(fault)["utterance"][0]]
            raise CesuraError(f"a hypothesis of {name} {message}", path)

    numbers = pl.col(pl.Float64)
    refuse(
        pl.any_horizontal(numbers > _LARGEST_SCORE), "has a score that is NaN or infinite; mend or remove it"
    )
    if table["starts"].is_not_null().any() or table["ends"].is_not_null().any():
        starts, ends = pl.col("starts").list.len(), pl.col("ends").list.len()
        refuse(
            starts.ne_missing(ends) | (starts != tokens), "lacks a start and an end for each word; mend them"
        )
    parts = pl.col("acoustic") + (1 if lm_weight is None else lm_weight) * pl.col("language")
    if lm_weight is not None:
        refuse(parts.is_null() & (tokens > 0), "has no acoustic and language scores for --lm-weight to weigh")
        table = table.with_columns(score=parts.fill_nan(None))
    elif table["score"].has_nulls():
        table = table.with_columns(score=pl.coalesce(score, parts, "acoustic"))
    lost = score.is_null() | (score < -_LARGEST_SCORE)
    if table.select(lost.any()).item():
        floor = pl.when(~lost).then(score).min().fill_null(1.0)
        table = table.with_columns(
            score=pl.when(lost).then(floor - lost.cum_sum()).otherwise(score).over("utterance")
        )
    if word_penalty:
        table = table.with_columns(score=score + word_penalty * tokens)
    return replace(lists, hypotheses=table)
