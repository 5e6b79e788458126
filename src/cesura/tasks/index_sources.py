"""From what a user names to batches for `index`: documents, rival transcripts, and any corpus."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import filterfalse, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from cesura.corpus.parts import Parts
from cesura.corpus.table import Corpus
from cesura.formats.discover import discover
from cesura.formats.documents import holds_documents, read_documents
from cesura.formats.hypothesis_files import hypothesis_files, kind_of
from cesura.formats.recognise import bare_name, stem
from cesura.formats.registry import format_named
from cesura.retrieval.contents import SEGMENT_WORDS
from cesura.retrieval.intake import recording_names
from cesura.runtime.errors import CesuraError
from cesura.runtime.progress import log
from cesura.runtime.threads import job_count
from cesura.tasks.corpora import read
from cesura.tasks.index_batches import Batch, Documents, Spoken, Transcripts, grouped

if TYPE_CHECKING:
    from cesura.hypotheses.alternatives import Alternatives

_TEXT_BYTES, _TIMED_BYTES = 7, 50  # for each word, roughly
_PACKING = 4  # how much larger a compressed file is inside
_MOST_NAMED, _SAMPLED = 10, 9
_FEWEST_WORDS = 50_000  # in a batch that is worth a thread
_RIVAL_WORDS = 100_000  # on the best paths of a batch


@dataclass
class Sources:
    reading: dict[str, Any]
    errors: list[CesuraError] = field(default_factory=list)
    documents: list[Path] = field(default_factory=list)
    hypotheses: list[Path] = field(default_factory=list)
    transcripts: dict[Path, float] = field(default_factory=dict)  # with about how many words
    _declaring: list[Path] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.documents) + len(self.hypotheses) + len(self.transcripts)

    def find(self, path: Path, index: Path) -> None:
        """Sort out a file or folder. The index may lie inside it."""
        format = self.reading.get("format")
        if format == "documents":
            self.documents += discover([path], "json", self.reading.get("encoding")).formats
            return
        format = format and format_named(format)
        stored = path.is_file() or path.is_dir()
        rivals = (
            [file for kind, file in hypothesis_files(path) if kind != "cloud"]
            if stored and not format
            else []
        )
        self.hypotheses += rivals
        try:
            found = discover([path], format, self.reading.get("encoding"))
        except CesuraError:
            if rivals:
                return
            raise
        taken = set(rivals)

        def is_spare(file: Path) -> bool:
            return not taken.isdisjoint((file, *file.parents)) or file.parent.resolve() == index

        for file, kind in found.formats.items():
            if is_spare(file) or (rivals and kind == "text"):  # Lattices have their symbols beside them.
                continue
            if kind == "json" and not format and file.is_file() and holds_documents(file):
                self.documents.append(file)
                continue
            size = (
                file.stat().st_size * (_PACKING if bare_name(file) != file.name else 1)
                if file.is_file()
                else np.inf
            )
            self.transcripts[file] = size / (_TEXT_BYTES if kind == "text" else _TIMED_BYTES)
            if kind in ("json", "parquet") and (file.is_file() or file.is_dir()):
                self._declaring.append(file)
        passed = list(filterfalse(is_spare, found.passed_over))
        empty = [file for file in passed if file.is_file() and not file.stat().st_size]
        self.errors += (CesuraError("is empty; give a transcript with words in it", file) for file in empty)
        if passed := [str(file) for file in passed if file not in empty]:
            shown = ", ".join(passed[:_MOST_NAMED]) + ", ..." * (len(passed) > _MOST_NAMED)
            log.warning("files passed over, to be read only if named: %d (%s)", len(passed), shown)

    def language(self) -> str:
        """The commonest in a sample of the transcripts whose format can state one."""
        languages = []
        for path in self._declaring[:: len(self._declaring) // _SAMPLED + 1]:
            with suppress(CesuraError):
                languages.append(read(path, encoding=self.reading.get("encoding")).language)
        return max(["en", *languages], key=languages.count)

    def batches(self) -> Iterator[Batch]:
        """Large inputs are read here, and cut up. A file that fails goes into `errors`."""
        encoding = self.reading.get("encoding")
        large = [path for path, words in self.transcripts.items() if words > 2 * SEGMENT_WORDS]
        readers: list[Callable[[], Iterator[Batch]]] = [
            *(partial(_documents, path, encoding) for path in dict.fromkeys(self.documents)),
            *(partial(self._large, path) for path in large),
        ]
        for reader in readers:
            try:
                yield from reader()
            except CesuraError as error:
                self.errors.append(error)
        if self.hypotheses:
            yield from self._rivals(list(dict.fromkeys(self.hypotheses)))
        yield from _transcripts(
            {path: self.transcripts[path] for path in self.transcripts if path not in large}
        )

    def _large(self, path: Path) -> Iterator[Batch]:
        return corpus_batches(read(path, **self.reading), path)

    def _rivals(self, paths: list[Path]) -> Iterator[Batch]:
        """A recording's utterances may have a file each, so all are read together, less those that fail."""
        from cesura.tasks.hypotheses import read_hypotheses

        def attempt(paths: list[Path]) -> Alternatives:
            return read_hypotheses(paths, nbest=1, encoding=self.reading.get("encoding"))

        def readable(paths: list[Path]) -> Iterator[tuple[list[Path], Alternatives]]:
            try:
                yield paths, attempt(paths)
            except CesuraError as error:
                if len(paths) == 1:
                    self.errors.append(error)
                else:
                    yield from readable(paths[: len(paths) // 2])
                    yield from readable(paths[len(paths) // 2 :])

        sorts: dict[bool, list[Path]] = {}
        for path in paths:
            sorts.setdefault(kind_of(path) in ("nbest", "espnet", "srilm"), []).append(path)
        for files in sorts.values():
            try:
                pieces = list(readable(files))
                good = [path for some, _ in pieces for path in some]
                if good:
                    alternatives = pieces[0][1] if len(pieces) == 1 else attempt(good)
                    yield from rival_batches(alternatives, good[0], self.reading.get("audio"))
            except CesuraError as error:
                self.errors.append(error)


def corpus_batches(corpus: Corpus, path: Path | None) -> Iterator[Batch]:
    return (Spoken(part, path) for part in Parts(corpus, _batch_words(len(corpus))))


def rival_batches(alternatives: Alternatives, path: Path | None, audio: Path | None) -> Iterator[Batch]:
    names = recording_names(alternatives)
    alternatives = replace(alternatives, utterances=alternatives.utterances.with_columns(names))
    owners = names.cast(pl.Enum(names.unique(maintain_order=True))).to_physical().to_numpy()
    words = np.bincount(owners, alternatives.words.sizes[alternatives.bounds[:-1]] + 1)
    batches = (words.cumsum() // _RIVAL_WORDS)[owners]
    order = np.argsort(owners, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(batches[order])) + 1):
        part = alternatives.take(rows)
        yield Spoken(part, path, _audio_of(part.utterances, path, audio))


def _audio_of(utterances: pl.DataFrame, path: Path | None, audio: Path | None) -> pl.DataFrame:
    """The recording of each conversation's name, beside the hypotheses or in `audio`."""
    from cesura.formats.recordings import Recordings, durations_and_channels

    recordings, voices = (
        Recordings(audio and Path(audio)),
        utterances.select("conversation", "speaker").unique(),
    )
    names = voices["conversation"].unique() if path or audio else []
    files = {name: file for name in names if (file := recordings.find([name], str(path or "")))}
    facts = durations_and_channels(list(files.values()))
    rows = [(name, str(file), 0.0, facts[file][0]) for name, file in files.items()]
    table = pl.DataFrame(rows, ["conversation", "path", "offset", "duration"], orient="row")
    return voices.join(table.cast({"conversation": pl.String}), "conversation").sort(
        "conversation", "speaker"
    )


def _batch_words(words: float) -> int:
    return int(min(max(words / job_count() + 1, _FEWEST_WORDS), SEGMENT_WORDS))


def _documents(path: Path, encoding: str | None) -> Iterator[Batch]:
    names, texts = read_documents(path, encoding)
    words = np.maximum(np.fromiter(map(len, texts), float, len(texts)) / _TEXT_BYTES, 16).cumsum()
    cuts = np.flatnonzero(np.diff(words // _batch_words(words[-1]))) + 1 if names else []
    for first, stop in pairwise([0, *cuts, len(names)]):
        yield Documents(names[first:stop], texts[first:stop], path)


def _transcripts(sizes: dict[Path, float]) -> Iterator[Batch]:
    most, groups, stems, words = _batch_words(sum(sizes.values())), list[list[Path]](), set[str](), 0.0
    for group in grouped(sizes):
        if words >= most or not stems.isdisjoint(map(stem, group)):
            yield Transcripts(groups)
            groups, stems, words = [], set(), 0.0
        groups.append([path.absolute() for path in group])  # A worker may run in another folder.
        stems.update(map(stem, group))
        words += sum(map(sizes.__getitem__, group))
    if groups:
        yield Transcripts(groups)
