"""N-best lists as two tables."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, compress
from typing import Any

import msgspec
import polars as pl

from cesura.hypotheses.hypothesis import Hypothesis, spoken_form

UTTERANCES = pl.Schema(
    {
        "id": pl.String(),
        "conversation": pl.String(),
        "speaker": pl.String(),
        "channel": pl.Int16(),
        "start": pl.Float64(),
        "end": pl.Float64(),
        "prompt": pl.String(),  # what the other party had just said
        "ref": pl.String(),
    }
)
HYPOTHESES = pl.Schema(
    {
        "utterance": pl.UInt32(),  # a row of `utterances`
        "text": pl.String(),  # as written
        "score": pl.Float64(),  # a natural log, higher being better
        "acoustic": pl.Float64(),
        "language": pl.Float64(),
        "starts": pl.List(pl.Float64()),  # one for each token, on the conversation's clock; null if unknown
        "ends": pl.List(pl.Float64()),
    }
)


@dataclass(frozen=True, eq=False, repr=False)
class NBestLists:
    """Utterances are in spoken order. Each has at least one hypothesis, and its best comes first."""

    utterances: pl.DataFrame
    hypotheses: pl.DataFrame

    def __len__(self) -> int:
        return self.utterances.height

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__} of {self.hypotheses.height:,} hypotheses for {len(self):,} utterances>"
        )

    @property
    def best(self) -> list[str]:
        """Each utterance's first text."""
        return self.hypotheses.filter(pl.col("utterance").is_first_distinct())["text"].to_list()

    @classmethod
    def of(
        cls, utterances: Sequence[Mapping[str, Any]], lists: Iterable[Sequence[Hypothesis]]
    ) -> "NBestLists":
        """Noises are left out. An empty list gets a hypothesis with no words."""
        groups = [rivals or [Hypothesis((), 0.0)] for rivals in lists]
        rows = [_row(row, each) for row, rivals in enumerate(groups) for each in rivals]
        # By way of JSON, since Polars is slow to take Python's lists. NaN and infinity become null.
        lines = msgspec.json.Encoder().encode_lines(rows)
        table = pl.read_ndjson(lines, schema=HYPOTHESES) if rows else HYPOTHESES.to_frame()
        return cls(pl.DataFrame(utterances, UTTERANCES, strict=False), table)

    @classmethod
    def of_tables(cls, utterances: pl.DataFrame, hypotheses: pl.DataFrame) -> "NBestLists":
        """The columns that the tables lack are null."""
        return cls(_completed(utterances, UTTERANCES), _completed(hypotheses, HYPOTHESES))

    @classmethod
    def concat(cls, parts: Sequence["NBestLists"]) -> "NBestLists":
        firsts = accumulate(map(len, parts), initial=0)
        tables = [
            part.hypotheses.with_columns(pl.col("utterance") + first) if first else part.hypotheses
            for part, first in zip(parts, firsts, strict=False)
        ]
        return cls(pl.concat(part.utterances for part in parts), pl.concat(tables, how="diagonal"))


def _completed(table: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    known = [
        pl.col(name).cast(dtype) if name in table else pl.lit(None, dtype).alias(name)
        for name, dtype in schema.items()
    ]
    return table.select(*known, pl.exclude(schema.names()))


def _row(utterance: int, hypothesis: Hypothesis) -> dict[str, Any]:
    spoken = list(map(spoken_form, hypothesis.tokens))
    row = {"utterance": utterance, "text": " ".join(compress(hypothesis.tokens, spoken))}
    for key in ("score", "acoustic", "language"):
        row[key] = None if (score := getattr(hypothesis, key)) is None else float(score)
    for key in ("starts", "ends"):
        times = getattr(hypothesis, key)
        row[key] = None if times is None else [*map(float, compress(times, spoken))]
    return row
