"""Reading references and hypotheses in any format, and finding which belongs to which."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from cesura.formats import keyed_text
from cesura.formats.hypothesis_files import hypothesis_files
from cesura.formats.keyed_text import Texts
from cesura.formats.recognise import bare_name, opening_of, stem
from cesura.hypotheses.words import Splitter, Words, bounds_of, token_blocks
from cesura.runtime.errors import CesuraError
from cesura.runtime.progress import log

TEXT_FORMATS = ("lines", "kaldi", "trn", "stm", "ctm")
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
        if hasattr(self.source, "hypotheses") or hasattr(self.source, "tokens"):
            return "lists" if hasattr(self.source, "hypotheses") else "corpus"
        self.source = self.source if isinstance(self.source, Mapping | Sequence) else list(self.source)
        texts = self.source.values() if isinstance(self.source, Mapping) else self.source
        if not set(map(type, texts)) <= {str} and not all(isinstance(text, str) for text in texts):
            raise CesuraError(f"{self} must be a path, or a list or dict of strings")
        return "strings"

    def _file_kind(self, path: Path) -> str:
        """ "text" stands for "kaldi" or "lines", until the other side is known."""
        ending = Path(bare_name(path)).suffix.lower()
        if ending[1:] in TEXT_FORMATS:
            return ending[1:]
        if str(path) == "-" or (path.exists() and not (path.is_file() or path.is_dir())):
            return self.format or "stream"
        if path.is_file() and self.format and ending not in (".json", ".jsonl"):
            return self.format
        plain = path.is_file() and ending in _TEXT_ENDINGS
        if not plain and any(kind != "cloud" for kind, _ in hypothesis_files(path)):
            return "lists"
        if path.is_dir():
            return "corpus"
        opening = re.sub(r"(?m)^;;.*\n", "", opening_of(path)).lstrip()
        if kind := next((kind for kind, pattern in _OPENINGS.items() if re.match(pattern, opening)), None):
            return kind
        if keyed_text.looks_like_trn(path):
            return "trn"
        from cesura.formats.registry import format_of_name

        other = format_of_name(bare_name(path).lower()) not in (None, "text", "librispeech")
        return "corpus" if other and not plain else "text"

    @cached_property
    def segments(self) -> Any:
        from cesura.formats.stm import read_segments

        return read_segments([Path(self.source)], self.encoding)

    def corpus(self) -> Any:
        from cesura.tasks.corpora import read

        return read(self.path, encoding=self.encoding) if self.path else self.source

    def timed_words(self) -> Any:
        from cesura.formats.timed_text import corpus_words, read_ctm_words

        return (
            read_ctm_words(self.path, self.encoding)
            if self.path and self.kind == "ctm"
            else corpus_words(self.corpus())
        )

    @cached_property
    def texts(self) -> Texts:
        readers = {
            "lines": keyed_text.read_plain,
            "kaldi": keyed_text.read_kaldi_text,
            "trn": keyed_text.read_trn,
        }
        if self.path and self.kind in readers:
            return readers[self.kind](self.path, self.splitter, self.encoding)
        if self.kind == "strings" and isinstance(self.source, Mapping):
            return Texts(self._split(list(self.source.values())), list(map(str, self.source)))
        if self.kind == "strings":
            return Texts(self._split(self.source))
        if self.kind == "lists":
            return self._listed()
        from cesura.formats import timed_text

        if self.kind == "stm":
            return timed_text.segment_texts(self.segments, self.splitter.form)
        if self.kind == "ctm":
            return timed_text.by_recording(self.timed_words(), self.splitter.form)
        return timed_text.corpus_texts(self.corpus(), self.splitter.form)

    def _split(self, texts: Any) -> Words:
        return self.splitter.split(token_blocks(texts))

    def _listed(self) -> Texts:
        from cesura.tasks.hypotheses import read_hypotheses

        lists = read_hypotheses(self.source, nbest=1, encoding=self.encoding)
        try:
            texts = lists.reference_texts if self.is_reference else lists.best
        except CesuraError as error:
            raise CesuraError(f"{self}: {error}") from None
        columns = (lists.utterances[key].to_list() for key in ("id", "speaker", "conversation"))
        return Texts(self._split(texts), *columns)


def paired(reference: Side, hypothesis: Side) -> tuple[Texts, Words, dict[str, Any]]:
    """The references; the hypothesis for each; and how they were paired, with counts of those left over."""
    _settle(reference, hypothesis)
    if reference.kind == "stm" and hypothesis.kind in ("ctm", "corpus"):
        from cesura.formats.timed_text import by_segment

        heard = by_segment(hypothesis.timed_words(), reference.segments, hypothesis.splitter.form, hypothesis)
        return reference.texts, heard.words, {"paired_by": "time"}
    said, heard = reference.texts, hypothesis.texts
    if said.names is None and heard.names is None:
        return *_by_line(reference, hypothesis), {"paired_by": "line"}
    if said.names is not None and said.names == heard.names:
        return said, heard.words, {"paired_by": "id"}
    if not len(heard.words.ids) and not heard.names:
        raise CesuraError(f"{hypothesis}: is empty; check that it was written in full")
    key, rows = "id", _rows(said, heard)
    if (rows < 0).all():
        said, heard = _whole(said, reference), _whole(heard, hypothesis)
        key, rows = "recording", _rows(said, heard)
        if len(said.words) == len(heard.words) == 1 and not {reference.kind, hypothesis.kind} & {
            "kaldi",
            "trn",
        }:
            rows[:] = 0
    if (rows < 0).all():
        first, second = (next(iter(side.texts.names or []), "none") for side in (reference, hypothesis))
        raise CesuraError(
            f"{hypothesis}: none of its ids ({second}...) is in {reference} ({first}...); name them alike"
        )
    left = {"missing": int((rows < 0).sum()), "unscored": len(heard.words) - len(np.unique(rows[rows >= 0]))}
    for count, fate in zip(
        left.values(),
        (
            "references have no hypothesis, and count as deleted",
            "hypotheses have no reference, and are not scored",
        ),
        strict=True,
    ):
        if count:
            log.warning("%s: %s %s", hypothesis, f"{count:,}", fate)
    padded = replace(heard.words, bounds=np.append(heard.words.bounds, len(heard.words.ids)))
    return said, padded.take(rows % len(padded)), {"paired_by": key} | left


def references_for(names: list[str], source: Any, encoding: str | None) -> list[str]:
    side = Side(source, Splitter(str), True, encoding=encoding)
    side.kind = "kaldi" if side.kind in ("text", "stream") else side.kind
    rows = _rows(replace(side.texts, names=names), side.texts)
    if len(lost := np.flatnonzero(rows < 0)):
        raise CesuraError(
            f"{side}: lacks {len(lost):,} of the utterances, such as {names[lost[0]]}; add them"
        )
    texts = [side.texts.words[row] for row in rows.tolist()]
    if side.kind == "trn" and "{" in side.texts.words.types:
        raise CesuraError(f"{side}: offers choices in braces, which only `wer` can score; keep one of each")
    return list(map(" ".join, texts))


def _settle(*sides: Side) -> None:
    """Whether a text file's lines begin with ids."""
    for side in sides:
        if side.kind == "stream":
            known = (other.kind for other in sides if other.kind != "stream")
            side.kind = {"stm": "ctm", "lists": "kaldi"}.get(kind := next(known, "stream"), kind)
            if side.kind not in (*TEXT_FORMATS, "text"):
                raise CesuraError(f"{side}: a pipe's format cannot be told in advance; give --format")
    unsure = [side for side in sides if side.kind == "text"]
    openings = [keyed_text.first_tokens(side.path) for side in unsure if side.path and side.path.is_file()]
    if not openings:
        return
    if others := [side for side in sides if side.kind != "text"]:
        names = others[0].texts.names
        keyed = names is not None and not set(openings[0]).isdisjoint(names)
        keyed |= others[0].kind in ("kaldi", "trn", "lists") and keyed_text.look_like_ids(openings[0])
    else:
        distinct = all(len(set(tokens)) == len(tokens) for tokens in openings)
        shuffled = distinct and openings[0] != openings[-1] and set(openings[0]) == set(openings[-1])
        named = any(side.path and bare_name(side.path) == "text" for side in unsure)
        keyed = shuffled or named or any(map(keyed_text.look_like_ids, openings))
    for side in unsure:
        side.kind = "kaldi" if keyed else "lines"


