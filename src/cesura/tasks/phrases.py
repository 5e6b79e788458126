"""`train phrases`."""

from collections.abc import Mapping

import polars as pl

from cesura.corpus.background import event_stream, event_tags
from cesura.corpus.table import Corpus
from cesura.corpus.vocabulary import Vocabulary
from cesura.formats.word_classes import read_classes
from cesura.lm.ngram.train import fit_ngram
from cesura.lm.phrases.model import PhraseModel
from cesura.lm.phrases.tokens import number_words
from cesura.lm.phrases.train import Classes, Settings, Split, fit_phrases, with_classes
from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike
from cesura.tasks.corpora import Source
from cesura.tasks.fitting import held_out_positions, read_splits


def train_phrases(
    corpus: Source,
    *,
    dev: Source | None = None,
    vocab_size: int | None = None,
    order: int = Settings.order,
    events: str = Settings.events,
    tags: Mapping[str, str] | None = None,
    classes: Classes | PathLike | None = None,
    numbers: bool | None = None,
    max_phrases: int = Settings.max_phrases,
    no_prosody: bool = False,
) -> PhraseModel:
    """Acquire phrases until held-out text stops gaining. Text that had to be held out rejoins the counts.

    Numbers are one class if `numbers` says so, or by default if held-out text gains by it.
    """
    settings = Settings(order, events, numbers, max_phrases)
    named = classes if isinstance(classes, Mapping) else {} if classes is None else read_classes(classes)
    corpus, dev = read_both(corpus, dev)
    vocabulary, named = with_classes(Vocabulary.most_frequent(corpus, vocab_size), named)
    labels, digits = event_tags(corpus, tags or {}), number_words(corpus.words["word"], corpus.language)

    def split(part: Corpus) -> Split:
        return Split(event_stream(part, labels, digits, timed=not no_prosody), vocabulary.encode(part))

    whole = split(corpus)
    if dev is None:
        train, held = (Split(stream, whole.ids) for stream in held_apart(corpus, whole.stream))
    else:
        train, held = whole, split(dev)
    tokens, book = fit_phrases(whole, train, held, vocabulary, named, digits, settings)
    return PhraseModel(tokens, book, fit_ngram(corpus, vocabulary), labels, not no_prosody)


def read_both(corpus: Source, dev: Source | None) -> tuple[Corpus, Corpus | None]:
    both = read_splits(corpus, dev, timed=False)
    if any(part is not None and not len(part) for part in both):
        raise CesuraError("training needs words in both the corpus and --dev")
    return both


def held_apart(corpus: Corpus, stream: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """An `event_stream` as training and held-out text. An event goes with the word after it."""
    host = pl.col("position").backward_fill().forward_fill().over("utterance")
    held = held_out_positions(corpus)[stream.select(host).to_series().to_numpy()]
    return stream.filter(~held), stream.filter(held)
