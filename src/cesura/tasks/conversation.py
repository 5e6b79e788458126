"""`train conversation`."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from cesura.corpus.table import Corpus
from cesura.lm.conversation.adapt import Adaptation
from cesura.lm.conversation.lending import PARTY
from cesura.lm.conversation.model import ConversationModel
from cesura.lm.conversation.settings import Settings
from cesura.lm.conversation.train import Measured, dev_perplexity, fit, start
from cesura.lm.protocol import Model
from cesura.prosody.layout import Layout
from cesura.prosody.measure import measurable
from cesura.runtime.arrays import Ints
from cesura.runtime.files import PathLike
from cesura.runtime.progress import log
from cesura.tasks.corpora import Source
from cesura.tasks.fitting import prepare, read_splits, training_splits, usable_layout
from cesura.tasks.models import load


def train_conversation(
    corpus: Source,
    *,
    dev: Source | None = None,
    vocab_size: int | None = None,
    order: int = 3,
    base: Model | PathLike | None = None,
    layout: Layout | PathLike | None = None,
    look_ahead: bool = False,
    no_prosody: bool = False,
    checkpoint: PathLike | None = None,
    note: str | None = None,
    **choices: Any,
) -> ConversationModel:
    """Train a network to rescale an n-gram or `base`. A conversation model as `base` is adapted.

    `choices` are fields of `Settings`, such as `epochs` and `seed`. Training resumes from `checkpoint`.
    """
    choices = {name: value for name, value in choices.items() if value is not None}
    corpus, dev = read_splits(corpus, dev, timed=not no_prosody)
    base = None if base is None else load(base)
    base = base.without_prosody() if base and no_prosody else base
    windows = Layout(()) if no_prosody else _windows(layout, corpus, dev, look_ahead)
    saving = Path(checkpoint) if checkpoint else None

    if isinstance(base, ConversationModel):
        train, dev = training_splits(corpus, dev)
        adaptation = Adaptation(base, train, dev, vocab_size)
        widened, corpora = adaptation.widen(base), _corpora(train)
        measured = Measured.of(train, windows)
        fresh = start(widened, train, measured, Settings.for_size(len(train), **choices))
        unchanged = ConversationModel(widened, adaptation.own, fresh)
        if layout or (look_ahead and not base.look_ahead):  # New inputs need a new network, on top.
            model = fit(
                unchanged,
                train,
                dev,
                refit=None,
                corpora=corpora,
                checkpoint=saving,
                features=measured.features,
            )
        else:
            model = adaptation.start(base.network.settings.for_adapting(**choices))
            model = fit(model, train, dev, refit=adaptation.refit, corpora=corpora, checkpoint=saving)
            model = min(model, unchanged, key=lambda rival: dev_perplexity(rival, dev))
        return _noted(model, widened, dev, note)

    ground = prepare(corpus, dev, vocab_size=vocab_size, order=order, base=base)
    measured, corpora = Measured.of(ground.train, windows), _corpora(ground.train)
    network = start(ground.base, ground.train, measured, Settings.for_size(len(ground.train), **choices))
    model = ConversationModel(ground.base, ground.reference, network)
    refit = ground.base.refit if ground.base_knows_train else None
    model = fit(
        model,
        ground.train,
        ground.dev,
        refit=refit,
        corpora=corpora,
        checkpoint=saving,
        features=measured.features,
    )
    return _noted(model, ground.base, ground.dev, note)


def _windows(
    layout: Layout | PathLike | None, corpus: Corpus, dev: Corpus | None, look_ahead: bool
) -> Layout:
    if layout is not None or look_ahead:
        return usable_layout(layout, corpus, dev, look_ahead=look_ahead)
    if not corpus.has_times:
        log.info("The corpus has no word times: training on its words alone")
    return measurable(Layout.load(), corpus, look_ahead=False)


def _corpora(corpus: Corpus) -> Ints:
    """Number the kinds of material: conversations differ in kind by their audio, times and speakers."""
    kind = pl.struct(
        recorded=pl.col("conversation").is_in(corpus.audio["conversation"].unique().implode()),
        timed=pl.col("start").is_not_null().any().over("conversation"),
        speakers=PARTY,
    )
    return corpus.words.select(kind.rank("dense")).to_series().to_numpy().astype(np.int32) - 1


def _noted(model: ConversationModel, base: Model, dev: Corpus, note: str | None) -> ConversationModel:
    notes = model.network.notes | {
        "dev_word_perplexity": dev_perplexity(model, dev),
        "base_dev_word_perplexity": dev_perplexity(base, dev),
    }
    if note:  # An adapted model keeps its base's note, which holds the credits.
        notes["note"] = f"{note} {notes.get('note', '')}".strip()
    return model.varied(notes=notes)
