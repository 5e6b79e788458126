"""The files that `lattice` reads and writes."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from cesura.formats.alternatives.hypothesis_files import hypothesis_files
from cesura.formats.alternatives.kaldi_lattice import kaldi_lines, read_symbols
from cesura.formats.alternatives.slf import slf_lines, write_slf
from cesura.hypotheses.alternatives import Alternatives
from cesura.hypotheses.lattice import Lattice
from cesura.runtime.errors import CesuraError
from cesura.runtime.failures import Failures
from cesura.runtime.files import PathLike, atomic_path, check_writable, is_stream
from cesura.tasks.hypotheses import read_hypotheses, symbols_beside

ENDINGS = {
    ".cnet.jsonl": "networks",
    ".jsonl": "lists",
    ".csv": "posteriors",
    ".slf": "slf",
    ".lat": "kaldi",
} | dict.fromkeys((".txt", ".trn", ".ctm"), "best")


def kind_to_write(path: Path) -> str:
    check_writable(path)
    kinds = (kind for ending, kind in ENDINGS.items() if path.name.lower().endswith(ending))
    if kind := next(kinds, None if path.suffix else "best"):
        return kind
    raise CesuraError(f"the name's ending picks the format; use one of {', '.join(ENDINGS)}", path)


def input_files(paths: list[Path]) -> list[Path]:
    """The files of hypotheses, and the tables of words that lie beside Kaldi's."""
    files = [each for path in paths for each in hypothesis_files(path, go_on=True)]
    tables = filter(None, (symbols_beside(file) for kind, file in files if kind == "kaldi"))
    return [*(file for _, file in files), *tables]


def refuse_folder(inputs: list[Path], folder: Path) -> None:
    resolved = (path.resolve() for path in inputs)
    if folder.resolve() in {path.parent for path in resolved if path.suffix == ".slf"}:
        raise CesuraError("holds the input lattices; write to another folder", folder)


def read_sound_files(paths: list[Path], failures: Failures, reading: dict[str, Any]) -> Alternatives:
    """Reading all at once is far faster, so the files are tried one by one only if that fails."""
    read: Callable[..., Alternatives] = partial(read_hypotheses, nbest=1, **reading)
    try:
        return read(paths)
    except CesuraError:
        if any(str(path) == "-" or is_stream(path) for path in paths):  # It cannot be read again.
            raise
        files = [file.absolute() for path in paths for file in _files_to_try(path)]
        if len(files) < 2:
            raise
    if reading.get("words"):  # Workers have their own current folders.
        read = partial(read, words=Path(reading["words"]).absolute())
    return read([file for file, _ in failures.map(partial(_try, read), files, "Finding the bad files")])


def _files_to_try(path: Path) -> list[Path]:
    return [file for _, file in hypothesis_files(path, go_on=True)] or [path]


def _try(read: Callable[[Path], Alternatives], file: Path) -> None:
    read(file)


def write_archive(named: Iterable[tuple[str, Lattice]], path: Path, words: PathLike | None) -> None:
    """All the lattices in one file."""
    kaldi = kind_to_write(path) == "kaldi"
    ids = {word: key for key, word in read_symbols(Path(words), None).items()} if words and kaldi else None
    with atomic_path(path) as draft, draft.open("w", encoding="utf-8", newline="\n") as file:
        for name, lattice in named:
            file.writelines(kaldi_lines(lattice, name, ids) if kaldi else slf_lines(lattice, name))


def write_folder(named: Iterable[tuple[str, Lattice]], folder: Path) -> None:
    """An id is never a path: its slashes and the like are quoted."""
    for name, lattice in named:
        quoted = quote(name, safe="+=,@")
        visible = "%2E" + quoted[1:] if quoted.startswith(".") else quoted
        write_slf(lattice, name, folder / f"{visible}.slf")
