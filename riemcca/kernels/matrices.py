"""Linear algebra on matrices of lanes, and the same calls through BLAS and LAPACK for matrices of floats."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba.extending import overload

from .lanes import WIDTH, lanes, read, sqrt, total, where, write
from .sweep import Number, inline, subroutine

Matrix = np.ndarray
MAX_SWEEPS = 40


def _or_in_lanes(in_lanes: Callable[..., None]) -> Callable[..., Any]:
    """Give a function on floats a second body, for when its first argument holds lanes."""

    def register(function: Callable[..., None]) -> Callable[..., None]:
        @overload(function, strict=False, jit_options={"error_model": "numpy"})
        def choose(*args: Any) -> Callable[..., None]:
            return in_lanes if args[0].dtype == lanes else function

        return function

    return register


def _multiply(out: Matrix, a: Matrix, b: Matrix, symmetric: bool) -> None:
    """Two rows by two columns at a time, which halves the loads. At an odd size the last ones repeat."""
    n = len(out)
    for i in range(0, n, 2):
        for j in range(0, i + 1 if symmetric else n, 2):
            p, q = min(i + 1, n - 1), min(j + 1, n - 1)
            ij = iq = pj = pq = 0.0
            for k in range(n):
                ij, iq = ij + a[i, k] * b[k, j], iq + a[i, k] * b[k, q]
                pj, pq = pj + a[p, k] * b[k, j], pq + a[p, k] * b[k, q]
            out[i, j], out[i, q], out[p, j], out[p, q] = ij, iq, pj, pq
            if symmetric:
                out[j, i], out[q, i], out[j, p], out[q, p] = ij, iq, pj, pq


@_or_in_lanes(_multiply)
def multiply(out: Matrix, a: Matrix, b: Matrix, symmetric: bool) -> None:
    np.dot(a, b, out)


@inline
def congruence(a: Matrix, x: Matrix, spare: Matrix) -> None:
    """``x ← a x aᵀ``."""
    multiply(spare, a, x, False)
    multiply(x, spare, a.T, True)


@subroutine
def compose(out: Matrix, vectors: Matrix, values: Matrix, spare: Matrix) -> None:
    """The matrix with these eigenvalues, and eigenvectors in rows."""
    for k in range(len(out)):
        for j in range(len(out)):
            spare[k, j] = values[k] * vectors[k, j]
    multiply(out, vectors.T, spare, True)


def _jacobi(a: Matrix, values: Matrix, vectors: Matrix) -> None:
    n = len(a)
    floor = 0.0
    for i in range(n):
        values[i] = a[i, i]
        for j in range(n):
            vectors[i, j] = 1.0 if i == j else 0.0
            floor += 1e-56 * a[i, j] * a[i, j]
    for _ in range(MAX_SWEEPS):
        # Judged against its own diagonal entries, an entry keeps small eigenvalues accurate too.
        unfinished = 0.0 * floor
        for q in range(n):
            for p in range(q):
                limit = 1e-30 * abs(values[p] * values[q]) + floor
                unfinished = where(a[q, p] * a[q, p] > limit, 1.0, unfinished)
        if not total(unfinished, WIDTH) > 0:
            return
        for p in range(n):
            for q in range(p + 1, n):
                twice, gap = 2.0 * a[q, p], values[q] - values[p]
                radius = sqrt(gap * gap + twice * twice)
                reach = abs(gap) + radius + 1e-150
                norm = 1.0 / sqrt(reach * reach + twice * twice)
                c, s = reach * norm, where(gap < 0.0, -twice, twice) * norm
                shift = s * twice * radius * norm
                values[p] -= shift
                values[q] += shift
                a[q, p] = 0.0
                for r in range(n):
                    if r != p and r != q:
                        rp, rq = (max(r, p), min(r, p)), (max(r, q), min(r, q))
                        a[rp], a[rq] = c * a[rp] - s * a[rq], s * a[rp] + c * a[rq]
                    u, v = vectors[p, r], vectors[q, r]
                    vectors[p, r], vectors[q, r] = c * u - s * v, s * u + c * v


@_or_in_lanes(_jacobi)
def eigh(a: Matrix, values: Matrix, vectors: Matrix) -> None:
    """Eigenvalues in any order, and eigenvectors in rows. ``a`` is overwritten."""
    finite = np.isfinite(a.sum())
    found, columns = np.linalg.eigh(a if finite else np.eye(len(a)))
    for k in range(len(a)):
        values[k] = found[k] if finite else np.nan
        for j in range(len(a)):
            vectors[k, j] = columns[j, k]


@subroutine
def invert(a: Matrix, column: Matrix) -> None:
    """Turn the lower triangle into that of ``-a⁻¹`` by Goodnight's sweeps; NaN if ``a`` isn't definite."""
    n = len(a)
    for k in range(n):
        pivot = where(a[k, k] > 0.0, 1.0 / a[k, k], np.nan)
        for i in range(n):
            column[i] = a[max(i, k), min(i, k)]
        for i in range(n):
            factor = column[i] * pivot
            for j in range(i + 1):
                a[i, j] -= factor * column[j]
        for i in range(n):
            a[max(i, k), min(i, k)] = column[i] * pivot
        a[k, k] = -pivot


@subroutine
def load(out: Matrix, packed: np.ndarray, f: int, i: int, count: int) -> None:
    """Symmetric matrices from orthonormal coordinates: the lower triangle by rows, off-diagonals times √2."""
    k = 0
    for r in range(len(out)):
        for c in range(r + 1):
            out[r, c] = out[c, r] = read(out[0, 0], packed, (f, k, i), count) * (1.0 if r == c else 0.5**0.5)
            k += 1


@subroutine
def store(a: Matrix, packed: np.ndarray, f: int, i: int, count: int) -> None:
    """The reverse of `load`."""
    k = 0
    for r in range(len(a)):
        for c in range(r + 1):
            write(a[r, c] * (1.0 if r == c else 2.0**0.5), packed, (f, k, i), count)
            k += 1


@subroutine
def accumulate(a: Matrix, sums: np.ndarray, f: int, k: int, count: int) -> None:
    """Add the coordinates of all samples to ``sums[f, k:]``."""
    for r in range(len(a)):
        for c in range(r + 1):
            sums[f, k] += total(a[r, c], count) * (1.0 if r == c else 2.0**0.5)
            k += 1


@inline
def add(value: Number, by_sample: np.ndarray, row: int, i: int, count: int) -> None:
    write(read(value, by_sample, (row, i), count) + value, by_sample, (row, i), count)


@subroutine
def gather(out: np.ndarray, raw: np.ndarray, f: int, i: int, count: int) -> None:
    """Copy ``raw[i : i + count, f]`` into the columns of ``out``."""
    for lane in range(count):
        for k in range(len(out)):
            out[k, lane] = raw[i + lane, f, k]
