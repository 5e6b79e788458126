"""`align`: the times of words and phones, from a transcript and its recordings."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl
from threadpoolctl import threadpool_limits

from cesura.corpus.table import WORD_KINDS, Corpus
from cesura.formats.transcripts.registry import format_to_write
from cesura.runtime.errors import CesuraError
from cesura.runtime.failures import Failures
from cesura.runtime.files import PathLike, check_writable
from cesura.runtime.progress import log
from cesura.tasks.corpora import Source, export, read, refuse_inputs

if TYPE_CHECKING:
    from cesura.acoustic.model import AcousticModel
    from cesura.tasks.acoustic import AcousticSource

_IS_WORD = pl.col("kind").is_in(WORD_KINDS)


def align(
    source: Source,
    output: PathLike | None = None,
    *,
    model: AcousticSource = "en-acoustic",
    lexicon: PathLike | None = None,
    **reading: Any,
) -> Corpus:
    """The corpus with times, confidences and phones from its recordings; also written to `output`.

    Times that the transcript gives are hints. A word that is not heard gets estimated times and confidence 0,
    and voiced sound between words becomes a `[speech]` token. `lexicon` adds pronunciations to the model's.
    `reading` is passed to `read`.
    """
    from cesura.tasks.acoustic import NO_AUDIO, load_acoustic, with_lexicon

    if output is not None:
        format_to_write(Path(output))
        check_writable(output)
        refuse_inputs(source, [Path(output)], reading)
    acoustic = load_acoustic(model) if lexicon is None else with_lexicon(load_acoustic(model), lexicon)
    corpus = read(source, **reading)
    if not corpus.has_audio:
        raise CesuraError(NO_AUDIO)
    if output is not None:
        _check_fits(corpus, output, source, reading)
    if corpus.language != (language := acoustic.facts.get("language", corpus.language)):
        log.warning(
            "The model is for %r and the words are %r, so the times will be rough", language, corpus.language
        )
    failures = Failures()
    corpus = _aligned(corpus, acoustic, failures, only_untimed=False)
    if output is not None:
        keyed = _by_recording(corpus) if format_to_write(Path(output)) == "ctm" else corpus
        export(keyed, failures.output(Path(output)))
    failures.check(corpus)
    return corpus


def with_times(corpus: Corpus) -> Corpus:
    """Align the English recordings in which words lack times, or most have only estimates."""
    if not corpus.has_audio or corpus.words["timing"].is_in(["given", "aligned"]).all():
        return corpus
    if corpus.language != "en":
        if not corpus.has_times:
            log.warning(
                "Only English is aligned unasked; see `cesura train acoustic` and `cesura align --model`"
            )
        return corpus
    return _aligned(corpus, "en-acoustic", Failures(go_on=False), only_untimed=True)


def summary(corpus: Corpus) -> dict[str, int]:
    """How many words of an aligned corpus were heard, how many of those are doubtful, and the voiced gaps."""
    from cesura.decode.align_corpus import DOUBTFUL, VOICED_GAP

    heard = corpus.words.filter(timing="aligned")
    return {
        "words": len(corpus),
        "aligned": heard.height,
        "doubtful": int((heard["confidence"] < DOUBTFUL).sum()),
        "voiced_gaps": int((corpus.tokens["word"] == VOICED_GAP).sum()),
    }


def _aligned(corpus: Corpus, model: AcousticSource, failures: Failures, *, only_untimed: bool) -> Corpus:
    from cesura.acoustic.streams import respelled, streams_by_file
    from cesura.decode.align_corpus import align_streams
    from cesura.tasks.acoustic import load_acoustic

    spelled, acoustic = respelled(corpus), load_acoustic(model)
    # A noise that the model has no unit for is better placed by whoever timed it.
    wanted = _IS_WORD | pl.col("word").is_in(acoustic.events) | pl.col("timing").is_in(["none", "estimated"])
    files = streams_by_file(spelled, wanted)
    if only_untimed:
        none, estimated = (
            (spelled.tokens["timing"] == timing).to_numpy() for timing in ("none", "estimated")
        )
        files = {
            path: streams
            for path, streams in files.items()
            if any(none[stream.rows].any() or estimated[stream.rows].mean() > 0.5 for stream in streams)
        }
        if not files:
            return corpus
        log.info("Aligning the words of %d recording(s), for their times", len(files))
    if not files:
        raise CesuraError("no word of the corpus has a recording; check the recordings' names")
    _check_sayable(spelled, acoustic)
    with threadpool_limits(1, "blas"):  # The products are small, and each recording has a thread.
        return replace(align_streams(spelled, files, acoustic, failures), sources=corpus.sources)


def _check_sayable(corpus: Corpus, model: AcousticModel) -> None:
    sample = corpus.words["word"].gather_every(len(corpus) // 200 + 1)
    unsaid = [word for word in sample if not model.readings(word)]
    if len(unsaid) > len(sample) / 2:
        remedy = "give a --lexicon for them, or a --model from `cesura train acoustic`"
        raise CesuraError(f"the model cannot say most of the words, such as {unsaid[0][:40]!r}; {remedy}")


def _check_fits(corpus: Corpus, output: PathLike, source: Source, reading: dict[str, Any]) -> None:
    """Refuse before the long work what writing would refuse after it."""
    from cesura.tasks.corpora import output_files

    targets, format = output_files(corpus, output), format_to_write(Path(output))
    refuse_inputs(source, targets, reading)
    if format == "textgrid" and len(targets) < len(corpus.conversations):
        remedy = f"for a file each, write to 'FOLDER/{{conversation}}{Path(output).suffix}'"
        raise CesuraError(f"a TextGrid holds one conversation, and there are several; {remedy}", output)
    silent = corpus.tokens.filter(pl.col("start").is_null()).join(corpus.audio, on="conversation", how="anti")
    if silent.height and format in ("ctm", "textgrid"):
        remedy = "add its recording, leave its transcript out, or write to .csv"
        raise CesuraError(
            f"needs times, and {silent['conversation'][0]!r} has no recording; {remedy}", output
        )


def _by_recording(corpus: Corpus) -> Corpus:
    """CTM names each word's audio file, and counts time from that file's start."""
    from cesura.acoustic.streams import file_of_each_utterance

    files = file_of_each_utterance(corpus)
    files = files.with_columns(stem=pl.Series([Path(path).stem for path in files["path"]], dtype=pl.String))
    files = files.filter(pl.col("path").n_unique().over("stem") == 1)
    tokens = corpus.tokens.join(files, on="utterance", how="left", maintain_order="left").with_columns(
        (pl.col("start", "end") - pl.col("offset").fill_null(0)).round(6),
        conversation=pl.coalesce("stem", "conversation"),
        channel=pl.coalesce("side", "channel"),
    )
    alone = (pl.col("speaker").n_unique().over("conversation") == 1) & pl.col("stem").is_not_null()
    tokens = tokens.with_columns(speaker=pl.when(~alone).then("speaker"))
    return replace(corpus, tokens=tokens.select(corpus.tokens.columns))
