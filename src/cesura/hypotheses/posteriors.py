"""How likely each hypothesis, arc and word is, given all its rivals."""

from collections.abc import Iterator
from math import exp, log1p

import numpy as np
import polars as pl

from cesura.hypotheses.alternatives import Alternatives
from cesura.hypotheses.hypothesis import spoken_form
from cesura.hypotheses.lattice import Lattice
from cesura.runtime.arrays import Bools, Floats, Ints
from cesura.runtime.kernels import kernel
from cesura.runtime.ragged import owners_of
from cesura.runtime.threads import spans

_REACH = 15  # a node's paths may hold this many words more or fewer than their mean
_LATTICES_A_BATCH = 256
_NEGLIGIBLE = 0.01  # of the floor


def list_posteriors(alternatives: Alternatives, scale: float | None = None) -> Floats:
    """Each hypothesis's share of its list."""
    scores, firsts = alternatives.hypotheses["score"].to_numpy(), alternatives.bounds[:-1]
    owners = alternatives.owners
    weights = np.exp((scale or alternatives.scale) * (scores - scores[firsts][owners]))
    return weights / np.add.reduceat(weights, firsts)[owners]


def arc_posteriors(lattice: Lattice, scale: float | None = None) -> Floats:
    """By the forward-backward algorithm, over scores multiplied by `scale`."""
    scores = (scale or lattice.scale) * lattice.scores.astype(float)
    forward, backward = np.full((2, len(lattice.times)), -np.inf)
    forward[0] = backward[-1] = 0
    _sum_paths(*lattice.ends, scores, forward, backward)
    return np.exp(np.minimum(forward[lattice.sources] + scores + backward[lattice.targets] - forward[-1], 0))


def arrivals(lattice: Lattice, posteriors: Floats) -> Floats:
    """Each arc's probability, given that a path reaches its target."""
    weights = np.maximum(posteriors, 1e-300)
    return weights / np.bincount(lattice.targets, weights)[lattice.targets]


def word_posteriors(
    alternatives: Alternatives, floor: float = 1e-3, scale: float | None = None
) -> pl.DataFrame:
    """A position-specific posterior lattice: P(`word` comes after `position` words of `utterance`).

    Summed over positions, they are expected counts. `start` and `end` are the likeliest instance's, or null.
    """
    lattices = alternatives.lattices
    batches = _of_lattices(lattices, floor, scale) if lattices else [_of_lists(alternatives, scale)]
    likeliest = pl.col("start", "end").get(pl.col("posterior").arg_max()).fill_nan(None)
    summed = (
        rows.group_by("utterance", "position", "word", maintain_order=True)
        .agg(pl.col("posterior").sum().clip(upper_bound=1), likeliest)
        .filter(pl.col("posterior") >= floor)
        for rows in batches
    )
    table = pl.concat(summed).cast({"utterance": pl.UInt32, "position": pl.UInt32, "word": pl.String})
    return table.sort(
        "utterance", "position", "posterior", descending=[False, False, True], maintain_order=True
    )


def _of_lists(alternatives: Alternatives, scale: float | None) -> pl.DataFrame:
    words = alternatives.words
    rows = owners_of(words.sizes)
    starts, ends = alternatives.word_times()
    return pl.DataFrame(
        {
            "utterance": alternatives.owners[rows],
            "position": np.arange(len(rows)) - words.bounds[rows],
            "word": pl.Series(words.types, dtype=pl.Enum(words.types)).gather(words.ids),
            "posterior": list_posteriors(alternatives, scale)[rows],
            "start": starts,
            "end": ends,
        }
    )


def _of_lattices(lattices: list[Lattice], floor: float, scale: float | None) -> Iterator[pl.DataFrame]:
    for span in spans(len(lattices), _LATTICES_A_BATCH):
        types: list[str] = []
        columns = []
        for row, lattice in enumerate(lattices[span], span.start):
            arcs, positions, shares = _positions(lattice, arc_posteriors(lattice, scale), _NEGLIGIBLE * floor)
            times = (lattice.times[ends[arcs]] for ends in lattice.ends)
            columns.append(
                (np.full(len(arcs), row), positions, lattice.labels[arcs] + len(types), shares, *times)
            )
            types += map(spoken_form, lattice.words)
        names = ("utterance", "position", "word", "posterior", "start", "end")
        table = pl.DataFrame(dict(zip(names, map(np.concatenate, zip(*columns, strict=True)), strict=True)))
        yield table.with_columns(word=pl.Series(types, dtype=pl.String).gather(table["word"]))


def _positions(lattice: Lattice, posteriors: Floats, least: float) -> tuple[Ints, Ints, Floats]:
    """Arcs, the number of words before each, and the posteriors of these pairs."""
    spoken, nodes = lattice.keys > 0, len(lattice.times)
    means, counts = np.zeros(nodes), np.zeros((nodes, 2 * _REACH + 1))
    counts[0, _REACH] = 1
    _count_words(*lattice.ends, spoken, arrivals(lattice, posteriors), means, counts)
    arcs = np.flatnonzero(spoken & (posteriors > least))
    shares = posteriors[arcs, None] * counts[lattice.sources[arcs]]
    rows, offsets = np.nonzero(shares > least)
    positions = means[lattice.sources[arcs[rows]]].astype(np.int64) + offsets - _REACH
    return arcs[rows], positions, shares[rows, offsets]


@kernel
def _log_add(first: float, second: float) -> float:
    return max(first, second) + log1p(exp(-abs(first - second)))


@kernel
def _sum_paths(sources: Ints, targets: Ints, scores: Floats, forward: Floats, backward: Floats) -> None:
    for arc in range(len(scores)):
        forward[targets[arc]] = _log_add(forward[targets[arc]], forward[sources[arc]] + scores[arc])
    for arc in range(len(scores) - 1, -1, -1):
        backward[sources[arc]] = _log_add(backward[sources[arc]], backward[targets[arc]] + scores[arc])


@kernel
def _count_words(
    sources: Ints, targets: Ints, spoken: Bools, shares: Floats, means: Floats, counts: Floats
) -> None:
    """`counts[node, k]` is the probability of `int(means[node]) + k - _REACH` words before the node."""
    for arc in range(len(shares)):
        means[targets[arc]] += shares[arc] * (means[sources[arc]] + spoken[arc])
    for arc in range(len(shares)):
        shift = int(means[sources[arc]]) + spoken[arc] - int(means[targets[arc]])
        for offset in range(2 * _REACH + 1):
            moved = min(max(offset + shift, 0), 2 * _REACH)
            counts[targets[arc], moved] += shares[arc] * counts[sources[arc], offset]
