"""Training the tagger, in JAX."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
import polars as pl

from cesura.corpus.events import INTERRUPTIONS, SENTENCE
from cesura.corpus.vocabulary import UNKNOWN
from cesura.lm.descent import Batch, Descent, Dropout, mask_offsets
from cesura.lm.events.cues import AUDIO_CUES, PHONE_CUES, TAGGER_CUES, prosodic_cues, tagger_cues
from cesura.lm.events.detector import expit
from cesura.lm.events.disguise import disguise
from cesura.lm.events.labels import REPARANDUM
from cesura.lm.events.lexicon import Lexicon
from cesura.lm.events.neighbours import neighbour_embeddings
from cesura.lm.events.network import EMBEDDING, LAYERS, embed, forward, shapes
from cesura.lm.events.optimiser import tagger_optimiser
from cesura.lm.events.packing import rounded
from cesura.lm.events.settings import Settings
from cesura.lm.events.streams import Streams
from cesura.lm.events.tagger import Tagger
from cesura.lm.spelling import SHARED_ROWS
from cesura.runtime.arrays import Array, Floats, Ints, Weights
from cesura.runtime.progress import track

_OWN_ROWS = 8_000
_STEPS, _WINDOWS, _BUNDLE = 48, 32, 16  # a batch is steps by windows, and a call takes a bundle of batches
_EDGE = 3  # words at a window's cut ends, which lack context and so teach nothing
_DROPOUT = 0.2
_FORGOTTEN_WORDS, _FORGOTTEN_WINDOWS = 0.03, 0.01
_LOSS_WEIGHTS = {SENTENCE: 1.0, REPARANDUM: 1.5}
_OTHER_LOSS_WEIGHT = 0.4
_GUESS, _GUESS_TRUST = "guess:", 0.3


def train_tagger(
    streams: Streams, targets: list[str], lexicon: Lexicon, text: Ints, settings: Settings
) -> Tagger:
    """`streams` has a column for each target, -1 where unlabelled. `text` is word ids, for the embeddings.

    The second network also learns from the first one's guesses at the disfluencies that nobody labelled.
    """
    rng = np.random.default_rng(settings.seed)
    extras = [name for name in (*PHONE_CUES, *AUDIO_CUES) if name in streams.table.columns]
    words = min(len(lexicon.vocabulary), _OWN_ROWS)
    sizes = shapes(words, TAGGER_CUES + 2 * len(extras), settings.width, len(targets))
    embeddings = neighbour_embeddings(np.where(text < words, text, UNKNOWN), words, EMBEDDING)
    size = len(_repeated(streams))
    bundles, epochs = -(-size // (_STEPS * _WINDOWS * _BUNDLE)), settings.epochs_for(size)
    learn, optimiser = _learner(epochs * bundles * _BUNDLE, settings.seed)

    def trained(streams: Streams, title: str) -> Tagger:
        weights = _first_weights(sizes, rng)
        weights["table"][SHARED_ROWS:] = 0.4 * embeddings
        tagger, streams = Tagger([weights], targets, extras), _repeated(streams)
        state = jax.tree.map(jnp.array, weights), optimiser.init(weights)
        for epoch in range(1, epochs + 1):
            seen = disguise(streams, lexicon, rng, for_tagger=True) if settings.disguise else streams
            batches = _bundles(seen, tagger, lexicon, bundles, rng)
            for bundle in track(batches, f"{title}, pass {epoch} of {epochs}", bundles):
                state = learn(state, bundle)
        # Rounded as in the model's file, so that dev judges what is saved.
        return replace(tagger, networks=[rounded(jax.tree.map(np.asarray, state[0]))])

    first = trained(streams, "First tagger")
    second = trained(_with_guesses(streams, first, lexicon), "Second tagger")
    return replace(first, networks=first.networks + second.networks)


def _with_guesses(streams: Streams, tagger: Tagger, lexicon: Lexicon) -> Streams:
    names = [n for n in (*INTERRUPTIONS, REPARANDUM) if n in tagger.targets and (streams[n] < 0).any()]
    if not names:
        return streams
    logits = tagger.logits(streams, prosodic_cues(streams, lexicon.usual_seconds(streams)), lexicon)
    return streams.changed(**{_GUESS + name: expit(logits[:, tagger.targets.index(name)]) for name in names})


def _first_weights(sizes: dict[str, tuple[int, ...]], rng: np.random.Generator) -> Weights:
    weights = {}
    for name, size in sizes.items():
        scale = 0 if name.endswith("bias") else 0.05 if name == "table" else 0.7 / size[0] ** 0.5
        weights[name] = np.float32(scale) * rng.standard_normal(size, np.float32)
    weights["out_bias"] -= 3  # Events are rare.
    return weights


def _repeated(streams: Streams) -> Streams:
    """Where few conversations have their disfluencies labelled, those come twice."""
    table = streams.table
    if REPARANDUM not in table.columns or (known := table[REPARANDUM] >= 0).sum() > len(streams) / 2:
        return streams
    again = table.filter(known).with_columns(
        pl.col(n) + table[n].max() + 1 for n in ("talk", "stream", "utterance")
    )
    return Streams(pl.concat([table, again]), streams.types)


def _bundles(
    streams: Streams, tagger: Tagger, lexicon: Lexicon, count: int, rng: np.random.Generator
) -> Iterator[Batch]:
    prosody = prosodic_cues(streams, lexicon.usual_seconds(streams))
    cues = np.ascontiguousarray(tagger_cues(streams, prosody, lexicon, tagger.extras))
    rows, types = tagger.rows(streams.types, lexicon), streams["type"]
    labels, trust = _lessons(streams, tagger.targets)
    firsts = np.arange(rng.integers(_STEPS), len(streams) + _STEPS, _STEPS)
    firsts = np.resize(rng.permutation(firsts), (count, _BUNDLE, 1, _WINDOWS))
    for first in firsts:
        chosen = (first + np.arange(_STEPS)[:, None]) % len(streams)
        words = rows[types[chosen]]
        forgotten = rng.random(chosen.shape) < _FORGOTTEN_WORDS
        wholly = rng.random(first.shape) < _FORGOTTEN_WINDOWS
        words[forgotten | wholly, 0] = SHARED_ROWS + UNKNOWN
        yield {
            "rows": words,
            "cues": cues[chosen],
            "joined": (~streams.last[chosen]).astype(np.float32),
            "labels": labels[chosen],
            "trust": trust[chosen],
            "mask_offsets": mask_offsets(rng, _BUNDLE, 1 + LAYERS),
        }


def _lessons(streams: Streams, targets: list[str]) -> tuple[Floats, Floats]:
    """For each word and target, the probability to learn, and how much it counts."""
    labels = streams.table.select(targets).to_numpy(order="c").astype(np.float32)
    trust = (labels >= 0).astype(np.float32)
    for column, name in enumerate(targets):
        if _GUESS + name in streams.table.columns:
            unknown = labels[:, column] < 0
            labels[unknown, column], trust[unknown, column] = streams[_GUESS + name][unknown], _GUESS_TRUST
        trust[:, column] *= _LOSS_WEIGHTS.get(name, _OTHER_LOSS_WEIGHT)
    return labels, trust


def _learner(steps: int, seed: int) -> tuple[Descent, optax.GradientTransformation]:
    """A function that takes the weights and the optimiser's state through a bundle; and the optimiser."""
    optimiser = tagger_optimiser(steps)

    def loss(weights: Weights, batch: Batch, dropout: Dropout) -> Array:
        words = embed(weights["table"], batch["rows"].reshape(_STEPS * _WINDOWS, -1))
        words = words.reshape(_STEPS, _WINDOWS, -1)
        logits = forward(jnp, weights, words, batch["cues"], batch["joined"], jax.lax.scan, dropout)
        terms = optax.sigmoid_binary_cross_entropy(logits, batch["labels"]) * batch["trust"]
        return terms[1:-_EDGE].sum(axis=-1).mean()

    def descend(state: Any, batch: Batch, dropout: Dropout) -> Any:
        weights, moments = state
        updates, moments = optimiser.update(jax.grad(loss)(weights, batch, dropout), moments, weights)
        return optax.apply_updates(weights, updates), moments

    return Descent(descend, _DROPOUT, seed), optimiser
