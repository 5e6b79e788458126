"""ELAN's annotation files. Each participant's speech is read from one tier, and word times from another."""

import re
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import polars as pl
from lxml import etree

from cesura.formats.parsing.xml_text import parse_xml
from cesura.formats.transcripts.elan_tiers import Tier, choose_tiers, read_tiers, seconds_in
from cesura.formats.transcripts.tier_joins import in_utterances
from cesura.formats.transcripts.transcript import LISTED, Transcript
from cesura.runtime.errors import CesuraError
from cesura.runtime.progress import track

_ROWS = {
    "role": pl.String,
    "speaker": pl.String,
    "text": pl.String,
    "start": pl.Float64,
    "end": pl.Float64,
    "timing": pl.String,
    "file": pl.String,
}


def read(paths: list[Path], encoding: str | None) -> Transcript:
    tiers, listed = {}, []
    for path in track(paths, "Reading", len(paths)):
        root = parse_xml(path)
        if root.tag != "ANNOTATION_DOCUMENT":
            raise CesuraError("is XML but not an ELAN document; give its .eaf file", path)
        location, origin = _recording(root, path)
        tiers[path] = read_tiers(root, origin, path)
        listed += [(None, None, location, None, str(path))] if location else []
    return replace(from_tiers(tiers), listed=pl.DataFrame(listed, schema=LISTED, orient="row"))


def from_tiers(files: dict[Path, list[Tier]]) -> Transcript:
    rows, unread = [], []
    for path, tiers in files.items():
        chosen, file = choose_tiers(tiers, path), str(path)
        rows += [
            (role, tier.speaker, text, start, end, None if given else "estimated", file)
            for tier, role in chosen
            for text, (start, end, given) in tier.entries
        ]
        used = {tier.name for tier, _ in chosen}
        unread += [f"{tier.name!r} in {path}" for tier in tiers if tier.top and tier.name not in used]
    table = pl.DataFrame(rows, schema=_ROWS, orient="row")
    words, utterances, phones = (
        table.filter(role=role).drop("role") for role in ("words", "utterances", "phones")
    )
    tokens = in_utterances(words, utterances)
    if not utterances.is_empty():  # Often only some utterances have been cut into words.
        rest = utterances.with_row_index("utterance").join(
            tokens, on="utterance", how="anti", maintain_order="left"
        )
        tokens = pl.concat([tokens, rest], how="diagonal")
    return Transcript(
        tokens,
        phones.drop("timing").rename({"text": "phone"}).with_columns(conversation=pl.lit(None, pl.String)),
        repairs=(f"tiers not read as speech: {len(unread):,} (the first is {unread[0]})",) if unread else (),
    )


def _recording(root: etree._Element, path: Path) -> tuple[str | None, float]:
    """The linked recording, sound before video, and the time in it at which the annotations' clock starts."""
    media = sorted(
        root.iterfind("HEADER/MEDIA_DESCRIPTOR"), key=lambda each: "audio" not in each.get("MIME_TYPE", "")
    )
    if not media:
        return None, 0.0
    address = media[0].get("RELATIVE_MEDIA_URL") or media[0].get("MEDIA_URL") or ""
    location = unquote(re.sub("^file:(//|/(?=[.]))?", "", address))
    return location, seconds_in(media[0].get("TIME_ORIGIN") or "0", path)
