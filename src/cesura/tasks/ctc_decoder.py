"""`ctc_decoder`: beam search over CTC scores that are already in memory."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, cast

from numpy.typing import ArrayLike

from cesura.acoustic.ctc import Alphabet, as_matrix, log_probabilities
from cesura.decode.ctc import CTC_SETTINGS, UNKNOWN_RATE, ctc_network, no_language_model
from cesura.decode.network import Network
from cesura.decode.search import Search, Settings
from cesura.formats.ctc_files import read_labels
from cesura.hypotheses.hypothesis import Hypothesis
from cesura.hypotheses.lattice import Lattice
from cesura.hypotheses.paths import best_paths
from cesura.lm.ngram.model import NgramModel
from cesura.lm.protocol import Model
from cesura.runtime.arrays import Seconds
from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike
from cesura.tasks.models import ModelSource, as_ngram, load

if TYPE_CHECKING:
    from cesura.lm.phrases.model import PhraseModel

FRAME_SECONDS = 0.02


@dataclass(frozen=True, eq=False)
class CtcDecoder:
    """Scores are logits, probabilities or their logs, of shape (frames, labels). Threads may share one."""

    alphabet: Alphabet
    search: Search
    frame_seconds: Seconds

    def text(self, scores: ArrayLike) -> str:
        return best_paths(self.lattice(scores, lattice_beam=0))[0].text

    def nbest(self, scores: ArrayLike, count: int = 10) -> list[Hypothesis]:
        """Up to `count` different word sequences, best first, with their times and scores."""
        return best_paths(self.lattice(scores), count)

    def lattice(self, scores: ArrayLike, start: Seconds = 0.0, lattice_beam: float | None = None) -> Lattice:
        matrix = as_matrix(scores)
        self.alphabet.check_columns(matrix.shape[1])
        return self.search.lattice(log_probabilities(matrix), self.frame_seconds, start, lattice_beam)


def ctc_decoder(
    labels: Sequence[str] | PathLike | Alphabet,
    lm: ModelSource | None = None,
    *,
    frame_seconds: Seconds = FRAME_SECONDS,
    unknown_rate: float = UNKNOWN_RATE,
    lm_weight: float | None = None,
    word_penalty: float | None = None,
    beam: float | None = None,
    max_active: int | None = None,
    lattice_beam: float | None = None,
) -> CtcDecoder:
    """`labels` names the columns in order, as a list or a file such as `vocab.json`.

    >>> ctc_decoder(["<blank>", "|", "a"]).text([[0.1, 0.0, 0.9], [0.0, 1.0, 0.0], [0.2, 0.0, 0.8]])
    'a a'
    """
    if not 0 < frame_seconds <= 1:
        raise CesuraError(f"--frame-seconds must be the length of a frame, such as 0.02, not {frame_seconds}")
    if isinstance(labels, str | os.PathLike):
        labels = read_labels(labels)
    alphabet = labels if isinstance(labels, Alphabet) else Alphabet.of(labels)
    defaults = CTC_SETTINGS.but(word_penalty=0.0) if lm is None else CTC_SETTINGS
    settings = defaults.but(
        lm_weight=lm_weight,
        word_penalty=word_penalty,
        beam=beam,
        max_active=max_active,
        lattice_beam=lattice_beam,
    )
    network_for = partial(ctc_network, alphabet, unknown_rate=unknown_rate)
    search = search_with(no_language_model() if lm is None else load(lm), network_for, settings)
    return CtcDecoder(alphabet, search, frame_seconds)


def search_with(model: Model, network_for: Callable[[NgramModel], Network], settings: Settings) -> Search:
    """The search for an n-gram, a mixture of them, or a phrase model."""
    if model.kind == "phrases":
        from cesura.decode.phrases import phrase_search

        return phrase_search(cast("PhraseModel", model), network_for, settings)
    ngram = as_ngram(model, "searched with, besides phrase models")
    return Search(network_for(ngram), ngram, settings)
