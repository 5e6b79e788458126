"""`index`: make or update a search index."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from cesura.corpus.spelling import language_code
from cesura.corpus.table import Corpus
from cesura.hypotheses.nbest import NBestLists
from cesura.retrieval.index import Index
from cesura.retrieval.manifest import Manifest, check_folder
from cesura.retrieval.update import Update, locked
from cesura.runtime.cluster import cluster_map
from cesura.runtime.errors import CesuraError
from cesura.runtime.failures import UnfinishedError
from cesura.runtime.files import PathLike
from cesura.runtime.progress import log
from cesura.tasks.index_batches import Batch, Built, Recipe, Transcripts
from cesura.tasks.index_sources import Sources, corpus_batches, rival_batches


def index(
    source: Corpus | NBestLists | PathLike | Iterable[PathLike],
    output: PathLike,
    *,
    subwords: bool | None = None,
    remove: Iterable[str] = (),
    **reading: Any,
) -> dict[str, Any]:
    """Add transcripts, documents, N-best lists or lattices to the index in the folder `output`, or make it.

    A recording that it has already is replaced if it has changed, and those named in `remove` are taken out.
    `subwords=False` makes a smaller, quicker index of whole words. `reading` is passed to `read`.
    If some files are bad, the others are indexed, and then the error names them.
    """
    folder, remove = Path(output), [remove] if isinstance(remove, str) else list(remove)
    check_folder(folder)
    sources = Sources({key: value for key, value in reading.items() if value is not None})
    if isinstance(source, Corpus):
        batches, language = corpus_batches(source, None), source.language
    elif isinstance(source, NBestLists):
        from cesura.tasks.hypotheses import read_hypotheses

        batches, language = rival_batches(read_hypotheses(source), None, reading.get("audio")), "en"
    else:
        _find(source, sources, folder, bool(remove))
        batches, language = sources.batches(), None
    if remove:
        Manifest.read(folder)
    with locked(folder) as old:
        asked = reading.get("language") and language_code(reading["language"])
        _check_settings(old, asked, subwords)
        for name in remove if old else ():
            old.number_of(name)
        language = old.language if old else asked or language or sources.language()
        subwords = old.subwords if old else subwords is not False
        known = old.table["digest"].to_numpy() if old else np.empty(0, np.int64)
        run = _Run(Update(folder, old, language, subwords), old, sources.errors)
        run.add(batches, Recipe(language, subwords, sources.reading, known))
        if not (run.arrived or remove):
            _raise_all(sources.errors or [CesuraError("there are no words to index; give a transcript")])
        run.update.remove(set(remove) - run.arrived.keys())
        run.update.commit()
        facts = run.facts(len(set(remove) - run.arrived.keys()))
    if sources.errors:
        _raise_all(sources.errors, facts)
    return facts


def _find(source: PathLike | Iterable[PathLike], sources: Sources, folder: Path, optional: bool) -> None:
    paths = [source] if isinstance(source, str | os.PathLike) else list(source)
    if "" in paths or not (paths or optional):
        raise CesuraError("no corpus was named; give a transcript file or a folder")
    for path in map(Path, paths):
        try:
            sources.find(path, folder.resolve())
        except CesuraError as error:
            sources.errors.append(error)
    if sources.errors and not len(sources):
        _raise_all(sources.errors)


def _check_settings(old: Index | None, language: str | None, subwords: bool | None) -> None:
    if old and language not in (None, old.language):
        raise CesuraError(f"is an index of the language {old.language!r}; give another folder", old.path)
    if old and subwords not in (None, old.subwords):
        made = "with" if old.subwords else "without"
        raise CesuraError(
            f"was made {made} sub-words; leave the option out, or give another folder", old.path
        )


def _raise_all(errors: list[CesuraError], facts: dict[str, Any] | None = None) -> None:
    for error in errors[:-1]:
        log.warning("%s", error)
    if facts is None:
        raise errors[-1]
    done = facts["added"] + facts["replaced"] + facts["unchanged"]
    unfinished = UnfinishedError(
        f"{errors[-1]}. Faults: {len(errors):,}; recordings indexed all the same: {done:,}"
    )
    unfinished.finished = facts
    raise unfinished


class _Run:
    """Settles the name of each recording that arrives."""

    def __init__(self, update: Update, old: Index | None, errors: list[CesuraError]):
        self.update, self._errors = update, errors
        self._old = dict(old.table.select("name", "source").iter_rows()) if old else {}
        self._digests = old.table["digest"] if old else pl.Series(dtype=pl.Int64)
        self._sources = dict(self._old)
        self.arrived: dict[str, Built] = {}
        self._changed: set[str] = set()
        self._shared: dict[str, list[Built]] = defaultdict(list)

    def add(self, batches: Iterator[Batch], recipe: Recipe) -> None:
        for built in cluster_map(recipe.build, batches, "Indexing batches"):
            self._take(built)
        self._join_shared(replace(recipe, known=recipe.known[:0]))

    def _take(self, built: Built) -> None:
        self._errors += built.errors
        origin = Built(built.batch, built.origin)
        for name, source in built.unchanged:
            self._arrive(self._name(name, source, changed=False), origin)
        for segment in built.segments:
            table = segment.contents.recordings
            names = [
                self._name(name, source, changed=True)
                for name, source in table.select("name", "source").rows()
            ]
            first = np.array([self._arrive(name, origin) for name in names])
            segment.contents = segment.contents.with_column(pl.Series("name", names))
            self._changed.update(name for name, kept in zip(names, first, strict=True) if kept)
            self.update.add(segment, first)

    def _arrive(self, name: str, origin: Built) -> bool:
        if name in self.arrived:
            self._shared[name].append(origin)
            return False
        self.arrived[name] = origin
        return True

    def _name(self, name: str, source: str | None, *, changed: bool) -> str:
        """A file must not replace its namesake from another folder, so it takes its folders into its name."""
        if source is None:
            return name
        folders = Path(source).parent.parts
        choices = ["/".join([*folders[first:], name]) for first in range(len(folders), -1, -1)]
        held = {choice: self._sources[choice] for choice in choices if choice in self._sources}
        own = (choice for choice, file in held.items() if file and Path(file).parent == Path(source).parent)
        free = (choice for choice in choices if not held.get(choice) or not Path(held[choice]).exists())
        chosen = next(own, None) or (next(free) if changed else name)
        if changed:
            if chosen != name and chosen not in self._sources:
                log.warning("%s is indexed as %r, since %r is %s", source, chosen, name, held[name])
            self._sources[chosen] = source
        return chosen

    def _join_shared(self, recipe: Recipe) -> None:
        """A conversation whose speakers' files fell into several batches is read again, from all of them."""
        together: dict[tuple[int, ...], list[str]] = defaultdict(list)
        for name, origins in self._shared.items():
            together[tuple(map(id, (self.arrived[name], *origins)))].append(name)
        for names in together.values():
            origins = [self.arrived[names[0]], *self._shared[names[0]]]
            batches = [origin.batch for origin in origins if isinstance(origin.batch, Transcripts)]
            if len(batches) < len(origins):
                first, *_, last = (origin.origin or origin.batch.paths[0] for origin in origins)
                self._errors.append(CesuraError(f"holds {names[0]!r}, and so does {first}; rename one", last))
                continue
            paths = list(dict.fromkeys(path for batch in batches for path in batch.paths))
            built = recipe.build(Transcripts([paths]))
            self._errors += built.errors
            for segment in built.segments:
                table = segment.contents.recordings
                self.update.add(segment, table["name"].is_in(names).to_numpy())
                self._changed -= set(names)
                self._changed |= set(
                    table.filter(
                        pl.col("name").is_in(names), ~pl.col("digest").is_in(self._digests.implode())
                    )["name"]
                )

    def facts(self, removed: int) -> dict[str, Any]:
        replaced = len(self._changed & self._old.keys())
        counts = {"added": len(self._changed) - replaced, "replaced": replaced}
        counts |= {"unchanged": len(self.arrived) - len(self._changed), "removed": removed}
        return counts | self.update.totals()
