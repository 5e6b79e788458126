"""Which files of a folder are transcripts to read."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from cesura.formats.assembly.derived import derived_tables
from cesura.formats.assembly.recognise import EMPTY, MANIFEST, NXT_FOLDERS, UnreadableFormat, recognise
from cesura.formats.parsing.file_names import bare_name, is_recording, opening_of, stem
from cesura.formats.transcripts.registry import ELAN_ROW, FORMATS, format_of_name
from cesura.runtime.errors import CesuraError

_PAPERWORK = re.compile(
    r"\d*(readme|licen[cs]e|copying|notice|changelog|source)([._-].*)?|.*\.md|thumbs\.db|desktop\.ini"
)
_POORER = re.compile(r"-trans\.|\.srt", re.IGNORECASE)  # than the other files of their formats
_MENTIONS_WORDS = re.compile(
    f"word|token|text|transcript|sentence|segment|utterance|content|label|phrases|hyps|partial|^{ELAN_ROW}",
    re.IGNORECASE,
)


def files_under(folder: Path) -> Iterator[Path]:
    """Visible files at any depth, through links but not round loops. An imported corpus counts as a file."""
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True, onerror=_fail):
        place = Path(parent)
        identity = file_identity(place)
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


def file_identity(path: Path) -> object:
    try:
        status = path.stat()
    except OSError:
        return path
    return (status.st_dev, status.st_ino) if status.st_ino else path


def transcripts_in(folder: Path, format: str | None, passed_over: list[Path]) -> dict[Path, str]:
    names = {path: bare_name(path).lower() for path in files_under(folder)}
    named = {path: format_of_name(name) for path, name in names.items() if not is_recording(name)}
    named = _without_companions(named, passed_over)
    loose = [path for path, kind in named.items() if kind in (None, "text") or names[path] == "words.ctm"]
    roots = _corpus_roots(named, folder)
    for path in loose:
        # The readers of NXT and LibriSpeech find what else they need in their own folders.
        if path.is_file() and (_PAPERWORK.fullmatch(names[path]) or any(map(path.is_relative_to, roots))):
            del named[path]
    if format:
        wanted = [path for path in named if named[path] == format] or filter(Path.is_file, named)
        formats, refusals = dict.fromkeys(wanted, format), list[CesuraError]()
    else:
        formats, refusals = _recognise_all(named)
        if derived := derived_tables(best := _best_of_each(formats, named)):
            best = _best_of_each({path: formats[path] for path in formats if path not in derived}, named)
        formats = best
        stems = {(path.parent, stem(path)) for path in formats}
        passed_over += [
            path for path in named if path not in formats and (path.parent, stem(path)) not in stems
        ]
    if not formats:
        raise next(iter(refusals), CesuraError("holds no transcripts; check the folder's name", folder))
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
        if kind == "nxt":
            root = parent.parent if parent.name in NXT_FOLDERS else parent
        else:  # LibriSpeech has a folder for each reader, and in it one for each chapter.
            root = parent.parent.parent if parent.name.isdigit() else parent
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
            refusals.append(CesuraError(EMPTY, path))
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
