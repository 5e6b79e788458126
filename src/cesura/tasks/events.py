"""`train events`, and the scores of an events model against labels."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import polars as pl

from cesura.corpus.events import STANDARD_EVENTS, is_punctuated, without_marks
from cesura.corpus.table import Corpus
from cesura.corpus.vocabulary import Vocabulary
from cesura.formats.transcripts.labels import respelled, with_labels, with_lines_as_sentences
from cesura.lm.events.labels import gold
from cesura.lm.events.model import EventsModel
from cesura.lm.events.settings import Settings
from cesura.lm.protocol import Model
from cesura.metrics.detection import Detection
from cesura.runtime.errors import CesuraError
from cesura.runtime.progress import log
from cesura.tasks.corpora import Source, read


def train_events(
    corpus: Source,
    *,
    dev: Source | None = None,
    unlabelled: Source | None = None,
    vocab_size: int | None = None,
    no_prosody: bool = False,
    no_disguise: bool = False,
    tag: Collection[str] | None = None,
    note: str | None = None,
    **choices: Any,
) -> EventsModel:
    """Learn events from punctuation, tags, markup or AMI's layer; and more of the language from `unlabelled`.

    `tag` names the tags that are events, if not all are. `choices` are fields of `Settings`, such as `order`.
    """
    from cesura.lm.events.train import fit_events
    from cesura.tasks.fitting import hold_out, read_splits

    choices = {name: value for name, value in choices.items() if value is not None}
    settings = Settings(prosody=not no_prosody, disguise=not no_disguise, **choices)
    tags = [tag] if isinstance(tag, str) else tag
    train = _labelled(read(corpus), tags, "the corpus")
    dev = None if dev is None else _labelled(read(dev), tags, "--dev")
    train, dev = read_splits(train, dev, timed=not no_prosody)
    known = set(_labelled_conversations(train))
    more = [train.select(set(train.conversations) - known)] if len(known) < len(train.conversations) else []
    train = train.select(known) if more else train
    train, held_out = hold_out(train) if dev is None else (train, dev)
    if unlabelled is not None:
        more.append(_without_labels(respelled(read(unlabelled))))
    train = Corpus.concat([train, *more]) if more else train
    return fit_events(train, held_out, Vocabulary.most_frequent(train, vocab_size), settings, note)


def evaluate_events(model: Model, corpus: Corpus, method: str | None) -> tuple[Corpus, dict[str, Any]]:
    """The corpus without its tags, and what `eval` adds for an events model."""
    assert isinstance(model, EventsModel)
    corpus, method = with_labels(corpus, {*STANDARD_EVENTS, *model.events}), model.method(method)
    return corpus, {"method": method, "events": event_scores(model, corpus, method)}


def event_scores(model: EventsModel, corpus: Corpus, method: str | None = None) -> dict[str, dict[str, Any]]:
    """Precision, recall and F1 in percent, for each event and mark, over the words where it is labelled.

    The corpus's labels must be in place, as `with_labels` leaves them. The model sees none of them.
    """
    labels = gold(with_lines_as_sentences(corpus, unlabelled_too=False), model.events)
    names = [name for name in labels.columns if labels[name].count()]
    found = model.posteriors(corpus, method) if names else labels
    scores = {}
    for name in (name for name in names if name in found):
        said = model.decisions(corpus, name, found[name].to_numpy(), method)
        known = labels[name].is_not_null().to_numpy()
        scores[name] = Detection.of(said[known], labels[name].drop_nulls().to_numpy()).summary()
    return scores


def _labelled(corpus: Corpus, tags: Collection[str] | None, role: str) -> Corpus:
    corpus = with_labels(corpus, tags)
    bare = not _labelled_conversations(corpus)
    corpus = with_lines_as_sentences(corpus, unlabelled_too=bare)
    if not _labelled_conversations(corpus):
        remedy = "give transcripts with punctuation, tags such as <sentence>, or disfluency markup"
        raise CesuraError(f"{role} has no events to learn from; {remedy}")
    if bare:
        log.info("There is no punctuation, tag or markup in %s: taking each line as a sentence", role)
    return corpus


def _labelled_conversations(corpus: Corpus) -> list[str]:
    labelled = is_punctuated() | pl.any_horizontal(pl.col("event", "disfluent").is_not_null())
    return corpus.words.filter(labelled)["conversation"].unique().to_list()


def _without_labels(corpus: Corpus) -> Corpus:
    """Renamed too, so that no conversation joins a namesake among the labelled ones."""
    renamed = "unlabelled " + pl.col("conversation")
    text = without_marks(pl.col("text"))  # Its capitals still show which words are names.
    blank = {"event": pl.lit(None, pl.String), "disfluent": pl.lit(None, pl.Boolean), "text": text}
    tables = {
        n: getattr(corpus, n).with_columns(conversation=renamed) for n in ("utterances", "phones", "audio")
    }
    return replace(corpus, tokens=corpus.tokens.with_columns(conversation=renamed, **blank), **tables)
