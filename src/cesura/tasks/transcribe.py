"""`transcribe`: recordings to timed words, N-best lists and lattices."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from cesura.audio.find import find_recordings
from cesura.audio.read import audio_info
from cesura.audio.suffixes import AUDIO_SUFFIXES
from cesura.decode.pieces import CHANNEL_MODES, Piece
from cesura.formats.alternatives.nbest import write_nbest
from cesura.formats.alternatives.slf import write_slf
from cesura.formats.transcripts.registry import format_to_write
from cesura.hypotheses.lattice import Lattice
from cesura.hypotheses.paths import check_count
from cesura.runtime.errors import CesuraError
from cesura.runtime.failures import Failures
from cesura.runtime.files import PathLike, check_writable
from cesura.runtime.paths import Paths, path_list, spare_inputs
from cesura.runtime.progress import track
from cesura.runtime.threads import parallel_map
from cesura.tasks.corpora import export
from cesura.tasks.recognisers import open_recogniser
from cesura.tasks.transcription import Part, Transcription

_SCORES = ".npy"
_FILE_OPTIONS = ("lm", "labels", "aligner")


def transcribe(
    audio: Paths,
    output: Paths | None = None,
    *,
    model: Any = None,
    nbest: int | None = None,
    channels: str = "auto",
    **options: Any,
) -> Transcription:
    """Recognise recordings, or `.npy` files of CTC scores, or folders of them.

    `model` is `hf:NAME` or a folder, for Whisper or a CTC model, or else an acoustic model; the default is
    Whisper. Each `output` gets the transcript, but with `nbest`, one that ends in .jsonl gets the lists.
    `options` are those of the command, such as `lm`, `lattices`, `language`, `labels` and `beam`.
    """
    options = {name: value for name, value in options.items() if value is not None}
    outputs, folder = path_list(output or ()), options.get("lattices")
    named = find_recordings(path_list(audio), (_SCORES,) if "labels" in options else AUDIO_SUFFIXES)
    paths, failures = [path.absolute() for path in named], Failures()
    of_scores = _check_inputs(paths)
    durations = {} if of_scores else failures.opened(lambda path: audio_info(path).duration, paths)
    check_count(1 if nbest is None else nbest)
    if channels not in CHANNEL_MODES:
        raise CesuraError(f"--channels must be one of {', '.join(CHANNEL_MODES)}, not {channels!r}")
    lists = [path for path in outputs if nbest and path.suffix.lower() == ".jsonl"]
    _check_outputs(outputs, folder, [*paths, model, *map(options.get, _FILE_OPTIONS)])
    listener = _Listener(model, of_scores, options, channels, nbest or 1)

    parts = []
    with threadpool_limits(1) if listener.recogniser.side_by_side else nullcontext():
        for _, pieces in failures.map(listener, durations or paths, "Recordings"):
            for part, lattice in pieces:
                if folder and lattice:
                    write_slf(lattice, part.name, Path(folder, f"{part.name}.slf"))
                parts.append(part)
    transcription = Transcription.of(parts, durations, options.get("language"))
    for path in outputs:
        if path in lists:
            write_nbest(transcription.nbest, failures.output(path))
        else:
            export(transcription.corpus, failures.output(path))
    failures.check(transcription)
    return transcription


class _Listener:
    """Hears a recording at a time. It travels as its arguments, and each worker opens the models itself."""

    def __init__(self, model: Any, of_scores: bool, options: dict[str, Any], channels: str, count: int):
        self._arguments = model, of_scores, options, channels, count
        self._channels, self._count, self._lattices = channels, count, "lattices" in options
        self.recogniser = open_recogniser(model, of_scores, options, rivals=self._lattices or count > 1)
        self._turn = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        model, of_scores, options, *rest = self._arguments
        files = {name: _located(options[name]) for name in _FILE_OPTIONS if name in options}
        return _Listener, (_located(model), of_scores, options | files, *rest)

    def __call__(self, path: Path) -> list[tuple[Part, Lattice | None]]:
        hear, pieces = partial(self._hear, path), self.recogniser.pieces(path, self._channels)
        with _naming(path):
            if self.recogniser.side_by_side:
                return list(parallel_map(hear, pieces, f"Pieces of {path.name}"))
            with self._turn:
                return list(track(map(hear, pieces), f"Pieces of {path.name}"))

    def _hear(self, path: Path, piece: Piece) -> tuple[Part, Lattice | None]:
        heard = self.recogniser.hear(piece, self._count)
        place = (path, piece.channel, piece.start, piece.end, piece.whole)
        part = Part(*place, heard.hypotheses, heard.language, heard.rough_times)
        return part, heard.lattice if self._lattices else None


def _located(source: Any) -> Any:
    """Workers have their own current folders."""
    return Path(source).absolute() if isinstance(source, str | Path) and Path(source).exists() else source


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except CesuraError as error:
        raise error if str(error).startswith(str(path)) else CesuraError(str(error), path) from None


def _check_inputs(paths: list[Path]) -> bool:
    """Whether they are files of scores."""
    kinds = {path.suffix.lower() == _SCORES for path in paths}
    if len(kinds) != 1:
        raise CesuraError(f"give recordings or {_SCORES} files of scores: at least one, and not both kinds")
    stems = Counter(path.stem.casefold() for path in paths)
    if twins := [path for path in paths if stems[path.stem.casefold()] > 1]:
        other = next(path for path in twins[1:] if path.stem.casefold() == twins[0].stem.casefold())
        raise CesuraError(
            f"and {other} would have one name in the transcript; transcribe them apart", twins[0]
        )
    return kinds.pop()


def _check_outputs(outputs: list[Path], folder: PathLike | None, inputs: list[object]) -> None:
    spare_inputs(inputs, outputs)
    for path in outputs:
        format_to_write(path)
        check_writable(path)
    if folder is not None:
        if Path(folder).is_file():
            raise CesuraError("is a file; give --lattices a folder", folder)
        check_writable(Path(folder, "lattice.slf"))
