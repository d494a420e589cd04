"""Functions of stacks of symmetric matrices, and their orthonormal coordinates."""

from collections.abc import Callable
from functools import cache

import numpy as np

from ..kernels import spd as kernels
from ..kernels.sweep import frozen, sweep
from .base import Array

# Jacobi's method in lanes beats LAPACK up to about this size.
LARGEST_IN_LANES = 48


@cache
def _packing(n: int) -> tuple[Array, Array, Array]:
    rows, columns = np.tril_indices(n)
    slots = np.empty((n, n), int)
    slots[rows, columns] = slots[columns, rows] = np.arange(len(rows))
    return rows * n + columns, slots, np.where(rows == columns, 1, 2**0.5)


def to_coordinates(matrices: Array) -> Array:
    entries, _, lengths = _packing(matrices.shape[-1])
    return matrices.reshape(*matrices.shape[:-2], -1)[..., entries] * lengths


def to_matrices(coordinates: Array) -> Array:
    _, slots, lengths = _packing(int((2 * coordinates.shape[-1]) ** 0.5))
    return (coordinates / lengths).take(slots, axis=-1)


def eigh(matrices: Array) -> tuple[Array, Array]:
    """`numpy.linalg.eigh` for a ``(F, n, n)`` stack, but in no particular order."""
    count, n, _ = matrices.shape
    if count < 32 or n > LARGEST_IN_LANES:
        return np.linalg.eigh(matrices)
    out = np.empty((n + 1, n, count))
    sweep(kernels.decompose, (1, count), 20 * n**3, (0, 0), frozen(matrices).reshape(count, 1, -1), n, out)
    return out[n].T.copy(), out[:n].T.copy()


def compose(values: Array, vectors: Array) -> Array:
    return (vectors * values[..., None, :]) @ np.ascontiguousarray(vectors.mT)


def apply(function: Callable[[Array], Array], matrices: Array) -> Array:
    values, vectors = eigh(matrices)
    return compose(function(values), vectors)
