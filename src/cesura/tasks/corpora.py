"""Reading, checking and writing corpora."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from cesura.corpus.counts import count_contents
from cesura.corpus.parts import subcorpora
from cesura.corpus.table import Corpus
from cesura.formats.assembly.discover import Found, discover
from cesura.formats.assembly.overwriting import refuse_among, refuse_transcripts
from cesura.formats.transcripts.registry import format_to_write, module_of
from cesura.runtime.errors import CesuraError
from cesura.runtime.failures import name_bad_files, partial_path
from cesura.runtime.files import PathLike, is_stream
from cesura.runtime.progress import track

Source = Corpus | PathLike | Iterable[PathLike]

EACH = "{conversation}"


def read(
    source: Source,
    *,
    audio: PathLike | None = None,
    speakers: PathLike | None = None,
    language: str | None = None,
    format: str | None = None,
    encoding: str | None = None,
) -> Corpus:
    """Read any mix of transcript files, folders and imported corpora. A `Corpus` is not read again.

    `audio` is a folder of recordings, if they do not lie beside the transcripts; `speakers` is an RTTM file
    or a folder of them; `language` picks the fillers. `format` and `encoding` override what is recognised.
    """
    if not isinstance(source, Corpus):
        return _read_found(
            discover(corpus_paths(source), format, encoding), audio, speakers, language, encoding
        )
    if audio or speakers:
        raise CesuraError("a Corpus has its recordings and speakers already; give those options to `read`")
    if not language:
        return source
    from cesura.corpus.build import in_language

    return in_language(source, language)


def _read_found(
    found: Found,
    audio: PathLike | None = None,
    speakers: PathLike | None = None,
    language: str | None = None,
    encoding: str | None = None,
) -> Corpus:
    first, *others = found.formats
    if first.is_dir() and not (others or audio or speakers or language):
        corpus = module_of("parquet").load(first)
    else:
        from cesura.formats.assembly.assemble import assemble

        audio, speakers = (Path(given) if given else None for given in (audio, speakers))
        corpus = assemble(found, audio, speakers, language, encoding)
    return replace(corpus, sources=tuple(path.absolute() for path in found.formats))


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
    found.formats = {path: kind for path, kind in found.formats.items() if path not in bad}
    options = {key: value for key, value in reading.items() if key != "format"}
    return _read_found(found, **options), [*found.refused, *bad.values()]


def _name_bad_files(errors: list[CesuraError], outcome: str, finished: object) -> None:
    name_bad_files(errors, f"Bad files: {len(errors):,}; the others {outcome}", finished)


def check(source: Source, **reading: Any) -> dict[str, Any]:
    """Counts of what the corpus holds, and what reading it had to mend. `reading` is passed to `read`."""
    corpus, errors = _read_what_can_be(_listed(source), reading)
    for path in corpus.audio["path"].unique(maintain_order=True):
        if not Path(path).is_file():
            raise CesuraError("the corpus's recording is no longer there; give its folder as --audio", path)
    counts = count_contents(corpus)
    held = f"{counts['words']:,} words in {counts['conversations']:,} conversations"
    _name_bad_files(errors, f"can be read, and hold {held}", counts)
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
    if errors and EACH not in str(path):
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
    if EACH not in str(path):
        return {Path(path): corpus}
    names = corpus.tokens["conversation"].unique(maintain_order=True).to_list()  # those of only noises too
    return dict(zip(file_for_each(names, path), subcorpora(corpus, ([name] for name in names)), strict=True))


def file_for_each(conversations: Iterable[str], pattern: PathLike) -> dict[Path, str]:
    targets = {}
    for name in conversations:
        target = Path(str(pattern).replace(EACH, re.sub(r'^\.|[\x00-\x1f/\\:*?"<>|]', "_", name)))
        if target in targets:
            raise CesuraError(f"would hold {name!r} and another conversation; rename one of them", target)
        targets[target] = name
    return targets


def refuse_inputs(source: Source, targets: Iterable[Path], reading: dict[str, Any]) -> None:
    if isinstance(source, Corpus):
        refuse_among(source.sources, targets)
    else:
        refuse_transcripts(corpus_paths(source), targets, reading)
