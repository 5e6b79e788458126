"""The kinds of recogniser behind `transcribe`. Each is made from its own options."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, cast

import numpy as np

from cesura.acoustic.ctc import as_matrix
from cesura.acoustic.pretrained import HUB, model_folder, model_type
from cesura.audio.tracks import FRAMES_PER_SECOND
from cesura.decode.pieces import Piece, cut_scores, pieces
from cesura.formats.ctc_files import read_scores
from cesura.hypotheses.hypothesis import Hypothesis
from cesura.hypotheses.lattice import Lattice
from cesura.hypotheses.paths import best_paths
from cesura.lm.protocol import Model
from cesura.runtime.arrays import Seconds
from cesura.runtime.errors import CesuraError
from cesura.tasks.ctc_decoder import ctc_decoder, search_with
from cesura.tasks.models import ModelSource, load

DEFAULT_MODEL = f"{HUB}openai/whisper-small"
_SEARCH_OPTIONS = ("lm", "lattices", "lm_weight", "word_penalty", "beam", "max_active", "lattice_beam")


@dataclass(frozen=True)
class Heard:
    """What a piece holds."""

    hypotheses: list[Hypothesis]
    lattice: Lattice | None = None
    language: str | None = None
    rough_times: bool = False


SILENCE = Heard([Hypothesis((), 0.0, starts=(), ends=())])


class Recogniser(ABC):
    name: ClassVar[str]
    options: ClassVar[tuple[str, ...]]
    side_by_side: ClassVar[bool] = True  # whether threads may hear a piece each; PyTorch has its own
    longest: ClassVar[Seconds] = 40.0

    def pieces(self, path: Path, channels: str) -> Iterator[Piece]:
        return pieces(path, self.longest, channels)

    @abstractmethod
    def hear(self, piece: Piece, count: int) -> Heard: ...


class _Scores(Recogniser):
    """A piece's samples are rows of scores."""

    name, options = "CTC scores", ("labels", "frame_seconds", "unknown_rate", *_SEARCH_OPTIONS)

    def __init__(self, model: None, labels: Any = None, **options: Any):
        if labels is None or model is not None:
            raise CesuraError(
                "CTC scores need no --model, but they need its labels; give its vocab.json as --labels"
            )
        self._decoder = ctc_decoder(labels, **options)

    def pieces(self, path: Path, channels: str) -> Iterator[Piece]:
        scores = as_matrix(read_scores(path))
        alphabet, seconds = self._decoder.alphabet, self._decoder.frame_seconds
        alphabet.check_columns(scores.shape[1])
        for span in cut_scores(scores, alphabet.blank, int(self.longest / seconds)):
            yield Piece(scores[span], 1 / seconds, span.start * seconds, None, span == slice(0, len(scores)))

    def hear(self, piece: Piece, count: int) -> Heard:
        return _from_lattice(self._decoder.lattice(piece.samples, piece.start), count)


class _Ctc(Recogniser):
    name, options, side_by_side = "a CTC model", ("unknown_rate", *_SEARCH_OPTIONS), False

    def __init__(self, model: Path, lm: ModelSource | None = None, **options: Any):
        from cesura.acoustic.ctc_model import CtcModel

        lm = None if lm is None else load(lm)
        self._model = CtcModel(model)
        self._decoder = ctc_decoder(
            self._model.alphabet, lm, frame_seconds=self._model.frame_seconds, **options
        )

    def hear(self, piece: Piece, count: int) -> Heard:
        if piece.is_silent:
            return SILENCE
        scores = self._model.scores(piece.at_rate(self._model.rate))
        return _from_lattice(self._decoder.lattice(scores, piece.start), count)


