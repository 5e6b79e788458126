"""`annotate`: a stream of words to a transcript that people can read."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl
from threadpoolctl import threadpool_limits

from cesura.corpus.parts import Parts
from cesura.corpus.table import Corpus
from cesura.formats.display import readable, subtitles
from cesura.formats.tables import TABLE_SUFFIXES, write_table
from cesura.formats.transcripts.labels import respelled
from cesura.lm.events.decisions import decide
from cesura.lm.events.model import EventsModel
from cesura.runtime.cluster import cluster_map
from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike, is_stream
from cesura.runtime.progress import log, track
from cesura.tasks.corpora import Source, output_files, read, refuse_inputs
from cesura.tasks.models import ModelSource, load

Writer = Callable[[Corpus, pl.DataFrame, bool, Path], None]

BUNDLED = "en-events"
_BATCH_WORDS = 50_000
_WRITERS: dict[str, Writer] = {
    ".txt": readable.write_text,
    ".srt": subtitles.write,
    ".vtt": subtitles.write,
    ".textgrid": readable.write_textgrid,
    **dict.fromkeys(TABLE_SUFFIXES, lambda _, words, __, path: write_table(words, path)),
}


def annotate(
    source: Source,
    output: PathLike | None = None,
    *,
    model: ModelSource = BUNDLED,
    method: str | None = None,
    clean: bool = False,
    repunctuate: bool = False,
    **reading: Any,
) -> pl.DataFrame:
    """A row for each word, with its sentence end, disfluency, their posteriors, and how it is shown.

    The ending of `output` picks its format. Text, subtitles and TextGrids show the verbatim view, or the
    `clean` one; tables hold both. `reading` is passed to `read`.

    >>> " ".join(annotate("call.ctm")["clean"].drop_nulls())  # doctest: +SKIP
    """
    write = None if output is None else _writer(Path(output))
    if not isinstance(source, Corpus | str | os.PathLike):
        source = list(source)
    corpus, words = _annotated(source, model, method, repunctuate, reading)
    if write and output is not None:
        targets = output_files(corpus, output)
        refuse_inputs(source, targets, reading)
        parts = words.partition_by("conversation", as_dict=True) if len(targets) > 1 else {}
        for target, part in track(targets.items(), "Writing", len(targets)):
            if len(part):
                write(part, parts.get((part.conversations[0],), words), clean, target)
    return words


def readable_text(
    source: Source,
    model: ModelSource,
    method: str | None,
    clean: bool,
    repunctuate: bool,
    reading: dict[str, Any],
) -> str:
    return readable.as_text(
        readable.shown_tokens(*_annotated(source, model, method, repunctuate, reading), clean)
    )


def _annotated(
    source: Source, model: ModelSource, method: str | None, repunctuate: bool, reading: dict[str, Any]
) -> tuple[Corpus, pl.DataFrame]:
    events = load_events(model)
    events.method(method)
    language = events.facts.language
    corpus = respelled(read(source, **({} if language == "en" else {"language": language}) | reading))
    if not len(corpus):
        raise CesuraError("the corpus holds no words to annotate")
    if corpus.has_audio:
        from cesura.tasks.align import with_times

        corpus = with_times(corpus)
    if corpus.language != language:
        log.warning(
            "The model is for %r and the words are in %r, so it marks only fillers and rough sentence ends; "
            "for more, use `train events` on punctuated text",
            *(language, corpus.language),
        )
    deciding = partial(decide, events, method=method, repunctuate=repunctuate)
    with threadpool_limits(1, "blas"):  # Each part sets this too, and threads would restore it out of order.
        return corpus, pl.concat(cluster_map(deciding, Parts(corpus, _BATCH_WORDS), "Annotating"))


def load_events(source: ModelSource) -> EventsModel:
    model = load(source)
    if not isinstance(model, EventsModel):
        fault = f"is of the kind {model.kind}; give one from `train events`, or {BUNDLED}"
        raise CesuraError(f"the model {fault}") if model is source else CesuraError(fault, str(source))
    return model


def _writer(path: Path) -> Writer:
    suffix = ".txt" if is_stream(path) and not path.suffix else path.suffix.lower()
    if suffix not in _WRITERS:
        raise CesuraError(f"the name's ending picks the format; use one of {', '.join(_WRITERS)}", path)
    return _WRITERS[suffix]
