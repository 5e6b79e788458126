"""The best reading of each stretch, as a transcript."""

from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from cesura.corpus.utterances import run_starts
from cesura.formats.services.stretch import Stretch, Word
from cesura.formats.transcripts.transcript import MOST_CHANNELS, Transcript, channel_letter
from cesura.runtime.errors import CesuraError
from cesura.runtime.ragged import owners_of

_CHANNELS = {None, *range(MOST_CHANNELS)}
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


def transcript_of(files: dict[Path, list[Stretch]]) -> Transcript:
    """Many files at once, since a table costs more than a short file."""
    for path, own in files.items():
        if not {stretch.channel for stretch in own} <= _CHANNELS:
            raise CesuraError(f"names a channel outside the first {MOST_CHANNELS}; mend it", path)
    stretches = [stretch for own in files.values() for stretch in own if stretch.readings]
    names = [str(path) for path, own in files.items() for stretch in own if stretch.readings]
    shares = [
        (best := stretch.readings[0]).words or [Word(best.text.strip(), stretch.start, stretch.end)]
        for stretch in stretches
    ]
    channel, speaker = pl.col("channel"), pl.col("speaker")
    outer = _table(stretches, _STRETCH).with_columns(file=pl.Series(names, dtype=pl.String))
    outer = outer.rename({"start": "earliest", "end": "latest", "speaker": "main"}).with_columns(
        # The first channel, given for everything, means the mix.
        channel=pl.when((channel > 0).any().over("file")).then(channel),
        several=channel.drop_nulls().n_unique().over("file") > 1,
    )
    rows = _table([word for share in shares for word in share], _WORD)
    places = owners_of(np.array([len(share) for share in shares], np.int64))
    rows = rows.hstack(outer.with_row_index("stretch")[places]).with_columns(
        speaker.fill_null(pl.col("main"))
    )
    utterance = pl.when(~pl.col("unsegmented")).then(run_starts(rows, "stretch", "speaker").cum_sum())
    rows = rows.with_columns(utterance=utterance)
    if outer["several"].any():
        rows = rows.with_columns(_by_channel(outer["channel"]))
    return Transcript(rows.drop("stretch", "main", "several", "unsegmented"))


def _table(records: list[Word] | list[Stretch], schema: dict[str, Any]) -> pl.DataFrame:
    return pl.DataFrame(
        [pl.Series(name, list(map(attrgetter(name), records)), schema[name]) for name in schema]
    )


def _by_channel(channels: pl.Series) -> pl.Expr:
    """A channel is a speaker. Where each channel numbers its own speakers, they become A0, B0..."""
    letters = {number: channel_letter(number) for number in channels.drop_nulls().unique()}
    letter, name = pl.col("channel").replace_strict(letters, default=None), pl.col("speaker")
    reused = pl.col("channel").n_unique().over("file", "speaker") > 1
    lettered = pl.concat_str(letter, name, ignore_nulls=True)
    unclear = pl.col("several") & letter.is_not_null() & (name.is_null() | reused)
    return pl.when(unclear).then(lettered).otherwise(name).alias("speaker")
