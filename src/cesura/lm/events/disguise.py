"""Training streams as other sources would give them, so that the classifiers hold up on those.

A corpus may hide its short pauses in the words, and know its speakers. A recogniser marks pauses, makes
errors, drops fillers, and may not tell speakers apart; and the speech may be prepared, not spontaneous.
Each conversation draws a disguise of its own.
"""

import numpy as np
import polars as pl

from cesura.corpus.events import SENTENCE
from cesura.lm.events.cues import AUDIO_CUES, PHONE_CUES
from cesura.lm.events.labels import COMMA, REPARANDUM
from cesura.lm.events.lexicon import Lexicon
from cesura.lm.events.streams import OTHERS, Streams
from cesura.runtime.arrays import Bools, Floats, Ints

_PLAIN, _RECOGNISED, _PREPARED, _UNTIMED, _ROUGHLY_TIMED = range(5)
_SHARES, _TAGGER_SHARES = (0.4, 0.2, 0.29, 0.08, 0.03), (0.6, 0.1, 0.21, 0.06, 0.03)
_WORST_ERROR_RATES = np.array([0, 0.3, 0.6, 0.1, 0.1])
_SPEAKERS_UNKNOWN = np.array([0, 0.5, 0.8, 0.5, 0.3])
_WITHOUT_SOUND = 0.2
_GAPLESS = 0.02  # a source that marks a short pause after fewer of its words hides them
_SHORT_TURN = 12  # words
_OPENER_SHARE = 0.28  # of the times that a word is said


def disguise(
    streams: Streams, lexicon: Lexicon, rng: np.random.Generator, *, for_tagger: bool = False
) -> Streams:
    """`streams` has its labels and its `event` as columns, and they stay with their words.

    The tagger reads the words too, and has more to learn from plain ones.
    """
    talks = int(streams["talk"].max()) + 1
    styles = rng.choice(len(_SHARES), talks, p=_TAGGER_SHARES if for_tagger else _SHARES)
    speakers, fillers, errors, phones, audio = rng.random((5, talks))
    pause, talk = streams["pause"], streams["talk"]
    gapless = np.bincount(talk, (pause > 0.001) & (pause < 0.3)) < _GAPLESS * np.bincount(talk)
    # A corpus that marks its pauses shows how its speakers really use them.
    styles[(styles == _PREPARED) & ~gapless] = _RECOGNISED
    prepared, recognised = styles == _PREPARED, np.isin(styles, (_RECOGNISED, _PREPARED))

    utterance = streams["utterance"]
    asides = (np.bincount(utterance) < _SHORT_TURN) & (rng.random(utterance.max() + 1) < 0.85)
    streams = streams.filter(~(prepared[talk] & asides[utterance] & ~streams.last))
    streams = _as_one_speaker(streams, speakers < _SPEAKERS_UNKNOWN[styles], rng)
    talk = streams["talk"]
    streams = _with_pauses(streams, lexicon.usual_seconds(streams), (recognised & gapless)[talk], rng)
    hesitant = streams["filler"] | streams["fragment"] | (prepared[talk] & _label(streams, REPARANDUM))
    dropped = rng.random(len(streams)) < (2 * fillers * recognised + 0.7 * prepared)[talk]
    streams = _without(streams, hesitant & dropped & ~_label(streams, SENTENCE) & ~streams.last)
    if for_tagger:
        streams = _without_openers(streams, prepared[streams["talk"]], rng)
    streams = _as_prepared(streams, prepared[streams["talk"]], rng)
    streams = _misheard(streams, (errors * _WORST_ERROR_RATES[styles])[streams["talk"]], rng)

    talk = streams["talk"]
    untimed, rough = (styles == _UNTIMED)[talk], (styles >= _UNTIMED)[talk]
    unknown = {
        "duration": rough,
        "pause": untimed | (rough & (streams["pause"] < 0.3)),
        **dict.fromkeys(OTHERS[1:], untimed),
        **dict.fromkeys(PHONE_CUES, rough | (phones < _WITHOUT_SOUND)[talk]),
        **dict.fromkeys(AUDIO_CUES, rough | (audio < _WITHOUT_SOUND)[talk]),
    }
    present = (name for name in unknown if name in streams.table.columns)
    return streams.changed(**{name: np.where(unknown[name], np.nan, streams[name]) for name in present})


def _label(streams: Streams, name: str) -> Bools:
    return streams[name] == 1 if name in streams.table.columns else np.zeros(len(streams), bool)


