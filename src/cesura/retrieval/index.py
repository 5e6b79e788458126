"""An index, opened for reading."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from cesura.corpus.table import Corpus
from cesura.retrieval.analyser import analyser_for
from cesura.retrieval.checks import DAMAGED, blaming
from cesura.retrieval.contents import RECORDINGS
from cesura.retrieval.manifest import Manifest, Part
from cesura.retrieval.postings import ONCE, Terms
from cesura.retrieval.segment import Segment
from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike
from cesura.runtime.ragged import bounds_of, owners_of, runs

_CHECKSUMMED_BYTES = 64 << 20  # reading all of a larger index would take longer than a search


class Index:
    """The index as it was when opened. Threads may share it.

    Recordings are numbered in order of name, and passages in that order too. So nothing that is computed
    from an index depends on how its recordings fell into segments.
    """

    def __init__(self, path: PathLike):
        self.path = Path(path)
        while True:
            self.manifest = Manifest.read(self.path)
            try:
                self.segments = self._open_segments()
                break
            except (CesuraError, OSError):
                if not self.is_stale:
                    raise
        self.language, self.subwords = self.manifest.language, self.manifest.grams
        self.analyser = analyser_for(self.language)

    def _open_segments(self) -> list[Segment]:
        thorough = sum(part.size for part in self.manifest.parts) <= _CHECKSUMMED_BYTES
        for part in self.manifest.parts:
            path = self.path / part.file
            if not path.is_file():
                raise CesuraError("is missing; restore it, or index again into a new folder", path)
            if path.stat().st_size != part.size or (thorough and Part.of(path) != part):
                raise CesuraError(DAMAGED, path)
        return [Segment.open(self.path / part.file) for part in self.manifest.parts]

    def __repr__(self) -> str:
        return f"<Index of {self.table.height:,} recordings in {self.path}>"

    @property
    def is_stale(self) -> bool:
        """Whether a later run has changed the index."""
        return Manifest.read(self.path) != self.manifest

    @cached_property
    def recordings(self) -> pl.DataFrame:
        """A row for each, by name: `name`, `words`, `duration`, `speakers`, `has_audio` and `is_document`."""
        has_audio = (pl.col("audio") > 0).alias("has_audio")
        return self.table.select("name", "words", "duration", "speakers", has_audio, "is_document")

    def corpus(self, name: str) -> Corpus:
        """One recording's transcript, with where its audio is."""
        segment, row = self.home_of(name)
        with blaming(segment.path):
            return segment.contents.corpus(row, self.language)

    def home_of(self, name: str) -> tuple[Segment, int]:
        segment, row = self.table.select("segment", "local").row(self.number_of(name))
        return self.segments[segment], row

    def number_of(self, name: str) -> int:
        number = self.table["name"].index_of(name.encode(errors="replace").decode())
        if number is None:
            raise CesuraError(f"has no recording named {name!r}; check the name", self.path)
        return number

    @cached_property
    def table(self) -> pl.DataFrame:
        """`RECORDINGS`, with each one's `segment` and `local` row there."""
        tables = [RECORDINGS.to_frame(), *(segment.contents.recordings for segment in self.segments)]
        numbered = (
            table.with_row_index("local").with_columns(segment=number)
            for number, table in enumerate(tables, -1)
        )
        return pl.concat(numbered).sort("name", maintain_order=True)

    @cached_property
    def owners(self) -> Ints:
        """Each passage's recording."""
        return owners_of(self.table["passages"].to_numpy())

    @cached_property
    def numbers(self) -> list[Ints]:
        """For each segment, the numbers that its passages have in the index."""
        table = self.table.select("segment", "local", "passages", stop=pl.col("passages").cum_sum())
        sizes, stops = table.sort("segment", "local").select("passages", "stop").to_numpy().T
        bounds = bounds_of([len(segment.owners) for segment in self.segments])
        return np.split(runs(stops - sizes, sizes), bounds[1:])[:-1]

    def first_of_each_recording(self, passages: Ints) -> Ints:
        """Their places in `passages`, in order."""
        return np.sort(np.unique(self.owners[passages], return_index=True)[1])

    @cached_property
    def _homes(self) -> Ints:
        homes = np.empty((2, len(self.owners)), np.int64)
        for segment, numbers in enumerate(self.numbers):
            homes[0, numbers], homes[1, numbers] = segment, np.arange(len(numbers))
        return homes

    def locate(self, passages: Ints) -> Iterator[tuple[Segment, Ints, Ints]]:
        """Each segment that has some of the passages, their places in `passages`, and its own numbers."""
        segments, own = self._homes[:, passages]
        for segment in np.unique(segments):
            places = np.flatnonzero(segments == segment)
            yield self.segments[segment], places, own[places]

    def terms(self, passages: Ints, subwords: bool) -> tuple[Terms, Ints]:
        """The terms of at least one passage, and for each passage its place among them."""
        distinct, repeats = np.unique(passages, return_inverse=True)
        located = list(self.locate(distinct))
        terms = Terms.concat([segment.terms(own, subwords) for segment, _, own in located])
        return terms, np.argsort(np.concatenate([places for _, places, _ in located]))[repeats]

    @cached_property
    def lengths(self) -> Floats:
        """Each passage's number of stems."""
        lengths = np.zeros(len(self.owners))
        for segment, numbers in zip(self.segments, self.numbers, strict=True):
            lengths[numbers] = np.maximum(segment.postings.lengths, 0) / ONCE
        return lengths

    def frequencies(self, keys: Ints) -> tuple[Floats, Floats]:
        """How often each term occurs, and in how many passages."""
        sums = np.zeros((2, len(keys)))
        for postings in (segment.postings for segment in self.segments):
            terms = postings.find(keys)
            known = terms >= 0
            sums[:, known] += postings.totals[terms[known]], postings.spreads[terms[known]]
        return np.maximum(sums[0], 0) / ONCE, sums[1].clip(0, ONCE * len(self.owners)) / ONCE
