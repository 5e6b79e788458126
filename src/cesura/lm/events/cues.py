"""The numbers that describe a gap: named ones for the trees, and scaled ones for the tagger."""

import numpy as np

from cesura.corpus.vocabulary import UNKNOWN
from cesura.lm.events.copies import EXACT_CUES, ROUGH_CUES, exact_copies, rough_copies
from cesura.lm.events.lexicon import SHORTEST_SECONDS, Lexicon
from cesura.lm.events.streams import OTHERS, Streams
from cesura.runtime.arrays import Floats

PHONE_CUES = ("vowel", "rhyme")
AUDIO_CUES = (
    *(f"f0_{place}" for place in ("before", "lowest", "slope_before", "after", "slope_after", "across")),
    *(f"energy_{place}" for place in ("before", "after", "across")),
)
_NEIGHBOURS, _FAR_NEIGHBOURS = 100, 400  # on each side, over which a speaker's habits are averaged
_PRIOR_WORDS = 5
_LONGEST_PAUSE = 10.0
LATER_CUES = ROUGH_CUES + 6  # They come last, since taggers of version 1 lack them.
TAGGER_CUES = 24 + EXACT_CUES + LATER_CUES


def prosodic_cues(streams: Streams, usual: Floats, *, causal: bool = False) -> dict[str, Floats]:
    """`usual` is how long each word lasts on average.

    Lengthening is a log ratio to that, at the speaker's pace. Slack is the time from the word's onset to the
    next, less what the word needs, so it is the same whether a pause is marked or hidden in the word.
    `causal` cues use nothing after the next word's onset.
    """
    duration = np.maximum(streams["duration"], SHORTEST_SECONDS)
    pause = np.minimum(streams["pause"], _LONGEST_PAUSE)
    stretch = np.log(duration / usual)
    pace = _local_mean(streams, stretch.clip(-0.7, 0.7), causal)
    lengthening = stretch - pace
    slack = pause + np.nan_to_num(duration - usual * np.exp(pace))
    squashed = np.arcsinh(slack / 0.1)
    spread = np.sqrt(1 + _local_mean(streams, squashed**2 - 1, causal))
    cues = {
        "pause": pause,
        "previous_pause": streams.preceding(pause),
        "duration": duration,
        "lengthening": lengthening,
        "previous_lengthening": streams.preceding(lengthening),
        "next_lengthening": np.zeros_like(lengthening) if causal else streams.following(lengthening),
        "slack": slack,
        "relative_slack": squashed / spread,
        "pace": np.where(np.isnan(duration), np.nan, pace),
    }
    # Phones and audio are measured against the speaker's norms over the whole conversation.
    heard = () if causal else (*PHONE_CUES, *AUDIO_CUES)
    return cues | {name: streams[name] for name in heard if name in streams.table.columns}


def _local_mean(streams: Streams, values: Floats, causal: bool = False, reach: int = _NEIGHBOURS) -> Floats:
    """The mean of the known values near each word in its stream, shrunk towards 0."""
    known, bounds, rows = ~np.isnan(values), streams.bounds, np.arange(len(values))
    low = np.maximum(rows - reach, np.repeat(bounds[:-1], np.diff(bounds)))
    high = np.minimum(rows + 1 + reach * (not causal), np.repeat(bounds[1:], np.diff(bounds)))
    totals, counts = (np.append(0, np.cumsum(x)) for x in (np.where(known, values, 0), known))
    return (totals[high] - totals[low]) / (counts[high] - counts[low] + _PRIOR_WORDS)


def tagger_cues(streams: Streams, prosody: dict[str, Floats], lexicon: Lexicon, extras: list[str]) -> Floats:
    """Shape (words, TAGGER_CUES + 2 * extras), of about unit size, and 0 where unknown."""
    pause, slack = prosody["pause"], prosody["slack"]
    in_gap, speaking, until = (streams[name] for name in OTHERS)
    columns = [
        streams.last,
        streams["filler"],
        streams["fragment"],
        *(np.isnan(values) for values in (pause, prosody["duration"], in_gap, until)),
        np.log1p(pause / 0.1) / 2,
        *(np.minimum(pause / seconds, 1) for seconds in (0.04, 0.25, 0.6, 1.2)),
        np.log(prosody["duration"] / 0.25),
        prosody["lengthening"].clip(-2, 2),
        3 * prosody["pace"],
        np.arcsinh(slack / 0.1) / 2,
        np.tanh(slack / 0.3),
        prosody["relative_slack"],
        np.log1p(in_gap) / 2,
        in_gap > 0,
        speaking,
        np.exp(-until / 0.3),
        np.exp(-until / 2),
        np.roll(streams.last, 1),
        *exact_copies(streams),
    ]
    for name in extras:
        values = prosody.get(name, np.full(len(streams), np.nan))
        columns += [np.arcsinh(values / (1 if name in PHONE_CUES else 4)), np.isnan(values)]
    ids = lexicon.ids(streams.types)  # They rise as words get rarer.
    rarity = np.log(np.where(ids == UNKNOWN, len(lexicon.vocabulary), ids))[streams["type"]] / 8
    columns += [*rough_copies(streams, rarity), *_habits(streams, pause)]
    cues = np.empty((len(columns), len(streams)), np.float32)
    for row, values in zip(cues, columns, strict=True):
        row[:] = values
        row[np.isnan(row)] = 0
    return cues.T


def _habits(streams: Streams, pause: Floats) -> list[Floats]:
    """How the speaker, and the source, pause and hesitate around here; and each pause against the usual."""
    short, long = (
        np.where(np.isnan(pause), np.nan, x) for x in ((pause > 0.001) & (pause < 0.3), pause >= 0.3)
    )
    logs = np.log(np.where(pause > 0.15, np.minimum(pause, 2), np.nan) / 0.5)
    usual = _local_mean(streams, logs)
    rates = ((8, long), (25, streams["fragment"]), (10, streams["filler"]))
    return [
        8 * _local_mean(streams, short),
        2 * usual,
        logs - usual,
        *(scale * _local_mean(streams, values, reach=_FAR_NEIGHBOURS) for scale, values in rates),
    ]
