"""The kernels against slow, obvious twins."""

from collections import Counter
from dataclasses import replace
from math import log

import numpy as np
import pytest

from cesura.lm.forest.ladder import Ladder
from cesura.lm.forest.planting import Rung, fit_ladder
from cesura.lm.forest.stage import _NGRAM_VOTES

WIDTH = 12
POSSIBLE = np.ones(WIDTH, bool)


def text(seed, size, values=30):
    """The target depends on the classes of both positions' values."""
    generator = np.random.default_rng(seed)
    histories = generator.integers(values, size=(2, size))
    targets = (4 * (histories[0] % 3) + 2 * (histories[1] % 2) + generator.geometric(0.6, size)) % WIDTH
    return histories.astype(np.uint32), targets.astype(np.uint32)


TRAIN, HELD, TEST = text(0, 1500), text(1, 1500), text(2, 200, values=32)


def fitted(trees, **options):
    rungs = [Rung([]), Rung([0]), Rung([0, 1], trees=trees)]
    return fit_ladder(rungs, POSSIBLE, TRAIN, HELD, 0, **{"add_held": False} | options)


def rows_of(*texts):
    return [(tuple(h), t) for histories, targets in texts for h, t in zip(histories.T, targets, strict=True)]


def nodes(stage, tree):
    """Each question's position, first leaf, split and end, and the values on its two sides."""
    questions, leaves = tree
    stack = [(0, len(questions) + 1)]
    for position, split in questions.tolist():
        first, end = stack.pop()
        sides = [(first, split), (split, end)]
        yield (
            position,
            first,
            split,
            end,
            [set(stage.histories[position, (leaves >= a) & (leaves < b)]) for a, b in sides],
        )
        stack += [side for side in sides[::-1] if side[1] - side[0] > 1]


def leaf_of(questions, history):
    span = questions[0][1], questions[0][3]
    for position, first, split, end, (left, right) in questions:
        if (first, end) == span:
            if history[position] not in left | right:
                return None
            span = (first, split) if history[position] in left else (split, end)
    return span[0]


def smoothed(counts, discounts, target, lower):
    spared = sum(discounts[min(count, 3)] for count in counts.values())
    return (counts[target] - discounts[min(counts[target], 3)] + spared * lower) / counts.total()


def side_score(targets):
    counts = Counter(targets)
    return sum(count * log(count) for count in counts.values()) - len(targets) * log(len(targets) or 1)


def test_no_value_gains_by_changing_sides():
    stage = fitted(2).stages[-1]
    for tree in stage.trees:
        questions = list(nodes(stage, tree))
        placed = [(leaf_of(questions, history), history, target) for history, target in rows_of(TRAIN)]
        assert 4 < len(questions) < 100
        for position, first, _, end, (left, right) in questions:
            assert not left & right
            here = [(history[position], target) for leaf, history, target in placed if first <= leaf < end]
            scores = [
                sum(side_score([t for value, t in here if (value in side) == half]) for half in (True, False))
                for side in [left, *(left ^ {value} for value in left | right)]
            ]
            assert scores[0] >= max(scores) - 2e-5


@pytest.mark.parametrize("add_held", [False, True])
def test_the_forest_averages_its_leaves_and_the_ngram(add_held):
    grown, ladder = fitted(3).stages[-1], fitted(3, add_held=add_held)
    stage, counted = ladder.stages[-1], rows_of(TRAIN, HELD) if add_held else rows_of(TRAIN)
    below, full = (
        Ladder(stages, POSSIBLE).probabilities(TEST[0], TEST[1][:, None])[:, 0]
        for stages in (ladder.stages[:-1], [*ladder.stages[:-1], replace(stage, trees=())])
    )
    expected, stops = _NGRAM_VOTES * full, 0
    for tree in grown.trees:
        questions = list(nodes(grown, tree))
        placed = [(leaf_of(questions, history), target) for history, target in counted]
        for index, (history, target) in enumerate(rows_of(TEST)):
            leaf = leaf_of(questions, history)
            counts, stops = Counter(t for own, t in placed if own == leaf), stops + (leaf is None)
            own = full[index] if leaf is None else smoothed(counts, stage.discounts, target, below[index])
            expected[index] += own
    found = ladder.probabilities(TEST[0], TEST[1][:, None])[:, 0]
    assert stops
    assert found == pytest.approx(expected / (3 + _NGRAM_VOTES), rel=1e-5)
    rows = ladder.distributions(TEST[0], np.ones((len(found), 1)))
    assert rows[range(len(found)), TEST[1]] == pytest.approx(found, rel=1e-5)
    assert rows.sum(axis=1) == pytest.approx(1, abs=1e-5)


def test_without_trees_it_is_kneser_ney():
    ladder, events = fitted(0), Counter(rows_of(TRAIN))
    levels = [events]
    for length in (1, 0):
        levels.insert(0, Counter((history[:length], target) for history, target in levels[0]))
    for history, target in rows_of(TEST)[:40]:
        expected = 1 / WIDTH
        for length, (level, stage) in enumerate(zip(levels, ladder.stages, strict=True)):
            if counts := Counter({t: count for (h, t), count in level.items() if h == history[:length]}):
                expected = smoothed(counts, stage.discounts, target, expected)
        assert ladder.probabilities(np.array(history)[:, None], [[target]]).item() == pytest.approx(
            expected, 1e-5
        )


def test_pruning_keeps_only_what_held_out_text_bears_out():
    noise = [
        (histories, np.random.default_rng(0).permutation(targets)) for histories, targets in (TRAIN, HELD)
    ]
    pruned = fit_ladder([Rung([]), Rung([0, 1], trees=5)], POSSIBLE, *noise, 0, add_held=False)
    assert [len(questions) for questions, _ in pruned.stages[-1].trees] == [0] * 5
    scores = [np.log(fitted(trees).probabilities(TEST[0], TEST[1][:, None])).mean() for trees in (0, 20)]
    assert scores[1] > scores[0] + 0.1
