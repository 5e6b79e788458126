"""Which file and channel holds each speaker's voice."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from cesura.audio.tracks import FRAMES_PER_SECOND
from cesura.corpus.speakers import (
    CLEARLY_LOUDER_DB,
    NOBODY,
    elect,
    louder_channels,
    spans_to_judge,
    with_speakers,
)
from cesura.corpus.table import AUDIO
from cesura.formats.assembly.listed import Listed
from cesura.formats.assembly.recordings import (
    OVERRUN_SECONDS,
    Recordings,
    durations_and_channels,
    overrun_error,
)
from cesura.formats.parsing.file_names import stem
from cesura.formats.transcripts.transcript import channel_letter
from cesura.runtime.errors import CesuraError
from cesura.runtime.threads import parallel_map

Speaker = str | None
Channels = dict[Speaker, int | None]


class _Voice(NamedTuple):
    conversation: str
    speaker: Speaker
    channel: int | None
    file: str


def attach_audio(
    rows: pl.DataFrame, voices: pl.DataFrame, known: pl.DataFrame, recordings: Recordings, listed: Listed
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows, with speakers where only the channels tell them, and `known` with the audio found."""
    voices = voices.join(known, on="conversation", how="anti", maintain_order="left")
    everyone = [_Voice(*row) for row in voices.iter_rows()]
    paths, shared, stated = _listed_recordings(everyone, listed)
    found_by_name, mixes = _find_recordings([v for v in everyone if v.conversation not in paths], recordings)
    paths, shared = paths | found_by_name, shared | mixes
    if not paths:
        return rows, known
    headers = durations_and_channels([path for own in paths.values() for path in own.values()])
    last_ends = _last_ends(rows)
    entries: dict[tuple[str, Speaker], tuple[Path, int | None]] = {}
    stereo = {}
    for name, own in paths.items():
        for speaker, path in own.items():
            (duration, channels), (end, file) = headers[path], last_ends[name, speaker]
            if end is not None and end > duration + OVERRUN_SECONDS:
                raise overrun_error(file, path, end, duration)
            if (stated.get((name, speaker)) or 0) >= channels:
                raise CesuraError(f"names a channel that {path} does not have; mend it", file)
            if channels > 1 and name in shared:
                stereo[name] = path
            else:
                entries[name, speaker] = (path, stated.get((name, speaker)) if channels > 1 else None)
    if stereo:
        parts = {name: part for (name,), part in rows.group_by("conversation", maintain_order=True)}
        chosen = parallel_map(
            lambda name: _choose_channels(parts[name], stereo[name], headers[stereo[name]][1]),
            stereo,
            "Comparing channels",
        )
        for name, (part, channel_of) in zip(stereo, chosen, strict=True):
            parts[name] = part
            entries |= {(name, speaker): (stereo[name], channel) for speaker, channel in channel_of.items()}
        rows = pl.concat(parts.values(), rechunk=True)
    found = [
        (*voice, str(path), channel, 0.0, headers[path][0]) for voice, (path, channel) in entries.items()
    ]
    return rows, pl.concat([known, pl.DataFrame(found, schema=AUDIO, orient="row")])


def _last_ends(rows: pl.DataFrame) -> dict[tuple[str, Speaker], tuple[float | None, str]]:
    """When each speaker's last token ends, and in which file. An estimated end may be well over the mark."""
    end = pl.when(pl.col("timing") == "estimated").then("start").otherwise("end")
    last = rows.group_by("conversation", "speaker").agg(end.max(), pl.col("file").first())
    return {(name, speaker): (end, file) for name, speaker, end, file in last.iter_rows()}


def _listed_recordings(
    voices: list[_Voice], listed: Listed
) -> tuple[dict[str, dict[Speaker, Path]], set[str], dict[tuple[str, Speaker], int | None]]:
    """As `_find_recordings`, from the transcript's own list; and the channels that the list states."""
    found: dict[str, dict[Speaker, Path]] = defaultdict(dict)
    stated, apart = {}, set()
    for name, speaker, channel, _ in voices:
        sources = listed.get(name, {})
        files = {path for path, _ in sources.values()}
        whole = (files.pop(), None) if len(files) == 1 and (None in sources or channel is None) else None
        if source := sources.get(channel, whole):
            found[name][speaker], stated[name, speaker] = source
            if source[1] is not None or len(files) > 1:
                apart.add(name)
    return dict(found), found.keys() - apart, stated


