"""UTF-8 text to word ids, with no Python object for a word."""

from dataclasses import dataclass

import numpy as np

from cesura.runtime.arrays import Ints
from cesura.runtime.kernels import kernel
from cesura.runtime.octets import AHEAD, PADDING, load_eight, lowest_bit, padded, prefetch, store_eight

NOT_LISTED, LINE_END = -1, -2  # in place of an id

_EVERY_BYTE = 0x0101010101010101
_LOW_SEVEN, _HIGH_BITS = np.uint64(0x7F * _EVERY_BYTE), np.uint64(0x80 * _EVERY_BYTE)
_ABOVE_SPACE = np.uint64((0x7F - ord(" ")) * _EVERY_BYTE)
_GATHER_HIGH_BITS = np.uint64(0x0002040810204081)
_MIX_A, _MIX_B = np.uint64(0xFF51AFD7ED558CCD), np.uint64(0xC4CEB9FE1A85EC53)  # MurmurHash3's constants
_ONE, _HASHED = np.uint64(1), np.uint64(1 << 63)


@dataclass(frozen=True)
class Tokens:
    """Stretches of `text` between ASCII white space. One of length 0 marks each line's end."""

    text: np.ndarray
    starts: Ints
    lengths: Ints

    @classmethod
    def split(cls, content: bytes | memoryview) -> "Tokens":
        text = padded(content)
        starts, lengths = np.empty((2, len(content) + 3), np.int32)
        count = _split(text, len(content) + 1, starts, lengths)
        return cls(text, starts[:count], lengths[:count])

    def __getitem__(self, which: slice | np.ndarray) -> "Tokens":
        return Tokens(self.text, self.starts[which], self.lengths[which])

    def keys(self) -> Ints:
        keys = np.empty(len(self.starts), np.uint64)
        _make_keys(self.text, self.starts, self.lengths, keys)
        return keys


class Lexicon:
    """A hash table that numbers words as they first appear.

    A word of up to seven bytes is its own key. A longer one is known by a 63-bit hash, as in KenLM.
    """

    def __init__(self, words: bytes | memoryview = b""):
        self._slots = np.zeros((16, 2), np.uint64)  # key and id
        self._spellings: np.ndarray = np.empty(0, np.uint8)
        self._count = self._bytes = 0
        self.add(Tokens.split(words))

    def __len__(self) -> int:
        return self._count

    @property
    def spellings(self) -> np.ndarray:
        """The words in the order of their ids, with line feeds between."""
        return self._spellings[: max(self._bytes - 1, 0)]

    def tokens(self) -> Tokens:
        """A token for each word, in the order of their ids."""
        return Tokens.split(self.spellings.data)[2 * np.arange(self._count)]

    def find(self, tokens: Tokens) -> Ints:
        ids = np.empty(len(tokens.starts), np.int32)
        _find(self._slots, tokens.keys(), ids)
        return ids

    def add(self, tokens: Tokens, keys: Ints | None = None) -> Ints:
        """The tokens' ids. Their `keys` may have been made beforehand, on another thread."""
        keys = tokens.keys() if keys is None else keys
        ids = np.empty(len(keys), np.int32)
        _find(self._slots, keys, ids)
        new = np.flatnonzero(ids == NOT_LISTED)
        self._reserve(self._count + len(new), self._bytes + len(tokens.text) + PADDING)
        text = (tokens.text, tokens.starts, tokens.lengths)
        filled = (self._count, self._bytes)
        self._count, self._bytes = _insert(self._slots, keys, new, *text, self._spellings, *filled, ids)
        return ids

    def _reserve(self, words: int, size: int) -> None:
        if 2 * words > len(self._slots):
            old, self._slots = self._slots, np.zeros((1 << (2 * words).bit_length(), 2), np.uint64)
            _move(old, self._slots)
        if size > len(self._spellings):
            used, self._spellings = self._spellings[: self._bytes], np.empty(2 * size, np.uint8)
            self._spellings[: self._bytes] = used


