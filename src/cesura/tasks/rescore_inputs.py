"""What `rescore` is given: models with their names, and the recordings that some of them need."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from os import PathLike as OsPath
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from cesura.acoustic.pretrained import HUB
from cesura.hypotheses.alternatives import Alternatives
from cesura.hypotheses.nbest import HYPOTHESES
from cesura.lm.ngram.model import NgramModel
from cesura.lm.protocol import Model
from cesura.rescoring.weights import EMPTY, OLD_SCORE, PROPOSED, RERANKER, WORDS
from cesura.runtime.cluster import cluster_map
from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike
from cesura.runtime.progress import log
from cesura.tasks.hypotheses import within_beam
from cesura.tasks.models import load

if TYPE_CHECKING:
    from cesura.rescoring.batches import Batch

Models = Model | PathLike | Iterable[Model | PathLike] | Mapping[str, Model | PathLike]
_RESERVED = (*HYPOTHESES, WORDS, EMPTY, RERANKER, PROPOSED, OLD_SCORE, "confidences")
_BATCH_WORDS, _PRETRAINED_BATCH_WORDS = 30_000, 4_000


def named_models(models: Models) -> dict[str, Model | PathLike]:
    """A model is known by its key, by its file's name without the endings, or by its kind."""
    named: dict[str, Model | PathLike] = {}
    listed = [models] if isinstance(models, str | OsPath | Model) else models
    for wanted, model in listed.items() if isinstance(listed, Mapping) else _told_apart(list(listed)):
        names = (wanted if number == 1 else f"{wanted}-{number}" for number in range(1, len(named) + 3))
        named[next(name for name in names if name not in named and name not in _RESERVED)] = model
    return named


def _told_apart(models: list[Model | PathLike]) -> Iterable[tuple[str, Model | PathLike]]:
    """Namesakes go by their whole file names, or else their paths, so that their order never matters."""
    forms = [
        (_name(model), Path(model).name, str(model))
        if isinstance(model, str | OsPath)
        else (_name(model),) * 3
        for model in models
    ]
    for own, model in zip(forms, models, strict=True):
        unique = (name for level, name in enumerate(own) if sum(name == each[level] for each in forms) == 1)
        yield next(unique, own[0]), model


def _name(model: Model | PathLike) -> str:
    if not isinstance(model, str | OsPath):
        return model.kind
    name = Path(str(model).removeprefix(HUB)).name
    if is_pretrained(model):
        return name or "pretrained"
    return Path(name.removesuffix(".gz").removesuffix(".bz2").removesuffix(".xz")).stem or "model"


def is_pretrained(model: object) -> bool:
    named = isinstance(model, str | OsPath)
    return named and (str(model).startswith(HUB) or Path(str(model), "config.json").is_file())


def open_model(model: Model | PathLike, no_prosody: bool) -> Any:
    if is_pretrained(model):
        from cesura.lm.pretrained import PretrainedModel

        return PretrainedModel(str(model))
    return load(model).without_prosody() if no_prosody else load(model)


def as_recognised(lists: Alternatives) -> Alternatives:
    """Lists that were rescored before get the recogniser's scores back, so that no model counts twice."""
    if OLD_SCORE not in lists.columns or lists.hypotheses[OLD_SCORE].has_nulls():
        return lists
    log.info(
        "These lists were rescored before: starting again from %s, with the other scores kept", OLD_SCORE
    )
    lists = lists.rescored(lists.hypotheses[OLD_SCORE].to_numpy())
    if PROPOSED in lists.columns:
        given = pl.col(PROPOSED).is_null() | pl.col("utterance").is_first_distinct()
        lists = lists.keep(np.flatnonzero(lists.hypotheses.select(given).to_series()))
    return replace(lists, hypotheses=lists.hypotheses.drop(OLD_SCORE, PROPOSED, strict=False))


