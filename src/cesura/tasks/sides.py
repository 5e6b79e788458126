"""References or hypotheses in any format, as texts to compare."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from cesura.formats.alternatives import keyed_text
from cesura.formats.alternatives.hypothesis_files import hypothesis_files
from cesura.formats.alternatives.keyed_text import Texts
from cesura.formats.assembly.recognise import recognise
from cesura.formats.parsing.file_names import bare_name, opening_of
from cesura.hypotheses.words import Splitter, Words, token_blocks
from cesura.runtime.errors import CesuraError

TEXT_FORMATS = ("lines", "kaldi", "trn", "stm", "ctm")
TIMED = {"stm", "ctm", "corpus", "lists"}
_TEXT_ENDINGS = ("", ".txt", ".text", ".ref", ".hyp", ".tra", ".out", ".lab")
_TIME = r"-?\d*[.,]\d+"
_OPENINGS = {
    "ctm": rf"\S+[ \t]+\S+[ \t]+{_TIME}[ \t]+{_TIME}([ \t]+\S+){{1,4}}[ \t]*(\n|\Z)",
    "stm": rf"\S+[ \t]+\S+[ \t]+\S+[ \t]+{_TIME}[ \t]+{_TIME}\s",
}


@dataclass
class Side:
    """A file or folder; a list of strings; a mapping from ids to strings; a corpus; or N-best lists."""

    source: Any
    splitter: Splitter  # Sides that share one spell each word once.
    is_reference: bool
    format: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        if self.format not in (None, *TEXT_FORMATS):
            raise CesuraError(f"--format must be one of {', '.join(TEXT_FORMATS)}, not {self.format!r}")
        self.path = Path(self.source) if isinstance(self.source, str | os.PathLike) else None
        self.kind = self._file_kind(self.path) if self.path else self._object_kind()

    def __str__(self) -> str:
        return str(self.path or ("the reference" if self.is_reference else "the hypothesis"))

    def _object_kind(self) -> str:
        if hasattr(type(self.source), "texts"):  # the result of `lattice`
            self.source = self.source.texts
        if hasattr(self.source, "hypotheses") or hasattr(self.source, "tokens"):
            return "lists" if hasattr(self.source, "hypotheses") else "corpus"
        self.source = self.source if isinstance(self.source, Mapping | Sequence) else list(self.source)
        texts = self.source.values() if isinstance(self.source, Mapping) else self.source
        if not set(map(type, texts)) <= {str} and not all(isinstance(text, str) for text in texts):
            raise CesuraError(f"{self} must be a path, or a list or dict of strings")
        return "strings"

    def _file_kind(self, path: Path) -> str:
        """ "text" stands for "kaldi" or "lines", until the other side is known."""
        if path.is_file() and not opening_of(path):
            raise CesuraError("is empty; check that it was written in full", path)
        ending = Path(bare_name(path)).suffix.lower()
        if ending[1:] in TEXT_FORMATS:
            return ending[1:]
        if str(path) == "-" or (path.exists() and not (path.is_file() or path.is_dir())):
            return self.format or "stream"
        if path.is_file() and self.format and ending not in (".json", ".jsonl"):
            return self.format
        if ending == ".nlp" or (path.is_dir() and any(path.glob("*.nlp"))):
            return "nlp"
        opening = "" if path.is_dir() else re.sub(r"(?m)^;;.*\n", "", opening_of(path)).lstrip()
        plain = not path.is_dir() and ending in _TEXT_ENDINGS and not re.match(r'\{\s*"', opening)
        if not plain and any(kind != "cloud" for kind, _ in hypothesis_files(path)):
            return "lists"
        if kind := next((kind for kind, pattern in _OPENINGS.items() if re.match(pattern, opening)), None):
            return kind
        if opening and keyed_text.looks_like_trn(path):
            return "trn"
        return "text" if plain or recognise(path) == "text" else "corpus"

    @cached_property
    def segments(self) -> Any:
        from cesura.formats.transcripts.stm import read_segments

        return read_segments([Path(self.source)], self.encoding)

    @cached_property
    def corpus(self) -> Any:
        from cesura.tasks.corpora import read

        return read(self.path, encoding=self.encoding) if self.path else self.source

    @cached_property
    def lists(self) -> Any:
        from cesura.tasks.hypotheses import read_hypotheses

        return read_hypotheses(self.source, nbest=1, encoding=self.encoding)

    @cached_property
    def timed_words(self) -> Any:
        """For the kinds in `TIMED`: a table of `conversation`, `channel`, `middle` and `text`."""
        from cesura.formats.alternatives import timed_text

        if self.kind == "lists":
            best = self.lists.hypotheses[self.lists.bounds[:-1]]
            if self.is_reference:
                best = best.with_columns(text=self.lists.reference_texts, starts=None)
            return timed_text.list_words(self.lists.utterances, best)
        if self.kind == "stm":
            return timed_text.segment_words(self.segments)
        if self.kind == "ctm":
            return timed_text.read_ctm_words(Path(self.source), self.encoding)
        return timed_text.corpus_words(self.corpus)

    @cached_property
    def texts(self) -> Texts:
        readers = {
            "lines": keyed_text.read_plain,
            "kaldi": keyed_text.read_kaldi_text,
            "trn": keyed_text.read_trn,
        }
        if self.path and self.kind in readers:
            return readers[self.kind](self.path, self.splitter, self.encoding)
        if self.path and self.kind == "nlp":
            files = sorted(self.path.glob("*.nlp")) if self.path.is_dir() else [self.path]
            return keyed_text.read_nlp(files, self.splitter, self.encoding)
        if self.kind == "strings" and isinstance(self.source, Mapping):
            return Texts(self._split(list(self.source.values())), list(map(str, self.source)))
        if self.kind == "strings":
            return Texts(self._split(self.source))
        if self.kind == "lists":
            return self._listed()
        from cesura.formats.alternatives import timed_text

        if self.kind == "stm":
            return timed_text.segment_texts(self.segments, self.splitter.form)
        if self.kind == "ctm":
            return timed_text.by_recording(self.timed_words, self.splitter.form)
        return timed_text.corpus_texts(self.corpus, self.splitter.form)

    def _split(self, texts: Any) -> Words:
        return self.splitter.split(token_blocks(texts))

    def _listed(self) -> Texts:
        lists = self.lists
        try:
            texts = lists.reference_texts if self.is_reference else lists.best
        except CesuraError as error:
            raise CesuraError(f"{self}: {error}") from None
        columns = (lists.utterances[key].to_list() for key in ("id", "speaker", "conversation"))
        return Texts(self._split(texts), *columns)