class _Hmm(Recogniser):
    name, options = "an HMM", ("events", *_SEARCH_OPTIONS)

    def __init__(self, model: Any, lm: ModelSource | None = None, events: str = "model", **settings: Any):
        from cesura.decode.hmm import HMM_SETTINGS, hmm_network
        from cesura.tasks.acoustic import BUNDLED, load_acoustic

        self._model = load_acoustic(model)
        if lm is None and str(model) != BUNDLED:
            raise CesuraError(
                "an HMM needs the words that it may hear; give an n-gram from `train ngram` as --lm"
            )
        words = cast(Model, load("en").reference) if lm is None else load(lm)
        network_for = partial(hmm_network, self._model, events=events)
        self._search = search_with(words, network_for, HMM_SETTINGS.but(**settings))

    def hear(self, piece: Piece, count: int) -> Heard:
        if piece.is_silent:
            return SILENCE
        scores = self._model.log_likelihoods(piece.cepstra())
        heard = _from_lattice(self._search.lattice(scores, 1 / FRAMES_PER_SECOND, piece.start), count)
        return replace(heard, language=self._model.facts.get("language"))


class _Whisper(Recogniser):
    name, options, side_by_side, longest = "Whisper", ("language", "aligner"), False, 30.0

    def __init__(self, model: Path, language: str | None = None, aligner: Any = None):
        from cesura.decode.align import Aligner
        from cesura.decode.whisper import Whisper
        from cesura.tasks.acoustic import BUNDLED, load_acoustic

        self._aligner = Aligner(load_acoustic(aligner or BUNDLED))
        self._whisper = Whisper(model)
        self._given = self._language = language and self._whisper.check_language(language)

    def pieces(self, path: Path, channels: str) -> Iterator[Piece]:
        self._language = self._given  # Each recording's first speech tells its language.
        yield from super().pieces(path, channels)

    def hear(self, piece: Piece, count: int) -> Heard:
        from cesura.decode.whisper import MOST_HYPOTHESES

        if count > MOST_HYPOTHESES:
            raise CesuraError(f"Whisper gives at most {MOST_HYPOTHESES} hypotheses; lower --nbest")
        if piece.is_silent:
            return SILENCE
        rivals, self._language = self._whisper.hear(piece.at_rate(self._whisper.rate), count, self._language)
        if not rivals:
            return SILENCE
        foreign = self._language != self._aligner.model.facts.get("language", "en")
        return Heard(list(self._timed(rivals, piece)), language=self._language, rough_times=foreign)

    def _timed(self, rivals: list[Hypothesis], piece: Piece) -> Iterator[Hypothesis]:
        cepstra = piece.cepstra()
        for rival in rivals:
            frames = self._aligner(cepstra, list(rival.tokens)).spans() if rival.tokens else np.zeros((2, 0))
            starts, ends = (piece.start + frames / FRAMES_PER_SECOND).round(6).tolist()
            yield replace(rival, starts=tuple(starts), ends=tuple(ends))


def open_recogniser(model: Any, of_scores: bool, options: dict[str, Any], *, rivals: bool) -> Recogniser:
    """Every kind accepts `language`, for its fillers. Without `rivals`, a lattice holds one path."""
    kind: Any = _Scores if of_scores else _Hmm
    if model is None and not of_scores:
        _check_options(_Whisper, options)  # before the download
        model = DEFAULT_MODEL
    if not of_scores and isinstance(model, str | Path):
        if str(model).startswith(HUB) or Path(model).is_dir():
            model = model_folder(str(model))
            kind = _Whisper if model_type(model) == "whisper" else _Ctc
        elif not (Path(model).exists() or Path(model).suffix == ".cesura") and "/" in str(model):
            raise CesuraError(f"does not exist; for a model on Hugging Face, write {HUB}{model}", model)
    _check_options(kind, options)
    options = options if rivals else {"lattice_beam": 0.0} | options
    own = {name: value for name, value in options.items() if name in kind.options and name != "lattices"}
    return kind(model, **own)


def _check_options(kind: type[Recogniser], options: dict[str, Any]) -> None:
    if foreign := [name for name in options if name not in (*kind.options, "language")]:
        option = "--" + foreign[0].replace("_", "-")
        raise CesuraError(f"{option} does not apply to {kind.name}; leave it out, or choose another --model")


def _from_lattice(lattice: Lattice, count: int) -> Heard:
    return Heard(best_paths(lattice, count), lattice)
