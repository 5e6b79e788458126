"""Telling the tables that Cesura has written into a folder from the transcripts that they came from."""

import re
from pathlib import Path

from cesura.formats.parsing.file_names import opening_of, stem
from cesura.formats.transcripts.registry import module_of
from cesura.runtime.errors import CesuraError

# The first columns of hits and sweeps; and of summaries and tables of words, which a user's own may share.
_NO_TRANSCRIPT = re.compile("query,recording,score,confidence,|window,feature,who,")
_OF_WORDS = re.compile("conversation,speaker,start,end,(text$|word,)")


def derived_tables(formats: dict[Path, str]) -> set[Path]:
    """Those that are no transcripts, or hold only conversations that other files are named for."""
    headers = {path: _header(path, kind) for path, kind in formats.items() if kind in ("csv", "json")}
    derived = {path for path, header in headers.items() if _NO_TRANSCRIPT.match(header)}
    doubtful = {path for path, header in headers.items() if _OF_WORDS.match(header)}
    others = formats.keys() - derived - doubtful if doubtful else ()
    names = {name for path in others for name in (stem(path), path.name.partition(".")[0])}
    return derived | {path for path in doubtful if names and _only_repeats(path, formats[path], names)}


def has_own_header(path: Path) -> bool:
    header = _header(path, "json" if path.suffix.lower().startswith(".json") else "csv")
    return bool(_NO_TRANSCRIPT.match(header) or _OF_WORDS.match(header))


def _header(path: Path, kind: str) -> str:
    opening = opening_of(path)
    if kind == "json":
        return ",".join(re.findall(r'[{,]"(\w+)":', opening.partition("}")[0]))
    return opening.partition("\n")[0].replace("\t", ",")


def _only_repeats(path: Path, kind: str, names: set[str]) -> bool:
    try:
        held = module_of(kind).read([path], None).tokens["conversation"].unique()
    except CesuraError:
        return False  # Reading it as a transcript will name the fault.
    return all(name and name.rpartition("/")[2] in names for name in held)
