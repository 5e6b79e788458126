"""The files that `lattice` writes."""

from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

from cesura.formats.kaldi_lattice import kaldi_lines, read_symbols
from cesura.formats.slf import slf_lines, write_slf
from cesura.hypotheses.lattice import Lattice
from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike, atomic_path, check_writable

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


def refuse_inputs(inputs: Iterable[Path], outputs: list[Path], folder: Path | None) -> None:
    read = {path.resolve() for path in inputs}
    for path in outputs:
        if path.exists() and not read.isdisjoint([path.resolve(), *path.resolve().parents]):
            raise CesuraError("is one of the inputs; write to another name", path)
    if folder and folder.resolve() in {path.parent for path in read if path.suffix == ".slf"}:
        raise CesuraError("holds the input lattices; write to another folder", folder)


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
        write_slf(
            lattice, name, folder / f"{quote(name, safe='+=,@').replace('.', '%2E', name[:1] == '.')}.slf"
        )
