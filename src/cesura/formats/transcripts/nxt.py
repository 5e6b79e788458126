"""NXT XML as in AMI (`words`, `segments`, `disfluency`) and the HCRC Map Task (`timed-units`, `moves`)."""

import re
from pathlib import Path

import polars as pl
from lxml import etree

from cesura.formats.parsing.xml_text import parse_xml
from cesura.formats.transcripts.nxt_disfluency import disfluency_labels
from cesura.formats.transcripts.transcript import Transcript
from cesura.runtime.errors import CesuraError
from cesura.runtime.threads import parallel_map

_NITE = "{http://nite.sourceforge.net/}"
_FILE_NAME = re.compile(r"(.+)\.([^.]+)\.(words|timed-units)\.xml.*", re.IGNORECASE)
# For each kind of word file: the attributes of an id, a start and an end, and the layer of its utterances.
_LAYERS = {
    "words": (f"{_NITE}id", "starttime", "endtime", "segments"),
    "timed-units": ("id", "start", "end", "moves"),
}
_WORD_TAGS = ("w", "tu")
_SILENT_TAGS = ("sil", "pause", "disfmarker", "comment")
_POINTER = re.compile(r"id\(([^)]*)\)")


def read(paths: list[Path], encoding: str | None) -> Transcript:
    lists = {path.parent / ".." / "corpusResources" / "meetings.xml" for path in paths}
    channels = {
        (speaker.getparent().get("observation"), speaker.get("nxt_agent")): speaker.get("channel", "")
        for meetings in lists
        if meetings.is_file()
        for speaker in parse_xml(meetings).iter("speaker")
    }
    parts = parallel_map(lambda path: _read_speaker(path, channels), paths, "Reading")
    return Transcript(pl.concat(parts, how="diagonal", rechunk=True))


def _read_speaker(path: Path, channels: dict[tuple[str, str], str]) -> pl.DataFrame:
    if not (name := _FILE_NAME.fullmatch(path.name)):
        raise CesuraError("is not named like NXT words, as in ES2002a.A.words.xml; rename it", path)
    conversation, speaker, layer = name[1], name[2], name[3].lower()
    identity, start, end, utterance_layer = _LAYERS[layer]
    elements = list(parse_xml(path).iterchildren(etree.Element))
    rows = {element.get(identity): row for row, element in enumerate(elements)}
    names, channel = _utterances(
        _layer_file(path, f"{conversation}.{speaker}", utterance_layer), rows, len(elements), path
    )
    # AMI's list of meetings has the channels right where a few files of segments do not.
    channel = channels.get((conversation, speaker), channel)
    columns = {
        "text": [_text(element) for element in elements],
        "start": [element.get(start) for element in elements],
        "end": [element.get(end) for element in elements],
        "name": names,
    }
    tokens = pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))
    if marked := _layer_file(path, f"{conversation}.{speaker}", "disfluency"):
        is_word = [element.tag in _WORD_TAGS and not element.get("punc") for element in elements]
        labels = disfluency_labels(parse_xml(marked), is_word, lambda child: _span(child, rows, marked, path))
        tokens = tokens.hstack(pl.DataFrame(labels, schema={"event": pl.String, "disfluent": pl.Boolean}))
    for column in ("start", "end"):
        times = tokens[column].cast(pl.Float64, strict=False)
        if len(wrong := (times.is_null() & (tokens[column] != "")).arg_true()):
            message = f"{tokens[column][wrong[0]]!r} is not a time in seconds; mend it"
            raise CesuraError(message, path, elements[wrong[0]].sourceline)
        tokens = tokens.with_columns(times)
    return tokens.drop_nulls("text").with_columns(
        file=pl.lit(str(path)),
        conversation=pl.lit(conversation),
        speaker=pl.lit(speaker),
        channel=pl.lit(channel).cast(pl.Int16, strict=False),
    )


def _text(element: etree._Element) -> str | None:
    tag = element.tag
    if tag in _WORD_TAGS:
        return f"{element.text or ''}-" if element.get("trunc") == "true" else element.text
    if tag in _SILENT_TAGS:
        return None
    return f"[{re.sub(r'[][/]', '', element.get('type') or tag)}]"


def _utterances(
    path: Path | None, rows: dict[str, int], count: int, words: Path
) -> tuple[list[str | None], str]:
    """The name of each row's utterance, and the speaker's channel."""
    names: list[str | None] = [None] * count
    channel = ""
    for child in parse_xml(path).iter(f"{_NITE}child") if path else ():
        utterance, span = child.getparent(), _span(child, rows, path, words)
        names[span.start : span.stop] = [utterance.get(f"{_NITE}id") or utterance.get("id")] * len(span)
        channel = utterance.get("channel", channel)
    return names, channel


def _span(child: etree._Element, rows: dict[str, int], path: Path | None, words: Path) -> range:
    """The rows that a pointer in the layer at `path` covers."""
    pointers = _POINTER.findall(child.get("href", ""))
    if not pointers or not all(pointer in rows for pointer in pointers):
        message = f"points to words that are not in {words}; take both files from one release"
        raise CesuraError(message, path, child.sourceline)
    return range(rows[pointers[0]], rows[pointers[-1]] + 1)


def _layer_file(words: Path, speaker: str, layer: str) -> Path | None:
    folders = (words.parent, words.parent / ".." / layer)
    candidates = (folder / f"{speaker}.{layer}.xml{ending}" for folder in folders for ending in ("", ".gz"))
    return next((candidate for candidate in candidates if candidate.is_file()), None)
