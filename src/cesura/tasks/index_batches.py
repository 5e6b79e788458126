"""The work of `index`, as batches that each become segments, here or on a cluster."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import compress, groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from cesura.corpus.table import Corpus
from cesura.formats.parsing.file_names import stem
from cesura.retrieval import intake
from cesura.retrieval.contents import Contents
from cesura.retrieval.segment import Segment
from cesura.runtime.arrays import Ints
from cesura.runtime.errors import CesuraError
from cesura.runtime.failures import by_halving
from cesura.tasks.corpora import read

if TYPE_CHECKING:
    from cesura.hypotheses.alternatives import Alternatives

# Formats with a file for each speaker, and the part of a file's name that they share.
_SHARED_NAMES = re.compile(r"[^.]+(?=\.[^.]+\.(words|timed-units)\.xml)|sw\d+(?=[AB]-)", re.IGNORECASE)


@dataclass(frozen=True)
class Documents:
    names: list[str]
    texts: list[str]
    path: Path


@dataclass(frozen=True, eq=False)
class Transcripts:
    """Files of which no two have the same stem. Those of one group stand or fall together."""

    groups: list[list[Path]]

    @property
    def paths(self) -> list[Path]:
        return [path for group in self.groups for path in group]


@dataclass(frozen=True)
class Spoken:
    """Whole recordings that are read already."""

    recordings: Corpus | Alternatives
    path: Path | None
    audio: pl.DataFrame | None = None  # of alternatives


Batch = Documents | Transcripts | Spoken
Origin = Transcripts | Path | None


@dataclass
class Built:
    origin: Origin
    segments: list[Segment] = field(default_factory=list)
    unchanged: list[tuple[str, str | None]] = field(default_factory=list)  # names, with their files
    errors: list[CesuraError] = field(default_factory=list)


@dataclass(frozen=True)
class Recipe:
    language: str
    subwords: bool
    reading: dict[str, Any]
    known: Ints  # the digests of what the index holds

    def build(self, batch: Batch) -> Built:
        built = Built(None if isinstance(batch, Transcripts) else batch.path)
        for contents in self._contents(batch, built):
            known = np.isin(contents.recordings["digest"].to_numpy(), self.known)
            built.unchanged += contents.recordings.filter(known).select("name", "source").rows()
            if not known.all():
                pieces = contents.select(~known).split()
                built.segments += (Segment.build(piece, self.language, self.subwords) for piece in pieces)
        return built

    def _contents(self, batch: Batch, built: Built) -> Iterator[Contents]:
        if isinstance(batch, Documents):
            digests = intake.document_digests(batch.names, batch.texts)
            new = ~np.isin(digests, self.known)
            built.unchanged += ((name, None) for name in compress(batch.names, ~new))
            if new.any():
                names, texts = (list(compress(each, new.tolist())) for each in (batch.names, batch.texts))
                yield intake.of_documents(names, texts, digests[new])
        elif isinstance(batch, Transcripts):
            built.origin = good = Transcripts([])
            pieces = list(self._read(batch.groups, good, built.errors))
            if pieces:
                yield Contents.concat(pieces)
        elif isinstance(batch.recordings, Corpus):
            yield _with_sources(intake.of_corpus(batch.recordings), [batch.path] if batch.path else [])
        else:
            yield intake.of_alternatives(batch.recordings, self.language, batch.audio)

    def _read(
        self, groups: list[list[Path]], good: Transcripts, errors: list[CesuraError]
    ) -> Iterator[Contents]:
        """Files are read many at a time, which is quicker."""
        for some, corpus in by_halving(lambda some: read(Transcripts(some).paths, **self.reading), groups):
            if isinstance(corpus, CesuraError):
                errors.append(corpus)
            else:
                good.groups.extend(some)
                yield _with_sources(intake.of_corpus(corpus), Transcripts(some).paths)


def grouped(paths: Iterable[Path]) -> list[list[Path]]:
    def key(path: Path) -> object:
        shared = _SHARED_NAMES.match(path.name)
        return shared[0] if shared else path

    return [list(group) for _, group in groupby(paths, key)]


def _with_sources(contents: Contents, paths: list[Path]) -> Contents:
    files = {stem(path): str(path.resolve()) for path in paths}
    return contents.with_column(pl.Series("source", map(files.get, contents.recordings["name"]), pl.String))
