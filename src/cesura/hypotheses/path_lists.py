"""The best paths of many lattices as one table of hypotheses, with no Python object for a path."""

import numpy as np
import polars as pl

from cesura.hypotheses.lattice import Lattice
from cesura.hypotheses.nbest import HYPOTHESES
from cesura.hypotheses.paths import best_routes
from cesura.runtime.ragged import owners_of
from cesura.runtime.threads import spans

_PATHS_A_BATCH = 1 << 15


def path_lists(lattices: list[Lattice], count: int) -> pl.DataFrame:
    """Noises are left out."""
    batches = spans(len(lattices), max(_PATHS_A_BATCH // count, 1))
    return pl.concat(_batch(lattices[span], span.start, count) for span in batches)


def _batch(lattices: list[Lattice], first: int, count: int) -> pl.DataFrame:
    types: list[str] = []
    paths, words = [], []
    for row, lattice in enumerate(lattices, first):
        routes = best_routes(lattice, count)
        spoken = lattice.keys[routes.arcs] > 0
        said, sizes = routes.arcs[spoken], np.add.reduceat(spoken, routes.firsts, dtype=int)
        paths.append((np.full(len(sizes), row), routes.scores, *routes.parts(lattice), sizes))
        words.append(
            (lattice.labels[said] + len(types), *(lattice.times[ends[said]] for ends in lattice.ends))
        )
        types += lattice.words
    *columns, sizes = map(np.concatenate, zip(*paths, strict=True))
    labels, starts, ends = map(np.concatenate, zip(*words, strict=True))
    owners = pl.Series(owners_of(sizes)).set_sorted()
    texts = pl.Series(types, dtype=pl.String).gather(labels)
    table = pl.DataFrame({"path": owners, "text": texts, "starts": starts.round(6), "ends": ends.round(6)})
    timed = pl.col("untimed").not_().fill_null(True)
    table = table.with_columns(untimed=np.isnan(starts + ends))
    by_path = table.group_by("path").agg("text", "starts", "ends", pl.col("untimed").any())
    return (
        pl.DataFrame(dict(zip(("utterance", "score", "acoustic", "language"), columns, strict=True)))
        .with_columns(path=np.arange(len(sizes)))
        .join(by_path, "path", "left", maintain_order="left")
        .with_columns(
            pl.col("text").list.join(" ").fill_null(""),
            *(pl.when(timed).then(pl.col(key).fill_null([])).alias(key) for key in ("starts", "ends")),
        )
        .select(HYPOTHESES.names())
        .cast(HYPOTHESES)
    )