@kernel
def _split(text: np.ndarray, size: int, starts: Ints, lengths: Ints) -> int:
    """Marks the bytes up to the space character in a mask of 64, and visits only those."""
    count = start = 0
    for block in range(0, size, 64):
        marks = np.uint64(0)
        for offset in range(0, min(64, size - block), 8):
            eight = load_eight(text, block + offset)
            low = ~(((eight & _LOW_SEVEN) + _ABOVE_SPACE) | eight) & _HIGH_BITS
            marks |= (low * _GATHER_HIGH_BITS) >> np.uint64(56) << np.uint64(offset)
        if size - block < 64:
            marks &= (_ONE << np.uint64(size - block)) - _ONE
        while marks:
            place = block + lowest_bit(marks)
            marks &= marks - _ONE
            byte = text[np.uint64(place)]
            if (byte == 32) | (np.uint8(byte - 9) <= 4):
                starts[np.uint64(count)], lengths[np.uint64(count)] = start, place - start
                count += place > start
                starts[np.uint64(count)], lengths[np.uint64(count)] = place, 0
                count += byte == 10
                start = place + 1
    return count


@kernel
def _mix(value: np.uint64) -> np.uint64:
    value = (value ^ value >> np.uint64(33)) * _MIX_A
    value = (value ^ value >> np.uint64(33)) * _MIX_B
    return value ^ value >> np.uint64(33)


@kernel
def _make_keys(text: np.ndarray, starts: Ints, lengths: Ints, keys: Ints) -> None:
    for token in range(len(keys)):
        start, length = starts[token], np.uint64(lengths[token])
        if length < 8:
            mask = (_ONE << (length << np.uint64(3))) - _ONE
            keys[token] = load_eight(text, start) & mask | length << np.uint64(56)
        else:
            last = start + lengths[token] - 8
            key = _mix(load_eight(text, last)) + length
            for place in range(start + 8, last, 8):
                key = _mix(key) ^ load_eight(text, place)
            keys[token] = _mix(_mix(key) ^ load_eight(text, start)) | _HASHED


@kernel
def _home(key: np.uint64, mask: np.uint64) -> np.uint64:
    """The slot that a key tries first."""
    return (key ^ key >> np.uint64(29)) * _MIX_A >> np.uint64(32) & mask


@kernel
def _find(slots: Ints, keys: Ints, ids: Ints) -> None:
    mask = np.uint64(len(slots) - 1)
    for token in range(len(keys)):
        prefetch(slots, 2 * np.int64(_home(keys[min(token + AHEAD, len(keys) - 1)], mask)))
        key, slot = keys[token], _home(keys[token], mask)
        while min(slots[slot, 0], slots[slot, 0] ^ key):  # Neither empty nor the key, in one branch.
            slot = (slot + _ONE) & mask
        listed = np.int64(slots[slot, 1]) | -np.int64(slots[slot, 0] != key)
        ids[token] = listed if key else LINE_END


@kernel
def _insert(
    slots: Ints,
    keys: Ints,
    new: Ints,
    text: np.ndarray,
    starts: Ints,
    lengths: Ints,
    spellings: np.ndarray,
    count: int,
    size: int,
    ids: Ints,
) -> tuple[int, int]:
    mask = np.uint64(len(slots) - 1)
    for turn, token in enumerate(new):
        prefetch(slots, 2 * np.int64(_home(keys[new[min(turn + AHEAD, len(new) - 1)]], mask)))
        slot = _home(keys[token], mask)
        while slots[slot, 0] and slots[slot, 0] != keys[token]:
            slot = (slot + _ONE) & mask
        if not slots[slot, 0]:
            slots[slot, 0], slots[slot, 1] = keys[token], count
            for offset in range(0, lengths[token], 8):
                store_eight(spellings, size + offset, load_eight(text, starts[token] + offset))
            spellings[size + lengths[token]] = 10
            count, size = count + 1, size + lengths[token] + 1
        ids[token] = slots[slot, 1]
    return count, size


@kernel
def _move(old: Ints, slots: Ints) -> None:
    mask = np.uint64(len(slots) - 1)
    for entry in range(len(old)):
        if old[entry, 0]:
            slot = _home(old[entry, 0], mask)
            while slots[slot, 0]:
                slot = (slot + _ONE) & mask
            slots[slot, 0], slots[slot, 1] = old[entry, 0], old[entry, 1]
