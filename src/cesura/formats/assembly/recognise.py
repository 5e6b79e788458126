"""Telling a file's format from its name and first characters. It loads no table library."""

import re
from pathlib import Path

from cesura.formats.parsing.file_names import bare_name, is_recording, opening_of
from cesura.formats.transcripts.registry import FORMATS, format_of_name
from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike

MANIFEST = "cesura-corpus.json"  # marks the folder of an imported corpus
FOLDER = "folder"
NXT_FOLDERS = ("words", "timed-units")

EMPTY = "is empty; give a transcript with words in it"
_KALDI_FILES = ("wav.scp", "utt2spk", "segments", "score")
_KALDI_LINES = re.compile(r"(\S+[-_]\S*\d([ \t].*)?\n){3}")
_CONVERT = "that Cesura does not read as a corpus; convert it to CSV with the columns start, end and text"
# What else a file may be: its name's ending, its first characters, and what to say.
_OTHERS = (
    (r"\.(ass|ssa|ttml|dfxp|sbv)", r"\[Script Info\]", "holds subtitles of another kind; save them as SRT"),
    (r"\.(trn|nlp|cha)", r"(.* \(\w*\d[\w-]*\)\n){3}|@UTF8", f"is a transcript in a format {_CONVERT}"),
    (r"\.rttm", r"(SPEAKER|SPKR-INFO) \S+ \d", "says who spoke when; give it as --speakers instead"),
    (r"\.(arpa|lm|cesura)", r"\\data\\", "is a language model, where a transcript was expected"),
    (r"\.(slf|lat)", "VERSION=1", "is a lattice, where a transcript was expected"),
    (r"\.(xml|trs|html?)", r"(?![^\0]*<ANNOTATION_DOCUMENT)(<\?xml|<!DOCTYPE)",
     "is XML but not ELAN's or NXT's; give an NXT corpus's folder"),
    (r"\.(xlsx?|ods)", "(?!)", "is a spreadsheet; save it as CSV"),
    (r"\.(docx?|odt|rtf|pdf)", r"%PDF|\{\\rtf", "is a formatted document; save it as plain text"),
    (r"\.(zip|tar|tgz)", "(?!)", "is an archive; unpack it, and give the folder"),
    (r"\.scp", "(?!)", "is a Kaldi list, whose commands Cesura never runs; give the folder that holds it"),
)  # fmt: skip


class UnreadableFormat(CesuraError):
    """A file that is no transcript Cesura reads. In a folder of transcripts it is passed over."""


def recognise(path: PathLike) -> str:
    """A key of `FORMATS`, or "folder". A stream cannot be read twice, so only its name counts."""
    path = Path(path)
    if path.is_dir():
        return "parquet" if (path / MANIFEST).exists() else FOLDER
    name = bare_name(path).lower()
    named = format_of_name(name)
    if str(path) == "-" or (not (regular := path.is_file()) and path.exists()):
        return named or "text"
    if named not in (None, "text", "json") and regular:
        return named
    opening = opening_of(path)
    if is_recording(name):
        raise UnreadableFormat("is a recording; give its transcript, and audio beside it will be found", path)
    for ending, first_characters, message in _OTHERS:
        if re.search(f"{ending}$", name):
            raise UnreadableFormat(message, path)
        if re.match(rf"\s*({first_characters})", opening):
            raise UnreadableFormat(f"{message} (or give --format text, if it is plain text)", path)
    if name == "text" and (
        _KALDI_LINES.match(opening) or any((path.parent / n).exists() for n in _KALDI_FILES)
    ):
        return "kaldi"
    for key, entry in FORMATS.items():
        if re.match(entry.opening, opening):
            return key
    if len(re.findall("[\x01-\x08\x0e-\x19]", opening)) > len(opening) / 100:
        raise UnreadableFormat("is not text, so it is not a transcript that Cesura reads", path)
    return named if named == "json" else "nxt" if _lists_meetings(path, opening) else "text"


def meeting_files(corpus: Path) -> dict[str, list[Path]]:
    """The word files of each recording, if the folder is an NXT corpus."""
    files: dict[str, list[Path]] = {}
    for folder in (corpus / layer for layer in NXT_FOLDERS if (corpus / layer).is_dir()):
        for file in sorted(folder.iterdir(), key=str):
            if f".{folder.name}.xml" in file.name:
                files.setdefault(file.name.split(".")[0], []).append(file)
    return files


def _lists_meetings(path: Path, opening: str) -> bool:
    known = meeting_files(path.parent)
    return bool(known) and any(name in known for name in opening.split())
