"""One transcript of each utterance, as Kaldi text, TRN or CTM."""

from pathlib import Path

import polars as pl

from cesura.formats.parsing.line_tables import write_lines
from cesura.runtime.errors import CesuraError


def write_best(best: pl.DataFrame, path: Path) -> None:
    """`best` has an utterance's columns and those of its hypothesis, and perhaps `confidences`."""
    name = pl.col("id").str.replace_all(r"\s+", "_")
    text = pl.col("text").str.replace_all(r"\s{2,}|[^\S ]", " ").str.strip_chars()
    match path.suffix.lower():
        case ".ctm":
            lines = _ctm(best, path)
        case ".trn":
            lines = best.select((text + " (" + name + ")").str.strip_chars())
        case _:
            lines = best.select((name + " " + text).str.strip_chars())
    write_lines(lines, path, float_precision=3)


def _ctm(best: pl.DataFrame, path: Path) -> pl.DataFrame:
    """An utterance with a place on its conversation's clock goes under that name; others under their ids."""
    best = best.with_columns(pl.col("text").str.extract_all(r"\S+")).filter(pl.col("text").list.len() > 0)
    untimed = pl.col("starts").is_null() | (
        pl.col("starts").list.drop_nulls().list.len() != pl.col("text").list.len()
    )
    if (lacking := best.filter(untimed)).height:
        message = (
            f"CTM needs word times, and the words chosen for {lacking['id'][0]} have none; write .txt instead"
        )
        raise CesuraError(message, path)
    sure = ["confidences"] if "confidences" in best else []
    recording = pl.when(pl.col("start").is_not_null()).then("conversation").otherwise("id")
    words = best.explode("text", "starts", "ends", *sure).select(
        recording.str.replace_all(r"\s+", "_").alias("recording"),
        pl.col("channel").replace_strict({side: chr(ord("A") + side) for side in range(26)}, default="1"),
        "starts",
        pl.col("ends") - pl.col("starts"),
        pl.col("text").str.replace_all(";", r"\;", literal=True),
        *sure,
    )
    return words.sort("recording", "channel", "starts", maintain_order=True)
