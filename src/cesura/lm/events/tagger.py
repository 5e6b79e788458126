"""The discriminative tagger: networks that read both sides of each gap, averaged. It scores with NumPy."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import msgspec
import numpy as np
from threadpoolctl import threadpool_limits

from cesura.corpus.events import SENTENCE
from cesura.corpus.vocabulary import UNKNOWN
from cesura.lm.events.cues import LATER_CUES, TAGGER_CUES, tagger_cues
from cesura.lm.events.lexicon import Lexicon
from cesura.lm.events.network import embed, forward, shapes
from cesura.lm.events.packing import packed, unpacked
from cesura.lm.events.streams import Pieces, Streams
from cesura.lm.spelling import SHARED_ROWS, embedding_rows
from cesura.runtime.arrays import Floats, Ints, Weights
from cesura.runtime.threads import parallel_map, spans
from cesura.store.records import Record

_CORE, _MARGIN = 96, 16
_WINDOWS_AT_ONCE = 24
_VERSION = 2


@dataclass(frozen=True)
class Tagger:
    networks: list[Weights]
    targets: list[str]
    extras: list[str]  # the cues from phones and audio that it was trained on

    def rows(self, types: Sequence[str], lexicon: Lexicon) -> Ints:
        """The table's rows for each word. Only the commonest words have one of their own."""
        rows, ids = embedding_rows(types), lexicon.ids(types)
        rows[:, 0] = SHARED_ROWS + np.where(SHARED_ROWS + ids < len(self.networks[0]["table"]), ids, UNKNOWN)
        return rows

    def logits(self, streams: Streams, prosody: dict[str, Floats], lexicon: Lexicon) -> Floats:
        """Shape (words, targets)."""
        own_rows = self.rows(streams.types, lexicon)
        embeddings = [embed(weights["table"], own_rows) for weights in self.networks]
        cues, types = tagger_cues(streams, prosody, lexicon, self.extras), streams["type"]
        pieces = Pieces.cut(streams.bounds, _CORE, _MARGIN)
        lengths = np.diff(pieces.bounds)
        by_length = np.argsort(lengths, kind="stable")
        logits = np.empty((len(streams), len(self.targets)), np.float32)

        def tag(span: slice) -> None:
            chosen = by_length[span]
            steps = np.arange(lengths[chosen].max())[:, None]
            places = pieces.bounds[chosen] + np.minimum(steps, lengths[chosen] - 1)
            rows, joined = pieces.rows[places], (steps < lengths[chosen] - 1).astype(np.float32)
            found = [
                forward(np, weights, table[types[rows]], cues[rows], joined, _scan)
                for weights, table in zip(self.networks, embeddings, strict=True)
            ]
            kept = pieces.core[places] & (steps < lengths[chosen])
            logits[rows[kept]] = np.mean(found, axis=0)[kept]

        with threadpool_limits(1, "blas"):
            list(parallel_map(tag, spans(len(lengths), _WINDOWS_AT_ONCE), "Tagging"))
        return logits

    def to_record(self) -> Record:
        settings = {"version": _VERSION, "targets": self.targets, "extras": self.extras}
        parts = {str(n): Record("network", {}, packed(weights)) for n, weights in enumerate(self.networks)}
        return Record("tagger", settings, {}, parts)

    @classmethod
    def from_record(cls, record: Record) -> Self:
        targets, extras = (
            msgspec.convert(record.settings[name], list[str]) for name in ("targets", "extras")
        )
        if (version := record.settings.get("version", 1)) == 1:  # one network, without the later cues
            networks = [record.arrays | {"input": np.pad(record.arrays["input"], ((0, LATER_CUES), (0, 0)))}]
        else:
            networks = [unpacked(part.arrays) for part in record.parts.values()]
        if version > _VERSION or not networks or SENTENCE not in targets:
            raise ValueError("the tagger is of an unknown version, or is incomplete")
        words, width = len(networks[0]["table"]) - SHARED_ROWS, len(networks[0]["input_bias"])
        sizes = shapes(max(words, UNKNOWN + 1), TAGGER_CUES + 2 * len(extras), width, len(targets))
        shaped = [{n: each[n].astype(np.float32).reshape(sizes[n]) for n in sizes} for each in networks]
        return cls(shaped, targets, extras)


def _scan(
    step: Callable, state: Floats, inputs: tuple[Floats, Floats], reverse: bool
) -> tuple[Floats, Floats]:
    states = np.empty((len(inputs[0]), *state.shape), np.float32)
    for index in range(len(states))[:: -1 if reverse else 1]:
        state, states[index] = step(state, (inputs[0][index], inputs[1][index]))
    return state, states
