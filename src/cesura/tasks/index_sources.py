"""From what a user names to batches for `index`: documents, rival transcripts, and any corpus."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import filterfalse, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from cesura.corpus.parts import Parts
from cesura.corpus.table import Corpus
from cesura.formats.assembly.discover import discover
from cesura.formats.documents import holds_documents, read_documents
from cesura.formats.parsing.file_names import bare_name, stem
from cesura.retrieval.contents import SEGMENT_WORDS
from cesura.runtime.errors import CesuraError
from cesura.runtime.progress import log
from cesura.runtime.threads import job_count
from cesura.tasks.corpora import read
from cesura.tasks.index_batches import Batch, Documents, Spoken, Transcripts, grouped
from cesura.tasks.index_rivals import read_rivals, rival_files

_TEXT_BYTES, _TIMED_BYTES = 7, 50  # for each word, roughly
_PACKING = 4  # how much larger a compressed file is inside
_MOST_NAMED, _SAMPLED = 10, 9
_FEWEST_WORDS = 50_000  # in a batch that is worth a thread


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
        format, encoding = self.reading.get("format"), self.reading.get("encoding")
        if format == "documents":
            self.documents += discover([path], "json", encoding).formats
            return
        rivals = [] if format else rival_files(path)
        self.hypotheses += rivals
        try:
            found = discover([path], format, encoding)
        except CesuraError:
            if rivals:
                return
            raise
        taken = set(rivals)

        def is_spare(file: Path) -> bool:
            symbols = bool(taken) and file.name.endswith(("words.txt", "syms.txt"))
            return symbols or not taken.isdisjoint((file, *file.parents)) or file.parent.resolve() == index

        for file in filterfalse(is_spare, found.formats):
            kind = found.formats[file]
            if kind == "json" and not format and file.is_file() and holds_documents(file):
                self.documents.append(file)
                continue
            self.transcripts[file] = _likely_words(file, kind)
            if kind in ("json", "parquet") and (file.is_file() or file.is_dir()):
                self._declaring.append(file)
        if names := [str(file) for file in filterfalse(is_spare, found.passed_over)]:
            shown = ", ".join(names[:_MOST_NAMED]) + ", ..." * (len(names) > _MOST_NAMED)
            log.warning("files passed over, to be read only if named: %d (%s)", len(names), shown)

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
            yield from read_rivals(self.hypotheses, self.reading, self.errors)
        yield from _transcripts(
            {path: self.transcripts[path] for path in self.transcripts if path not in large}
        )

    def _large(self, path: Path) -> Iterator[Batch]:
        return corpus_batches(read(path, **self.reading), path)


def corpus_batches(corpus: Corpus, path: Path | None) -> Iterator[Batch]:
    return (Spoken(part, path) for part in Parts(corpus, _batch_words(len(corpus))))


def _likely_words(file: Path, kind: str) -> float:
    """An imported corpus or a stream counts as large."""
    size = (
        file.stat().st_size * (1 if bare_name(file) == file.name else _PACKING) if file.is_file() else np.inf
    )
    return size / (_TEXT_BYTES if kind == "text" else _TIMED_BYTES)


def _batch_words(words: float) -> int:
    return int(min(max(words / job_count() + 1, _FEWEST_WORDS), SEGMENT_WORDS))


def _documents(path: Path, encoding: str | None) -> Iterator[Batch]:
    names, texts = read_documents(path, encoding)
    words = np.maximum(np.fromiter(map(len, texts), float, len(texts)) / _TEXT_BYTES, 16).cumsum()
    cuts = np.flatnonzero(np.diff(words // _batch_words(words.max(initial=0)))) + 1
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
