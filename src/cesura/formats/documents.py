"""Documents for search, as JSON Lines or a JSON list: objects with an id and a text, and perhaps a title."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from cesura.formats.parsing.columns import find_columns, key_and_unit
from cesura.formats.parsing.file_names import opening_of
from cesura.formats.parsing.json_lines import line_blocks, objects
from cesura.formats.parsing.json_text import load_json
from cesura.runtime.errors import CesuraError
from cesura.runtime.text import read_bytes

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
        opening = read_bytes(path, size).replace(b"\0", b"").decode("latin-1")
        names = list(
            {key[1] for string in _STRING.finditer(opening) if string[1] and (key := _KEY.match(string[0]))}
        )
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
    for number, record in enumerate(_records(path, encoding), 1):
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


def _records(path: Path, encoding: str | None) -> Iterator[Any]:
    if not re.match(r"\s*\{[ \t]*\S", opening_of(path)):  # A list, or objects that span lines.
        value = load_json(path, encoding)
        yield from value if isinstance(value, list) else [value]
        return
    decoder = msgspec.json.Decoder()
    for line, block in line_blocks(path, encoding):
        try:
            yield from decoder.decode_lines(block)
        except (ValueError, RecursionError):
            yield from (value for _, value in objects(block, path, line))
