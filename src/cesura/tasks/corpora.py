"""Reading, checking and writing corpora."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from cesura.corpus.counts import count_contents
from cesura.corpus.parts import subcorpora
from cesura.corpus.table import Corpus
from cesura.formats.assembly.discover import discover
from cesura.formats.assembly.overwriting import refuse_transcripts
from cesura.formats.transcripts.registry import format_to_write, module_of
from cesura.runtime.errors import CesuraError
from cesura.runtime.failures import name_bad_files, partial_path
from cesura.runtime.files import PathLike, is_stream
from cesura.runtime.progress import track

Source = Corpus | PathLike | Iterable[PathLike]

_EACH = "{conversation}"


def read(
    source: Source,
    *,
    audio: PathLike | None = None,
    speakers: PathLike | None = None,
    language: str | None = None,
    format: str | None = None,
    encoding: str | None = None,
) -> Corpus:
    """Read any mix of transcript files, folders and imported corpora. A `Corpus` is returned as it is.

    `audio` is a folder of recordings, if they do not lie beside the transcripts; `speakers` is an RTTM file
    or a folder of them; `language` picks the fillers. `format` and `encoding` override what is recognised.
    """
    if isinstance(source, Corpus):
        return source
    found = discover(corpus_paths(source), format, encoding)
    first, *others = found.formats
    if first.is_dir() and not (others or audio or speakers or language):
        return module_of("parquet").load(first)
    from cesura.formats.assembly.assemble import assemble

    return assemble(
        found, Path(audio) if audio else None, Path(speakers) if speakers else None, language, encoding
    )


def _read_what_can_be(source: Source, reading: dict[str, Any]) -> tuple[Corpus, list[CesuraError]]:
    """The corpus of the files that are sound, and an error for each of the others."""
    try:
        return read(source, **reading), []
    except CesuraError:
        if isinstance(source, Corpus):
            raise
        from cesura.formats.assembly.salvage import bad_files

        format, audio, encoding = (reading.get(key) for key in ("format", "audio", "encoding"))
        found = discover(corpus_paths(source), format, encoding, go_on=True)
        bad = bad_files(found.formats, audio and Path(audio), encoding)
        if not (bad or found.refused) or len(bad) == len(found.formats):
            raise
    sound = [path for path in found.formats if path not in bad]
    return read(sound, **reading), [*found.refused, *bad.values()]


def _name_bad_files(errors: list[CesuraError], outcome: str, finished: object) -> None:
    name_bad_files(errors, f"Bad files: {len(errors):,}; the others {outcome}", finished)


def check(source: Source, **reading: Any) -> dict[str, Any]:
    """Counts of what the corpus holds, and what reading it had to mend. `reading` is passed to `read`."""
    corpus, errors = _read_what_can_be(_listed(source), reading)
    for path in corpus.audio["path"].unique(maintain_order=True):
        if not Path(path).is_file():
            raise CesuraError("the corpus's recording is no longer there; give its folder as --audio", path)
    counts = count_contents(corpus)
    _name_bad_files(errors, "can be read", counts)
    return counts


def import_corpus(source: Source, folder: PathLike, **reading: Any) -> Corpus:
    """Save the corpus as Parquet tables that open fast, in a new folder or over an earlier import."""
    parquet = module_of("parquet")
    parquet.check_folder(Path(folder))
    corpus, errors = _read_what_can_be(_listed(source), reading)
    folder = Path(f"{Path(folder).resolve()}.partial" if errors else folder)
    parquet.save(corpus, folder)
    _name_bad_files(errors, f"are in {folder}", corpus)
    return corpus


def export(source: Source, path: PathLike, **reading: Any) -> list[Path]:
    """Write the corpus in the format that the name's ending asks for, and return the files written.

    A name that holds `{conversation}` gives each conversation a file of its own.
    """
    write = module_of(format_to_write(Path(path))).write
    corpus, errors = _read_what_can_be(source := _listed(source), reading)
    if errors and _EACH not in str(path):
        if is_stream(Path(path)):
            raise errors[0]
        path = partial_path(Path(path))
    targets = output_files(corpus, path)
    refuse_inputs(source, targets, reading)
    for target, part in track(targets.items(), "Writing", len(targets)):
        write(part, target)
    _name_bad_files(errors, f"are in {path}", list(targets))
    return list(targets)


def _listed(source: Source) -> Source:
    """A generator of paths can be gone through only once."""
    return source if isinstance(source, Corpus) else corpus_paths(source)


def corpus_paths(source: PathLike | Iterable[PathLike], *, optional: bool = False) -> list[Path]:
    paths = [source] if isinstance(source, str | os.PathLike) else list(source)
    if "" in paths or not (paths or optional):
        raise CesuraError("no corpus was named; give a transcript file or a folder")
    return [Path(path) for path in paths]


def output_files(corpus: Corpus, path: PathLike) -> dict[Path, Corpus]:
    """The whole corpus in one file; or a file for each conversation, if the name holds `{conversation}`."""
    return _file_for_each(corpus, str(path)) if _EACH in str(path) else {Path(path): corpus}


def _file_for_each(corpus: Corpus, pattern: str) -> dict[Path, Corpus]:
    """Unlike `corpus.conversations`, this counts those that hold only noises."""
    names, targets = corpus.tokens["conversation"].unique(maintain_order=True).to_list(), {}
    for name, part in zip(names, subcorpora(corpus, ([name] for name in names)), strict=True):
        target = Path(pattern.replace(_EACH, re.sub(r'^\.|[\x00-\x1f/\\:*?"<>|]', "_", name)))
        if target in targets:
            raise CesuraError(f"would hold {name!r} and another conversation; rename one of them", target)
        targets[target] = part
    return targets


def refuse_inputs(source: Source, targets: Iterable[Path], reading: dict[str, Any]) -> None:
    if not isinstance(source, Corpus):
        refuse_transcripts(corpus_paths(source), targets, reading)
