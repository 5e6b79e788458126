"""Documents for search, as JSON Lines or a JSON list: objects with an id and a text, and perhaps a title."""

import re
from pathlib import Path

from cesura.formats.parsing.columns import find_columns, key_and_unit
from cesura.formats.parsing.file_names import opening_of
from cesura.formats.parsing.json_lines import read_records
from cesura.runtime.errors import CesuraError

_IDS, _TEXTS = ("id", "docid", "docno", "documentid"), ("text", "contents", "content", "body")
_KEY = re.compile(r'"([^"\\]+)"\s*:')
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+(?:"|\\?\Z)(\s*:)?', re.DOTALL)
_OF_SPEECH = {"word", "start", "end", "speaker", "conversation"}
_OF_RECOGNISERS = {"hyps", "cnet", "segments", "utterances", "results"}
_OPENINGS = (1 << 13, 1 << 22)  # bytes; an id may come after a long text
_WANTED = 'objects such as {"id": "d1", "text": "..."}'


def holds_documents(path: Path) -> bool:
    """Whether its first objects have ids, and nothing that only speech has, such as times or speakers."""
    for size in _OPENINGS:
        opening = opening_of(path, size)
        before_colons = (string[0] for string in _STRING.finditer(opening) if string[1])
        names = {key[1] for string in before_colons if (key := _KEY.match(string))}
        keys = {key_and_unit(name)[0] for name in names}
        if find_columns([*names, "text"]).keys() & _OF_SPEECH or keys & _OF_RECOGNISERS:
            return False
        if not keys.isdisjoint(_IDS) and not keys.isdisjoint(_TEXTS):
            return True
    return False


def read_documents(path: Path, encoding: str | None) -> tuple[list[str], list[str]]:
    """Their ids and texts. A title opens the text."""
    texts: dict[str, str] = {}
    layouts: dict[tuple[str, ...], tuple[str | None, ...]] = {}
    for number, record in enumerate(read_records(path, encoding), 1):
        if not isinstance(record, dict):
            raise CesuraError(f"document {number:,} is not an object; give {_WANTED}", path)
        if (names := tuple(record)) not in layouts:
            keys = {key_and_unit(name)[0]: name for name in names}
            layouts[names] = tuple(
                next(filter(None, map(keys.get, choices)), None) for choices in (_IDS, _TEXTS, ("title",))
            )
        name, text, title = map(record.get, layouts[names])
        if type(name) not in (str, int) or not (name := str(name).strip()):
            raise CesuraError(f"document {number:,} has no id; give {_WANTED}", path)
        if layouts[names][1] is None or not isinstance(text, str | None):
            raise CesuraError(f"the document {name!r} has no text; give {_WANTED}", path)
        if name in texts:
            raise CesuraError(f"has the document {name!r} twice; give each its own id", path)
        texts[name] = f"{title} {text or ''}" if title else text or ""
    return list(texts), list(texts.values())
