"""An n-gram over phrases, unfolded into an equal back-off model that reads one token at a time.

Each token is marked as standing ALONE, or as the FIRST, a MIDDLE or the LAST of a phrase, so a marked text is
one segmentation. A token's probability is the share of its phrase's beginning that goes on so.
"""

from collections.abc import Sequence

import numpy as np

from cesura.lm.ngram.states import Machine
from cesura.lm.ngram.trie import ABSENT, NEVER, Trie
from cesura.runtime.arrays import Ints
from cesura.runtime.ragged import runs

ALONE, FIRST, MIDDLE, LAST = range(4)
Phrase = tuple[int, ...]


def unfold(units: Trie, phrases: Sequence[Phrase]) -> tuple[Trie, Ints]:
    """The marked model, and for each token and mark its entry there, or ABSENT.

    The ids of `units` are the tokens and then the phrases. A token that is ALONE keeps its id.
    """
    entries, (parents, labels, depths), paths, sizes = _prefixes(units.starts[1] - len(phrases), phrases)
    machine, count = Machine(units), len(labels)
    orders = range(2, units.order + 1)
    contexts = np.concatenate([np.full(units.starts[1], ABSENT), *map(units.contexts, orders)])
    weights = np.exp(np.pad(units.backoffs, (0, len(contexts) - len(units.backoffs) + 1)), dtype=float)
    shorter = np.concatenate([np.full(units.starts[1], -np.inf), *(machine.shortened(n)[0] for n in orders)])
    own = np.maximum(np.exp(units.logprobs, dtype=float) - weights[contexts] * np.exp(shorter), 0)

    # A node is a context and the beginning of a unit. Its mass is the probability of all that begin so.
    lengths = sizes[units.words]
    steps = paths[runs((np.cumsum(sizes) - sizes)[units.words], lengths)]
    keys, nodes = np.unique(np.repeat(contexts + 1, lengths) * count + steps, return_inverse=True)
    context, prefix, finals = keys // count - 1, keys % count, nodes[np.cumsum(lengths) - 1]
    mass, borrowed = np.bincount(nodes, np.repeat(own, lengths)).astype(float), np.zeros(len(keys))
    depth = depths[prefix]
    for order in range(1, units.order):
        level = slice(*np.searchsorted(context, units.starts[order - 1 : order + 1]))
        before = context[level]
        lower = np.searchsorted(keys, (machine.links[before] + np.int64(1)) * count + prefix[level])
        borrowed[level] = weights[before] * mass[lower]
        mass[level] += borrowed[level]
        depth[level] += depth[finals[before]]
    inside = parents[prefix] != ABSENT
    parent = np.where(inside, np.searchsorted(keys, keys - prefix + parents[prefix]), finals[context])
    with np.errstate(divide="ignore", invalid="ignore"):
        logprobs = np.fmax(np.log(mass / np.where(inside, mass[parent], 1)), NEVER)
        backoffs = np.fmax(np.log(borrowed / mass), NEVER)
        backoffs[finals] = np.log(weights[:-1])

    size, label = int(entries.max()) + 1, labels[prefix]
    first = np.flatnonzero(depth == 1)
    words, scores, leftovers, fan_outs = [np.arange(size)], [np.full(size, NEVER)], [np.zeros(size)], []
    scores[0][label[first]], leftovers[0][label[first]] = logprobs[first], backoffs[first]
    places = label.copy()  # each node's number within its level
    for length in range(2, depth.max() + 1):
        members = np.flatnonzero(depth == length)
        members = members[np.argsort(places[parent[members]] * size + label[members])]
        fan_outs.append(np.bincount(places[parent[members]], minlength=len(words[-1])))
        places[members] = np.arange(len(members))
        for column, values in ((words, label), (scores, logprobs), (leftovers, backoffs)):
            column.append(values[members])
    return Trie.from_levels(words, scores, leftovers[:-1], fan_outs), entries


def _prefixes(tokens: int, phrases: Sequence[Phrase]) -> tuple[Ints, Ints, Ints, Ints]:
    """The entries; each prefix's parent, entry and length; and all units' prefixes, with their number."""
    marked: dict[tuple[int, int], int] = {}
    prefixes: dict[tuple[int, int, int], int] = {}
    paths = []
    for phrase in phrases:
        prefix, marks = ABSENT, [FIRST, *[MIDDLE] * (len(phrase) - 2), LAST]
        for length, pair in enumerate(zip(phrase, marks, strict=True), 1):
            entry = marked.setdefault(pair, tokens + len(marked))
            prefix = prefixes.setdefault((prefix, entry, length), tokens + len(prefixes))
            paths.append(prefix)
    alone = np.arange(tokens)
    entries = np.full((tokens, 4), ABSENT)
    entries[:, ALONE] = alone
    entries[tuple(np.array(list(marked), int).reshape(-1, 2).T)] = list(marked.values())
    table = np.hstack([np.broadcast_arrays(ABSENT, alone, 1), np.array(list(prefixes), int).reshape(-1, 3).T])
    sizes = np.array([*[1] * tokens, *map(len, phrases)])
    return entries, table, np.append(alone, np.array(paths, int)), sizes