def _find_recordings(
    voices: list[_Voice], recordings: Recordings
) -> tuple[dict[str, dict[Speaker, Path]], set[str]]:
    """A file for each speaker if all have one, or else one for all; and the conversations with the latter."""
    conversations, in_file = defaultdict(list), defaultdict(set)
    for voice in voices:
        in_file[voice.file].add(voice.conversation)
        if recordings.any_near(voice.file):
            conversations[voice.conversation].append(voice)
    found, shared = {}, set()
    for name, own in conversations.items():
        files = list(dict.fromkeys(voice.file for voice in own))
        alone = {file: [stem(Path(file))] if len(in_file[file]) == 1 else [] for file in files}
        names = _names(name) + (alone[files[0]] if len(files) == 1 else [])
        apart = {}
        for voice in own:
            stems = _speaker_stems(names, voice) + (alone[voice.file] if len(files) > 1 else [])
            if path := recordings.find((key for key in stems if key not in conversations), voice.file):
                apart[voice.speaker] = path
        together = recordings.find(
            (f"{key}{mix}" for key in names for mix in ("", ".mix", ".Mix-Headset")), files[0]
        )
        if len(conversations) == 1 and recordings.place and recordings.place.is_file():
            together = recordings.place.absolute()
        if together and (len(apart) < len({voice.speaker for voice in own}) or None in apart):
            found[name] = dict.fromkeys((voice.speaker for voice in own), together)
            shared.add(name)
        elif apart:
            found[name] = apart
    return found, shared


def _names(conversation: str) -> list[str]:
    """The stems that a conversation's recordings may have. The LDC calls ISIP's sw2005 sw02005."""
    name = re.split(r"[/\\]", conversation)[-1]
    return [name, re.sub(r"^sw(?=\d{4}$)", "sw0", name)]


def _speaker_stems(names: list[str], voice: _Voice) -> list[str]:
    labels = [] if voice.speaker is None else [voice.speaker]
    endings = [
        f"{joint}{label}"
        for label in labels
        for joint in ("_", "-", ".", " ", "")
        if joint or not label[:1].isdigit()
    ]
    if voice.channel is not None:
        endings += [f".Headset-{voice.channel}", f".Lapel-{voice.channel}"]
        endings += [f"{joint}{channel_letter(voice.channel)}" for joint in ("_", "-", ".", "")]
    return [name + ending for name in names for ending in endings]


def _choose_channels(rows: pl.DataFrame, path: Path, count: int) -> tuple[pl.DataFrame, Channels]:
    """The channel of each speaker of one conversation. None is the mix, where the channels are alike."""
    stated: Channels = dict(rows.select("speaker", "channel").unique(maintain_order=True).iter_rows())
    numbers = set(stated.values())
    # The first channel, given for everything, is what tools write when they heard the mix.
    if None not in numbers and numbers != {0} and (len(numbers) > 1 or len(stated) == 1):
        counted_from = 1 if count in numbers and 0 not in numbers else 0
        if max(filter(None, numbers)) - counted_from < count:  # Otherwise this file is a mix of those.
            return rows, {speaker: (number or 0) - counted_from for speaker, number in stated.items()}
    if rows["start"].null_count() == rows.height:
        return rows, dict.fromkeys(stated)
    from cesura.audio.cache import file_tracks

    energy = np.stack([tracks.energy for tracks in file_tracks(path, causal=True)])
    starts, ends = spans_to_judge(rows)
    loudest, lead = louder_channels(starts, ends, energy, FRAMES_PER_SECOND)
    votes = np.where(lead >= CLEARLY_LOUDER_DB, loudest, NOBODY)
    ballots = (
        pl.DataFrame({"speaker": rows["speaker"], "vote": votes, "start": starts})
        .filter(~np.isnan(lead))
        .sort("start", maintain_order=True)
    )
    if list(stated) != [None]:
        winners = {
            speaker: elect(ballots.filter(pl.col("speaker").eq_missing(speaker))["vote"].to_numpy())
            for speaker in stated
        }
        return rows, {speaker: None if winner == NOBODY else winner for speaker, winner in winners.items()}
    if elect(np.minimum(ballots["vote"].to_numpy(), 0)) == NOBODY:
        return rows, {None: None}
    # A word with no clear winner stays with the word before it.
    channels = pl.Series(votes, dtype=pl.Int16).replace(NOBODY, None).forward_fill().backward_fill()
    letters = {channel: channel_letter(channel) for channel in channels.unique().sort()}
    rows = with_speakers(rows, channels.replace_strict(letters)).with_columns(channel=channels)
    return rows, {letter: channel for channel, letter in letters.items()}
