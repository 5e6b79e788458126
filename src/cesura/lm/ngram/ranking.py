"""`Vocabulary.most_frequent` for streamed text, whose words exist only as bytes."""

import numpy as np

from cesura.corpus.lexicon import Tokens
from cesura.corpus.vocabulary import MARKERS, UNKNOWN, Vocabulary
from cesura.lm.ngram.groups import sort_groups
from cesura.runtime.arrays import Ints
from cesura.runtime.kernels import kernel
from cesura.runtime.octets import AHEAD, load_eight, prefetch, store_eight

_BYTES_PER_ROUND = 4


def most_frequent(words: Tokens, counts: Ints, size: int | None, min_count: int) -> tuple[Vocabulary, Ints]:
    """The vocabulary, and each word's id in it. The words start with the markers."""
    markers = np.arange(len(MARKERS))
    ranked = _alphabetical(words, np.flatnonzero(counts >= min_count))
    ranked = ranked[ranked >= len(MARKERS)]
    keys = -counts[ranked].astype(np.int64) << 32 | np.arange(len(ranked))
    chosen = np.append(markers, ranked[np.sort(keys)[:size] & 0xFFFFFFFF])
    ids = np.full(len(counts), UNKNOWN, np.int32)
    ids[chosen] = np.arange(len(chosen))
    joined = np.empty(len(words.text), np.uint8)
    length = _join(words.text, words.starts[chosen], words.lengths[chosen], joined)
    return Vocabulary.from_array(joined[: length - 1]), ids


def _alphabetical(words: Tokens, indices: Ints) -> Ints:
    """Sorts a few bytes at a time, going on where words still tie. UTF-8 sorts as its characters do."""
    tied, sizes, depth = np.arange(len(indices)), np.array([len(indices)], np.int32), 0
    while len(tied):
        keys = indices[tied]
        _prefix_keys(words.text, words.starts, words.lengths, depth, keys)
        sort_groups(keys, sizes)
        indices[tied] = keys & 0x0FFFFFFF
        opens = np.diff(keys >> 28, prepend=-1) != 0
        opens[np.cumsum(sizes) - sizes] = True
        sizes = np.diff(np.flatnonzero(opens), append=len(keys)).astype(np.int32)
        tied, sizes, depth = tied[np.repeat(sizes > 1, sizes)], sizes[sizes > 1], depth + _BYTES_PER_ROUND
    return indices


@kernel
def _prefix_keys(text: np.ndarray, starts: Ints, lengths: Ints, depth: int, keys: Ints) -> None:
    """Above each index, puts its word's next bytes and how many of those it has."""
    for entry in range(len(keys)):
        left = min(lengths[keys[entry]] - depth, _BYTES_PER_ROUND)
        eight, prefix = np.int64(load_eight(text, starts[keys[entry]] + depth)), 0
        for byte in range(_BYTES_PER_ROUND):
            prefix = prefix << 8 | (int(eight) >> 8 * byte & 0xFF) * (byte < left)
        keys[entry] |= (prefix << 3 | left) << 28


@kernel
def _join(text: np.ndarray, starts: Ints, lengths: Ints, joined: np.ndarray) -> int:
    size = 0
    for word in range(len(starts)):
        prefetch(text, starts[min(word + AHEAD, len(starts) - 1)])
        for offset in range(0, lengths[word] + 1, 8):
            store_eight(joined, size + offset, load_eight(text, starts[word] + offset))
        size += lengths[word] + 1
    return size
