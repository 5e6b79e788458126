"""A row of prosody for each word, in a researcher's units. It hears the word itself, so no model uses it."""

import numpy as np
import polars as pl

from cesura.corpus.parts import Parts
from cesura.corpus.table import WORD_KINDS, Corpus
from cesura.prosody.layout import Window
from cesura.prosody.timing import TICKS_PER_SECOND, Timeline
from cesura.prosody.word_sound import SOUND_COLUMNS, measure_sound
from cesura.runtime.arrays import Floats
from cesura.runtime.cluster import cluster_map

_LEADING = ("conversation", "speaker", "start", "end", "word", "timing", "text", "kind", "utterance")
_TIMED = (
    "duration",
    "pause_before",
    "pause_after",
    "speaking_rate",
    "speaking_rate_relative",
    "time_in_utterance",
    "time_since_other",
    "overlap",
)
_FROM_TIMELINE = {
    "given_gap": Window("pause", "speaker", "past"),
    "time_in_utterance": Window("utterance_time", "speaker", "past"),
    "time_since_other": Window("pause", "interlocutor", "past"),
}
_RATE_NEIGHBOURS = 2
_NOT_SILENCE = ("unknown_speech", "laughter")
_DECIMALS = 4


def word_table(corpus: Corpus) -> pl.DataFrame:
    """A row for each position, null where a value is unknown. Columns from audio come only with audio."""
    timeline = Timeline(corpus, slice(0, len(corpus)))
    columns = {name: timeline.measure(window) for name, window in _FROM_TIMELINE.items()} | {
        "position": timeline.rows,
        "voice": timeline.voices,
        "filled": _filled(corpus)[timeline.rows],
        "overlap": _overlap(timeline),
        "speaking_rate": _speaking_rate(timeline),
    }
    table = pl.DataFrame(columns, nan_to_null=True)
    gap, filled, rate = pl.col("given_gap"), pl.col("filled"), pl.col("speaking_rate")
    if corpus.has_audio:
        parts = Parts(corpus)
        heard = (
            sound.with_columns(pl.col("position") + span.start)
            for span, sound in zip(parts.spans, cluster_map(measure_sound, parts, "Prosody"), strict=True)
        )
        table = table.join(pl.concat(heard).fill_nan(None), on="position", how="left", maintain_order="left")
        gap = pl.when(gap.is_not_null()).then(pl.coalesce("gap", gap))
        filled = pl.max_horizontal(filled, "voiced_gap")
    table = table.with_columns(
        pause_before=(gap - filled).clip(0), speaking_rate_relative=rate / rate.median().over("voice")
    ).with_columns(pause_after=pl.col("pause_before").shift(-1))  # a voice's first pause is null
    words = corpus.words.select(_LEADING).with_columns(
        pl.col("timing", "kind").cast(pl.String),
        position=np.arange(len(corpus)),
        duration=pl.col("end") - pl.col("start"),
    )
    measured = pl.col(*_TIMED, *(SOUND_COLUMNS if corpus.has_audio else ()))
    return words.join(table, on="position", how="left", maintain_order="left").select(
        *_LEADING, measured.round(_DECIMALS)
    )


def _filled(corpus: Corpus) -> Floats:
    """For each position, the seconds of laughter and untranscribed speech since its speaker's last word."""
    kind, voice = pl.col("kind"), ("conversation", "speaker")
    seconds = pl.when(kind.is_in(_NOT_SILENCE)).then(pl.col("end") - pl.col("start")).fill_null(0)
    so_far = corpus.tokens.select(*voice, "kind", seconds=seconds.cum_sum().over(voice))
    return (
        so_far.filter(kind.is_in(WORD_KINDS))
        .select(pl.col("seconds").diff().over(voice))["seconds"]
        .to_numpy()
    )


def _overlap(timeline: Timeline) -> Floats:
    """The share of each word during which someone else speaks."""
    times = np.concatenate([timeline.starts, timeline.ends])
    order = np.lexsort((times, np.tile(timeline.corpus.conversation_ids[timeline.rows], 2)))
    count = len(timeline.rows)
    speaking = np.cumsum(np.where(order < count, 1, -1))
    shared = np.empty_like(times)
    shared[order] = np.append(0, np.cumsum(np.diff(times[order]) * (speaking[:-1] > 1)))
    return (shared[count:] - shared[:count]) / (timeline.ends - timeline.starts)


def _speaking_rate(timeline: Timeline) -> Floats:
    """Words a second, pauses included, over each word and its nearest neighbours in the utterance."""
    utterances = timeline.corpus.words["utterance"].to_numpy()[timeline.rows].astype(np.int64)
    runs = np.cumsum(np.diff(utterances, prepend=-1) != 0)
    index = np.arange(len(runs))
    first = np.maximum(index - _RATE_NEIGHBOURS, np.searchsorted(runs, runs))
    last = np.minimum(index + _RATE_NEIGHBOURS, np.searchsorted(runs, runs, "right") - 1)
    ticks = timeline.ends[last] - timeline.starts[first]
    return np.where(ticks > 1, (last - first + 1) * TICKS_PER_SECOND / ticks, np.nan)
