"""The trained conversation model, which scores with NumPy."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self

import msgspec
import numpy as np
from threadpoolctl import threadpool_limits

from cesura.corpus.table import Corpus
from cesura.corpus.vocabulary import END, UNKNOWN
from cesura.lm.conversation.caches import CACHES, apply_logits, workspace
from cesura.lm.conversation.context import Context
from cesura.lm.conversation.features import FeatureCoder
from cesura.lm.conversation.inputs import network_inputs
from cesura.lm.conversation.network import embed, embed_others, forward, shapes
from cesura.lm.conversation.rivals import RivalContext
from cesura.lm.conversation.settings import Settings
from cesura.lm.protocol import Model, NormalisedModel
from cesura.lm.rival_features import measure_rivals
from cesura.lm.rivals import Rivals
from cesura.lm.scaling import ScaledModel, Scaler
from cesura.lm.spelling import embedding_rows
from cesura.lm.widened import normalised_model
from cesura.prosody.layout import Layout
from cesura.prosody.measure import measure
from cesura.runtime.arrays import Floats, Ints, Weights
from cesura.runtime.kernels import kernel
from cesura.runtime.threads import parallel_map, spans
from cesura.store.records import Record

_BLOCK_WORDS = 384
_TASK_WORDS = 2_000
_PLAIN_FIELDS = ("hears_prosody", "scales_unknown", "base_share", "notes")


@dataclass(frozen=True)
class Network:
    """Everything that is learned, apart from the base."""

    settings: Settings
    weights: Weights
    coder: FeatureCoder
    unigram: Floats
    hears_prosody: bool = True
    scales_unknown: bool = True  # False if training never met <unk>, and so could learn nothing of it
    base_share: float = 0.0  # the base's weight in the final mixture
    notes: dict[str, Any] = field(default_factory=dict)  # how it was trained, for `info`

    def features(self, corpus: Corpus) -> Floats:
        if self.hears_prosody:
            return measure(corpus, self.coder.layout)
        return np.broadcast_to(np.float32(np.nan), (len(corpus), len(self.coder.layout)))

    @property
    def untouched(self) -> list[int]:
        return [END] if self.scales_unknown else [END, UNKNOWN]


class ConversationModel(ScaledModel):
    kind = "conversation"

    def __init__(self, base: NormalisedModel, reference: Model | None, network: Network):
        super().__init__(base, reference)
        self.network, self.untouched = network, network.untouched
        self.look_ahead |= network.hears_prosody and network.coder.layout.looks_ahead

    @cached_property
    def _embeddings(self) -> tuple[Floats, Floats]:
        """The words as inputs, a row each; and as outputs, a column each."""
        rows, weights = embedding_rows(self.vocabulary.words), self.network.weights
        tied = embed(weights["table"], rows)
        inputs = embed(weights["input_table"], rows) if "input_table" in weights else tied
        # The bias is one more dimension, against a constant 1 in the query.
        return inputs, np.vstack([tied.T, weights["word_bias"]])

    def varied(self, **fields: Any) -> "ConversationModel":
        """This model with some of its network's fields replaced."""
        return ConversationModel(self.base, self.reference, replace(self.network, **fields))

    def without_prosody(self) -> "ConversationModel":
        base = normalised_model(self.base.without_prosody())
        if base is self.base and not (self.network.hears_prosody and len(self.network.coder.layout)):
            return self
        return ConversationModel(base, self.reference, replace(self.network, hears_prosody=False))

    def scaler(self, corpus: Corpus) -> Scaler:
        context = Context(corpus, self.vocabulary, hears_others=self.network.settings.hears_others)
        return self._scaler(context, *self._listen(corpus, context))

    def rival_scaler(self, rivals: Rivals) -> Scaler:
        context = RivalContext(rivals, self.vocabulary, hears_others=self.network.settings.hears_others)
        return self._scaler(context, *self._listen_to_rivals(rivals, context))

    def _scaler(self, context: Context, queries: Floats, gates: Floats) -> Scaler:
        share = float(self.network.base_share)

        def scale(rows: Ints, base: Floats) -> None:
            logits, work = queries[rows] @ self._embeddings[1], workspace(len(self.vocabulary))
            apply_logits(context.heard, rows, self.network.unigram, gates[rows], logits, share, base, work)

        return scale

    def _listen(self, corpus: Corpus, context: Context) -> tuple[Floats, Floats]:
        """Run the network along each speaker's words."""
        settings, weights, coder = self.network.settings, self.network.weights, self.network.coder
        features = self.network.features(corpus)
        queries = np.ones((len(corpus), settings.embedding + 1), np.float32)
        gates = np.empty((len(corpus), 1 + CACHES), np.float32)

        def follow(positions: Ints) -> None:
            state = np.zeros((settings.layers, 1, settings.width), np.float32)
            words = np.pad(context.words[positions], (2, 0))
            for block in spans(len(positions), _BLOCK_WORDS):
                rows = positions[block]
                inputs = network_inputs(context, features[rows], coder, settings, rows)
                inputs["own"] = self._embeddings[0][words[block.start : block.stop + 2]]
                inputs["others"] = embed_others(np, weights["table"], inputs["others"])
                queries[rows, :-1], gates[rows], state = forward(np, weights, inputs, state, _scan)

        firsts = np.flatnonzero(context.in_voice[context.order] == 0)
        tasks = np.split(context.order, firsts[np.diff(firsts // _TASK_WORDS, prepend=0) > 0])
        with threadpool_limits(1, "blas"):
            list(parallel_map(follow, tasks, "Listening"))
        return queries, gates

    def _listen_to_rivals(self, rivals: Rivals, context: RivalContext) -> tuple[Floats, Floats]:
        """Run the network over the tree in which each word hangs from its speaker's word before."""
        network, twins = self.network, self.twins(rivals)
        settings, weights, layout = network.settings, network.weights, network.coder.layout
        features = (
            measure_rivals(rivals, layout) if network.hears_prosody else network.features(rivals.corpus)
        )
        positions, nodes = np.unique(twins, return_inverse=True)
        parents = np.append(nodes, -1)[context.parents[positions]]
        two_before = np.append(context.previous, UNKNOWN)[context.parents]
        states = np.zeros((settings.layers, len(positions) + 1, settings.width), np.float32)
        queries = np.ones((len(positions), settings.embedding + 1), np.float32)
        gates = np.empty((len(positions), 1 + CACHES), np.float32)
        for block in spans(len(positions), _BLOCK_WORDS):
            rows = positions[block]
            inputs = network_inputs(context, features[rows], network.coder, settings, rows)
            # To `forward`, the block is one step of as many lanes as it has rows.
            own = np.concatenate([two_before[rows], context.previous[rows], context.words[rows]])
            inputs["own"] = self._embeddings[0][own]
            inputs["others"] = embed_others(np, weights["table"], inputs["others"])
            scan = partial(_scan_tree, iter(states), parents, block.start)
            queries[block, :-1], gates[block], _ = forward(np, weights, inputs, states[:, block], scan)
        return queries[nodes], gates[nodes]

    def describe(self) -> dict[str, Any]:
        network = self.network
        windows = network.coder.layout.windows if network.hears_prosody else ()
        trained = {(window.needs_audio, window.who, window.direction) for window in windows}
        inputs = {name: name not in network.settings.without for name in ("history", "cache")}
        inputs["others' words"] = network.notes.get("heard_others", False)
        inputs |= {
            f"{who}'s {direction} {'audio' if audio else 'times'}": (audio, who, direction) in trained
            for direction in ("past", "future")
            for audio in (False, True)
            for who in ("speaker", "interlocutor")
        }
        return {
            "inputs": [name for name, used in inputs.items() if used],
            "untrained_inputs": [name for name, used in inputs.items() if not used],
            "features": len(windows),
            "base_share": network.base_share,
            "parameters": sum(array.size for array in network.weights.values()),
            "settings": asdict(network.settings),
            "training": network.notes,
            "base": {"kind": self.base.kind} | self.base.describe(),
        }

    def to_record(self) -> Record:
        network, coder = self.network, self.network.coder
        settings = {
            "settings": asdict(network.settings),
            "layout": coder.layout.to_json(),
        } | {name: getattr(network, name) for name in _PLAIN_FIELDS}
        arrays = {f"weights.{name}": array.astype(np.float16) for name, array in network.weights.items()}
        arrays |= {"moments": coder.moments, "durations": coder.durations, "unigram": network.unigram}
        return Record(self.kind, settings, arrays, self.parts())

    @classmethod
    def from_record(cls, record: Record) -> Self:
        base, reference = cls.load_parts(record)
        stored, words = record.settings, len(base.vocabulary)
        arrays = {name: array.astype(np.float32) for name, array in record.arrays.items()}
        plain = msgspec.convert([stored[name] for name in _PLAIN_FIELDS], tuple[bool, bool, float, dict])
        finite = all(np.isfinite(array).all() for array in arrays.values())
        if not (finite and (arrays["unigram"] > 0).all() and 0 <= plain[2] <= 1):
            raise ValueError("some of its numbers are out of range")
        settings, layout = msgspec.convert(stored["settings"], Settings), Layout.from_json(stored["layout"])
        coder = FeatureCoder(
            layout, arrays["moments"].reshape(3, len(layout)), arrays["durations"].reshape(words)
        )
        sizes = shapes(settings, words, coder.sizes)
        weights = {name: arrays[f"weights.{name}"].reshape(shape) for name, shape in sizes.items()}
        unigram = arrays["unigram"].reshape(words)
        return cls(base, reference, Network(settings, weights, coder, unigram, *plain))


def _scan(keep: Floats, add: Floats, state: Floats) -> Floats:
    _recur(keep, add, state[0].copy())
    return add


def _scan_tree(
    layers: Iterator[Floats], parents: Ints, first: int, keep: Floats, add: Floats, _: Floats
) -> Floats:
    _branch(keep, add, parents, first, next(layers))
    return add


@kernel
def _branch(keep: Floats, add: Floats, parents: Ints, first: int, states: Floats) -> None:
    for row in range(len(add)):
        state, before = states[first + row], states[parents[first + row]]
        for unit in range(len(state)):
            state[unit] = keep[row, unit] * before[unit] + add[row, unit]
            add[row, unit] = state[unit]


@kernel
def _recur(keep: Floats, add: Floats, state: Floats) -> None:
    for step in range(len(add)):
        for unit in range(len(state)):
            state[unit] = keep[step, unit] * state[unit] + add[step, unit]
            add[step, unit] = state[unit]
