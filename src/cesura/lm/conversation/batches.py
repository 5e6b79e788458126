"""Training batches: lanes of speakers' words, with a sample of rival words for the softmax."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle

import numpy as np

from cesura.corpus.vocabulary import BEGIN
from cesura.lm.conversation.caches import CACHES, sample_terms, workspace
from cesura.lm.conversation.context import Context
from cesura.lm.conversation.folds import OutOfFold
from cesura.lm.conversation.inputs import network_inputs
from cesura.lm.conversation.model import Network
from cesura.lm.descent import Batch, mask_offsets
from cesura.lm.spelling import embedding_rows
from cesura.runtime.arrays import Floats, Ints

_RIVALS = 319
_LANE_WORDS = 1_024
_FEWEST_BATCHES = 32  # in an epoch; a small corpus gets fewer lanes
_BUNDLE = 8  # batches
# How often an input is withheld, so that the model learns to do without it.
_WITHOUT_TIMES, _WITHOUT_AUDIO, _WITHOUT_CORPUS = 0.05, 0.25, 0.7
_WITHHELD_WORDS = 256  # for so many words on end


@dataclass(frozen=True)
class Examples:
    context: Context
    features: Floats
    corpora: Ints  # for each position, the number of its corpus
    base: OutOfFold
    taught: Ints  # the positions to train on, each speaker's in the order spoken


class Batches:
    """Lanes form groups that take turns, so that a conversation is spread over the whole epoch."""

    def __init__(self, examples: Examples, network: Network, words: list[str]):
        self.examples, self.network = examples, network
        self.rows = embedding_rows(words)
        self.inclusion = inclusion_probabilities(network.unigram, network.untouched, _RIVALS)
        settings, size = network.settings, len(examples.taught)
        self.lanes = max(1, min(settings.lanes, size // (_FEWEST_BATCHES * settings.steps)))
        self.groups = max(1, round(size / (self.lanes * _LANE_WORDS)))
        self.turns = -(-size // (self.groups * self.lanes * settings.steps))
        self.bundle_count = -(-self.groups * self.turns // _BUNDLE)
        self.audio = np.array([window.needs_audio for window in network.coder.layout.windows], bool)
        # Two buffers, aligned so that JAX reads them in place: one fills while the other is in use.
        shape = (_BUNDLE, self.lanes * settings.steps, 1 + CACHES, round(self.inclusion.sum()) + 1)
        self._buffers = cycle([_aligned(shape), _aligned(shape)])

    def __len__(self) -> int:
        return self.bundle_count * _BUNDLE

    def bundles(self, epoch: int) -> Iterator[Batch]:
        """Stacks of batches, which the seed and the epoch fix. The next but one overwrites each."""
        settings, context, taught = self.network.settings, self.examples.context, self.examples.taught
        rng = np.random.default_rng([settings.seed, epoch])
        ranks = rng.permutation(context.voices.max() + 1)
        stream = taught[np.argsort(ranks[context.voices[taught]], kind="stable")]
        stream = np.roll(stream, rng.integers(len(stream)))
        chances = rng.random((len(stream) // _WITHHELD_WORDS + 1, 3))
        for first in range(0, len(self), _BUNDLE):
            buffer, batches = next(self._buffers), []
            for number, terms in enumerate(buffer, first):
                turn, group = divmod(number, self.groups)
                lanes = group * self.lanes + np.arange(self.lanes)
                steps = turn * settings.steps + np.arange(-2, settings.steps)
                places = (steps[:, None] + lanes * self.turns * settings.steps).ravel() % len(stream)
                chance = chances[places[2 * self.lanes :] // _WITHHELD_WORDS]
                batches.append(self._batch(stream[places], chance, rng, terms) | {"group": np.array(group)})
            stacked = {name: np.stack([batch[name] for batch in batches]) for name in batches[0]}
            yield stacked | {"terms": buffer}

    def _batch(self, with_history: Ints, chance: Floats, rng: np.random.Generator, terms: Floats) -> Batch:
        examples, network, context = self.examples, self.network, self.examples.context
        positions = with_history[2 * self.lanes :]
        features = examples.features[positions]
        features[chance[:, 0] < _WITHOUT_TIMES] = np.nan
        features[np.ix_(chance[:, 1] < _WITHOUT_AUDIO, self.audio)] = np.nan
        batch = network_inputs(context, features, network.coder, network.settings, positions)
        # With audio the corpus is always known, so the residual has nothing to gain by guessing it.
        recorded = ~np.isnan(features[:, self.audio]).all(1)
        batch["corpora"] = np.where(
            recorded | (chance[:, 2] > _WITHOUT_CORPUS), examples.corpora[positions], -1
        )

        rivals, targets = sample_words(self.inclusion, rng), context.words[positions]
        columns = np.full(len(self.inclusion), -1, np.int32)
        columns[rivals] = np.arange(len(rivals))
        work = workspace(len(columns))
        for members, base in examples.base.predict(positions):
            own = positions[members]
            sample_terms(context.heard, own, network.unigram, base, rivals, columns, members, terms, work)
        return batch | {
            "own": self.rows[context.words[with_history]],
            "targets": targets,
            "rivals": rivals,
            "rival_rows": self.rows[rivals],
            "target_log_inclusion": np.log(self.inclusion[targets]).astype(np.float32),
            "rival_log_inclusion": np.log(self.inclusion[rivals]).astype(np.float32),
            "mask_offsets": mask_offsets(rng, network.settings.layers + 7),
        }


def inclusion_probabilities(unigram: Floats, untouched: list[int], count: int) -> Floats:
    """Each word's chance of being a rival: it grows with frequency up to 1, and they add up to `count`."""
    weights = unigram.astype(float) ** 0.75
    weights[[BEGIN, *untouched]] = 0
    if count >= np.count_nonzero(weights):
        return np.sign(weights)
    falling = np.sort(weights)[::-1]
    scales = (count - np.arange(count)) / np.cumsum(falling[::-1])[::-1][:count]
    return np.minimum(1, weights * scales[np.argmax(scales * falling[:count] <= 1)])


def sample_words(inclusion: Floats, rng: np.random.Generator) -> Ints:
    """Systematic sampling: always the same number of words, each with exactly its inclusion probability."""
    order = rng.permutation(len(inclusion))
    edges = np.cumsum(inclusion[order])
    points = np.arange(round(edges[-1])) + rng.uniform(1e-6, 1 - 1e-6)
    return np.sort(order[np.searchsorted(edges, points)]).astype(np.int32)


def _aligned(shape: tuple[int, ...]) -> Floats:
    size = int(np.prod(shape))
    spare = np.empty(size + 16, np.float32)
    return spare[-spare.ctypes.data % 64 // 4 :][:size].reshape(shape)
