"""The best reading of each stretch, as a transcript."""

from operator import attrgetter
from pathlib import Path

import numpy as np
import polars as pl

from cesura.formats.services.stretch import Stretch, Word
from cesura.formats.transcript import MOST_CHANNELS, Transcript, channel_letter
from cesura.runtime.errors import CesuraError

_WORD = {
    "text": pl.String,
    "start": pl.Float64,
    "end": pl.Float64,
    "confidence": pl.Float64,
    "speaker": pl.String,
}
_STRETCH = {
    "start": pl.Float64,
    "end": pl.Float64,
    "speaker": pl.String,
    "channel": pl.Int16,
    "language": pl.String,
    "unsegmented": pl.Boolean,
}


def transcript_of(stretches: list[Stretch], path: Path) -> Transcript:
    stretches = [stretch for stretch in stretches if stretch.readings]
    channels = {stretch.channel for stretch in stretches} - {None}
    if not channels <= set(range(MOST_CHANNELS)):
        raise CesuraError(f"names a channel outside the first {MOST_CHANNELS}; mend it", path)
    shares = [
        (best := stretch.readings[0]).words or [Word(best.text.strip(), stretch.start, stretch.end)]
        for stretch in stretches
    ]
    words = _columns([word for share in shares for word in share], _WORD)
    number = pl.Series(np.repeat(np.arange(len(shares)), [len(share) for share in shares]), dtype=pl.Int64)
    outer = {name: column.gather(number) for name, column in _columns(stretches, _STRETCH).items()}
    speaker = words["speaker"].fill_null(outer["speaker"])
    changes = pl.DataFrame({"number": number, "speaker": speaker}).to_struct().rle_id()
    rows = words | {
        "speaker": _by_channel(speaker, outer["channel"]) if len(channels) > 1 else speaker,
        "utterance": changes.set(outer["unsegmented"], None),
        "earliest": outer["start"],
        "latest": outer["end"],
        "language": outer["language"],
        "file": str(path),
    }
    # The first channel, given for everything, means the mix.
    return Transcript(pl.DataFrame(rows | ({"channel": outer["channel"]} if channels - {0} else {})))


def _columns(
    records: list[Word] | list[Stretch], schema: dict[str, type[pl.DataType]]
) -> dict[str, pl.Series]:
    return {
        name: pl.Series(list(map(attrgetter(name), records)), dtype=dtype) for name, dtype in schema.items()
    }


def _by_channel(speaker: pl.Series, channel: pl.Series) -> pl.Series:
    """A channel is a speaker. Where each channel numbers its own speakers, they become A0, B0..."""
    letters = {number: channel_letter(number) for number in channel.drop_nulls().unique()}
    letter, name = pl.col("channel").replace_strict(letters, default=None), pl.col("speaker")
    reused = pl.col("channel").n_unique().over("speaker") > 1
    named = (
        pl.when(name.is_null() | reused).then(pl.concat_str(letter, name, ignore_nulls=True)).otherwise(name)
    )
    return pl.DataFrame({"speaker": speaker, "channel": channel}).select(named).to_series()
