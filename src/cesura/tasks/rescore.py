"""`rescore`: a better transcript from a recogniser's alternatives."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from os import PathLike as OsPath
from pathlib import Path
from typing import Any

import polars as pl

from cesura.corpus.spelling import language_code
from cesura.formats.weights import SavedWeights, check_weights, read_weights, write_weights
from cesura.hypotheses.alternatives import Alternatives
from cesura.rescoring.lists import winners
from cesura.rescoring.scoring import given_columns
from cesura.rescoring.sheet import Sheet
from cesura.rescoring.weights import FIRST_PASS, RERANKER, default_weights, unknown_words, weighted_sum
from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike, check_writable
from cesura.runtime.progress import log
from cesura.tasks.hypotheses import Source, check_output, read_hypotheses, with_references, write_hypotheses
from cesura.tasks.rescore_inputs import Models, contenders, named_models, open_model, prepared_batches


@dataclass(frozen=True, eq=False, repr=False)
class Rescored(Alternatives):
    """The lists in their new order. Each model's scores are a column, as is the old score: `first_pass`."""

    weights: dict[str, float] = field(kw_only=True)
    tuning: dict[str, Any] | None = field(kw_only=True)  # word error rates on the tuning lists
    changed: int = field(kw_only=True)  # utterances with a new best


def rescore(
    hypotheses: Source,
    models: Models = (),
    output: PathLike | None = None,
    *,
    tune: Source | None = None,
    ref: PathLike | None = None,
    rerank: Source | None = None,
    propose: bool = False,
    weights: PathLike | Mapping[str, float] | None = None,
    audio: PathLike | None = None,
    no_prosody: bool = False,
    language: str = "en",
    passes: int = 2,
    nbest: int = 100,
    beam: float | None = None,
    **reading: Any,
) -> Rescored:
    """Sort each list by a weighted sum of its own scores and the models'; also write it to `output`.

    With `tune`, lists with references, the weights are fitted, and saved in the file `weights` if it is
    named. Otherwise that file is read, or a mapping overrides the defaults. `rerank` trains a reranker, and
    `ref` names references for lists that lack them. `reading` is passed to `read_hypotheses`.
    """
    named, reading = named_models(models), reading | {"nbest": nbest}
    _check_request(tune, ref, rerank, weights, passes)
    if propose and rerank is None:
        raise CesuraError("--propose trains the reranker to add hypotheses; give --rerank too")
    _check_outputs(
        output, weights if tune is not None else None, [hypotheses, tune, rerank, ref, named.values()]
    )
    saved = read_weights(weights) if tune is None and isinstance(weights, str | OsPath) else None
    lists = read_hypotheses(hypotheses, **reading)
    given, report = list(given_columns(lists)), None
    tuning, training = (_with_references(source, ref, reading) for source in (tune, rerank))
    opened = {name: open_model(model, no_prosody) for name, model in named.items()}
    lists, tuning = (own and contenders(own, opened, nbest, beam) for own in (lists, tuning))

    def sheet_of(own: Alternatives, source: Any, used: Mapping[str, Any]) -> Sheet:
        first = next(iter(_paths([source])), None)
        return Sheet(own, used, partial(prepared_batches, own, first, used, audio, language_code(language)))

    if tuning is not None:
        from cesura.tasks.rescore_tuning import tuned, with_reranker

        for name in sorted(set(given).symmetric_difference(own := given_columns(tuning)) - set(opened)):
            log.warning("Only one of the two sets of lists has the score %s, so it is left out", name)
        usable = [name for name in given if name in own]
        reranker, tuning = with_reranker(training, tuning, propose) if training else (None, tuning)
        saved, report = tuned(sheet_of(tuning, tune, opened), opened, usable, reranker, passes)
        if isinstance(weights, str | OsPath):
            write_weights(saved, weights)
    if saved:
        chosen = _matched(saved, opened, given, weights)
        opened = {
            name: model
            for name, model in opened.items()
            if chosen.get(name) or chosen.get(unknown_words(name))
        }
    else:
        chosen = _untuned(lists, opened, given, weights)

    lists = saved.reranker.extend(lists) if saved and saved.reranker else lists
    sheet = sheet_of(lists, hypotheses, opened)
    if saved and saved.reranker and chosen.get(RERANKER):
        sheet.add_reranker(saved.reranker)
    columns = sheet.walked(chosen, passes)
    totals = weighted_sum(columns, chosen)
    kept = {
        name: columns[name] for name in (*opened, *map(unknown_words, opened), RERANKER) if name in columns
    }
    table = lists.hypotheses.with_columns(first_pass=pl.col("score"), **kept)
    changed = int((winners(totals, lists.bounds) != lists.bounds[:-1]).sum())
    result = Rescored(
        lists.utterances,
        table,
        None,
        lists.scale,
        words=lists.words,
        weights=chosen,
        tuning=report,
        changed=changed,
    )
    result = result.rescored(totals)
    if output is not None:
        write_hypotheses(result, output)
    return result


