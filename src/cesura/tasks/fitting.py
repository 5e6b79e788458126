"""What the kinds that scale a base model do before they train."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from cesura.corpus.table import Corpus
from cesura.corpus.vocabulary import Vocabulary
from cesura.lm.ngram.train import fit_ngram
from cesura.lm.protocol import Model, NormalisedModel
from cesura.prosody.layout import Layout
from cesura.prosody.measure import measurable
from cesura.runtime.arrays import Bools
from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike
from cesura.runtime.progress import log
from cesura.tasks.align import with_times
from cesura.tasks.corpora import Source, read
from cesura.tasks.evaluate import check_needs
from cesura.tasks.models import load

_HELD_OUT_SHARE = 0.1
_MOST_HELD_OUT_WORDS = 40_000
_SAME_MODEL_NATS, _SEEN_NATS = 1e-3, 0.5


@dataclass(frozen=True)
class Groundwork:
    train: Corpus
    dev: Corpus
    base: NormalisedModel
    reference: Model
    base_knows_train: bool = True


def prepare(
    corpus: Source, dev: Source | None, *, vocab_size: int | None, order: int, base: Model | PathLike | None
) -> Groundwork:
    """Read the splits, holding some conversations out if there is no `dev`, and fit the n-grams."""
    corpus = read(corpus)
    train, held_out = training_splits(corpus, dev)
    if base is None:
        vocabulary = Vocabulary.most_frequent(train, vocab_size)
        reference = fit_ngram(train, vocabulary, 3)
        ngram = reference if order == 3 else fit_ngram(train, vocabulary, order)
        return Groundwork(train, held_out, ngram, reference)
    if vocab_size is not None:
        raise CesuraError("--base brings its own vocabulary; leave out --vocab-size")
    model = load(base)
    if not isinstance(model, NormalisedModel):
        raise CesuraError(f"a {model.kind} model gives no distributions, so it cannot be a base")
    if model.hears_word:
        raise CesuraError("this base hears each word's own sound; train it with --no-prosody")
    check_needs(model, corpus)
    shortfall = _shortfall(model, corpus)
    if dev is None and abs(shortfall) < _SAME_MODEL_NATS:
        log.info("The base was trained on the held-out words too: refitting it without them")
        model = model.refit(train) or model
    return Groundwork(train, held_out, model, fit_ngram(train, model.vocabulary, 3), shortfall < _SEEN_NATS)


def _shortfall(model: NormalisedModel, corpus: Corpus) -> float:
    """In nats a word, how much better the model's recipe would know the corpus after training on it."""
    refitted = model.refit(corpus)
    return float(np.mean(refitted.score(corpus).words - model.score(corpus).words)) if refitted else np.inf


def read_splits(corpus: Source, dev: Source | None, *, timed: bool) -> tuple[Corpus, Corpus | None]:
    """Read the corpus and `dev`. With `timed`, words that have audio and lack times are aligned."""

    def ready(source: Source) -> Corpus:
        return with_times(read(source)) if timed else read(source)

    return ready(corpus), None if dev is None else ready(dev)


def training_splits(corpus: Source, dev: Source | None) -> tuple[Corpus, Corpus]:
    train = read(corpus)
    train, held_out = hold_out(train) if dev is None else (train, read(dev))
    if not len(train) or not len(held_out):
        raise CesuraError("training needs words in both the corpus and --dev")
    return train, held_out


def hold_out(corpus: Corpus) -> tuple[Corpus, Corpus]:
    held = held_out_positions(corpus)
    return corpus.filter(~held), corpus.filter(held)


def held_out_positions(corpus: Corpus) -> Bools:
    """About a tenth of the words: whole conversations, or else the end of each conversation."""
    wanted = min(_HELD_OUT_SHARE * len(corpus), _MOST_HELD_OUT_WORDS)
    sizes = np.bincount(corpus.conversation_ids)
    order = np.random.default_rng(0).permutation(len(sizes))
    order = order[sizes[order] <= 2 * wanted]
    chosen = order[: np.searchsorted(np.cumsum(sizes[order]), wanted) + 1]
    if sizes[chosen].sum() >= wanted / 2:
        held = np.isin(corpus.conversation_ids, chosen)
    else:
        share = pl.int_range(1, pl.len() + 1).over("conversation") / pl.len().over("conversation")
        held = corpus.words.select(share).to_series().to_numpy() > 1 - wanted / len(corpus)
    if held.all():
        raise CesuraError("the corpus is too small to hold any of it out; give --dev, or more text")
    log.info("No --dev given: holding out %s of %s words", f"{held.sum():,}", f"{len(corpus):,}")
    return held


def check_splits(corpus: Corpus, dev: Corpus | None, layout: Layout) -> None:
    for name, split in (("the corpus", corpus), ("--dev", dev)):
        if split is not None and not split.has_times:
            remedy = "give a timed transcript, such as a CTM or TextGrid"
            raise CesuraError(f"prosody needs word times, and {name} has none; {remedy}")
    if dev is not None and not dev.has_audio and any(window.needs_audio for window in layout.windows):
        raise CesuraError(
            "the corpus has audio and --dev has none; add its recordings, or use timing features"
        )


def usable_layout(
    source: Layout | PathLike | None, corpus: Corpus, dev: Corpus | None, *, look_ahead: bool
) -> Layout:
    """The windows that the corpus can give. Of a layout that the user chose, none is dropped in silence."""
    layout = Layout.load(source)
    usable = measurable(layout, corpus, look_ahead=look_ahead)
    check_splits(corpus, dev, usable)
    if source is None or len(usable) == len(layout) > 0:
        return usable
    lacks = set()
    for window in set(layout.windows) - set(usable.windows):
        if window.needs_audio and not corpus.has_audio:
            lacks.add("audio (beside the transcripts, or in --audio)")
        elif window.looks_ahead and not look_ahead:
            lacks.add("--look-ahead")
        else:
            lacks.add("a second speaker")
    needs = ", or ".join(sorted(lacks))
    if not len(usable):
        path = None if isinstance(source, Layout) else source
        raise CesuraError(f"none of the layout's windows can be used: each needs {needs}", path)
    log.warning("Using %d of the layout's %d windows; the rest need %s", len(usable), len(layout), needs)
    return usable
