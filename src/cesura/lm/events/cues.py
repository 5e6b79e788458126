"""The numbers that describe a gap: named ones for the trees, and scaled ones for the tagger."""

import numpy as np

from cesura.lm.events.lexicon import SHORTEST_SECONDS
from cesura.lm.events.streams import OTHERS, Streams
from cesura.runtime.arrays import Floats

PHONE_CUES = ("vowel", "rhyme")
AUDIO_CUES = (
    *(f"f0_{place}" for place in ("before", "lowest", "slope_before", "after", "slope_after", "across")),
    *(f"energy_{place}" for place in ("before", "after", "across")),
)
_NEIGHBOURS = 100  # on each side, over which a speaker's habits are averaged
_PRIOR_WORDS = 5
_LONGEST_PAUSE = 10.0
_MATCH_REACH = 7
TAGGER_CUES = 24 + 2 * _MATCH_REACH + 6


def prosodic_cues(streams: Streams, usual: Floats, *, causal: bool = False) -> dict[str, Floats]:
    """`usual` is how long each word lasts on average.

    Lengthening is a log ratio to that, at the speaker's pace. Slack is the time from the word's onset to the
    next, less what the word needs, so it is the same whether a pause is marked or hidden in the word.
    `causal` cues use nothing after the next word's onset.
    """
    duration, pause = (
        np.maximum(streams["duration"], SHORTEST_SECONDS),
        np.minimum(streams["pause"], _LONGEST_PAUSE),
    )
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


def _local_mean(streams: Streams, values: Floats, causal: bool = False) -> Floats:
    """The mean of the known values near each word in its stream, shrunk towards 0."""
    known, bounds, rows = ~np.isnan(values), streams.bounds, np.arange(len(values))
    low = np.maximum(rows - _NEIGHBOURS, np.repeat(bounds[:-1], np.diff(bounds)))
    high = np.minimum(rows + 1 + _NEIGHBOURS * (not causal), np.repeat(bounds[1:], np.diff(bounds)))
    totals, counts = (np.append(0, np.cumsum(x)) for x in (np.where(known, values, 0), known))
    return (totals[high] - totals[low]) / (counts[high] - counts[low] + _PRIOR_WORDS)


def tagger_cues(streams: Streams, prosody: dict[str, Floats], extras: list[str]) -> Floats:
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
        *_matches(streams),
    ]
    for name in extras:
        values = prosody.get(name, np.full(len(streams), np.nan))
        columns += [np.arcsinh(values / (1 if name in PHONE_CUES else 4)), np.isnan(values)]
    cues = np.empty((len(columns), len(streams)), np.float32)
    for row, values in zip(cues, columns, strict=True):
        row[:] = values
        row[np.isnan(row)] = 0
    return cues.T


def _matches(streams: Streams) -> list[np.ndarray]:
    """Whether each word comes again, or came before, at each distance. A repair is a rough copy."""
    kept = np.flatnonzero(~streams["filler"] & ~streams["fragment"])
    words = (streams["stream"] * len(streams.types) + streams["type"])[kept]
    found = np.zeros((2 * _MATCH_REACH + 4, len(kept)), bool)
    for distance in range(1, _MATCH_REACH + 1):
        same = words[distance:] == words[:-distance]
        found[2 * distance - 2, :-distance] = found[2 * distance - 1, distance:] = same
        pair = same[1:] & same[:-1]
        found[-4, : len(pair)] |= pair
        found[-3, 1 : 1 + len(pair)] |= pair
        found[-2, distance : distance + len(pair)] |= pair
        found[-1, distance + 1 :] |= pair
    placed = np.zeros((len(found), len(streams)), bool)
    placed[:, kept] = found
    openings = np.unique([word.rstrip("-")[:2] for word in streams.types], return_inverse=True)[1][
        streams["type"]
    ]
    alike = [np.where(streams.last, False, openings == np.roll(openings, -distance)) for distance in (1, 2)]
    alike[1] &= ~np.roll(streams.last, -1)
    return [*placed, *alike]
