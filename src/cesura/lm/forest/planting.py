"""Fitting a `Ladder`: counting each order, and growing its trees side by side."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cesura.lm.forest.exchange import HISTORY, TARGET, U
from cesura.lm.forest.growing import Nursery
from cesura.lm.forest.ladder import Ladder
from cesura.lm.forest.stage import Stage, Tree, distinct, keys_of
from cesura.runtime.arrays import Bools, Ints
from cesura.runtime.threads import parallel_map

Text = tuple[Ints, Ints]  # histories, a row for each position, and the target after each
_DEAF_EVERY = 3  # Such trees ask about the context alone, so that its counts are not always split up.


@dataclass(frozen=True)
class Rung:
    """The plan of one order."""

    context: list[int]  # the positions of its n-gram
    others: Sequence[int] = ()  # what else its trees may ask about
    trees: int = 0


def fit_ladder(
    rungs: Sequence[Rung], possible: Bools, train: Text, held: Text, seed: int, *, add_held: bool
) -> Ladder:
    """From the lowest order up. With `add_held`, the held-out text joins the counts once the trees stand."""
    stages: list[Stage] = []
    for rung, stage in zip(rungs, _counted(rungs, train, len(possible)), strict=True):
        if rung.trees and stage.positions:
            seeds = np.random.default_rng([seed, len(stages)]).integers(1 << 62, size=rung.trees)
            stage = replace(stage, trees=_grown(stage, Ladder(stages, possible), held, seeds))
        stages.append(stage)
    if add_held:
        both = _counted(rungs, (np.hstack([train[0], held[0]]), np.append(train[1], held[1])), len(possible))
        stages = [new.with_trees_of(old) for new, old in zip(both, stages, strict=True)]
    return Ladder(stages, possible)


def _counted(rungs: Sequence[Rung], text: Text, width: int) -> list[Stage]:
    """As in Kneser-Ney, a lower order counts an event once for each longer context in which it came."""

    def counted(index: int) -> Stage:
        (histories, targets), rung = text, rungs[index]
        positions = [*rung.context, *rung.others]
        if index + 1 < len(rungs):
            longer = histories[sorted({*positions, *rungs[index + 1].context})]
            rows = distinct(keys_of([*longer, targets], len(targets)))[0]
            histories, targets = histories[:, rows], targets[rows]
        return Stage.count(histories, targets, positions, len(rung.context), width)

    return list(parallel_map(counted, range(len(rungs))))


def _grown(stage: Stage, lower: Ladder, held: Text, seeds: Ints) -> list[Tree]:
    nursery, everything = _nursery(stage, lower, held), np.arange(len(stage.positions))

    def grown(index: int) -> Tree:
        deaf = stage.exact and index % _DEAF_EVERY == _DEAF_EVERY - 1
        questions, leaves = nursery.grow(everything[: stage.exact] if deaf else everything, int(seeds[index]))
        return questions, leaves[stage.starts[:-1]].astype(np.min_scalar_type(len(questions) + 1))

    return list(parallel_map(grown, range(len(seeds)), f"Trees of order {stage.exact + 1}"))


def _nursery(stage: Stage, lower: Ladder, held: Text) -> Nursery:
    histories = np.repeat(stage.histories, np.diff(stage.starts), axis=1)
    events = np.ascontiguousarray(np.column_stack([stage.pairs, histories.T]))
    keys = (values.astype(np.int64) * stage.width + events[:, TARGET] for values in histories)
    orders = np.array([np.argsort(each, kind="stable").astype(U) for each in keys])
    queries, wanted = held[0], held[1][:, None]
    rows = np.ones((len(wanted), HISTORY + len(stage.positions)), U)
    rows[:, TARGET], rows[:, HISTORY:] = held[1], queries[stage.positions].T
    whole = replace(lower, stages=[*lower.stages, stage])
    below, full = (each.probabilities(queries, wanted)[:, 0].astype(float) for each in (lower, whole))
    x = np.arange(stage.pairs[:, 1].sum() + 1.0)
    limit = max(stage.width, int(histories.max()), int(rows.max())) + 1
    return Nursery(events, orders, rows, below, np.log(full), stage.discounts, x * np.log(x.clip(1)), limit)
