"""JSON files as Python values."""

import json
import re
from typing import Any

import msgspec

from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike
from cesura.runtime.text import as_text, read_bytes

_SPACE = re.compile(r"\s*")
# whisper.cpp writes each token's bytes as they are, and a token may be part of a character.
_WHISPER_CPP = re.compile(rb'\s*\{\s*"systeminfo"')


def load_json(path: PathLike, encoding: str | None = None) -> Any:
    """The file's value; or a list of its values if it has several, as JSON Lines and Vosk's output do."""
    content = read_bytes(path)
    in_pieces = not encoding and _WHISPER_CPP.match(content)
    text = content.decode(errors="surrogateescape") if in_pieces else as_text(content, path, encoding)
    del content
    try:
        try:
            values = msgspec.json.Decoder().decode_lines(text)
        except ValueError:
            values = _lenient_values(text)
    except RecursionError:
        raise CesuraError("is nested too deeply to be a transcript; export it again", path) from None
    except ValueError as error:
        message = f"is cut short or is not JSON ({getattr(error, 'msg', error)}); copy or export it again"
        raise CesuraError(message, path, getattr(error, "lineno", None)) from None
    return values[0] if len(values) == 1 else values


def _lenient_values(text: str) -> list[Any]:
    """Python's own decoder is slower, but accepts the NaN that WhisperX writes, and names a faulty line."""
    decoder, values, place = json.JSONDecoder(), [], 0
    while (space := _SPACE.match(text, place)) and space.end() < len(text):
        value, place = decoder.raw_decode(text, space.end())
        values.append(value)
    return values


def laid_out(value: Any, layout: Any, maker: str, path: PathLike) -> Any:
    """The value as a `msgspec` type. Numbers may be written as strings."""
    try:
        return msgspec.convert(value, layout, strict=False)
    except (ValueError, OverflowError, RecursionError) as error:
        raise CesuraError(f"is not laid out as {maker} are ({error}); mend it", path) from None
