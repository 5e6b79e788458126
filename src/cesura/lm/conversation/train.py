"""Training: epochs of gradient descent, keeping the weights that dev likes best."""

from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cesura.corpus.table import Corpus
from cesura.corpus.vocabulary import UNKNOWN
from cesura.lm.conversation.batches import Batches, Examples
from cesura.lm.conversation.checkpoint import Run, resume_run, save_run
from cesura.lm.conversation.context import Context
from cesura.lm.conversation.features import FeatureCoder
from cesura.lm.conversation.folds import OutOfFold, Refit
from cesura.lm.conversation.gradient import Learner
from cesura.lm.conversation.lending import with_borrowed_audio
from cesura.lm.conversation.model import ConversationModel, Network
from cesura.lm.conversation.network import initial_weights, shapes
from cesura.lm.conversation.settings import Settings
from cesura.lm.mixture import fit_weights
from cesura.lm.protocol import Model, NormalisedModel
from cesura.prosody.layout import Layout
from cesura.prosody.measure import measure
from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.progress import log, track

_PATIENCE = 2  # epochs without a better dev perplexity
_AUDIO_EPOCHS = 2
_FEWEST_VALUES = 20  # from which a feature can be learned


class Measured(NamedTuple):
    """Those of a layout's windows that vary in the training corpus, and their values there."""

    layout: Layout
    features: Floats

    @classmethod
    def of(cls, train: Corpus, layout: Layout) -> "Measured":
        features = measure(train, layout)
        defined = (column[~np.isnan(column)] for column in features.T)
        varies = [len(values) >= _FEWEST_VALUES and np.ptp(values) > 0 for values in defined]
        kept = layout.keep(lambda window: varies[layout.windows.index(window)])
        return cls(kept, features.compress(varies, axis=1))


def start(base: NormalisedModel, train: Corpus, windows: Layout | Measured, settings: Settings) -> Network:
    """A network that leaves the base as it is."""
    layout, features = windows if isinstance(windows, Measured) else Measured.of(train, windows)
    words = base.vocabulary.words
    context = Context(train, base.vocabulary)
    coder = FeatureCoder.fit(layout, features, context.previous, words)
    counts = np.bincount(context.words, minlength=len(words))
    unigram = ((counts + 0.5) / (counts + 0.5).sum()).astype(np.float32)
    weights = initial_weights(shapes(settings, len(words), coder.sizes), settings.seed)
    notes = {"heard_others": context.has_dialogue and settings.hears_others}
    return Network(settings, weights, coder, unigram, scales_unknown=bool(counts[UNKNOWN]), notes=notes)


def fit(
    model: ConversationModel,
    train: Corpus,
    dev: Corpus,
    *,
    refit: Refit | None,
    corpora: Ints,
    checkpoint: Path | None = None,
    features: Floats | None = None,
) -> ConversationModel:
    """Train on from `model`, and return the best on dev of it and the epochs' models.

    `corpora` numbers the corpus of each position. The state after each epoch goes to `checkpoint`.
    `features` are the network's on `train`, if they have been measured already.
    """
    examples = gather(model, train, refit, corpora, features)
    model = _descend(model, examples, dev, checkpoint=checkpoint)
    model = refit_audio(model, examples, train, dev)
    # Mixing the base back in tempers the network's overconfidence.
    terms = np.array([each.score(dev).given_a_word for each in (model.base, model.varied(base_share=0.0))])
    return model.varied(
        base_share=float(fit_weights(terms)[0]), notes=model.network.notes | {"words": len(train)}
    )


def gather(
    model: ConversationModel,
    train: Corpus,
    refit: Refit | None,
    corpora: Ints,
    features: Floats | None = None,
) -> Examples:
    context = Context(train, model.vocabulary, hears_others=model.network.settings.hears_others)
    features = np.ascontiguousarray(model.network.features(train) if features is None else features)
    return Examples(context, features, corpora, OutOfFold(model.base, train, refit), context.order)


def refit_audio(
    model: ConversationModel, examples: Examples, train: Corpus, dev: Corpus
) -> ConversationModel:
    """Where some kinds of talk have no audio, fit the residual again, with all other weights fixed."""
    network = model.network
    lent = with_borrowed_audio(examples, train, network.coder.layout, network.settings.seed)
    if lent is None:
        return model
    log.info("Fitting the audio apart, so that it does not stand for the kind of talk")
    silent = network.weights | {"audio_out": np.zeros_like(network.weights["audio_out"])}
    deaf = model.varied(weights=silent, settings=replace(network.settings, epochs=_AUDIO_EPOCHS))
    judges = dev.select(dev.audio["conversation"]) if dev.has_audio else dev
    return model.varied(weights=_descend(deaf, lent, judges, only=("audio", "audio_out")).network.weights)


def _descend(
    model: ConversationModel,
    examples: Examples,
    dev: Corpus,
    *,
    checkpoint: Path | None = None,
    only: tuple[str, ...] | None = None,
) -> ConversationModel:
    network, settings, corpora = model.network, model.network.settings, examples.corpora
    batches = Batches(examples, network, model.vocabulary.words)
    learner = Learner(settings, len(batches), only)
    # Scoring never knows the corpus, so these weights serve training alone.
    extra = (
        {"corpus_table": np.zeros((corpora.max() + 1, settings.width), np.float32)} if corpora.any() else {}
    )
    progress = learner.start(network.weights | extra, batches.groups, batches.lanes)
    run = Run(progress, network.weights, [dev_perplexity(model, dev)])
    fingerprint = _fingerprint(examples, network, run.perplexities[0])
    run = resume_run(run, checkpoint, fingerprint) if checkpoint else run
    words = f"{len(examples.taught):,}"
    log.info("Training on %s words; dev word perplexity starts at %.2f", words, run.perplexities[0])

    while (epoch := len(run.perplexities)) <= min(settings.epochs, run.best_epoch + _PATIENCE):
        label = f"Epoch {epoch} of {settings.epochs}"
        for bundle in track(batches.bundles(epoch), label, batches.bundle_count):
            run.progress = learner.learn(run.progress, bundle)
        # Rounded as in the model's file, so that dev judges what is saved.
        weights = {
            n: np.asarray(run.progress.average[n], np.float16).astype(np.float32) for n in network.weights
        }
        perplexity = dev_perplexity(model.varied(weights=weights), dev)
        log.info("%s: dev word perplexity %.2f", label, perplexity)
        run.best = weights if perplexity < min(run.perplexities) else run.best
        run.perplexities.append(perplexity)
        if checkpoint:
            save_run(run, checkpoint, fingerprint)
    return model.varied(weights=run.best, notes=network.notes | {"best_epoch": run.best_epoch})


def dev_perplexity(model: Model, dev: Corpus) -> float:
    """Word perplexity; infinite, and so never the best, if training has diverged."""
    return float(np.nan_to_num(np.exp(-model.score(dev).given_a_word.mean(dtype=float)), nan=np.inf))


def _fingerprint(examples: Examples, network: Network, first_perplexity: float) -> str:
    digest = sha256(repr((network.settings, network.coder.layout, round(first_perplexity, 3))).encode())
    for array in (*examples.context.heard, examples.features, examples.corpora, network.weights["table"]):
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()
