"""What an index keeps of its recordings. Postings are made from this, and can be made again."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from cesura.corpus.build import conform
from cesura.corpus.soundness import is_sound
from cesura.corpus.spelling import normalise
from cesura.corpus.table import AUDIO, TOKENS, UTTERANCES, Corpus
from cesura.retrieval.checks import check_bounds
from cesura.retrieval.table import Table
from cesura.runtime.arrays import Bools, Ints
from cesura.runtime.ragged import bounds_of, owners_of
from cesura.store.records import Record

SEGMENT_WORDS = 500_000  # a segment holds about this many, and passages count as at least `_PASSAGE_COST`
_PASSAGE_COST = 16
SENTENCE_END = "[.?!。]$"


def _unnamed(schema: pl.Schema) -> pl.Schema:
    return pl.Schema({name: dtype for name, dtype in schema.items() if name != "conversation"})


# Each recording's rows are adjacent, and the rows that they refer to count from the recording's first.
PARTS = {
    # `word` is empty for noises and fragments, which are not searched. `text` is null where it equals `word`.
    "tokens": _unnamed(TOKENS),
    "utterances": _unnamed(UTTERANCES),
    "audio": _unnamed(AUDIO),
    "passages": pl.Schema({"size": pl.Int64()}),  # in tokens
    # Position-specific posteriors, in order. `row` is the token that the best path has there, or the nearest.
    "rivals": pl.Schema(
        {name: pl.Int64() for name in ("utterance", "position", "row")}
        | {"word": pl.String(), "posterior": pl.Float32(), "start": pl.Float64(), "end": pl.Float64()}
    ),
}
RECORDINGS = pl.Schema(
    {
        "name": pl.String(),
        "source": pl.String(),  # the file, if the recording is named after it
        "digest": pl.Int64(),  # of the name and all that is kept
        "words": pl.Int64(),
        "duration": pl.Float64(),
        "speakers": pl.Int64(),
        "is_document": pl.Boolean(),
    }
    | dict.fromkeys(PARTS, pl.Int64())  # how many rows it has in each
)


@dataclass(frozen=True)
class Contents:
    recordings: pl.DataFrame
    tables: dict[str, Table]

    @classmethod
    def of(cls, recordings: pl.DataFrame, parts: dict[str, pl.DataFrame | Table]) -> Self:
        """A part that is not given has no rows."""
        defaults = {
            name: pl.lit(0 if name in PARTS else None) for name in RECORDINGS if name not in recordings
        }
        tables = {}
        for name, schema in PARTS.items():
            part = parts.get(name, pl.DataFrame())
            tables[name] = part if isinstance(part, Table) else Table.of(part, schema)
        return cls(recordings.with_columns(**defaults).select(RECORDINGS.names()).cast(RECORDINGS), tables)

    def to_record(self) -> Record:
        tables = self.tables | {"recordings": Table.of(self.recordings, RECORDINGS)}
        return Record("contents", parts={name: table.to_record() for name, table in tables.items()})

    @classmethod
    def from_record(cls, record: Record) -> Self:
        tables = {name: Table.from_record(record.parts[name], schema) for name, schema in PARTS.items()}
        contents = cls(Table.from_record(record.parts["recordings"], RECORDINGS).frame(), tables)
        for name, table in tables.items():
            check_bounds(contents.bounds[name], table.size)
        check_bounds(contents.cuts, tables["tokens"].size)
        whole = np.array_equal(contents.cuts[contents.bounds["passages"]], contents.bounds["tokens"])
        named = len(contents) and not contents.recordings["name"].has_nulls()
        if not (whole and named and np.diff(contents.bounds["passages"]).all()):
            raise ValueError("the passages do not cover the recordings")
        return contents

    def __len__(self) -> int:
        return self.recordings.height

    @cached_property
    def bounds(self) -> dict[str, Ints]:
        """Recording r has the rows from `bounds[part][r]` up to `bounds[part][r + 1]`."""
        return {name: bounds_of(self.recordings[name].to_numpy()) for name in PARTS}

    @cached_property
    def cuts(self) -> Ints:
        """Each passage's first token, and then the number of tokens."""
        return bounds_of(self.tables["passages"].cells("size"))

    @cached_property
    def costs(self) -> Ints:
        """How much of a segment each recording takes up, in words."""
        return np.maximum(np.diff(self.bounds["tokens"]), _PASSAGE_COST * np.diff(self.bounds["passages"]))

    def owners(self, part: str) -> Ints:
        """The recording of each of the part's rows."""
        return owners_of(np.diff(self.bounds[part]))

    def select(self, kept: Bools) -> "Contents":
        """Nothing of the other recordings stays, not even their spellings."""
        return self if kept.all() else Contents.of(self.recordings.filter(kept), self._frames(kept))

    def _frames(self, kept: Bools) -> dict[str, pl.DataFrame | Table]:
        return {
            name: table.frame(np.flatnonzero(np.repeat(kept, np.diff(self.bounds[name]))))
            for name, table in self.tables.items()
        }

    @staticmethod
    def concat(pieces: Sequence["Contents"]) -> "Contents":
        if len(pieces) == 1:
            return pieces[0]
        parts = {name: pl.concat(piece.tables[name].frame() for piece in pieces) for name in PARTS}
        return Contents.of(pl.concat(piece.recordings for piece in pieces), dict(parts))

    def split(self) -> Iterator["Contents"]:
        """Runs of recordings that are small enough for a segment."""
        whole = self.costs.sum() < 2 * SEGMENT_WORDS
        groups = np.zeros(len(self)) if whole else (self.costs.cumsum() - self.costs) // SEGMENT_WORDS
        return (self.select(groups == group) for group in np.unique(groups))

    def with_column(self, column: pl.Series) -> "Contents":
        return replace(self, recordings=self.recordings.with_columns(column))

    def utterance_names(self, recording: int) -> list[str]:
        return self.tables["utterances"].values("name", self._rows("utterances", recording))

    def _rows(self, part: str, recording: int) -> slice:
        return slice(*self.bounds[part][recording : recording + 2])

    def corpus(self, recording: int, language: str) -> Corpus:
        """A document's utterances are its sentences."""
        name = self.recordings["name"].alias("conversation")[recording : recording + 1]
        tokens, utterances, audio = (
            name.to_frame().join(self.tables[part].frame(self._rows(part, recording)), how="cross")
            for part in ("tokens", "utterances", "audio")
        )
        text = pl.col("text").fill_null(pl.col("word"))
        is_document = self.recordings["is_document"][recording]
        lost = pl.lit(True) if is_document else pl.col("word") == ""
        words = {
            each: normalise(each) or each for each in tokens.select(text.filter(lost).unique()).to_series()
        }
        tokens = tokens.with_columns(text, word=pl.when(lost).then(text.replace(words)).otherwise("word"))
        if is_document:
            sentences = text.str.contains(SENTENCE_END).shift(fill_value=False).cum_sum()
            tokens = tokens.with_columns(
                utterance=sentences, kind=pl.lit("word"), timing=pl.lit("none")
            ).cast(TOKENS)
            utterances = conform(
                tokens.unique("utterance").select("conversation", after_join=False), UTTERANCES
            )
        corpus = Corpus(tokens, utterances, audio=audio, language=language)
        if not is_sound(corpus):
            raise ValueError("the tables are not of one corpus")
        return corpus
