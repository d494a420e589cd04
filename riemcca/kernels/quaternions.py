"""Vectors in space and quaternions (w, x, y, z), as tuples of lanes or, outside Numba, of arrays."""

from typing import Any

import numpy as np

from .lanes import WIDTH, blank, read, sqrt, total, where, write
from .matrices import gather
from .sweep import Number, inline, kernel

Array = np.ndarray
Span = tuple[int, int, int, int]
Vector = Any
Quaternion = Any


@inline
def dot(a: Vector, b: Vector) -> Number:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inline
def scaled(k: Number, a: Vector) -> Vector:
    return k * a[0], k * a[1], k * a[2]


@inline
def plus(a: Vector, k: Number, b: Vector) -> Vector:
    """``a + k b``."""
    return a[0] + k * b[0], a[1] + k * b[1], a[2] + k * b[2]


@inline
def imaginary(q: Quaternion) -> Vector:
    return q[1], q[2], q[3]


@inline
def conjugate(q: Quaternion) -> Quaternion:
    return q[0], -q[1], -q[2], -q[3]


@inline
def product(p: Quaternion, q: Quaternion) -> Quaternion:
    v = plus(plus(cross(imaginary(p), imaginary(q)), p[0], imaginary(q)), q[0], imaginary(p))
    return p[0] * q[0] - dot(imaginary(p), imaginary(q)), v[0], v[1], v[2]


@inline
def rotate(q: Quaternion, a: Vector) -> Vector:
    twist = scaled(2.0, cross(imaginary(q), a))
    return plus(plus(a, q[0], twist), 1.0, cross(imaginary(q), twist))


@inline
def _row(rows: Array, k: int, count: int) -> Vector:
    like = blank(None)
    return (
        read(like, rows, (k, 0), count),
        read(like, rows, (k + 1, 0), count),
        read(like, rows, (k + 2, 0), count),
    )


@inline
def _dot4(p: Quaternion, q: Quaternion) -> Number:
    return p[0] * q[0] + dot(imaginary(p), imaginary(q))


@kernel
def pack(span: Span, _: Array, sums: Array, raw: Array, n: int, points: Array) -> None:
    """The quaternion nearest to the upper left 3×3 block of n×n matrices.

    Sums: doubtful matrices, then the lower triangle of ``q qᵀ``.
    """
    rows = np.empty((n * n, WIDTH))
    for f in range(span[0], span[1]):
        for i in range(span[2], span[3], WIDTH):
            count = min(WIDTH, span[3] - i)
            gather(rows, raw, f, i, count)
            a, b, c = _row(rows, 0, count), _row(rows, n, count), _row(rows, 2 * n, count)
            error = plus(c, -1.0, cross(a, b))
            lengths = dot(a, a) - 1.0, dot(b, b) - 1.0, dot(a, b)
            sums[f, 0] += total(where(dot(error, error) + dot(lengths, lengths) < 1e-7, 0.0, 1.0), count)

            # The rows of Bar-Itzhack's matrix, which is 4 q qᵀ for an exact rotation.
            w = 1.0 + a[0] + b[1] + c[2], c[1] - b[2], a[2] - c[0], b[0] - a[1]
            x = w[1], 1.0 + a[0] - b[1] - c[2], a[1] + b[0], a[2] + c[0]
            y = w[2], x[2], 1.0 - a[0] + b[1] - c[2], b[2] + c[1]
            z = w[3], x[3], y[3], 1.0 - a[0] - b[1] + c[2]
            # Its diagonal adds up to 4, so the first entry above 0.9 marks a safe start for power steps.
            one = where(w[0] > 0.9, 1.0, 0.0)
            two = where(x[1] > 0.9, 1.0 - one, 0.0)
            three = where(y[2] > 0.9, 1.0 - one - two, 0.0)
            q = one, two, three, 1.0 - one - two - three
            for _step in range(4):
                q = _dot4(w, q), _dot4(x, q), _dot4(y, q), _dot4(z, q)
            norm, k = 1.0 / sqrt(_dot4(q, q)), 1
            q = norm * q[0], norm * q[1], norm * q[2], norm * q[3]
            for r in range(4):
                write(q[r], points, (f, r, i), count)
                for s in range(r + 1):
                    sums[f, k] += total(q[r] * q[s], count)
                    k += 1
