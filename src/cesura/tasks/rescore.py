"""`rescore`: a better transcript from a recogniser's alternatives."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from os import PathLike as OsPath
from pathlib import Path
from typing import Any

import polars as pl

from cesura.corpus.spelling import language_code
from cesura.formats.weights import read_weights, write_weights
from cesura.hypotheses.alternatives import Alternatives
from cesura.rescoring.lists import winners
from cesura.rescoring.scoring import given_columns
from cesura.rescoring.sheet import Sheet
from cesura.rescoring.weights import OLD_SCORE, RERANKER, unknown_words, weighted_sum
from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike, check_writable
from cesura.runtime.paths import spare_inputs
from cesura.runtime.progress import log
from cesura.tasks.hypotheses import Source, check_output, read_hypotheses, with_references, write_hypotheses
from cesura.tasks.rescore_inputs import (
    Models,
    as_recognised,
    contenders,
    named_models,
    open_model,
    prepared_batches,
)
from cesura.tasks.rescore_weights import matched_weights, untuned_weights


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
    hypotheses, tune, rerank = map(_listed, (hypotheses, tune, rerank))
    _check_request(tune, ref, rerank, propose, weights, passes)
    _check_outputs(
        output, weights if tune is not None else None, [hypotheses, tune, rerank, ref, named.values()]
    )
    saved = read_weights(weights) if tune is None and isinstance(weights, str | OsPath) else None
    lists = as_recognised(read_hypotheses(hypotheses, **reading))
    given, report = list(given_columns(lists)), None
    tuning, training = (_with_references(source, ref, reading) for source in (tune, rerank))
    opened = {name: open_model(model, no_prosody) for name, model in named.items()}
    lists, tuning = contenders(lists, opened, nbest, beam), tuning and contenders(tuning, opened, nbest, beam)

    def sheet_of(own: Alternatives, source: Any, used: Mapping[str, Any]) -> Sheet:
        cut = partial(prepared_batches, own, _first_path(source), used, audio, language_code(language))
        return Sheet(own, used, cut)

    if tuning is not None:
        from cesura.tasks.rescore_tuning import tuned, with_reranker

        for learned, use in ((tuning, "tuned on"), (training, "given to --rerank")):
            if learned and (seen := lists.utterances.join(learned.utterances, on=["id", "ref"]).height):
                log.warning("%d of these utterances are also %s: their errors will look too few", seen, use)
        for name in sorted(set(given).symmetric_difference(own := given_columns(tuning)) - set(opened)):
            log.warning("Only one of the two sets of lists has the score %s, so it is left out", name)
        usable = [name for name in given if name in own]
        reranker, tuning = with_reranker(training, tuning, propose) if training else (None, tuning)
        saved, report = tuned(sheet_of(tuning, tune, opened), opened, usable, reranker, passes)
        if isinstance(weights, str | OsPath):
            write_weights(saved, weights)
    if saved:
        chosen = matched_weights(saved, opened, given, weights)
        opened = {
            name: model
            for name, model in opened.items()
            if chosen.get(name) or chosen.get(unknown_words(name))
        }
    else:
        chosen = untuned_weights(lists, opened, given, weights)

    lists = saved.reranker.extend(lists) if saved and saved.reranker else lists
    sheet = sheet_of(lists, hypotheses, opened)
    if saved and saved.reranker and chosen.get(RERANKER):
        sheet.add_reranker(saved.reranker)
    columns = sheet.walked(chosen, passes)
    totals = weighted_sum(columns, chosen)
    kept = {
        name: columns[name] for name in (*opened, *map(unknown_words, opened), RERANKER) if name in columns
    }
    table = lists.hypotheses.with_columns(pl.col("score").alias(OLD_SCORE), **kept)
    changed = int((winners(totals, lists.bounds) != lists.bounds[:-1]).sum())
    ranked = replace(lists, hypotheses=table).rescored(totals)
    facts: dict[str, Any] = {"weights": chosen, "tuning": report, "changed": changed}
    result = Rescored(ranked.utterances, ranked.hypotheses, scale=ranked.scale, words=ranked.words, **facts)
    if output is not None:
        write_hypotheses(result, output)
    return result


def _check_request(
    tune: object, ref: object, rerank: object, propose: bool, weights: object, passes: int
) -> None:
    if propose and rerank is None:
        raise CesuraError("--propose trains the reranker to add hypotheses; give --rerank too")
    if tune is None and (ref is not None or rerank is not None):
        raise CesuraError("--rerank and --ref serve tuning; give --tune too, even if with the same lists")
    if tune is not None and isinstance(weights, Mapping):
        raise CesuraError(
            "--tune sets every weight; leave out --weight, or edit the file of weights afterwards"
        )
    if passes < 1:
        raise CesuraError(f"passes must be at least 1, not {passes}")


def _listed(source: Any) -> Any:
    return list(source) if isinstance(source, Iterator) else source


def _paths(sources: Iterable[Any]) -> list[Path]:
    groups = (
        each if isinstance(each, Iterable) and not isinstance(each, str) else [each] for each in sources
    )
    return [Path(path) for group in groups for path in group if isinstance(path, str | OsPath)]


def _first_path(source: Any) -> Path | None:
    return next(iter(_paths([source])), None)


def _check_outputs(output: PathLike | None, weights: Any, inputs: list[Any]) -> None:
    """Refuse before the long work what could not be written, or would replace something else."""
    if output is not None:
        check_output(output)
    targets = _paths([output, weights])
    for target in targets:
        check_writable(target)
    spare_inputs(_paths(inputs), targets)
    if len({target.resolve() for target in targets}) < len(targets):
        raise CesuraError("is named for both the output and the weights; give each its own name", output)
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
    lists = as_recognised(read_hypotheses(source, **reading))
    if ref is not None and lists.utterances["ref"].has_nulls():
        lists = with_references(lists, ref)
    if (missing := lists.utterances.filter(pl.col("ref").is_null())).height:
        fault = f"has no reference for {missing.height:,} utterance(s), such as {missing['id'][0]}"
        raise CesuraError(f"{fault}; give each a 'ref', or a file of them with --ref", _first_path(source))
    return lists
