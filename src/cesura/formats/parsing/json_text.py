"""JSON files as Python values."""

import json
import re
from typing import Any

import msgspec

from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike
from cesura.runtime.text import as_text, read_bytes

_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_DECODER = json.JSONDecoder()
_SPACE = re.compile(r"\s*")
# whisper.cpp writes each token's bytes as they are, and a token may be part of a character.
_WHISPER_CPP = re.compile(rb'\s*\{\s*"systeminfo"')


def load_json(path: PathLike, encoding: str | None = None) -> Any:
    """The file's value; or a list of its values if it has several, as JSON Lines and Vosk's output do."""
    content = read_bytes(path)
    in_pieces = not encoding and _WHISPER_CPP.match(content) and b'"transcription": [' in content
    text = content.decode(errors="surrogateescape") if in_pieces else as_text(content, path, encoding)
    del content
    if "\\u0000" in text:
        line = text.count("\n", 0, text.index("\\u0000")) + 1
        raise CesuraError("holds a NUL character, written \\u0000; remove it", path, line)
    try:
        values = msgspec.json.Decoder().decode_lines(text)
    except (ValueError, RecursionError):
        values = lenient_values(text, path)
    return values[0] if len(values) == 1 else values


def as_records(value: Any) -> list[Any]:
    """A file with one record holds no list."""
    return value if isinstance(value, list) else [value]


def lenient_values(text: str, path: PathLike, line: int | None = None) -> list[Any]:
    """Python's own decoder is slower, but accepts NaN and -Infinity, and names a faulty line.

    If the text is only one line of its file, `line` is that line's number.
    """
    values, place = [], 0
    try:
        while (space := _SPACE.match(text, place)) and space.end() < len(text):
            value, place = _DECODER.raw_decode(text, space.end())
            values.append(value)
        if _SURROGATE.search(text):
            json.dumps(values, ensure_ascii=False).encode()  # This fails unless each has its other half.
    except RecursionError:
        raise CesuraError("is nested too deeply to be a transcript; export it again", path, line) from None
    except UnicodeEncodeError as error:
        half = ascii(error.object[error.start])
        raise CesuraError(f"holds {half}, which is half of a character; remove it", path, line) from None
    except ValueError as error:
        fault = str(error)
        if isinstance(error, json.JSONDecodeError):
            fault, line = (
                f"{error.msg.removesuffix(' at')} at {text[error.pos :][:20]!r}",
                line or error.lineno,
            )
        raise CesuraError(
            f"is cut short or is not JSON ({fault}); copy or export it again", path, line
        ) from None
    return values


def laid_out(value: Any, layout: Any, maker: str, path: PathLike) -> Any:
    """The value as a `msgspec` type. Numbers may be written as strings, and a null is the same as no key."""
    try:
        try:
            return msgspec.convert(value, layout, strict=False)
        except msgspec.ValidationError as error:
            if "got `null`" not in str(error):
                raise
        return msgspec.convert(_without_nulls(value), layout, strict=False)
    except (ValueError, OverflowError, RecursionError) as error:
        raise CesuraError(f"is not laid out as {maker} are ({error}); mend it", path) from None


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(each) for key, each in value.items() if each is not None}
    return [*map(_without_nulls, value)] if isinstance(value, list) else value
