"""The JSON that recognisers write. Each module has `stretches(document, path)` for one maker."""

from importlib import import_module
from typing import Any

from cesura.formats.parsing.json_text import as_records, load_json
from cesura.formats.services.stretch import Reading, Stretch, Word
from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike

__all__ = ["Reading", "Stretch", "Word", "keys_of", "read_stretches", "stretches_of"]


def read_stretches(path: PathLike, encoding: str | None = None) -> list[Stretch] | None:
    """What a recogniser heard, or None if the file is JSON of another kind."""
    document = load_json(path, encoding)
    return stretches_of(document, keys_of(document), path)


def keys_of(document: Any) -> set[str]:
    """The keys of an object, or of all the objects in a list."""
    return set().union(*(record for record in as_records(document) if isinstance(record, dict)))


def stretches_of(document: Any, keys: set[str], path: PathLike) -> list[Stretch] | None:
    if (maker := _maker(document, keys)) is None:
        return None
    try:
        return import_module(f"{__name__}.{maker}").stretches(document, path)
    except OverflowError:
        raise CesuraError("holds a time too large to be one; mend it", path) from None


def _maker(document: Any, keys: set[str]) -> str | None:
    outer = document if isinstance(document, dict) else {}
    results = outer.get("results")
    if isinstance(outer.get("transcription"), list):
        return "whisper_cpp"
    if isinstance(outer.get("segments"), list):
        return "whisper"
    if keys & {"recognizedPhrases", "combinedPhrases", "NBest", "DisplayText"}:
        return "azure"
    if "audio_url" in outer and keys & {"status", "words", "utterances"}:
        return "assemblyai"
    if isinstance(results, dict) and results.keys() & {"transcripts", "items", "channel_labels"}:
        return "aws"
    if isinstance(results, dict) and "channels" in results:
        return "deepgram"
    if "results" in outer or "results" in keys_of(outer.get("response")):
        return "google"
    like_vosk = keys & {"alternatives", "partial", "monologues"} or {"result", "text"} <= keys
    return "vosk" if like_vosk and keys.isdisjoint(("word", "start")) else None
