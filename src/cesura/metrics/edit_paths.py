"""The cheapest edits from one sequence of ids to another, with ties broken as sclite breaks them.

The kernels maximise a gain, which makes gaps free: a pair of words gains the cost of the two gaps that it
saves, less that of any substitution.
"""

from math import isqrt

import numpy as np

from cesura.runtime.arrays import Ints
from cesura.runtime.kernels import kernel

CORRECT, SUBSTITUTION, DELETION, INSERTION = range(4)
TABLE_CELLS = 1 << 16
_FIRST_BAND = 96


@kernel
def align_short(
    said: Ints,
    said_bounds: Ints,
    heard: Ints,
    heard_bounds: Ints,
    gains: tuple[int, int],
    table: Ints,
    edits: Ints,
    counts: Ints,
    bounds: Ints,
    first: int,
) -> int:
    """Aligns pairs from `first` on, until one does not fit the table. Returns where it stopped."""
    same, other = gains
    for pair in range(first, len(counts)):
        top, left = said_bounds[pair], heard_bounds[pair]
        rows, columns = said_bounds[pair + 1] - top, heard_bounds[pair + 1] - left
        opening = closing = 0
        while min(rows, columns) and said[top + rows - 1] == heard[left + columns - 1]:
            rows, columns, closing = rows - 1, columns - 1, closing + 1
        while min(rows, columns) and said[top] == heard[left]:
            top, left, rows, columns, opening = top + 1, left + 1, rows - 1, columns - 1, opening + 1
        width = columns + 1
        if (rows + 1) * width > len(table):
            return pair
        for column in range(width):
            table[column] = 0
        for row in range(rows):
            word, above, best, diagonal = said[top + row], row * width + 1, 0, 0
            table[above + columns] = 0
            for column in range(columns):
                up = table[np.uint64(above + column)]
                paired = diagonal + (same if word == heard[np.uint64(left + column)] else other)
                best, diagonal = max(best, max(paired, up)), up
                table[np.uint64(above + width + column)] = best
        start = end = bounds[pair] + opening  # `edits` starts as CORRECT throughout.
        counts[pair, CORRECT] = opening + closing
        while rows or columns:
            cell = rows * width + columns
            edit = INSERTION if columns and table[cell] == table[cell - 1] else DELETION
            if rows and columns:
                equal = said[top + rows - 1] == heard[left + columns - 1]
                if table[cell] == table[cell - width - 1] + (same if equal else other):
                    edit = CORRECT if equal else SUBSTITUTION
            edits[end], end = edit, end + 1
            counts[pair, edit] += 1
            rows, columns = rows - (edit != INSERTION), columns - (edit != DELETION)
        for step in range((end - start) // 2):
            edits[start + step], edits[end - 1 - step] = edits[end - 1 - step], edits[start + step]
        bounds[pair + 1] = end + closing
    return len(counts)


def align_long(said: Ints, heard: Ints, gains: tuple[int, int]) -> Ints:
    """The edits of one pair, exactly, in little memory.

    The table is swept by antidiagonals, whose cells are independent and so run in SIMD lanes. A narrow sweep
    finds a good alignment. A second visits only the cells that could equal it, and saves a few antidiagonals.
    The trace then recomputes the triangles between those.
    """
    steps, backwards = len(said) + len(heard), heard[::-1].copy()
    stride = 2 * isqrt(steps) + 2
    spans, floor, band = np.zeros((steps // stride + 1, 2), np.int64), 0, _FIRST_BAND
    for _ in range(2):
        saved = np.empty((len(spans), 2, min(band, len(said)) + 3), np.int32)
        cells = np.zeros(3 * len(said) + 3, np.int32)
        floor = _sweep(said, backwards, gains, band, floor, stride, cells, saved, spans)
        band = steps // 2 - floor // gains[0] + 4  # To stray further takes more gaps than were just paid for.
    edits = np.empty(steps, np.uint8)
    count = _trace(said, backwards, gains, stride, np.empty((stride + 2) ** 2, np.int32), saved, spans, edits)
    return edits[:count][::-1]


@kernel
def _antidiagonal(
    said: Ints,
    backwards: Ints,
    gains: tuple[int, int],
    cells: Ints,
    places: tuple[int, int, int],
    step: int,
    low: int,
    high: int,
) -> None:
    """Rows `low` to `high` of one antidiagonal. Row 0 of it, and of the two before, lie at `places`."""
    low, high = max(low, 1), min(high, step - 1)
    new, last, older = (
        np.uint64(places[0] + low),
        np.uint64(places[1] + low - 1),
        np.uint64(places[2] + low - 1),
    )
    top, left = np.uint64(low - 1), np.uint64(len(backwards) - step + low)
    same, other, one = np.int32(gains[0]), np.int32(gains[1]), np.uint64(1)
    for cell in range(np.uint64(max(high - low + 1, 0))):
        paired = np.int32(
            cells[older + cell] + (same if said[top + cell] == backwards[left + cell] else other)
        )
        cells[new + cell] = max(paired, max(cells[last + cell], cells[last + cell + one]))


@kernel
def _sweep(
    said: Ints,
    backwards: Ints,
    gains: tuple[int, int],
    band: int,
    floor: int,
    stride: int,
    cells: Ints,
    saved: Ints,
    spans: Ints,
) -> int:
    """The best gain found. A cell outside the band keeps an old value, which is a harmless underestimate."""
    rows, columns, same = len(said), len(backwards), gains[0]
    new, last, older, low, high = 0, rows + 1, 2 * rows + 2, 0, 0
    for step in range(rows + columns + 1):
        new, last, older = older, new, last
        low, high = max(low, step - columns), min(high + 1, rows, step)
        _antidiagonal(said, backwards, gains, cells, (new, last, older), step, low, high)
        if step % stride == 0:
            first = max(low - 1, 0)
            spans[step // stride, 0], spans[step // stride, 1] = first, high
            for row in range(first, high + 1):
                saved[step // stride, 0, row - first] = cells[last + row]
                saved[step // stride, 1, row - first] = cells[new + row]
        # The one spare match is for the paths that step over this antidiagonal.
        while low < high and cells[new + low] + same * (min(rows - low, columns - step + low) + 1) < floor:
            low += 1
        while low < high and cells[new + high] + same * (min(rows - high, columns - step + high) + 1) < floor:
            high -= 1
        if high - low > band:
            lead = cells[new + high] - cells[new + low]
            rising = lead > 0 or (lead == 0 and step % 2 == 0)
            low, high = low + rising, high - (not rising)
    return cells[new + rows]


@kernel
def _trace(
    said: Ints,
    backwards: Ints,
    gains: tuple[int, int],
    stride: int,
    cells: Ints,
    saved: Ints,
    spans: Ints,
    edits: Ints,
) -> int:
    row, column, count, width = len(said), len(backwards), 0, stride + 2
    while row or column:
        mark = (row + column - 1) // stride
        base = mark * stride
        corner = max(base - column - 1, 0)  # the first row of the triangle
        for cell in range((row + column - base + 2) * width):
            cells[np.uint64(cell)] = 0
        for kept in range(max(corner, spans[mark, 0]), min(row, spans[mark, 1]) + 1):
            cells[kept - corner] = saved[mark, 0, kept - spans[mark, 0]]
            cells[width + kept - corner] = saved[mark, 1, kept - spans[mark, 0]]
        for step in range(base + 1, row + column + 1):
            new = (step - base + 1) * width - corner
            _antidiagonal(
                said, backwards, gains, cells, (new, new - width, new - 2 * width), step, step - column, row
            )
        while row + column > base:
            cell = (row + column - base + 1) * width + row - corner
            edit = INSERTION if column and cells[cell] == cells[cell - width] else DELETION
            if row and column:
                equal = said[row - 1] == backwards[len(backwards) - column]
                if cells[cell] == cells[cell - 2 * width - 1] + (gains[0] if equal else gains[1]):
                    edit = CORRECT if equal else SUBSTITUTION
            edits[count], count = edit, count + 1
            row, column = row - (edit != INSERTION), column - (edit != DELETION)
    return count
