"""Telling which files hold rival transcripts, and of what kind. It loads no table library."""

import re
from collections.abc import Iterator
from pathlib import Path

from cesura.formats.parsing.file_names import bare_name, opening_of
from cesura.runtime.errors import CesuraError

_NUMBER = r"(-?\d+(\.\d*)?([eE][-+]?\d+)?|-inf)"
_THREE_COLUMNS = rf"(?=(\S+[ \t]+)?-){_NUMBER}[ \t]+{_NUMBER}[ \t]+\d+(?=\s|\Z)"
# Each kind's first characters. The earliest that fits is taken.
_OPENINGS = {
    "nbest": r'(?s:(\[\s*)?\{.*"hyps"\s*:)',
    "cnet": r'(?s:(\[\s*)?\{.*"cnet"\s*:)',
    "cloud": r'(?s:\{.*"(results|recognizedPhrases|combinedRecognizedPhrases|NBest|alternatives)"\s*:)',
    "slf": r"(#.*\n\s*)*(VERSION|UTTERANCE|V|U|N|NODES|base|lmscale|lmname|start)=",
    "srilm": rf"NBestList[12]\.0|{_THREE_COLUMNS}",
    "mesh": r"(name .*\n)?numaligns\s",
    "kaldi": r"\S+ B?\xd6\xfd\xb2\x7e|"
    r".+\n\d+[ \t]+(\d+([ \t]+\S+){1,2}[ \t]+)?[-+.\de]+,[-+.\de]+(,[\d_]*)?\s",
}
_ENDINGS = {".slf": "slf", ".htk": "slf", ".lat": "kaldi", ".nbest": "srilm", ".mesh": "mesh", ".sau": "mesh"}
KINDS = (
    "N-best lists (JSON Lines, ESPnet, SRILM or cloud JSON), lattices (SLF or Kaldi) or confusion networks"
)


def kind_of(path: Path) -> str | None:
    """A key of `_OPENINGS`, or "espnet" for its folder."""
    if path.is_dir():
        return "espnet" if (path / "1best_recog").is_dir() else None
    if str(path) == "-" or (path.exists() and not path.is_file()):
        return "nbest"  # A stream cannot be read twice.
    opening = opening_of(path).lstrip()
    kinds = (kind for kind, pattern in _OPENINGS.items() if re.match(pattern, opening))
    if kind := next(kinds, None):
        return kind
    if re.match(r".+\n\d+[ \t]+\d+([ \t]+\S+){1,2}[ \t]*\n", opening) and re.search(r"(?m)^\d+\s*$", opening):
        return "kaldi"  # with no weight on its first arc
    return _ENDINGS.get(Path(bare_name(path)).suffix.lower())


def hypothesis_files(path: Path, *, go_on: bool = False) -> Iterator[tuple[str, Path]]:
    """The kind and path of each input, in natural order. A folder's other files are passed over.

    With `go_on`, a file that cannot be opened is of the kind "unreadable".
    """
    try:
        kind = kind_of(path)
    except CesuraError:
        if not go_on:
            raise
        kind = "unreadable"
    if kind:
        yield kind, path
    elif path.is_dir():
        for child in sorted(path.iterdir(), key=_natural):
            own_folder = child.is_dir() and not child.is_symlink()
            if not child.name.startswith(".") and (child.is_file() or own_folder):
                yield from hypothesis_files(child, go_on=go_on)


def refuse(path: Path) -> CesuraError:
    if path.is_file() and not opening_of(path).strip():
        return CesuraError("is empty; check that it was written in full", path)
    return CesuraError(f"holds no hypotheses that Cesura reads; give {KINDS}", path)


def _natural(path: Path) -> list[str | int]:
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"(\d+)", path.name))]
