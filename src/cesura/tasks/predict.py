"""`predict`: the likeliest next words, and sampled utterances."""

from typing import Any

import numpy as np

from cesura.corpus.vocabulary import END, UNKNOWN
from cesura.lm.ngram.model import NgramModel
from cesura.lm.protocol import NormalisedModel
from cesura.runtime.arrays import Floats
from cesura.runtime.errors import CesuraError
from cesura.runtime.threads import spans
from cesura.tasks.models import ModelSource, load

_PROBABILITIES_AT_ONCE = 1 << 23


def predict(
    model: ModelSource, text: str = "", *, top: int = 10, sample: int = 0, max_words: int = 100, seed: int = 0
) -> dict[str, Any]:
    """What follows `text`, the start of an utterance: under `next`, the `top` words with their probabilities.

    With `sample`, under `samples` instead, that many random completions, which never hold `<unk>`.
    """
    if top < 1 or sample < 0:
        raise CesuraError("top must be at least 1, and sample at least 0")
    loaded = load(model).without_prosody()
    if not isinstance(loaded, NormalisedModel) or loaded.needs:
        raise CesuraError(f"this {loaded.kind} model cannot predict from text alone; use `eval --per-word`")
    if sample:
        random = np.random.default_rng(seed)
        batches = spans(sample, _PROBABILITIES_AT_ONCE // len(loaded.vocabulary) + 1)
        parts = (_complete(loaded, text, span.stop - span.start, max_words, random) for span in batches)
        return {"samples": [completion for part in parts for completion in part]}
    probs = _distributions(loaded, [text])[0]
    floor = np.partition(probs, -top)[-top] if top < len(probs) else 0
    best = np.flatnonzero((probs >= floor) & (probs > 0))
    best = best[np.argsort(-probs[best], kind="stable")[:top]].tolist()
    return {"next": [{"word": loaded.vocabulary.words[i], "probability": float(probs[i])} for i in best]}


def _complete(
    model: NormalisedModel, text: str, count: int, max_words: int, random: np.random.Generator
) -> list[str]:
    utterances = [text.split() for _ in range(count)]
    going = utterances
    for _ in range(max_words):
        rows = _distributions(model, [" ".join(words) for words in going])
        rows[:, UNKNOWN] = 0
        cumulative = np.cumsum(rows, axis=1, dtype=np.float64)
        drawn = [int(np.searchsorted(row, random.random() * row[-1], "right")) for row in cumulative]
        longer = [(words, word) for words, word in zip(going, drawn, strict=True) if word != END]
        for words, word in longer:
            words.append(model.vocabulary.words[word])
        if not (going := [words for words, _ in longer]):
            break
    return [" ".join(words) for words in utterances]


def _distributions(model: NormalisedModel, openings: list[str]) -> Floats:
    if isinstance(model, NgramModel):
        return model.distributions_after(openings)
    import polars as pl

    from cesura.corpus.build import build_corpus

    # Each opening is a conversation of its own, with a stand-in for the word to come.
    words = [[*opening.split(), "a"] for opening in openings]
    names = [f"{index:09}" for index in range(len(words))]
    tokens = pl.DataFrame({"conversation": names, "utterance": names, "text": words}).explode("text")
    corpus = build_corpus(tokens.with_columns(word="text"))
    return model.distribution(corpus, corpus.bounds[1:] - 1)
