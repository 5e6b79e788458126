"""The kernels that parse and print the lines of an ARPA section."""

import numpy as np

from cesura.lm.ngram.trie import LN10, NEVER
from cesura.runtime.arrays import Floats, Ints
from cesura.runtime.kernels import kernel
from cesura.runtime.octets import AHEAD, load_eight, lowest_bit, prefetch, store_eight

NUMBER_BYTES = 24  # room for any number that `print_lines` writes, and its overshoot
_ZERO, _MINUS, _PLUS, _POINT, _TAB, _SPACE, _LINE_FEED = b"0-+.\t \n"
_LOWER_E, _LOWER_G, _COLON, _LOWER_CASE = b"eg:\x20"
_MINUS_INF = int.from_bytes(b"-inf", "little")
_TENTHS = 10.0 ** -np.arange(19)
_THREE_DIGITS = np.array([int.from_bytes(b"%03d" % number, "little") for number in range(1000)], np.uint64)


@kernel
def parse_lines(text: np.ndarray, starts: Ints, lengths: Ints, order: int, values: Floats) -> tuple[int, int]:
    """Fills a row of `values` for each line, in natural logs, and moves the words' tokens to the front.

    Returns the number of n-grams, and the offset of the first line that is not one, or -1.
    """
    rows = token = 0
    while token < len(starts):
        if lengths[token] == 0:
            token += 1
            continue
        fields = 1
        while lengths[token + fields]:
            fields += 1
        logprob, backoff = _parse_log(text, starts[token], lengths[token]), 0.0
        if fields == order + 2:
            backoff = _parse_log(text, starts[token + order + 1], lengths[token + order + 1])
        if not order < fields <= order + 2 or not abs(logprob) + abs(backoff) < 1e30:
            return rows, starts[token]
        values[rows, 0], values[rows, 1] = min(logprob, 0.0), backoff
        for word in range(order):
            source, target = np.uint64(token + 1 + word), np.uint64(rows * order + word)
            starts[target], lengths[target] = starts[source], lengths[source]
        rows, token = rows + 1, token + fields + 1
    return rows, -1


@kernel
def _parse_log(text: np.ndarray, start: int, length: int) -> float:
    """A decimal log10 as a natural log; NaN if it is no number."""
    place = first = start + ((text[start] == _MINUS) | (text[start] == _PLUS))
    whole, fraction, decimals = 0.0, 0, 0
    while np.uint8(text[np.uint64(place)] - _ZERO) <= 9:
        whole, place = whole * 10 + (text[np.uint64(place)] - _ZERO), place + 1
    if text[place] == _POINT:
        fraction, decimals = _leading_digits(load_eight(text, place + 1))
        place, first = place + 1 + decimals, first + 1
        while np.uint8(text[np.uint64(place)] - _ZERO) <= 9:
            if decimals < 18:
                fraction, decimals = fraction * 10 + (text[np.uint64(place)] - _ZERO), decimals + 1
            place += 1
    value = (whole + fraction * _TENTHS[decimals]) * (-LN10 if text[start] == _MINUS else LN10)
    if place == first:
        opening = np.int64(load_eight(text, start)) & 0xFFFFFFFF | 0x20202000
        return NEVER if opening == _MINUS_INF else np.nan
    if text[place] | _LOWER_CASE == _LOWER_E:
        sign, exponent = -1.0 if text[place + 1] == _MINUS else 1.0, 0.0
        place += 1 + ((text[place + 1] == _MINUS) | (text[place + 1] == _PLUS))
        while np.uint8(text[place] - _ZERO) <= 9:
            exponent, place = exponent * 10 + (text[place] - _ZERO), place + 1
        value *= 10.0 ** (sign * exponent)
    return value if place == start + length else np.nan


@kernel
def _leading_digits(eight: np.uint64) -> tuple[int, int]:
    """The value and number of the digits that start eight bytes, joined in twos, fours and then all."""
    digits = eight ^ np.uint64(0x3030303030303030)
    count = lowest_bit((digits | digits + np.uint64(0x0606060606060606)) & np.uint64(0xF0F0F0F0F0F0F0F0)) >> 3
    value = np.int64(digits) << 32 - 4 * count << 32 - 4 * count
    value = (value * 10 + (value >> 8)) & 0x00FF00FF00FF00FF
    value = (value * 100 + (value >> 16)) & 0x0000FFFF0000FFFF
    return (value * 10000 + (value >> 32)) & 0xFFFFFFFF, count


@kernel
def may_hold_heading(text: np.ndarray) -> bool:
    """Whether anything looks like `-grams:`. This runs in SIMD lanes, and `bytes.find` does not."""
    found = False
    for place in range(len(text) - 6):
        found |= (text[place] == _MINUS) & (text[place + 1] == _LOWER_G) & (text[place + 6] == _COLON)
    return found


@kernel
def print_lines(
    spellings: np.ndarray, offsets: Ints, ngrams: Ints, logprobs: Floats, backoffs: Floats, text: np.ndarray
) -> int:
    """Writes a line for each column of word ids, and returns the bytes used. A back-off of 0 is left out."""
    size, last = 0, len(logprobs) - 1
    for line in range(len(logprobs)):
        for column in range(max(len(ngrams) - 2, 0), len(ngrams)):  # Earlier words seldom change.
            prefetch(offsets, ngrams[column, min(line + AHEAD, last)])
            prefetch(spellings, offsets[np.uint32(ngrams[column, min(line + AHEAD // 2, last)])])
        size = _print_log(min(float(logprobs[line]), 0.0), text, size)
        for column in range(len(ngrams)):
            text[np.uint64(size)] = _SPACE if column else _TAB
            word = np.uint32(ngrams[column, line])
            start, length = offsets[word], offsets[word + 1] - offsets[word] - 1
            store_eight(text, size + 1, load_eight(spellings, start))
            store_eight(text, size + 9, load_eight(spellings, start + 8))
            done = 16
            while done < length:
                store_eight(text, size + 1 + done, load_eight(spellings, start + done))
                done += 8
            size += 1 + length
        if line < len(backoffs) and backoffs[line] != 0:
            text[size] = _TAB
            size = _print_log(np.float64(backoffs[line]), text, size + 1)
        text[np.uint64(size)] = _LINE_FEED
        size += 1
    return size


@kernel
def _print_log(value: float, text: np.ndarray, size: int) -> int:
    """A natural log as a log10 with six decimals."""
    magnitude = abs(value) / LN10
    millionths = np.uint64((magnitude if magnitude < 999 else 999.0) * 1e6 + 0.5)
    thousand, eight = np.uint64(1000), np.uint64(8)
    whole = millionths // (thousand * thousand)
    text[np.uint64(size)] = _MINUS
    size += value < 0
    digits = 1 + int(whole >= 10) + int(whole >= 100)
    store_eight(text, size, _THREE_DIGITS[whole] >> eight * np.uint64(3 - digits))
    high, low = _THREE_DIGITS[millionths // thousand % thousand], _THREE_DIGITS[millionths % thousand]
    store_eight(text, size + digits, np.uint64(_POINT) | high << eight | low << np.uint64(32))
    return size + digits + 7
