"""Changing an index: new segments are written beside the old, and the manifest is replaced last."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import polars as pl
from filelock import FileLock, Timeout

from cesura.retrieval.checks import blaming
from cesura.retrieval.contents import SEGMENT_WORDS, Contents
from cesura.retrieval.index import Index
from cesura.retrieval.manifest import FORMAT_VERSION, LOCK, NAME, Manifest, Part, check_folder, is_own
from cesura.retrieval.segment import Segment
from cesura.runtime.arrays import Bools
from cesura.runtime.progress import log
from cesura.runtime.threads import parallel_map

_SMALL_WORDS = SEGMENT_WORDS // 4
_MOST_SMALL = 8  # older small segments are merged once there are more


@contextmanager
def locked(folder: Path) -> Iterator[Index | None]:
    """Wait for any other writer, and yield the index if there is one. Afterwards, sweep stray files."""
    check_folder(folder)
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        log.warning("Waiting for another run to finish with %s", folder)
        lock.acquire()
    try:
        old = Index(folder) if (folder / NAME).exists() else None
        try:
            yield old
        finally:
            _sweep(folder, old.manifest if old else None)
    finally:
        if is_new and not (folder / NAME).exists():
            with suppress(OSError):  # Nothing came of the run.
                (folder / LOCK).unlink()
                folder.rmdir()
        lock.release()


def _sweep(folder: Path, before: Manifest | None) -> None:
    manifest = Manifest.read(folder) if (folder / NAME).exists() else None
    kept = {NAME, *(part.file for part in manifest.parts)} if manifest else set()
    for path in filter(is_own, folder.iterdir()):
        is_topics = path.name.startswith(("plsa", "lda"))
        if path.name not in kept and not (is_topics and manifest == before):
            with suppress(OSError):  # Windows keeps a file that a reader has mapped.
                path.unlink()


class Update:
    """Additions and removals, none of which shows until `commit`. The folder must be `locked`."""

    def __init__(self, folder: Path, old: Index | None, language: str, subwords: bool):
        self._folder, self._language, self._subwords = folder, language, subwords
        self._parts = dict(zip(old.manifest.parts, old.segments, strict=True)) if old else {}
        self._old = set(self._parts)

    def add(self, segment: Segment, wanted: Bools | None = None) -> None:
        """Its recordings, or the wanted ones, replace any of the same names."""
        if wanted is not None and not wanted.all():
            for part in self._rebuilt([(segment, wanted)]):
                self.add(part)
            return
        path = self._folder / f"segment-{secrets.token_hex(8)}.cesura"
        segment.write(path)
        self._parts[Part.of(path)] = Segment.open(path)  # Mapped, so that memory stays bounded.

    def commit(self, removed: set[str]) -> None:
        """Segments that lose a recording are rewritten, so its words leave the disk and the statistics."""
        live = self._live(removed)
        costs = {part: self._parts[part].contents.costs[kept].sum() for part, kept in live.items()}
        small = [part for part in live if part in self._old and 0 < costs[part] < _SMALL_WORDS]
        merged = small if len(small) > _MOST_SMALL else []
        bins = np.cumsum([costs[part] for part in merged]) // SEGMENT_WORDS
        groups = [[merged[place] for place in np.flatnonzero(bins == each)] for each in np.unique(bins)]
        groups += [[part] for part, kept in live.items() if not kept.all() and part not in merged]
        sources = [[(self._parts.pop(part), live[part]) for part in group] for group in groups]
        for segments in parallel_map(self._rebuilt, sources, "Rewriting segments"):
            for segment in segments:
                self.add(segment)
        Manifest(FORMAT_VERSION, self._language, self._subwords, tuple(self._parts)).write(self._folder)

    def totals(self) -> dict[str, int]:
        tables = [segment.contents.recordings for segment in self._parts.values()]
        words = sum(int(table["words"].sum()) for table in tables)
        return {"recordings": sum(map(len, tables)), "words": words, "segments": len(tables)}

    def _live(self, removed: set[str]) -> dict[Part, Bools]:
        """For each segment, which of its recordings stay."""
        names = [segment.contents.recordings["name"] for segment in self._parts.values()]
        every = pl.concat([pl.Series(dtype=pl.String), *names])
        kept = (every.is_last_distinct() & ~every.is_in(list(removed))).to_numpy()
        stops = np.cumsum([len(own) for own in names], dtype=int)
        return dict(zip(self._parts, np.split(kept, stops), strict=False))

    def _rebuilt(self, sources: list[tuple[Segment, Bools]]) -> list[Segment]:
        with blaming(sources[0][0].path if len(sources) == 1 else self._folder):
            pieces = [segment.contents.select(kept) for segment, kept in sources if kept.any()]
            if not pieces:
                return []
            contents = Contents.concat(pieces)
        return [Segment.build(piece, self._language, self._subwords) for piece in contents.split()]
