"""One rival transcript of one utterance."""

from dataclasses import dataclass
from functools import lru_cache

from cesura.corpus.spelling import PAUSE, PUNCTUATION, spell
from cesura.runtime.arrays import Seconds

_UNSPOKEN = (PAUSE, PUNCTUATION, "unknown_speech", "laughter", "breath", "lip_smack", "noise")
_SENTENCE_MARKS = '.,?!;:"\u201c\u201d\u2026'


@dataclass(frozen=True)
class Hypothesis:
    tokens: tuple[str, ...]  # as written, with any noises
    score: float  # the natural-log score that ranks it
    acoustic: float | None = None
    language: float | None = None
    starts: tuple[Seconds, ...] | None = None
    ends: tuple[Seconds, ...] | None = None

    @property
    def text(self) -> str:
        """Its words, without noises."""
        return " ".join(filter(spoken_form, self.tokens))


@lru_cache(maxsize=1 << 16)
def spoken_form(token: str) -> str:
    """What makes two hypotheses differ: not case or punctuation, and not a noise, whose form is empty."""
    word, kind = spell(token)
    return "" if kind in _UNSPOKEN else word


def scored_form(token: str) -> str:
    """What error counts compare: the spoken form, but `'em`, `-ing` and `(uh)` keep their marks."""
    word = spoken_form(token)
    bare = token.lower().replace("\u2019", "'").strip(_SENTENCE_MARKS)
    quoted = bare[:1] == bare[-1:] == "'"
    return bare if word and not quoted and bare.strip("'-()") == word.rstrip("-") else word