def _check_request(tune: object, ref: object, rerank: object, weights: object, passes: int) -> None:
    if tune is None and (ref is not None or rerank is not None):
        raise CesuraError("--rerank and --ref serve tuning; give --tune too, even if with the same lists")
    if tune is not None and isinstance(weights, Mapping):
        raise CesuraError(
            "--tune sets every weight; leave out --weight, or edit the file of weights afterwards"
        )
    if passes < 1:
        raise CesuraError(f"passes must be at least 1, not {passes}")


def _paths(sources: Iterable[Any]) -> list[Path]:
    groups = (
        each if isinstance(each, Iterable) and not isinstance(each, str) else [each] for each in sources
    )
    return [Path(path) for group in groups for path in group if isinstance(path, str | OsPath)]


def _check_outputs(output: PathLike | None, weights: Any, inputs: list[Any]) -> None:
    """Refuse before the long work what could not be written, or would replace something else."""
    if output is not None:
        check_output(output)
    taken = {path.resolve() for path in _paths(inputs)}
    for target in _paths([output, weights]):
        check_writable(target)
        if target.resolve() in taken and target.suffix:
            raise CesuraError("is named twice in this command; write to another name", target)
        taken.add(target.resolve())
    if weights is not None and Path(weights).is_file() and Path(weights).stat().st_size:
        try:
            read_weights(weights)
        except CesuraError:
            raise CesuraError(
                "holds something other than weights; write them to another name", weights
            ) from None


def _with_references(
    source: Source | None, ref: PathLike | None, reading: dict[str, Any]
) -> Alternatives | None:
    if source is None:
        return None
    lists = read_hypotheses(source, **reading)
    if ref is not None and lists.utterances["ref"].has_nulls():
        lists = with_references(lists, ref)
    if (missing := lists.utterances.filter(pl.col("ref").is_null())).height:
        fault = f"has no reference for {missing.height:,} utterance(s), such as {missing['id'][0]}"
        raise CesuraError(f"{fault}; give each a 'ref', or a file of them with --ref", *_paths([source])[:1])
    return lists


def _matched(saved: SavedWeights, models: Mapping[str, Any], given: list[str], path: Any) -> dict[str, float]:
    """The saved weights under today's names. Models that were renamed are matched in order."""
    weights, kinds = {FIRST_PASS: 1.0} | saved.weights, {name: model.kind for name, model in models.items()}
    if set(saved.models) != set(kinds) and list(saved.models.values()) == list(kinds.values()):
        log.warning(
            "The weights were tuned for %s; using them for %s", ", ".join(saved.models), ", ".join(kinds)
        )
        names = dict(zip(saved.models, kinds, strict=True))
        names |= {unknown_words(old): unknown_words(new) for old, new in names.items()}
        weights = {names.get(name, name): weight for name, weight in weights.items()}
    known = {*given, *models, *map(unknown_words, models), *[RERANKER] * bool(saved.reranker)}
    if lacking := [name for name, weight in weights.items() if weight and name not in known]:
        remedy = "give it with --model or as a column of the lists, or tune again"
        raise CesuraError(f"has a weight for {lacking[0]}, which is not here; {remedy}", path)
    if unweighted := [name for name in models if name not in weights]:
        raise CesuraError(f"has no weight for the model {unweighted[0]}; leave it out, or tune again", path)
    return weights


def _untuned(
    lists: Alternatives, models: Mapping[str, Any], given: list[str], wanted: Any
) -> dict[str, float]:
    wanted = {name: float(weight) for name, weight in (wanted or {}).items()}
    check_weights(wanted)
    known = [*given, *models, *map(unknown_words, models)]
    if strange := [name for name in wanted if name not in known]:
        raise CesuraError(f"there is no score {strange[0]!r} to weigh; choose from {', '.join(known)}")
    if not wanted and not models:
        raise CesuraError("there is nothing to rescore with; give --model, --tune, --weights or --weight")
    if not wanted:
        log.info("Using default weights; --tune with some references does better")
    return (
        default_weights({name: models[name] for name in models if name not in wanted}, lists.scale) | wanted
    )
