"""Closed forms for many symmetric 3 x 3 matrices, packed as six rows: xx, xy, xz, yy, yz, zz."""

import numpy as np

FULL = np.array([[0, 1, 2], [1, 3, 4], [2, 4, 5]])
IDENTITY = np.array([1.0, 0, 0, 1, 0, 1])[:, None]


def unpack(packed: np.ndarray) -> np.ndarray:
    """(6, n) to (n, 3, 3)."""
    return packed.T[:, FULL]


def pack(matrices: np.ndarray) -> np.ndarray:
    """(n, 3, 3) to (6, n)."""
    return np.ascontiguousarray(matrices[:, *np.triu_indices(3)].T)


def determinant(packed: np.ndarray) -> np.ndarray:
    xx, xy, xz, yy, yz, zz = packed
    return xx * (yy * zz - yz * yz) - xy * (xy * zz - yz * xz) + xz * (xy * yz - yy * xz)


def is_positive(packed: np.ndarray) -> np.ndarray:
    """Sylvester's criterion."""
    xx, xy, _, yy, _, _ = packed
    return (xx > 0) & (xx * yy > xy * xy) & (determinant(packed) > 0)


def eigenvalues(packed: np.ndarray) -> np.ndarray:
    """Return the (3, n) roots of the characteristic cubic; near a double root, to 1e-8 of the largest."""
    mean = (packed[0] + packed[3] + packed[5]) / 3
    deviation = packed - mean * IDENTITY
    spread = np.sqrt(((2 - IDENTITY) * deviation**2).sum(axis=0) / 6)
    cosine = determinant(deviation / np.where(spread > 0, spread, 1)) / 2
    angle = np.arccos(cosine.clip(-1, 1)) / 3
    return mean + 2 * spread * np.cos(angle + 2 * np.pi / 3 * np.arange(3)[:, None])


def square_root(packed: np.ndarray) -> np.ndarray:
    """Return the roots of positive matrices, from the Cayley-Hamilton theorem for the root."""
    a, b, c = np.sqrt(eigenvalues(packed).clip(0))
    first, second, third = a + b + c, a * b + b * c + c * a, a * b * c
    square = np.array(
        [(packed[FULL[i]] * packed[FULL[j]]).sum(axis=0) for i in range(3) for j in range(i, 3)]
    )
    return ((first**2 - second) * packed - square + first * third * IDENTITY) / (first * second - third)


def lift(packed: np.ndarray, floor: float) -> int:
    """Raise eigenvalues to the floor, in place, and return how many matrices changed."""
    low = ~is_positive(packed - floor * IDENTITY)
    values, vectors = np.linalg.eigh(unpack(packed[:, low]))
    packed[:, low] = pack(vectors * np.maximum(values, floor)[:, None] @ vectors.mT)
    return int(low.sum())
