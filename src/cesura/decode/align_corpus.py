"""Aligning a corpus's streams, and putting what was found back into its tables."""

from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from cesura.acoustic.model import SILENCES, UNKNOWN, AcousticModel
from cesura.acoustic.streams import Stream, file_of_each_utterance
from cesura.audio.mfcc import file_cepstra
from cesura.audio.tracks import FRAMES_PER_SECOND
from cesura.corpus.build import arrange, as_rows, corpus_rows
from cesura.corpus.table import TOKENS, Corpus
from cesura.decode.align import Aligner
from cesura.decode.align_gaps import voiced_gaps
from cesura.decode.align_path import Alignment
from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.failures import Failures
from cesura.runtime.progress import log

VOICED_GAP = "[speech]"
DOUBTFUL = 0.5  # a confidence
_LONGEST_UTTERANCE_SECONDS = 60  # A longer line of text is a whole transcript, and is cut at its pauses.
_MOST_WARNINGS = 5
_FRAMES_WORTH_PROGRESS = 200_000
# By channel, the frames of timed tokens that are not being aligned.
_Kept = dict[int | None, list[list[float]]]


@dataclass(frozen=True)
class _Found:
    """Arrays with a column for each item, in seconds on the conversation's clock."""

    words: Floats  # rows: token, start, end, confidence, whether it was heard
    phones: Floats  # token, start, end, unit
    gaps: Floats  # the token before it, start, end


def align_streams(
    corpus: Corpus, files: dict[str, list[Stream]], model: AcousticModel, failures: Failures
) -> Corpus:
    """The words of a recording that fails are left out."""
    kept = _kept_spans(corpus, files)
    jobs = [(streams, kept.get(path, {})) for path, streams in files.items()]
    aligned = failures.map(partial(_align_file, Aligner(model)), jobs, "Aligning")
    by_path = {streams[0].path: found for (streams, _), found in aligned}
    _warn_of_mismatches(by_path)
    found = [part for parts in by_path.values() for part in parts]
    words, phones, gaps = (
        np.hstack([getattr(part, field.name) for part in found]) for field in fields(_Found)
    )
    lost = [row for path in files.keys() - by_path.keys() for stream in files[path] for row in stream.rows]
    utterances = corpus.tokens["utterance"]
    spoiled = utterances.is_in(utterances.gather(lost).implode())
    rows = _retimed(as_rows(corpus_rows(corpus)), words).with_columns(spoiled=spoiled)
    rows = _with_gaps(rows, gaps).remove("spoiled").drop("spoiled")
    table = _phone_table(corpus, list(by_path), phones, model)
    repairs = list(corpus.repairs)
    return arrange(rows, audio=corpus.audio, phones=table, language=corpus.language, repairs=repairs)


def _warn_of_mismatches(by_path: dict[str, list[_Found]]) -> None:
    confidences = {path: np.hstack([part.words[3] for part in parts]) for path, parts in by_path.items()}
    doubted = [path for path, own in confidences.items() if len(own) > 3 and (own < DOUBTFUL).mean() > 0.6]
    fault = "most words of its transcript were not clearly heard; check that they belong together"
    for path in doubted[:_MOST_WARNINGS]:
        log.warning("%s: %s", path, fault)
    if len(doubted) > _MOST_WARNINGS:
        log.warning("The same holds for %d more recordings", len(doubted) - _MOST_WARNINGS)


def _kept_spans(corpus: Corpus, files: dict[str, list[Stream]]) -> dict[str, _Kept]:
    aligned = np.concatenate([stream.rows for streams in files.values() for stream in streams])
    others = corpus.tokens.with_row_index("row").filter(~pl.col("row").is_in(aligned)).drop_nulls("start")
    spans = (
        others.join(file_of_each_utterance(corpus), on="utterance")
        .group_by("path", "side")
        .agg((pl.col("start", "end") - pl.col("offset")) * FRAMES_PER_SECOND)
    )
    kept: dict[str, _Kept] = {}
    for path, side, *frames in spans.iter_rows():
        kept.setdefault(path, {})[side] = frames
    return kept


def _align_file(aligner: Aligner, job: tuple[list[Stream], _Kept]) -> list[_Found]:
    streams, kept = job
    channels = list(dict.fromkeys(stream.channel for stream in streams))
    return [
        found
        for channel, cepstra in zip(channels, file_cepstra(streams[0].path, channels), strict=True)
        for found in _align_channel(aligner, cepstra, [s for s in streams if s.channel == channel], kept)
    ]


