"""Settling the name of each recording that a run of `index` brings, and what it replaces."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from cesura.retrieval.index import Index
from cesura.retrieval.segment import Segment
from cesura.retrieval.update import Update
from cesura.runtime.arrays import Bools
from cesura.runtime.cluster import cluster_map
from cesura.runtime.errors import CesuraError
from cesura.runtime.progress import log
from cesura.tasks.index_batches import Batch, Built, Origin, Recipe, Transcripts


class Arrivals:
    def __init__(self, update: Update, old: Index | None, errors: list[CesuraError]):
        self._update, self._index, self._errors = update, old, errors
        self._old = dict(zip(*old.table.select("name", "digest"), strict=True)) if old else {}
        self._files = dict(zip(*old.table.select("name", "source").drop_nulls(), strict=True)) if old else {}
        self._digests: dict[str, int] = {}  # of what has been built
        self.origins: dict[str, Origin] = {}
        self._others: dict[str, list[Origin]] = defaultdict(list)

    def take(self, batches: Iterator[Batch], recipe: Recipe) -> None:
        for built in cluster_map(recipe.build, batches, "Indexing batches"):
            self._take(built)
        together: dict[tuple[Origin, ...], list[str]] = defaultdict(list)
        for name, others in self._others.items():
            together[self.origins[name], *others].append(name)
        for origins, names in together.items():
            self._join(origins, names, replace(recipe, known=recipe.known[:0]))

    def counts(self) -> dict[str, int]:
        added = len(self._digests.keys() - self._old.keys())
        replaced = sum(self._old.get(name, digest) != digest for name, digest in self._digests.items())
        return {"added": added, "replaced": replaced, "unchanged": len(self.origins) - added - replaced}

    def _take(self, built: Built) -> None:
        self._errors += built.errors
        for name, file in built.unchanged:
            self._arrive(name if file is None else self._held_name(name, Path(file)) or name, built.origin)
        for segment in built.segments:
            table = segment.contents.recordings
            names = table["name"].to_list()
            for row in table["source"].is_not_null().arg_true():
                names[row] = self._name(names[row], Path(table["source"][row]))
            for row in (table["rivals"] > 0).arg_true():
                names[row] = self._name_of_lists(names[row], segment.contents.utterance_names(row))
            first = np.array([self._arrive(name, built.origin) for name in names])
            segment.contents = segment.contents.with_column(pl.Series("name", names))
            self._add(segment, first)

    def _add(self, segment: Segment, wanted: Bools) -> None:
        self._update.add(segment, wanted)
        self._digests.update(zip(*segment.contents.recordings.filter(wanted)["name", "digest"], strict=True))

    def _arrive(self, name: str, origin: Origin) -> bool:
        """Whether it is the first of its name in this run."""
        if name in self.origins:
            self._others[name].append(origin)
            return False
        self.origins[name] = origin
        return True

    def _held_name(self, name: str, file: Path) -> str | None:
        """The name under which the index has this recording from the same folder."""
        held = (choice for choice in _choices(name, file) if choice in self._files)
        return next((choice for choice in held if Path(self._files[choice]).parent == file.parent), None)

    def _name(self, name: str, file: Path) -> str:
        """A file must not replace its namesake in another folder, so it takes its folders into its name."""
        chosen = self._held_name(name, file)
        if chosen is None:
            chosen = next(
                choice
                for choice in _choices(name, file)
                if choice not in self._files or not Path(self._files[choice]).exists()
            )
            if name in self._files:
                outcome = f"replaces {chosen!r}" if chosen in self._files else f"is indexed as {chosen!r}"
                log.warning("%s has the same name as %s, and %s", file, self._files[name], outcome)
        self._files[chosen] = str(file)
        return chosen

    def _name_of_lists(self, name: str, utterances: list[str]) -> str:
        """Other utterances of a conversation must not replace its earlier ones: they take their first id."""
        if self._index is None or name not in self._old:
            return name
        segment, row = self._index.home_of(name)
        if not segment.contents.recordings["rivals"][row] or set(utterances) & set(
            segment.contents.utterance_names(row)
        ):
            return name
        if utterances[0] not in self._old:
            log.warning("%r has other utterances already, so these are indexed as %r", name, utterances[0])
        return utterances[0]

    def _join(self, origins: tuple[Origin, ...], names: list[str], recipe: Recipe) -> None:
        """Conversations whose speakers' files fell into several batches are read again, from all of them."""
        batches = [origin for origin in origins if isinstance(origin, Transcripts)]
        if len(batches) < len(origins):
            first, *_, last = (each.paths[0] if isinstance(each, Transcripts) else each for each in origins)
            self._errors.append(CesuraError(f"holds {names[0]!r}, and so does {first}; rename one", last))
            return
        built = recipe.build(
            Transcripts([list(dict.fromkeys(path for each in batches for path in each.paths))])
        )
        self._errors += built.errors
        for segment in built.segments:
            self._add(segment, segment.contents.recordings["name"].is_in(names).to_numpy())


def _choices(name: str, file: Path) -> list[str]:
    """`call`, `2024/call`, `archive/2024/call`, and so on."""
    folders = file.parent.parts
    return [Path(*folders[first:], name).as_posix() for first in range(len(folders), -1, -1)]
