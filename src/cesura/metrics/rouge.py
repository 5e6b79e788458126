"""ROUGE-N (Lin, 2004): the n-grams that a summary shares with a reference."""

import re
from collections import Counter
from collections.abc import Sequence

import Stemmer


def rouge_tokens(text: str) -> list[str]:
    """Runs of letters and digits in lower case, with Porter stems for those of over three."""
    stemmer = Stemmer.Stemmer("porter")
    return [stemmer.stemWord(run) if len(run) > 3 else run for run in re.findall(r"[^\W_]+", text.lower())]


def rouge(summary: Sequence[str], reference: Sequence[str], order: int) -> float:
    """F1 in percent. An n-gram matches at most as often as the other side has it."""
    ours, theirs = (
        Counter(tuple(tokens[start : start + order]) for start in range(len(tokens) - order + 1))
        for tokens in (summary, reference)
    )
    return 200 * (ours & theirs).total() / max(ours.total() + theirs.total(), 1)
