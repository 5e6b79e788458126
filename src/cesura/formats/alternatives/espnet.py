"""ESPnet's N-best folders: `1best_recog/text` and `score`, `2best_recog/text` and `score`, and so on."""

import re
from pathlib import Path

import polars as pl

from cesura.formats.parsing.line_tables import read_lines, refuse_lines, split_fields
from cesura.hypotheses.nbest import NBestLists
from cesura.runtime.errors import CesuraError

RANK_FOLDER = re.compile(r"(\d+)best_recog")
_SCORE = r"^(?:tensor\()?([^,() ]+)"  # as in tensor(-4.06, device='cuda:0')


def read_espnet(folder: Path, encoding: str | None) -> NBestLists:
    ranks = {int(found[1]): path for path in folder.iterdir() if (found := RANK_FOLDER.fullmatch(path.name))}
    table = pl.concat(_read_rank(path, encoding) for _, path in sorted(ranks.items()))
    utterances = table.select(pl.col("id").unique(maintain_order=True))
    table = table.join(utterances.with_row_index("utterance"), on="id", maintain_order="left")
    return NBestLists.of_tables(utterances, table.drop("id").sort("utterance", maintain_order=True))


def _read_rank(folder: Path, encoding: str | None) -> pl.DataFrame:
    texts, scores = (
        split_fields(read_lines([folder / name], encoding), "id", name) for name in ("text", "score")
    )
    scores = scores.with_columns(pl.col("score").str.extract(_SCORE).cast(pl.Float64, strict=False))
    refuse_lines(scores, pl.col("score").is_null(), "an utterance's id and its score")
    for name, lines, others in (("score", texts, scores), ("text", scores, texts)):
        refuse_lines(lines, ~pl.col("id").is_first_distinct(), "a new id")
        if (lost := lines.join(others, on="id", how="anti")).height:
            raise CesuraError(f"has no line for {lost['id'][0]}; copy or decode it again", folder / name)
    joined = texts.join(scores, on="id", maintain_order="left")
    return joined.select("id", pl.col("text").fill_null(""), "score")
