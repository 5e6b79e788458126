"""Rescoring weights as JSON, with the reranker if there is one."""

from dataclasses import dataclass, field
from math import isfinite
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from cesura.formats.parsing.json_text import laid_out, load_json
from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike, atomic_path

if TYPE_CHECKING:
    from cesura.rescoring.reranker import Reranker

VERSION = 1
_LARGEST = 1e12


@dataclass(frozen=True)
class SavedWeights:
    weights: dict[str, float]
    models: dict[str, str] = field(default_factory=dict)  # each one's name and kind, in order
    reranker: "Reranker | None" = None


class _Reranker(msgspec.Struct):
    proposes: bool
    unit: float
    hashes: list[int]
    weights: list[float]
    types: list[str]
    rarities: list[float]
    references: list[str]
    profiles: tuple[list[float], list[int], list[int]]  # compressed rows: values, columns, bounds


class _File(msgspec.Struct, kw_only=True, omit_defaults=True):
    version: int = 0  # 0: written by hand
    weights: dict[str, float]
    models: dict[str, str] = {}
    reranker: _Reranker | None = None


def write_weights(saved: SavedWeights, path: PathLike) -> None:
    """The weights come first, a line each, to be read and edited. The reranker takes one long last line."""
    head = _File(version=VERSION, weights=saved.weights, models=saved.models)
    content = msgspec.json.format(msgspec.json.encode(head))
    if reranker := saved.reranker:
        examples, profiles = reranker.examples, reranker.examples.profiles
        stored = _Reranker(
            reranker.proposes,
            reranker.unit,
            reranker.hashes.tolist(),
            reranker.weights.tolist(),
            examples.types,
            examples.rarities.tolist(),
            examples.references,
            (
                profiles.data.astype(float).round(4).tolist(),
                profiles.indices.tolist(),
                profiles.indptr.tolist(),
            ),
        )
        content = content[:-2] + b',\n  "reranker": ' + msgspec.json.encode(stored) + b"\n}"
    with atomic_path(path) as draft:
        draft.write_bytes(content + b"\n")


def read_weights(path: PathLike) -> SavedWeights:
    if not Path(path).is_file():
        raise CesuraError("is not a file of weights; write one with --tune", path)
    value: Any = load_json(path)
    if isinstance(value, dict) and isinstance(value.get("version"), int) and value["version"] > VERSION:
        raise CesuraError(f"has format version {value['version']}; upgrade Cesura to open it", path)
    stored = laid_out(value, _File, "files of weights", path)
    check_weights(stored.weights, path)
    try:
        return SavedWeights(stored.weights, stored.models, stored.reranker and _reranker(stored.reranker))
    except (OverflowError, ValueError) as error:
        raise CesuraError(f"has a damaged reranker ({error}); copy it or tune again", path) from error


def check_weights(weights: dict[str, float], path: PathLike | None = None) -> None:
    for name, weight in weights.items():
        if not (isfinite(weight) and abs(weight) < _LARGEST):
            raise CesuraError(f"the weight of {name} is {weight}; give an ordinary number", path)


def _reranker(stored: _Reranker) -> "Reranker":
    from scipy import sparse

    from cesura.rescoring.neighbours import Examples
    from cesura.rescoring.reranker import DENSE, Reranker

    hashes, weights, rarities = (
        np.array(stored.hashes, np.uint64),
        np.array(stored.weights),
        np.array(stored.rarities),
    )
    shape = len(stored.references), 2 * len(stored.types) + 2
    profiles = sparse.csr_array(stored.profiles, shape, np.float32)
    profiles.check_format(full_check=True)
    sound = (
        stored.references
        and 0 < stored.unit < np.inf
        and (len(weights), len(rarities)) == (DENSE + len(hashes), shape[1])
        and (np.abs(np.append(weights, rarities)) < _LARGEST).all()
        and (profiles.power(2).sum(axis=1) < 2).all()
        and (hashes[1:] > hashes[:-1]).all()
        and (hashes < 2**63).all()
    )
    if not sound:
        raise ValueError("its arrays do not fit together")
    examples = Examples(stored.types, rarities, profiles, stored.references)
    return Reranker(stored.unit, examples, hashes, weights, stored.proposes)
