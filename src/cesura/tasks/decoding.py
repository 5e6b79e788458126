"""What `lattice` returns."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, islice
from typing import Any

import numpy as np
import polars as pl

from cesura.hypotheses.alternatives import Alternatives
from cesura.hypotheses.consensus import Consensus
from cesura.hypotheses.graph import Slot, of_paths
from cesura.hypotheses.lattice import Lattice
from cesura.hypotheses.nbest import NBestLists
from cesura.hypotheses.oracle import oracle_errors
from cesura.hypotheses.posteriors import word_posteriors
from cesura.metrics.percent import percent
from cesura.runtime.cluster import cluster_map
from cesura.runtime.errors import CesuraError
from cesura.runtime.threads import spans
from cesura.tasks.wer import wer

_UTTERANCES_A_BATCH = 256


@dataclass(frozen=True, eq=False, repr=False)
class Decoding:
    """What `lattice` found. Each of its views is computed when it is asked for."""

    alternatives: Alternatives  # after any pruning and rescoring
    mbr: bool = False
    scale: float | None = None

    @cached_property
    def lattices(self) -> list[Lattice]:
        """N-best lists become lattices whose paths meet only at their ends."""
        lists = self.alternatives
        if lists.lattices:
            return lists.lattices
        rows = lists.hypotheses.select("text", "score", "starts", "ends").iter_rows(named=True)
        return [of_paths(islice(rows, size), lists.scale) for size in np.diff(lists.bounds).tolist()]

    @property
    def texts(self) -> dict[str, str]:
        """Each utterance's chosen words, by its id."""
        chosen = self.best if self.mbr else self.alternatives
        return dict(zip(chosen.utterances["id"].to_list(), chosen.best, strict=True))

    @cached_property
    def best(self) -> NBestLists:
        """One hypothesis for each utterance, with its words' `confidences`. Its score is minus its risk."""
        chosen, confidences = zip(*self._each(partial(_best, self.scale, self.mbr), "Decoding"), strict=True)
        table = NBestLists.of([], ([each] for each in chosen)).hypotheses
        sure = pl.Series("confidences", confidences, pl.List(pl.Float64))
        return NBestLists(self.alternatives.utterances, table.with_columns(sure))

    @property
    def networks(self) -> list[list[Slot]]:
        """For each utterance, slots of a start, an end, and words with log posteriors. No word is ""."""
        return self._each(partial(_slots, self.scale), "Making confusion networks")

    @property
    def posteriors(self) -> pl.DataFrame:
        table = word_posteriors(self.alternatives, scale=self.scale)
        names = self.alternatives.utterances["id"].gather(table["utterance"])
        return table.drop("utterance").insert_column(0, names)

    @property
    def summary(self) -> dict[str, Any]:
        """Sizes; and, given references, the errors of the chosen words and of the oracle."""
        lists, lattices = self.alternatives, self.alternatives.lattices
        result: dict[str, Any] = {"utterances": len(lists)}
        if lattices:
            result |= {"nodes": sum(len(each.times) for each in lattices)}
            result |= {"arcs": sum(len(each.labels) for each in lattices)}
        else:
            result |= {"hypotheses": lists.hypotheses.height}
        references = lists.utterances["ref"]
        if references.has_nulls():
            return result
        scored = wer(references.to_list(), list(self.texts.values()))
        if lattices:
            least = sum(self._each(oracle_errors, "Finding oracle paths", references.to_list()))
        else:
            least = int(np.minimum.reduceat(lists.errors(), lists.bounds[:-1]).sum())
        oracle = percent(least, scored["words"])
        return result | {"words": scored["words"], "wer": scored["wer"], "oracle_wer": oracle}

    def _each(self, function: Any, label: str, *more: list[Any]) -> list[Any]:
        return for_each(function, self.alternatives, label, self.lattices, *more)


def for_each(function: Any, found: Alternatives, label: str, *columns: list[Any]) -> list[Any]:
    rows = list(zip(found.utterances["id"].to_list(), *columns, strict=True))
    batches = [rows[span] for span in spans(len(rows), _UTTERANCES_A_BATCH)]
    return list(chain.from_iterable(cluster_map(partial(_for_batch, function), batches, label)))


def _for_batch(function: Any, rows: Collection[tuple[Any, ...]]) -> list[Any]:
    results = []
    for name, *arguments in rows:
        try:
            results.append(function(*arguments))
        except CesuraError as error:
            raise CesuraError(f"the lattice {name} {error}") from None
    return results


def _best(scale: float | None, improve: bool, lattice: Lattice) -> Any:
    return Consensus.of(lattice, scale, improve=improve).best()


def _slots(scale: float | None, lattice: Lattice) -> list[Slot]:
    return Consensus.of(lattice, scale).slots()
