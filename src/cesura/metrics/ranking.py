"""Average precision of a ranking, and how many true occurrences a detector finds at a given precision."""

import numpy as np
import polars as pl

from cesura.runtime.arrays import Bools, Floats


def average_precisions(run: pl.DataFrame, relevant: pl.DataFrame) -> pl.DataFrame:
    """`ap` for each judged query, as trec_eval computes it. Both tables have `query` and `recording`."""
    found = run.join(relevant, ["query", "recording"], how="semi").sort("rank")
    sums = found.group_by("query").agg(total=(pl.int_range(1, pl.len() + 1) / pl.col("rank")).sum())
    judged = relevant.group_by("query", maintain_order=True).len()
    table = judged.join(sums, "query", how="left", maintain_order="left")
    return table.select("query", ap=pl.col("total").fill_null(0) / pl.col("len"))


def found_at_precision(confidences: Floats, correct: Bools, precision: float) -> int:
    """The most true detections above any threshold whose precision is at least the given one."""
    order = np.argsort(-confidences, kind="stable")
    true = np.cumsum(correct[order])
    thresholds = np.diff(confidences[order], append=-np.inf) < 0
    return int(true[thresholds & (true >= precision * np.arange(1, len(true) + 1) - 1e-9)].max(initial=0))