def _align_channel(aligner: Aligner, cepstra: Floats, streams: list[Stream], kept: _Kept) -> list[_Found]:
    label = f"Aligning {Path(streams[0].path).name}" if len(cepstra) > _FRAMES_WORTH_PROGRESS else None
    alignments = [aligner(cepstra, s.words, s.windows if s.timed else None, label) for s in streams]
    spans = [found.spans(stream.spans) for stream, found in zip(streams, alignments, strict=True)]
    taken = np.hstack([*spans, kept.get(streams[0].channel, [[], []])])
    gaps = voiced_gaps(streams[0], alignments[0].stray, taken)
    return [
        _found(stream, found, own, gaps if stream is streams[0] else gaps[:, :0])
        for stream, found, own in zip(streams, alignments, spans, strict=True)
    ]


def _found(stream: Stream, found: Alignment, spans: Floats, gaps: Ints) -> _Found:
    def seconds(frames: np.ndarray) -> Floats:
        return (np.minimum(frames / FRAMES_PER_SECOND, stream.duration) + stream.offset).round(6)

    def with_tokens(frames: Ints) -> list[np.ndarray]:
        return [stream.rows[(np.searchsorted(spans[0], frames[0], "right") - 1).clip(0)], seconds(frames)]

    return _Found(
        np.vstack([stream.rows, seconds(spans), found.confidence.round(3), found.placed]),
        np.vstack([*with_tokens(found.phones[:2]), found.phones[2]]),
        np.vstack(with_tokens(gaps)),
    )


def _retimed(rows: pl.DataFrame, words: Floats) -> pl.DataFrame:
    tokens = words[0].astype(np.int64)
    timing = pl.Series(["estimated", "aligned"], dtype=TOKENS["timing"]).gather(words[4].astype(np.int64))
    columns = {"start": words[1], "end": words[2], "confidence": words[3], "timing": timing}
    untimed = pl.col("start").is_null().all().over("utterance") & pl.col("name").is_null()
    rows = rows.with_columns(untimed=untimed)
    rows = rows.with_columns(rows[name].clone().scatter(tokens, values) for name, values in columns.items())
    length = (pl.col("end").max() - pl.col("start").min()).over("utterance").fill_null(0)
    whole = pl.col("untimed") & (length > _LONGEST_UTTERANCE_SECONDS)
    return rows.with_columns(utterance=pl.when(~whole).then("utterance")).drop("untimed")


def _with_gaps(rows: pl.DataFrame, gaps: Floats) -> pl.DataFrame:
    """Each voiced gap joins the utterance of the word before it. It has no speaker of its own."""
    hosts = gaps[0].astype(np.int64)
    rows = rows.with_columns(place=pl.int_range(pl.len()).cast(pl.Float64))
    start = pl.Series(gaps[1])
    shared = ("conversation", "speaker", "channel", "utterance", "name", "after_join", "prompt", "language")
    marks = rows[hosts].select(
        *shared,
        place=pl.col("place") + pl.when(pl.col("start") > start).then(-0.5).otherwise(0.5),
        start=start,
        end=pl.Series(gaps[2]),
        timing=pl.lit("aligned", TOKENS["timing"]),
        text=pl.lit(VOICED_GAP),
        word=pl.lit(VOICED_GAP),
        kind=pl.lit("unknown_speech", TOKENS["kind"]),
    )
    return pl.concat([rows, marks], how="diagonal").sort("place", maintain_order=True).drop("place")


def _phone_table(corpus: Corpus, paths: list[str], phones: Floats, model: AcousticModel) -> pl.DataFrame:
    """The new phones, and the old ones outside the recordings that were aligned."""
    names = pl.Series(
        [None if unit in SILENCES else "spn" if unit == UNKNOWN else unit for unit in model.units]
    )
    voice = ["conversation", "speaker"]
    new = corpus.tokens.select(voice)[phones[0].astype(np.int64)].with_columns(
        start=phones[1], end=phones[2], phone=names.gather(phones[3].astype(np.int64))
    )
    redone = corpus.audio.filter(pl.col("path").is_in(paths)).sort("offset")
    old = corpus.phones.sort("start").join_asof(
        redone.select("conversation", "offset", "duration"),
        left_on="start",
        right_on="offset",
        by="conversation",
        check_sortedness=False,
    )
    old = old.filter((pl.col("start") >= pl.col("offset") + pl.col("duration")).fill_null(True))
    return pl.concat([old.select(new.columns), new.drop_nulls("phone")])
