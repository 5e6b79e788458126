"""From the files and folders that a user names to transcript files and their formats."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from cesura.audio.suffixes import AUDIO_SUFFIXES, UNREAD_SUFFIXES
from cesura.formats.recognise import (
    FOLDER,
    MANIFEST,
    NXT_FOLDERS,
    UnreadableFormat,
    bare_name,
    meeting_files,
    opening_of,
    recognise,
    stem,
)
from cesura.formats.registry import ELAN_ROW, FORMATS, format_named, format_of_name
from cesura.runtime.errors import CesuraError
from cesura.runtime.text import read_text

_PAPERWORK = re.compile(
    r"\d*(readme|licen[cs]e|copying|notice|changelog|source)([._-].*)?|.*\.md|thumbs\.db|desktop\.ini"
)
_POORER = re.compile(r"-trans\.|\.srt", re.IGNORECASE)  # than the other files of their formats
_MENTIONS_WORDS = re.compile(
    f"word|token|text|transcript|sentence|segment|utterance|content|label|phrases|hyps|partial|^{ELAN_ROW}",
    re.IGNORECASE,
)


@dataclass
class Found:
    formats: dict[Path, str] = field(default_factory=dict)
    passed_over: list[Path] = field(default_factory=list)
    refused: list[CesuraError] = field(default_factory=list)  # only if asked to go on past them


def discover(paths: Iterable[Path], format: str | None, encoding: str | None, go_on: bool = False) -> Found:
    """Each file once, in the order given. A folder's files come in order of name."""
    found, format = Found(), format and format_named(format)
    for path in chain.from_iterable(map(_expand, paths)):
        try:
            found.formats |= _formats_at(path, format, encoding, found.passed_over)
        except CesuraError as error:
            if not (go_on and path.is_file()):
                raise
            found.refused.append(error)
    for path in found.formats:
        if re.search("[\udc80-\udcff]", str(path)):
            raise CesuraError("its name is not valid UTF-8; rename it", path)
    if len(found.formats) > 1:
        once = {_identity(path): path for path in reversed(found.formats)}
        kept = set(once.values())
        found.formats = {path: kind for path, kind in found.formats.items() if path in kept}
    return found


def _formats_at(
    path: Path, format: str | None, encoding: str | None, passed_over: list[Path]
) -> dict[Path, str]:
    if path.is_file() and not path.stat().st_size:
        raise CesuraError("is empty; give a transcript with words in it", path)
    kind = format if format and not path.is_dir() else recognise(path)
    if kind == FOLDER:
        return _search(path, format, passed_over)
    if kind == "nxt" and not bare_name(path).lower().endswith(".xml"):
        return dict.fromkeys(_listed_meetings(path, encoding), kind)
    return {path: kind}


def files_under(folder: Path) -> Iterator[Path]:
    """Visible files at any depth, through links but not round loops. An imported corpus counts as a file."""
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True, onerror=_fail):
        place = Path(parent)
        identity = _identity(place)
        if identity in seen or MANIFEST in names:
            folders.clear()
            names = []
            if identity not in seen:
                yield place
        seen.add(identity)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        yield from (place / name for name in sorted(names) if not name.startswith((".", "~$")))


def _fail(error: OSError) -> None:
    raise CesuraError(f"cannot be read: {error.strerror}", error.filename)


def _identity(path: Path) -> object:
    try:
        status = path.stat()
    except OSError:
        return path
    return (status.st_dev, status.st_ino) if status.st_ino else path


def _expand(path: Path) -> list[Path]:
    """A pattern that no shell has expanded stands for its matches."""
    matches = [] if path.exists() else sorted(glob.glob(str(path), recursive=True))  # noqa: PTH207
    return [Path(match) for match in matches] or [path]


