"""Confusion networks as JSON Lines, as in DSTC 2."""

from collections.abc import Iterable, Iterator
from math import nan
from pathlib import Path
from typing import Any

import msgspec

from cesura.formats.alternatives.nbest import Utterance
from cesura.formats.parsing.json_lines import converted, objects, record_blocks
from cesura.hypotheses.graph import Slot, of_slots
from cesura.hypotheses.lattice import Lattice
from cesura.runtime.errors import CesuraError
from cesura.runtime.files import PathLike, atomic_path

_WANTED = "an object with 'id' and 'cnet', a list of [start, end, [[word, log posterior], ...]]"
_ROUNDING = 0.01


class _Network(Utterance, kw_only=True, gc=False):
    cnet: list[tuple[float | None, float | None, list[tuple[str, float]]]]


def read_networks(path: Path, encoding: str | None) -> Iterator[tuple[dict[str, Any], Lattice]]:
    for first_line, block in record_blocks(path, encoding):
        for line, value in objects(block, path, first_line):
            record = msgspec.structs.asdict(converted(value, _Network, _WANTED, path, line))
            slots = [(_time(start), _time(end), rivals) for start, end, rivals in record.pop("cnet")]
            try:
                lattice = of_slots(slots)
            except CesuraError as error:
                raise CesuraError(str(error), path, line) from None
            if lattice.acoustic.max() > _ROUNDING:
                raise CesuraError(
                    "has a log posterior above 0; give natural logs, not probabilities", path, line
                )
            yield record, lattice


def write_networks(networks: Iterable[tuple[dict[str, Any], list[Slot]]], path: PathLike) -> None:
    with atomic_path(path) as draft, draft.open("wb") as file:
        for utterance, slots in networks:
            cnet = [
                (
                    round(start, 3),
                    round(end, 3),
                    [(word or "!null", round(score, 4)) for word, score in rivals],
                )
                for start, end, rivals in slots
            ]
            known = {key: value for key, value in utterance.items() if value is not None}
            file.write(msgspec.json.encode(known | {"cnet": cnet}) + b"\n")


def _time(value: float | None) -> float:
    return nan if value is None else value
