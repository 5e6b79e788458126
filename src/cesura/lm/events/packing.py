"""A network's matrices at a byte an entry, with a power of two for each row."""

import numpy as np

from cesura.runtime.arrays import Floats, Ints, Weights

_LEVELS = 127


def rounded(weights: Weights) -> Weights:
    """The nearest weights that pack into bytes."""
    return {name: _values(*_steps(array)) if array.ndim > 1 else array for name, array in weights.items()}


def packed(weights: Weights) -> dict[str, np.ndarray]:
    """Nothing is lost: a matrix that was not `rounded` stays as it is."""
    arrays = dict(weights)
    for name, array in weights.items():
        if array.ndim > 1 and np.array_equal(_values(*(steps := _steps(array))), array):
            arrays[name], arrays[f"{name}.powers"] = steps
    return arrays


def unpacked(arrays: dict[str, np.ndarray]) -> Weights:
    return {name: _values(array, arrays.get(f"{name}.powers", 0)) for name, array in arrays.items()}


def _steps(matrix: Floats) -> tuple[Ints, Ints]:
    largest = np.maximum(np.abs(matrix).max(axis=1, keepdims=True), 1e-6).astype(float)
    powers = np.ceil(np.log2(largest / _LEVELS)).astype(np.int8)
    return np.ldexp(matrix, -powers).round().astype(np.int8), powers


def _values(steps: np.ndarray, powers: Ints | int) -> Floats:
    return np.ldexp(steps.astype(np.float32), powers)