def _by_line(reference: Side, hypothesis: Side) -> tuple[Texts, Words]:
    """Empty lines at the end of a file count only where the other file has words."""
    said, heard = reference.texts.words, hypothesis.texts.words
    if reference.path or hypothesis.path:
        used = [int(np.searchsorted(side.bounds, len(side.ids))) for side in (said, heard)]
        stated = [len(side) - bool(given.path) for side, given in ((said, reference), (heard, hypothesis))]
        if all(max(count, lines) >= max(used) for count, lines in zip(used, stated, strict=True)):
            said, heard = (replace(side, bounds=side.bounds[: max(used) + 1]) for side in (said, heard))
            return Texts(said), heard
        sizes = [max(pair) for pair in zip(used, stated, strict=True)]
    elif (sizes := [len(said), len(heard)])[0] == sizes[1]:
        return Texts(said), heard
    counts = f"has {sizes[1]:,} lines, and {reference} has {sizes[0]:,}"
    raise CesuraError(
        f"{hypothesis}: {counts}; give a line for each utterance, or give --format kaldi for ids"
    )


def _rows(said: Texts, heard: Texts) -> np.ndarray:
    """Each reference's hypothesis, or -1. An id that finds none may differ in case, or in _ for a space."""
    names = heard.names or []
    places = dict(zip(names, range(len(names)), strict=True))
    rows = np.array([places.get(name, -1) for name in said.names or []], np.int64)
    if (rows < 0).any():
        taken = set(rows.tolist())
        loose = {_loosely(name): place for name, place in places.items() if place not in taken}
        for row in np.flatnonzero(rows < 0).tolist():
            rows[row] = loose.pop(_loosely((said.names or [])[row]), -1)
    return rows


def _loosely(name: str) -> str:
    return "_".join(name.casefold().split())


def _whole(texts: Texts, side: Side) -> Texts:
    """A text for each recording. Lines with no ids are all of one, which has the file's name."""
    if texts.names is None:
        return Texts(
            replace(texts.words, bounds=texts.words.bounds[[0, -1]]), [stem(side.path) if side.path else ""]
        )
    if texts.recordings is None:
        return texts
    places: dict[str, int] = {}
    owners = np.array([places.setdefault(name, len(places)) for name in texts.recordings], np.int64)
    words = texts.words.take(np.argsort(owners, kind="stable"))
    return Texts(replace(words, bounds=words.bounds[bounds_of(np.bincount(owners))]), list(places))
