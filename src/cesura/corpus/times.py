"""Making times sound: refusing absurd ones, mending small faults, and estimating those that are missing."""

import polars as pl

from cesura.corpus.table import TOKENS, WORD_KINDS
from cesura.runtime.errors import CesuraError

LONGEST_CLOCK_HOURS = 1000
LARGEST_FAULT_SECONDS = 10.0
_LARGEST_SHARE_OF_SLIPS = 0.1
_LONGEST_ESTIMATE_SECONDS = 1.0
_USUAL_WORD_SECONDS = 0.3

_start, _end = pl.col("start"), pl.col("end")
_ESTIMATED = pl.lit("estimated", TOKENS["timing"])


def mend_times(rows: pl.DataFrame, repairs: list[str]) -> pl.DataFrame:
    """Leave every time finite and not negative, and no end before its start."""
    rows = rows.with_columns(pl.col("start", "end").fill_nan(None))
    earliest, latest = pl.min_horizontal(_start, _end), pl.max_horizontal(_start, _end)
    reversed_far = _end < _start - LARGEST_FAULT_SECONDS
    if rows.select(reversed_far.any()).item():
        # A few are slips, as in AMI; many mean that the ends are really durations.
        reversed_far &= reversed_far.mean().over("file") > _LARGEST_SHARE_OF_SLIPS
    absurd = {
        f"lies past the limit of {LONGEST_CLOCK_HOURS:,} hours": latest > LONGEST_CLOCK_HOURS * 3600,
        "lies before the recording starts": earliest < -LARGEST_FAULT_SECONDS,
        "ends long before it starts": reversed_far,
    }
    for fault, test in absurd.items():
        if rows.select(test.any()).item():
            row = rows.filter(test).row(0, named=True)
            remedy = "times must be a start and an end, in seconds"
            message = f"{row['text'][:40]!r}, from {row['start']} to {row['end']}, {fault}; {remedy}"
            raise CesuraError(message, row["file"], row["line"])
    if _note(rows, earliest < 0, "negative times set to 0", repairs):
        rows = rows.with_columns(pl.col("start", "end").clip(0))
    if _note(rows, _end < _start, "ends before the start, moved to the start", repairs):
        rows = rows.with_columns(end=pl.when(_end < _start).then(_start).otherwise(_end))
    return rows


def estimate_times(tokens: pl.DataFrame, repairs: list[str]) -> pl.DataFrame:
    """Place untimed tokens between their timed neighbours in the same `group`, in equal shares.

    `earliest` and `latest` stand in for a missing neighbour. A group with no times at all keeps none.
    """
    untimed = _start.is_null() | _end.is_null()
    if all(tokens[name].null_count() == tokens.height for name in ("start", "end", "earliest")):
        return tokens
    tokens = tokens.with_row_index("row").with_columns(untimed=untimed)
    affected = pl.col("group").is_in(tokens.filter("untimed")["group"].unique().implode())
    placed = _share_gaps(_complete_spans(tokens.filter(affected)))
    estimated = pl.col("untimed") & _start.is_not_null()
    placed = placed.with_columns(timing=pl.when(estimated).then(_ESTIMATED).otherwise("timing"))
    _note(placed, estimated & pl.col("kind").is_in(WORD_KINDS), "missing word times estimated", repairs)
    mended = {name: tokens[name].scatter(placed["row"], placed[name]) for name in ("start", "end", "timing")}
    return tokens.with_columns(**mended).drop("row", "untimed")


def keep_onsets_in_order(tokens: pl.DataFrame, ordered: pl.Series, repairs: list[str]) -> pl.DataFrame:
    """Where the order of a `group`'s words and their times disagree, believe the `ordered` rows' order."""
    onsets = tokens.select(pl.when(pl.col("kind").is_in(WORD_KINDS) & ordered).then(_start)).to_series()
    words = tokens.select("group", start=onsets).drop_nulls().sort("group", maintain_order=True)
    if not words.select(((_start.diff() < 0) & (pl.col("group").diff() == 0)).any()).item():
        return tokens
    tokens = tokens.with_columns(onset=onsets).with_columns(pl.col("onset").cum_max().over("group"))
    _note(tokens, _start < pl.col("onset"), "starts before the previous word's, moved up to it", repairs)
    return tokens.with_columns(pl.max_horizontal(name, "onset") for name in ("start", "end")).drop("onset")


def _complete_spans(tokens: pl.DataFrame) -> pl.DataFrame:
    """A token with only one of its two times lasts as long as a usual word, or until its neighbour."""
    length = pl.when(pl.col("kind").is_in(WORD_KINDS)).then(_USUAL_WORD_SECONDS).otherwise(0.0)
    following, previous = _start.shift(-1).over("group"), _end.shift().over("group")
    end = pl.when(following.is_between(_start, _start + length)).then(following).otherwise(_start + length)
    start = pl.when(previous.is_between(_end - length, _end)).then(previous).otherwise(_end - length)
    return tokens.with_columns(start=_start.fill_null(start.clip(0)), end=_end.fill_null(end))


def _share_gaps(tokens: pl.DataFrame) -> pl.DataFrame:
    left, right, count = pl.col("left"), pl.col("right"), pl.col("count")
    tokens = tokens.with_columns(
        left=_end.forward_fill().over("group").fill_null(pl.col("earliest").clip(0)),
        right=_start.backward_fill().over("group").fill_null(pl.col("latest")),
        run=_start.is_not_null().cum_sum().over("group"),
    ).with_columns(
        count=_start.null_count().over("group", "run"),
        place=_start.is_null().cum_sum().over("group", "run"),
    )
    usual = count * _USUAL_WORD_SECONDS
    tokens = tokens.with_columns(
        left=left.fill_null((right - usual).clip(0)), right=right.fill_null(left + usual)
    )
    share = ((right - left) / count).clip(0, _LONGEST_ESTIMATE_SECONDS)
    end = pl.min_horizontal(left, right) + pl.col("place") * share
    return tokens.with_columns(start=_start.fill_null((end - share).clip(0)), end=_end.fill_null(end))


def _note(tokens: pl.DataFrame, fault: pl.Expr, repair: str, repairs: list[str]) -> bool:
    faulty = tokens.select(fault).to_series().arg_true()
    if len(faulty):
        first = tokens.row(faulty[0], named=True)
        place = ":".join(
            str(part) for part in (first["file"] or first["conversation"], first["line"]) if part
        )
        repairs.append(f"{repair}: {len(faulty):,} (the first is {first['text'][:40]!r} in {place})")
    return len(faulty) > 0
