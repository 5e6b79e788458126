"""The transcript formats. Each is a module with `read(paths, encoding)` and perhaps `write(corpus, path)`."""

import re
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType

from cesura.runtime.errors import CesuraError
from cesura.runtime.files import is_stream


@dataclass(frozen=True)
class Format:
    module: str
    names: str  # a pattern for the end of a file's name, in lower case
    opening: str = "(?!)"  # a pattern for a file's first characters, which identifies it under any name
    writes: tuple[str, ...] = ()


_NUMBER = r"-?(\d+[.,]?\d*|\.\d+)(e-?\d+)?"
_CTM_LINE = rf"\S+[ \t]+\S+[ \t]+-?\d*[.,]\d+[ \t]+{_NUMBER}[ \t]+\S+([ \t]+\S+){{0,3}}[ \t]*(\n\s*|\Z)"
_STM_LINE = r"\S+[ \t]+\w[ \t]+\S+([ \t]+\d+\.\d+){2}[ \t]+<\S*,\S*>"
# ELAN's export has no header: a tier, perhaps a participant, times to a millisecond, and the text.
_ELAN_TIME = r'"?(?:\d\d:\d\d:)?\d+\.\d{3}"?\t'
ELAN_ROW = rf'"?[^\W\d][^\t\n]*\t([^\t\n]*\t)??((?:{_ELAN_TIME}){{2,6}})[^\t\n]*\t*(?:\n|\Z)'
_CELL_END = r"""[ "]*([,;\t|]|$)"""
_WORD_HEADER = rf"""(^|[,;\t|])[ "]*(word|token|text|transcript){_CELL_END}"""
_OTHER_HEADER = rf"""(^|[,;\t|])[ "]*(start|begin|onset|speaker)([ _]?time)?{_CELL_END}"""

# Where a folder holds one recording's transcript in several formats, the earliest here is read.
FORMATS = {
    "parquet": Format("parquet", r"\.parquet", writes=(".parquet",)),
    "nxt": Format("nxt", r"\.(words|timed-units)\.xml"),
    "isip": Format("isip", r"-(word|trans)\.text", rf"\s*sw\d+[AB]-\S+\s+{_NUMBER}\s+{_NUMBER}\s"),
    "librispeech": Format("librispeech", r"\d+-\d+\.trans\.txt"),
    "textgrid": Format("textgrid", r"\.textgrid", r'\s*File type = "ooTextFile', (".textgrid",)),
    "elan": Format("elan", r"\.eaf", r"\s*(<[?!][^>]*>\s*)*<ANNOTATION_DOCUMENT"),
    "json": Format("json_files", r"\.(jsonl?|ndjson)", r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:', (".json", ".jsonl")),
    "ctm": Format("ctm", r"\.ctm", rf"\s*(;;.*\n\s*)*(({_CTM_LINE}){{3}}|({_CTM_LINE})+\Z)", (".ctm",)),
    "stm": Format("stm", r"\.stm", rf"\s*(;; (CATEGORY|LABEL)|(;;.*\n\s*)*{_STM_LINE})"),
    "csv": Format(
        "csv_files",
        r"\.[ct]sv",
        rf"(?im)(.*\n){{0,5}}(?=.*{_WORD_HEADER}).*{_OTHER_HEADER}|{ELAN_ROW}",
        (".csv", ".tsv"),
    ),
    "subtitles": Format("subtitles", r"\.(vtt|srt)", r"\s*(WEBVTT|(\d+\s+)?\d+:\d\d:\d\d[,.]\d+ ?-->)"),
    "kaldi": Format("kaldi_folder", "(?!)"),
    "markup": Format("markup", r"\.(dff|utt)"),
    "text": Format("plain", r"\.(txt|text|lab)", writes=(".txt",)),
}
_ENDINGS = re.compile("|".join(f"(?P<{key}>{entry.names})$" for key, entry in FORMATS.items()))
_ALIASES = {
    "tsv": "csv",
    "jsonl": "json",
    "txt": "text",
    "eaf": "elan",
    **dict.fromkeys(("srt", "vtt", "webvtt"), "subtitles"),
    **dict.fromkeys(("whisper", "whisperx", "whisper.cpp", "vosk", "lhotse", "nemo"), "json"),
    **dict.fromkeys(("aws", "google", "azure", "deepgram", "assemblyai"), "json"),
    "switchboard": "isip",
}


def format_named(name: str) -> str:
    key = _ALIASES.get(name.lower(), name.lower())
    if key not in FORMATS:
        raise CesuraError(f"there is no format {name!r}; choose from {', '.join(FORMATS)}")
    return key


def format_of_name(file_name: str) -> str | None:
    match = _ENDINGS.search(file_name)
    return match.lastgroup if match else None


def module_of(format: str) -> ModuleType:
    return import_module(f"{__package__}.{FORMATS[format].module}")


def format_to_write(path: Path) -> str:
    for key, entry in FORMATS.items():
        if path.suffix.lower() in entry.writes:
            return key
    if is_stream(path):
        return "csv"
    endings = ", ".join(ending for entry in FORMATS.values() for ending in entry.writes)
    raise CesuraError(f"the name's ending picks the format; use one of {endings}", path)