def contenders(
    lists: Alternatives, models: Mapping[str, Any], nbest: int, beam: float | None
) -> Alternatives:
    """The hypotheses to score: those within `beam` nats of their list's best, and any that an n-gram adds."""
    ngram = next((model for model in models.values() if isinstance(model, NgramModel)), None)
    if lists.lattices and ngram:
        from cesura.rescoring.lattices import with_favourites

        lists = with_favourites(lists, ngram, nbest)
    if beam is None:
        return lists
    if not beam >= 0:
        raise CesuraError(f"the beam must be at least 0, not {beam}")
    return within_beam(lists, beam)


def prepared_batches(
    lists: Alternatives,
    source: PathLike | None,
    models: Mapping[str, Any],
    audio: PathLike | None,
    language: str,
) -> "list[Batch]":
    """The lists by conversation. For models that listen, words that lack times are aligned if they can be."""
    from cesura.rescoring.batches import RECORDINGS, batches

    own = {name: model for name, model in models.items() if isinstance(model, Model)}
    listening = {
        name: model for name, model in own.items() if model.needs or model.without_prosody() is not model
    }
    recordings = RECORDINGS.to_frame().clear(len(lists))
    if listening and (audio or source):
        recordings = _recordings(lists, str(source or audio), audio).cast(RECORDINGS)
    size = _BATCH_WORDS if len(own) == len(models) else _PRETRAINED_BATCH_WORDS
    found = list(batches(lists, recordings, language, size))
    recorded = recordings["path"].is_not_null().any()
    if recorded and language == "en" and any(np.isnan(batch.times).any() for batch in found):
        from cesura.rescoring.aligning import aligned
        from cesura.tasks.acoustic import load_acoustic

        log.info("Aligning the hypotheses with their recordings, for their word times")
        found = list(cluster_map(partial(aligned, load_acoustic()), found, "Aligning"))
    timed = not all(np.isnan(batch.times).all() for batch in found if batch.times.size)
    for name, model in listening.items() if len(lists.words.ids) else ():
        if "times" in model.needs and not timed:
            remedy = "give lists or lattices with times, English recordings with --audio, or --no-prosody"
            raise CesuraError(f"{name} needs word times, and these hypotheses have none; {remedy}", source)
        if "audio" in model.needs and not recorded:
            remedy = "give --audio a folder of them, each named as its utterance or its conversation"
            raise CesuraError(f"{name} needs the recordings; {remedy}", source)
    return found


def _recordings(lists: Alternatives, source: str, audio: PathLike | None) -> pl.DataFrame:
    """Each utterance's conversation's recording, if its place there is known; or else its own clip."""
    from cesura.formats.assembly.recordings import (
        OVERRUN_SECONDS,
        Recordings,
        durations_and_channels,
        overrun_error,
    )

    finder, table = Recordings(None if audio is None else Path(audio)), lists.utterances
    ends = lists.hypotheses.group_by("utterance", maintain_order=True).agg(pl.col("ends").list.max().max())[
        "ends"
    ]
    bounded = pl.col("start").is_not_null() & pl.col("end").is_not_null()
    placed = table.select(bounded | (pl.len().over("conversation") == 1)).to_series()
    found = []
    for name, talk, known, end in zip(table["id"], table["conversation"], placed, ends, strict=True):
        clip, whole = finder.find([name], source), finder.find([talk], source)
        found.append((whole, False) if whole and (known or (end and not clip)) else (clip, clip and True))
        if audio is not None and found[-1][0] is None:
            remedy = f"give it a start and an end in {whole}" if whole else f"name it {name} or {talk}"
            raise CesuraError(f"has no recording for the utterance {name}; {remedy}", audio)
    headers = durations_and_channels([path for path, _ in found if path])
    for (path, is_clip), start, end in zip(found, table["start"], ends, strict=True):
        last = (end or start or 0) - (start or 0) * bool(is_clip)
        if path and last > headers[path][0] + OVERRUN_SECONDS:
            raise overrun_error(source, path, last, headers[path][0])
    rows = [(str(path), headers[path][0], is_clip) if path else (None,) * 3 for path, is_clip in found]
    return pl.DataFrame(rows, ["path", "duration", "is_clip"], orient="row", infer_schema_length=None)
