"""Pronouncing dictionaries as CMUdict, Kaldi and the Montreal Forced Aligner write them, or as tables."""

import csv
import re
from collections.abc import Iterator

from cesura.acoustic.lexicon import NONE, Lexicon
from cesura.corpus.spelling import spell
from cesura.formats.parsing.columns import find_header
from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike
from cesura.runtime.text import read_text

_ENTRY = re.compile(r'"?(\S+?)"?(?:\s*[\t,;|]\s*|\s+|$)"?(.*?)["\s,;|]*')
_COLUMNS = ["words?|orthography|spelling"], [r"(pron|phon|transcri)\w+|units|ipa"]
_HEADER_LINES = 8
_PROBABILITIES = re.compile(r"^((\d*\.\d+(e-?\d+)?|1(?=\t))\s+)+")
_COMMENT = re.compile(r"^(;;;|#\s).*|\s#\s.*|^[\s,;|\"]*$")


def read_lexicon(path: PathLike) -> Lexicon:
    """A line holds a word and then its units. Entries for silence and noises are passed over."""
    lines, entries = read_text(path).split("\n"), []
    for number, text, said in _pairs([_COMMENT.sub("", line) for line in lines]):
        units = _PROBABILITIES.sub("", said).split()
        if not units or "," in said or ";" in said:
            found = lines[number - 1][:80]
            raise CesuraError(
                f"expected a word and its phones with spaces between, not {found!r}; mend it", path, number
            )
        word, kind = spell(text)
        if kind in ("word", "fragment"):
            entries.append((word, tuple(units)))
    if not entries:
        raise CesuraError("holds no pronunciations; write a word and then its phones on each line", path)
    return Lexicon.of(entries, NONE)


def _pairs(lines: list[str]) -> Iterator[tuple[int, str, str]]:
    """Each entry's line number, word and pronunciation. A header, if there is one, says which is which."""
    rows = [(number, line) for number, line in enumerate(lines, 1) if line]
    if header := find_header([line for _, line in rows[:_HEADER_LINES]], *_COLUMNS):
        above, separator, (word, units) = header
        for number, line in rows[above:]:
            cells = dict(enumerate(next(csv.reader([line], delimiter=separator, skipinitialspace=True))))
            yield number, cells.get(word, "").strip(), cells.get(units, "").strip()
        return
    for number, line in rows:
        entry = _ENTRY.fullmatch(line.strip())
        yield (number, entry[1], entry[2]) if entry else (number, line, "")
