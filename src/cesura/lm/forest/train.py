"""Training each form of forest: which positions each order sees, and on what text."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import ceil

import numpy as np

from cesura.corpus.table import Corpus
from cesura.corpus.vocabulary import Vocabulary
from cesura.lm.forest.breaks import Breaks
from cesura.lm.forest.given import Given, Positions, names
from cesura.lm.forest.joint import MOST_STATES, TUPLES, Joint, known_breaks, possible_targets
from cesura.lm.forest.model import ForestModel
from cesura.lm.forest.planting import Rung, Text, fit_ladder
from cesura.lm.forest.settings import Settings
from cesura.lm.ngram.recipe import Recipe
from cesura.lm.ngram.train import fit_ids
from cesura.lm.ratios.bins import quantile_edges
from cesura.lm.steps import Steps
from cesura.prosody.layout import Layout
from cesura.prosody.measure import measure
from cesura.runtime.errors import CesuraError

Split = tuple[Steps, Corpus]
_FEWER_FOR_BREAKS = 5  # A dozen targets need fewer trees than a vocabulary does.


def fit_forest(
    train: Corpus,
    dev: Corpus,
    vocabulary: Vocabulary,
    settings: Settings,
    breaks: Breaks | None,
    layout: Layout,
) -> ForestModel:
    """Trees grow on `train` and are pruned on `dev`. The reference trigram counts what their leaves count."""
    splits = [(Steps(vocabulary.encode(corpus), corpus.bounds), corpus) for corpus in (train, dev)]
    (own, _), (held, _) = splits
    ids, bounds = own.ids, own.bounds
    if settings.add_dev:
        ids, bounds = np.append(ids, held.ids), np.append(bounds, len(ids) + held.bounds[1:])
    trigram = fit_ids(ids, bounds, vocabulary, Recipe())
    notes = {"order": settings.order, "joint": settings.joint, "masked": list(settings.mask)}
    if breaks:
        breaks, source = breaks.fitted(train, own.ids), "classifier" if breaks.classifier else "labels"
        notes |= {"break_levels": breaks.levels, "breaks_from": source}
    if breaks and settings.joint:
        return ForestModel(_fit_joint(splits, len(vocabulary), settings, breaks), trigram, notes)
    edges = [quantile_edges(values, settings.bins) for values in measure(train, layout).T]
    table = np.array(edges, np.float32).reshape(len(layout), settings.bins - 1)
    positions = Positions(settings.order - 1, breaks, layout, table)
    kept = settings.kept(positions.names)
    rungs = _word_rungs(kept, positions.reach, bool(breaks), settings.trees)
    grown, pruned = (positions.text(*split) for split in splits)
    ladder = fit_ladder(
        rungs, positions.possible(len(vocabulary)), grown, pruned, settings.seed, add_held=settings.add_dev
    )
    notes["positions"] = [positions.names[index] for index in kept]
    return ForestModel(Given(positions, ladder, trigram), trigram, notes)


def _rungs(
    context: list[int], trees: int, others: Sequence[int] = (), nearer: Sequence[int] = ()
) -> list[Rung]:
    """Every order of the n-gram. The highest has the trees, and the one below it half as many of its own."""
    rungs = [Rung(context[:length]) for length in range(len(context))]
    if rungs:
        rungs[-1] = replace(rungs[-1], others=nearer, trees=trees // 2)
    return [*rungs, Rung(context, others, trees)]


def _word_rungs(kept: list[int], reach: int, has_breaks: bool, trees: int) -> list[Rung]:
    """The n-gram is of the words. Below the highest order, trees ask about the nearer breaks too."""
    others = [index for index in kept if index >= reach and trees]
    nearer = [index for index in others if has_breaks and index < max(2 * reach - 1, reach + 1)]
    return _rungs([index for index in kept if index < reach], trees, others, nearer)


def _fit_joint(splits: list[Split], words: int, settings: Settings, breaks: Breaks) -> Joint:
    reach, levels, trees = settings.order - 1, breaks.levels, settings.trees
    if levels**reach > MOST_STATES:
        fault = f"summing out {reach} breaks of {levels} levels takes over {MOST_STATES} states"
        raise CesuraError(f"{fault}; lower --order or --breaks")

    def texts(steps: Steps, corpus: Corpus) -> list[Text]:
        after = known_breaks(breaks, steps, corpus)
        said, paused = steps.words(reach), steps.earlier(after, reach, 0)
        if settings.joint == TUPLES:
            return [(said * levels + paused, steps.targets * levels + after)]
        histories = np.vstack([said, paused, steps.targets])
        return [(histories[:-1], steps.targets), (histories[:, steps.places], after[steps.places])]

    if settings.joint == TUPLES:
        plans = [_rungs(settings.kept(names("tuple", reach)), trees)]
    else:
        kept = settings.kept([*names("word", reach), *names("break", reach)])
        own_word = 2 * reach  # the position that only the ladder of breaks has
        if trees:
            fewer = ceil(trees / _FEWER_FOR_BREAKS)
            plans = [_word_rungs(kept, reach, True, trees), _rungs([own_word], fewer, kept)]
        else:  # Kneser-Ney forgets the farthest first: a break before the word that it follows.
            by_distance = sorted(kept, key=lambda index: (index % reach, index))
            plans = [_rungs(by_distance, 0), _rungs([own_word, *by_distance], 0)]
    fit = partial(fit_ladder, seed=settings.seed, add_held=settings.add_dev)
    possible = possible_targets(str(settings.joint), words, levels)
    return Joint(breaks, reach, list(map(fit, plans, possible, *(texts(*split) for split in splits))))
