"""A beam search over a neural decoder's tokens whose results differ in more than commas and capitals."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cesura.hypotheses.hypothesis import spoken_form
from cesura.runtime.arrays import Floats

_CANDIDATES = 8  # for each place in the beam
_LOOP_REPEATS, _LOOP_TOKENS = 4, 40  # a phrase said this often, over this many tokens, is a runaway
_PATIENCE = 1.0  # in mean log probability: how far behind the best finished a prefix may be, and go on


@dataclass(frozen=True)
class Prefix:
    tokens: tuple[int, ...] = ()
    score: float = 0.0
    trail: tuple[tuple[str, float], ...] = (("", 0.0),)  # its words and score, each time the words grew

    @property
    def mean(self) -> float:
        """What ranks results, as in Whisper's own search: by the sum, stopping early would always pay."""
        return self.score / (len(self.tokens) + 1)


def distinct_search(
    first: Floats,
    advance: Callable[[list[int], list[int]], Floats],
    text: Callable[[tuple[int, ...]], str],
    width: int,
    most: int,
) -> list[Prefix]:
    """Finished prefixes of at most `most` tokens, best first.

    `first` is one row of log probabilities, whose last column ends the text. `advance(rows, tokens)` gives
    `width` new rows: those that follow each token after the prefix of that earlier row.
    """
    end, rows, beam = first.shape[1] - 1, first, [Prefix()]
    records: dict[str, float] = {"": 0.0}  # the best score with which any prefix has reached these words
    finished: dict[str, Prefix] = {}
    for length in range(most + 1):
        totals = rows[: len(beam)] + np.array([prefix.score for prefix in beam])[:, None]
        if length == most:
            totals[:, :end] = -np.inf
        chosen: dict[str, tuple[int, Prefix]] = {}
        for place in _best_places(totals.ravel(), _CANDIDATES * width):
            row, token = divmod(place, end + 1)
            parent, score = beam[row], float(totals[row, token])
            if token == end:
                done, words = Prefix(parent.tokens, score), parent.trail[-1][0]
                finished[words] = max(finished.get(words, done), done, key=lambda prefix: prefix.mean)
                continue
            tokens = (*parent.tokens, token)
            words, trail = _words(text(tokens)), parent.trail
            if words != trail[-1][0]:
                trail = (*trail, (words, score))
            # One way of writing these words is enough: the best so far, however many tokens it took.
            if words in chosen or _runs_away(tokens) or any(records.get(w, s) > s for w, s in trail):
                continue
            records[words] = trail[-1][1]
            chosen[words] = (row, Prefix(tokens, score, trail))
            if len(chosen) == width:
                break
        parents, beam = [row for row, _ in chosen.values()], [prefix for _, prefix in chosen.values()]
        best = max((prefix.mean for prefix in finished.values()), default=-np.inf)
        if not beam or (len(finished) >= width and beam[0].mean < best) or beam[0].mean < best - _PATIENCE:
            break
        spare = width - len(beam)
        rows = advance(parents + [0] * spare, [prefix.tokens[-1] for prefix in beam] + [end] * spare)
    return sorted(finished.values(), key=lambda prefix: -prefix.mean) or [Prefix()]


def _best_places(scores: Floats, count: int) -> list[int]:
    places = np.argpartition(scores, -min(count, len(scores)))[-count:]
    places = places[np.isfinite(scores[places])]
    return places[np.argsort(-scores[places], kind="stable")].tolist()


def _words(text: str) -> str:
    """Hyphens part words here, so that `well-known` and `well known` are one hypothesis."""
    return " ".join(filter(None, map(spoken_form, text.replace("-", " ").replace("—", " ").split())))


def _runs_away(tokens: tuple[int, ...]) -> bool:
    for period in range(1, len(tokens) // _LOOP_REPEATS + 1):
        span = max(_LOOP_TOKENS, period * _LOOP_REPEATS)
        if span <= len(tokens) and tokens[-span:-period] == tokens[period - span :]:
            return True
    return False