def _search(folder: Path, format: str | None, passed_over: list[Path]) -> dict[Path, str]:
    names = {path: bare_name(path).lower() for path in files_under(folder)}
    named = {
        path: format_of_name(name)
        for path, name in names.items()
        if not name.endswith(AUDIO_SUFFIXES + UNREAD_SUFFIXES)
    }
    named = _without_companions(named, passed_over)
    loose = [path for path, kind in named.items() if kind in (None, "text") or names[path] == "words.ctm"]
    roots = _corpus_roots(named, folder)
    for path in loose:
        # The readers of NXT and LibriSpeech find what else they need in their own folders.
        if path.is_file() and (_PAPERWORK.fullmatch(names[path]) or any(map(path.is_relative_to, roots))):
            del named[path]
    if format:
        wanted = [path for path in named if named[path] == format] or [
            path for path in named if path.is_file()
        ]
        formats, refusals = dict.fromkeys(wanted, format), list[CesuraError]()
    else:
        formats, refusals = _recognise_all(named)
        formats = _best_of_each(formats, named)
        stems = {(path.parent, stem(path)) for path in formats}
        passed_over += [
            path for path in named if path not in formats and (path.parent, stem(path)) not in stems
        ]
    if not formats:
        raise (
            refusals[0] if refusals else CesuraError("holds no transcripts; check the folder's name", folder)
        )
    return formats


def _without_companions(named: dict[Path, str | None], passed_over: list[Path]) -> dict[Path, str | None]:
    """Kaldi's and Lhotse's readers find their other files, and a Kaldi folder's parts repeat its `text`."""
    kaldi = {path.parent for path in named if path.name == "text" and recognise(path) == "kaldi"}
    kept: dict[Path, str | None] = {}
    for path, kind in named.items():
        if kaldi and not kaldi.isdisjoint(path.parents):
            split = any(part.name.startswith("split") and part.parent in kaldi for part in path.parents)
            if path.name == "text" and path.parent in kaldi and not split:
                kept[path] = "kaldi"
            elif kind:
                passed_over.append(path)
        elif (
            "recordings" not in path.name
            or path.with_name(path.name.replace("recordings", "supervisions")) not in named
        ):
            kept[path] = kind
    return kept


def _corpus_roots(named: dict[Path, str | None], folder: Path) -> set[Path]:
    """The top folders of NXT and LibriSpeech corpora, as far as they lie inside `folder`."""
    parents = {(path.parent, kind) for path, kind in named.items() if kind in ("nxt", "librispeech")}
    roots = set()
    for parent, kind in parents:
        own_folder = parent.name in NXT_FOLDERS if kind == "nxt" else parent.name.isdigit()
        root = parent if not own_folder else parent.parent if kind == "nxt" else parent.parent.parent
        roots.add(root if root.is_relative_to(folder) else folder)
    return roots


def _recognise_all(named: dict[Path, str | None]) -> tuple[dict[Path, str], list[CesuraError]]:
    formats, refusals = {}, list[CesuraError]()
    for path in named:
        try:
            kind = recognise(path)
        except UnreadableFormat as refusal:
            refusals.append(refusal)
            continue
        if not path.stat().st_size and not path.is_dir():
            refusals.append(CesuraError("is empty; give a transcript with words in it", path))
        elif kind in ("csv", "json") and not _MENTIONS_WORDS.search(opening_of(path)):
            refusals.append(CesuraError("names no column of words; name one word or text", path))
        else:
            formats[path] = kind
    if any(isinstance(refusal, UnreadableFormat) for refusal in refusals):
        # Beside files of another tool, those with no known ending are its own, and not text to learn from.
        formats = {path: kind for path, kind in formats.items() if kind != "text" or named[path]}
    return formats, refusals


def _best_of_each(formats: dict[Path, str], named: dict[Path, str | None]) -> dict[Path, str]:
    """One transcript for each recording, and plain text only where there is nothing richer."""
    rank = {kind: place for place, kind in enumerate(FORMATS)}
    best: dict[tuple[Path, str], Path] = {}
    for path in sorted(formats, key=lambda path: (rank[formats[path]], bool(_POORER.search(path.name)))):
        name = stem(path).replace("-trans", "-word") if formats[path] == "isip" else stem(path)
        best.setdefault((path.parent, name if named[path] else path.name), path)
    kept = set(best.values())
    richer = {path for path in kept if formats[path] != "text"}
    kept = richer or {path for path in kept if named[path]} or kept
    return {path: kind for path, kind in formats.items() if path in kept}


def _listed_meetings(path: Path, encoding: str | None) -> Iterator[Path]:
    files = meeting_files(path.parent)
    for number, line in enumerate(read_text(path, encoding).split("\n"), 1):
        for name in line.partition("#")[0].split():
            if name not in files:
                raise CesuraError(
                    f"the NXT corpus beside this list has no {name!r}; mend the line", path, number
                )
            yield from files[name]
