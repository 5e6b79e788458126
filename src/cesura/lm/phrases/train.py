"""Training a phrase model: its tokens, and then its phrases."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from cesura.corpus.background import FRAGMENT
from cesura.corpus.vocabulary import END, UNKNOWN, Vocabulary
from cesura.lm.phrases.acquiring import MOST_PHRASES, acquire, log_likelihood, recounted
from cesura.lm.phrases.book import MOST_ORDER, Phrasebook
from cesura.lm.phrases.tokens import NUMBER, Tokens
from cesura.lm.steps import Steps
from cesura.runtime.arrays import Ints
from cesura.runtime.errors import CesuraError
from cesura.runtime.progress import log

Classes = Mapping[str, Collection[str]]
KEEP, DROP = "keep", "drop"


@dataclass(frozen=True)
class Settings:
    order: int = 2
    events: str = KEEP
    numbers: bool | None = None  # whether they are a class; None leaves it to the held-out text
    max_phrases: int = MOST_PHRASES

    def __post_init__(self) -> None:
        if self.events not in (KEEP, DROP):
            raise CesuraError(f"--events must be {KEEP} or {DROP}, not {self.events!r}")
        if not 1 <= self.order <= MOST_ORDER:
            raise CesuraError(f"--order must lie from 1 to {MOST_ORDER}, not {self.order}")
        if not 0 <= self.max_phrases <= MOST_PHRASES:
            raise CesuraError(f"--max-phrases must lie from 0 to {MOST_PHRASES}, not {self.max_phrases}")


@dataclass(frozen=True)
class Split:
    stream: pl.DataFrame  # an `event_stream`, or some of its rows
    ids: Ints  # for each position of the stream's corpus

    def text(self, tokens: Tokens) -> Steps:
        return tokens.text(self.stream, self.ids)


def fit_phrases(
    whole: Split,
    train: Split,
    held: Split,
    vocabulary: Vocabulary,
    classes: Classes,
    numbers: list[str],
    settings: Settings,
) -> tuple[Tokens, Phrasebook]:
    """Phrases come from `train` and are chosen on `held`. In the end the n-gram counts `whole`."""
    keeps, classes = settings.events == KEEP, dict(classes)
    words = whole.stream.drop_nulls("position")
    sounds = whole.stream.filter(pl.col("position").is_null() & keeps)
    if keeps:
        classes.setdefault(FRAGMENT, words.filter(pl.col("event") == FRAGMENT)["word"].unique().to_list())
    tokens = Tokens.fit(vocabulary, whole.ids, classes, sounds)
    if numbers and settings.numbers is not False:
        classes[NUMBER] = [*classes.get(NUMBER, ()), *numbers]
        pooled = Tokens.fit(vocabulary, whole.ids, classes, sounds)
        likelihood = partial(_held_out_likelihood, train, held, settings.order)
        if settings.numbers or likelihood(pooled) >= likelihood(tokens):
            tokens = pooled
        else:
            log.info("Numbers stay words, which suits the held-out text better; --numbers makes them a class")

    joins = np.arange(len(tokens.names)) > END
    if not keeps:  # Fillers and fragments are words, which must still be predicted, but they join no phrase.
        joins &= np.isin(np.arange(len(joins)), tokens.of[whole.ids[words["event"].is_null().to_numpy()]])
    book = acquire(
        train.text(tokens), held.text(tokens), joins, settings.order, settings.max_phrases, tokens.events
    )
    return tokens, book if whole is train else recounted(book, whole.text(tokens))[0]


def with_classes(vocabulary: Vocabulary, classes: Classes) -> tuple[Vocabulary, Classes]:
    """The vocabulary with the classes' unseen words on top, and the classes that the text bears on."""
    usable, unseen = {}, []
    for name, members in classes.items():
        words = members.split() if isinstance(members, str) else " ".join(members).split()
        ids = vocabulary.lookup(words)
        if len(words) > 1 and (ids > END).any():
            usable[name] = words
            unseen += [(vocabulary.case or str)(words[index]) for index in np.flatnonzero(ids == UNKNOWN)]
        else:
            log.warning("Leaving out the class %r: it needs two words, and one of them in the text", name)
    return Vocabulary([*vocabulary.words, *unseen]), usable


def _held_out_likelihood(train: Split, held: Split, order: int, tokens: Tokens) -> float:
    """With these tokens, before there are any phrases."""
    book = Phrasebook.count(train.text(tokens), len(tokens.names), [], order)
    shares = tokens.shares[held.ids[held.stream["position"].drop_nulls().to_numpy()]].sum()
    return log_likelihood(book, held.text(tokens), tokens.events) + shares
