"""The weights that `rescore` applies: saved ones under today's names, or defaults and the user's own."""

from collections.abc import Mapping
from typing import Any

from cesura.formats.weights import SavedWeights, check_weights
from cesura.hypotheses.alternatives import Alternatives
from cesura.rescoring.weights import FIRST_PASS, RERANKER, default_weights, unknown_words
from cesura.runtime.errors import CesuraError
from cesura.runtime.progress import log


def matched_weights(
    saved: SavedWeights, models: Mapping[str, Any], given: list[str], path: Any
) -> dict[str, float]:
    """A model that was renamed is recognised by its kind, where that leaves no doubt."""
    weights, kinds = {FIRST_PASS: 1.0} | saved.weights, {name: model.kind for name, model in models.items()}
    for name, kind in kinds.items():
        if saved.models.get(name, kind) != kind:
            fault = f"was tuned for a model {name} of the kind {saved.models[name]}, and not {kind}"
            raise CesuraError(f"{fault}; give that model, or tune again", path)
        gone = [old for old, was in saved.models.items() if was == kind and old not in kinds]
        come = [new for new in kinds if kinds[new] == kind and new not in saved.models]
        if len(gone) == 1 and come == [name]:
            log.warning("The weights were tuned for %s; using them for %s", gone[0], name)
            names = {gone[0]: name, unknown_words(gone[0]): unknown_words(name)}
            weights = {names.get(key, key): weight for key, weight in weights.items()}
    known = {*given, *models, *map(unknown_words, models), *[RERANKER] * bool(saved.reranker)}
    if lacking := [name for name, weight in weights.items() if weight and name not in known]:
        remedy = "give it with --model or as a column of the lists, or tune again"
        raise CesuraError(f"has a weight for {lacking[0]}, which is not here; {remedy}", path)
    if unweighted := [name for name in models if name not in weights]:
        raise CesuraError(f"has no weight for the model {unweighted[0]}; leave it out, or tune again", path)
    return weights


def untuned_weights(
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
    others = {name: model for name, model in models.items() if name not in wanted}
    return default_weights(others, lists.scale) | wanted
