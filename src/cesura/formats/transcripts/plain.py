"""Plain text: a line to an utterance, and words exactly as they stand between white space."""

from pathlib import Path

import polars as pl

from cesura.corpus.table import Corpus
from cesura.formats.parsing.line_tables import read_lines, write_lines
from cesura.formats.transcripts.transcript import Transcript


def read(paths: list[Path], encoding: str | None) -> Transcript:
    lines = read_lines(paths, encoding).with_row_index("utterance")
    tokens = lines.select("file", "utterance", text=pl.col("content").str.split(" ")).explode("text")
    marker = tokens["text"].is_in(["<s>", "</s>"])
    if marker.any():
        tokens = tokens.with_columns(pl.col("utterance") + marker.cum_sum()).filter(~marker)
    return Transcript(tokens.with_columns(word="text"))


def write(corpus: Corpus, path: Path) -> None:
    """The words as models see them, so that another toolkit can train on the same text."""
    lines = corpus.words.group_by("utterance", maintain_order=True).agg(pl.col("word").str.join(" "))
    write_lines(lines.select("word"), path)