def _as_one_speaker(streams: Streams, chosen: Bools, rng: np.random.Generator) -> Streams:
    """One channel holds one voice at a time, so an utterance that lies inside another is lost."""
    merged, until = pl.col("merged"), pl.col("until")
    table = (
        streams.table.with_columns(merged=chosen[streams["talk"]], voice=pl.col("stream"))
        .sort("talk", pl.when(~merged).then("stream"), "position")
        .with_columns(until=pl.col("end").max().over("utterance"))
        .filter(~merged | ~(until < until.fill_nan(0).cum_max().over("talk")))
        .with_columns(pl.when(merged).then(np.nan).otherwise(name).alias(name) for name in OTHERS)
        .with_columns(stream=pl.struct("talk", pl.when(~merged).then("stream")).rle_id().cast(pl.Int64))
    )
    streams = Streams(table.drop("merged", "until"), streams.types)
    gap = streams.following(streams["start"]) - streams["end"]
    gap = np.where(gap < 0, rng.exponential(0.4, len(gap)), gap)
    return streams.changed(pause=np.where(np.diff(streams["voice"], append=-1) != 0, gap, streams["pause"]))


def _with_pauses(streams: Streams, usual: Floats, chosen: Bools, rng: np.random.Generator) -> Streams:
    """Cut overlong words short, leaving a pause, and put a few short pauses anywhere."""
    duration, count = streams["duration"], len(streams)
    spare = duration - usual * rng.lognormal(0.3, 0.2, count) - rng.uniform(0, 0.08, count)
    hidden = np.where(spare > 0.02, spare, 0)
    hidden += (rng.random(count) < 0.05) * rng.uniform(0, 0.2, count) * (duration - hidden)
    hidden = np.nan_to_num(hidden) * chosen
    return streams.changed(duration=duration - hidden, pause=streams["pause"] + hidden)


def _without(streams: Streams, dropped: Bools) -> Streams:
    """Half of a dropped word's time goes to the pause before it."""
    left = np.nan_to_num(streams["duration"] / 2 + streams["pause"]) * dropped
    owners = np.cumsum(~dropped | np.roll(streams.last, 1)) - 1
    return streams.changed(pause=streams["pause"] + np.bincount(owners, left)[owners]).filter(~dropped)


def _without_openers(streams: Streams, chosen: Bools, rng: np.random.Generator) -> Streams:
    """Prepared sentences seldom start with "so", "okay" or "well", which would give their ends away."""
    types, stream, rows = streams["type"], streams["stream"], np.arange(len(streams))
    opens = np.roll(_label(streams, SENTENCE) | streams.last, 1)
    is_opener = (np.bincount(types, opens) / (np.bincount(types) + 5) > _OPENER_SHARE)[types]
    keenness = rng.uniform(0.4, 1, stream.max() + 1)[stream]
    idle = chosen & is_opener & (rng.random(len(rows)) < keenness) & ~streams.last
    opened, begun = (np.maximum.accumulate(np.where(marks, rows, -1)) for marks in (opens, ~idle))
    return streams.filter(begun >= opened)


def _as_prepared(streams: Streams, chosen: Bools, rng: np.random.Generator) -> Streams:
    """Someone who reads pauses by the punctuation, about twice as long at a stop as at a comma, and has
    longer sentences: some of the stops that had no pause become commas."""
    count, pause, voice = len(streams), streams["pause"], streams["voice"]
    habit = rng.lognormal(0, 0.25, voice.max() + 1)[voice]
    keeping = rng.uniform(0.7, 1, voice.max() + 1)[voice]
    stop = _label(streams, SENTENCE)
    demoted = chosen & stop & (pause < 0.3) & (rng.random(count) < 0.4) & ~streams.last
    stop, comma = stop & ~demoted, _label(streams, COMMA) | demoted
    pauses = rng.random(count) < np.select([stop, comma, pause > 0.15], [keeping, 0.45, 0.55], 0.02)
    seconds = habit * np.where(stop, 0.8, 0.34) * rng.lognormal(0, 0.45, count)
    seconds = np.where(pauses, seconds, np.minimum(pause, rng.uniform(0, 0.12, count)) * (pause < 0.15))
    duration = streams["duration"] * np.where(chosen, rng.lognormal(0, 0.15, count), 1)
    labels = {
        n: np.where(demoted, np.int8(n == COMMA), streams[n]) for n in (SENTENCE, COMMA) if n in streams.table
    }
    labels["event"] = np.where(demoted & (streams["event"] == 1), 0, streams["event"])
    return streams.changed(
        pause=np.where(chosen & ~np.isnan(pause), seconds, pause), duration=duration, **labels
    )


def _misheard(streams: Streams, rates: Floats, rng: np.random.Generator) -> Streams:
    """Errors come in runs. Each is a word of about the same length: a common one, or any."""
    types, count = streams["type"], len(streams)
    runs: Ints = np.cumsum(rng.random(count) < 0.6)
    wrong = (rng.random(count + 1)[runs] < rates) & ~streams["filler"] & ~streams["fragment"]
    lengths = np.array([len(word) for word in streams.types])
    pool = np.append(rng.choice(types, 30_000), rng.integers(len(lengths), size=15_000))
    keys = lengths[pool] + rng.random(len(pool))
    order = np.argsort(keys)
    places = np.searchsorted(keys[order], lengths[types[wrong]] + rng.normal(0.5, 0.7, wrong.sum()).clip(0))
    types = types.copy()
    types[wrong] = pool[order[np.minimum(places, len(pool) - 1)]]
    return streams.changed(type=types)
