"""From arcs as a file lists them to a checked lattice."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from cesura.hypotheses.lattice import NO_WORD, Lattice
from cesura.runtime.arrays import Floats, Ints, Seconds
from cesura.runtime.errors import CesuraError
from cesura.runtime.kernels import kernel
from cesura.runtime.ragged import bounds_of, owners_of

# What recognisers write on an arc that carries no word, in lower case.
_NO_WORDS = frozenset({
    "", "!null", "<eps>", "*delete*", "-pau-", "<s>", "</s>", "!enter", "!exit", "!sent_start", "!sent_end",
    "sent_start", "sent_end", "sent-start", "sent-end", "<sil>", "!sil",
})  # fmt: skip
_MEND = "remove it, or write the lattice again"
Slot = tuple[Seconds, Seconds, Sequence[tuple[str, float]]]  # with each word's log posterior


def is_word(token: str) -> bool:
    return token.lower() not in _NO_WORDS


def labelled(tokens: Sequence[str]) -> tuple[Ints, tuple[str, ...]]:
    """A label for each token, and the words that the labels index."""
    places = dict.fromkeys(tokens, NO_WORD)
    words = tuple(filter(is_word, places))
    places.update(zip(words, range(len(words)), strict=True))
    return np.fromiter(map(places.__getitem__, tokens), np.int64, len(tokens)), words


def sorted_nodes(names: Ints, sources: Ints, targets: Ints, start: int | None, end: int | None) -> Ints:
    """Each node's number in a `Lattice`. Messages call node i `names[i]`; the other arguments are indices."""
    nodes = len(names)
    entering, leaving = (np.bincount(ends, minlength=nodes) for ends in (targets, sources))
    by_source, order = np.argsort(sources, kind="stable"), np.empty(nodes, np.int64)
    waiting = entering.copy()
    if _sort(bounds_of(leaving), targets[by_source], waiting, order) < nodes:
        stuck = waiting[sources] > 0
        before = dict(zip(targets[stuck].tolist(), sources[stuck].tolist(), strict=True))
        node = next(iter(before))
        for _ in before:  # Walking back far enough must end on the cycle itself.
            node = before[node]
        raise CesuraError(f"has a cycle through node {names[node]}; remove the arc that leads back")
    for counts, allowed, fault in ((entering, start, "no arc enters"), (leaving, end, "no arc leaves")):
        loose = np.flatnonzero(counts == 0).tolist()
        if allowed is None and len(loose) > 1:
            which = f"{fault} either node {names[loose[0]]} or node {names[loose[1]]}"
            raise CesuraError(f"has a dangling node: {which}, and only one can be an end of it; {_MEND}")
        if allowed is not None and (strays := [node for node in loose if node != allowed]):
            raise CesuraError(f"has a dangling node: {fault} node {names[strays[0]]}; {_MEND}")
    numbers = np.empty(nodes, np.int64)
    numbers[order] = np.arange(nodes)
    return numbers


def numbered(
    numbers: Ints,
    times: Floats,
    arcs: Sequence[np.ndarray],
    words: tuple[str, ...],
    weights: tuple[float, float] = (1.0, 0.0),
) -> Lattice:
    """`arcs` holds sources, targets, labels, and acoustic and language scores, before renumbering."""
    order = np.argsort(numbers[arcs[1]], kind="stable")
    sources, targets, labels, acoustic, language = (column[order] for column in arcs)
    moved = np.empty(len(times))
    moved[numbers] = times
    return Lattice(moved, numbers[sources], numbers[targets], labels, words, acoustic, language, *weights)


def of_slots(slots: Sequence[Slot]) -> Lattice:
    """A confusion network as a lattice. A gap in time between slots gets an empty one."""
    times, sizes = [slots[0][0] if slots else np.nan], []
    entries: list[tuple[str, float]] = []
    for start, end, rivals in slots or [(np.nan, np.nan, ())]:
        if start > times[-1]:
            times.append(start)
            sizes.append(1)
            entries.append(("", 0.0))
        possible = [entry for entry in rivals if entry[1] != -np.inf] or [("", 0.0)]
        times.append(max(end, times[-1]))
        sizes.append(len(possible))
        entries += possible
    tokens, scores = zip(*entries, strict=True)
    sources = owners_of(np.array(sizes))
    labels, words = labelled(tokens)
    acoustic, language = np.array(scores, float), np.zeros(len(scores))
    return Lattice(np.array(times, float), sources, sources + 1, labels, words, acoustic, language)


def of_paths(rivals: Iterable[Mapping[str, Any]], scale: float) -> Lattice:
    """Rows of a table of hypotheses as a lattice, whose paths meet only at their ends."""
    arcs: list[tuple[int, int, str, float]] = []
    times, finals = [np.nan], []
    for rival in rivals:
        said, node, score = rival["text"].split(), 0, rival["score"]
        unknown = [np.nan] * len(said)
        starts, ends = rival["starts"] or unknown, rival["ends"] or unknown
        for token, start, end in zip(said, starts, ends, strict=False):
            arcs += [(node, len(times), "", 0.0), (len(times), len(times) + 1, token, 0.0)]
            times += [start, end]
            node = len(times) - 1
        finals.append((node, score))
    arcs += [(node, len(times), "", score) for node, score in finals]
    clock = np.array([*times, np.nan], float)
    clock[0], clock[-1] = np.fmin.reduce(clock), np.fmax.reduce(clock)
    sources, targets, tokens, scores = zip(*arcs, strict=True)
    labels, words = labelled(tokens)
    nodes = np.array(sources), np.array(targets)
    return Lattice(clock, *nodes, labels, words, np.array(scores), np.zeros(len(scores)), 1 / scale)


@kernel
def _sort(bounds: Ints, targets: Ints, waiting: Ints, order: Ints) -> int:
    """Kahn's algorithm. Returns how many nodes it could place."""
    done = found = 0
    for node in range(len(order)):
        if waiting[node] == 0:
            order[found] = node
            found += 1
    while done < found:
        for arc in range(bounds[order[done]], bounds[order[done] + 1]):
            waiting[targets[arc]] -= 1
            if waiting[targets[arc]] == 0:
                order[found] = targets[arc]
                found += 1
        done += 1
    return found
