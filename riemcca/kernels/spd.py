"""Symmetric positive definite matrices under the affine-invariant metric.

Points are packed as in `matrices.load`. A whitener ``A`` takes a factor's mean to the identity: ``A X Aᵀ``.
``alone`` is None to work in lanes, or True to take one matrix at a time through LAPACK.
"""

import numpy as np

from . import elementary
from .elementary import series
from .lanes import blank, read, scratch, total, where, width, write
from .matrices import accumulate, add, compose, congruence, eigh, gather, invert, load, multiply, store
from .sweep import Number, inline, kernel, subroutine

Array = np.ndarray
Span = tuple[int, int, int, int]


@kernel
def pack(
    span: Span, _: Array, sums: Array, alone: bool | None, raw: Array, n: int, limit: float, points: Array
) -> None:
    """Symmetrise and pack. Sums: doubtful matrices, then the matrices, then minus their inverses."""
    like = blank(alone)
    x, diagonal, column = scratch(like, (n, n)), scratch(like, (n,)), scratch(like, (n,))
    rows = np.empty((n * n, width(like)))
    for f in range(span[0], span[1]):
        for i in range(span[2], span[3], width(like)):
            count = min(width(like), span[3] - i)
            gather(rows, raw, f, i, count)
            doubt = like
            for r in range(n):
                diagonal[r] = read(like, rows, (r * n + r, 0), count)
                for c in range(r + 1):
                    a, b = read(like, rows, (r * n + c, 0), count), read(like, rows, (c * n + r, 0), count)
                    x[r, c] = 0.5 * (a + b)
                    doubt = where((a - b) * (a - b) < 1e-6 * diagonal[r] * diagonal[c], doubt, 1.0)
            store(x, points, f, i, count)
            accumulate(x, sums, f, 1, count)
            invert(x, column)
            accumulate(x, sums, f, 1 + points.shape[1], count)
            condition = like  # Of the matrix scaled to a unit diagonal, to within a factor of n.
            for r in range(n):
                condition -= x[r, r] * diagonal[r]
            sums[f, 0] += total(where(condition < limit, doubt, 1.0), count)


@inline
def _stiffness(values: Array, logs: Array, p: int, q: int) -> Number:
    """``b coth b`` for half the gap between two log eigenvalues: the Hessian of ½d² in their plane."""
    b = 0.5 * (logs[p] - logs[q])
    near = series(b * b, (1.0, 1 / 3, -1 / 45, 2 / 945, -1 / 4725))
    return where(abs(b) < 0.05, near, b * (values[p] + values[q]) / (values[p] - values[q]))


@subroutine
def _spectrum(x: Array, values: Array, logs: Array, vectors: Array) -> Number:
    """Decompose ``x``, and return its squared distance from the identity."""
    eigh(x, values, vectors)
    distance = 0.0
    for k in range(len(x)):
        logs[k] = elementary.log(values[k])
        distance += logs[k] * logs[k]
    return distance


@kernel
def log(
    span: Span,
    _: Array,
    sums: Array,
    alone: bool | None,
    points: Array,
    whitener: Array,
    active: Array,
    coordinates: Array,
    kept: Array,
) -> None:
    """Log coordinates. Sums: squared distances, coordinates and, if there is room, the Hessian less I.

    If ``kept`` is not empty, it receives what `hessian_product` needs, a tile of samples at a time.
    """
    like, n, d = blank(alone), whitener.shape[1], points.shape[1]
    x, vectors, spare = scratch(like, (n, n)), scratch(like, (n, n)), scratch(like, (n, n))
    values, logs = scratch(like, (n,)), scratch(like, (n,))
    dense = sums.shape[1] > 1 + d
    plane, hessian = scratch(like, (d,)), scratch(like, (d * (d + 1) // 2 if dense else 0,))
    for f in range(span[0], span[1]):
        if not active[f]:
            continue
        for k in range(len(hessian)):
            hessian[k] = 0.0
        for i in range(span[2], span[3], width(like)):
            count = min(width(like), span[3] - i)
            load(x, points, f, i, count)
            congruence(whitener[f], x, spare)
            sums[f, 0] += total(_spectrum(x, values, logs, vectors), count)
            compose(x, vectors, logs, spare)
            store(x, coordinates, f, i, count)
            accumulate(x, sums, f, 1, count)
            if dense:
                _add_hessian(hessian, plane, values, logs, vectors, count)
            for p in range(n if kept.size else 0):
                for q in range(n):
                    write(vectors[p, q], kept, (f, i // width(like), 0, p, q, 0), count)
                    write(_stiffness(values, logs, p, q), kept, (f, i // width(like), 1, p, q, 0), count)
        for k in range(len(hessian)):
            sums[f, 1 + d + k] += total(hessian[k], width(like))


_LANE = np.arange(64.0)


@inline
def _add_hessian(hessian: Array, plane: Array, values: Array, logs: Array, u: Array, count: int) -> None:
    n = len(values)
    live = read(values[0], _LANE, (0,), width(values[0])) < count
    for p in range(n):
        for q in range(p):
            k = 0
            for r in range(n):
                for c in range(r + 1):
                    plane[k] = (u[p, r] * u[q, c] + u[q, r] * u[p, c]) * (0.5**0.5 if r == c else 1.0)
                    k += 1
            excess, k = where(live, _stiffness(values, logs, p, q) - 1.0, 0.0), 0
            for r in range(len(plane)):
                scaled = excess * plane[r]
                for c in range(r + 1):
                    hessian[k] += scaled * plane[c]
                    k += 1


@kernel
def rough_log(span: Span, _: Array, sums: Array, alone: bool | None, points: Array, whitener: Array) -> None:
    """Sums: squared distances and coordinates, without eigenvectors, and too short for distant points.

    ``log X = 2 (T + T³/3 + T⁵/5 + ...)`` for ``T = I - 2 (X + I)⁻¹``.
    """
    like, n = blank(alone), whitener.shape[1]
    work, column = scratch(like, (4, n, n)), scratch(like, (n,))
    t, square, value, spare = work[0], work[1], work[2], work[3]
    for f in range(span[0], span[1]):
        for i in range(span[2], span[3], width(like)):
            count = min(width(like), span[3] - i)
            load(t, points, f, i, count)
            congruence(whitener[f], t, spare)
            _affine(t, 1.0, t, 1.0)
            invert(t, column)
            _affine(t, 2.0, t, 1.0)
            multiply(square, t, t, True)
            _affine(value, 2 / 7, square, 2 / 5)
            for coefficient in (2 / 3, 2.0):
                multiply(spare, value, square, True)
                _affine(value, 1.0, spare, coefficient)
            multiply(spare, value, t, True)
            accumulate(spare, sums, f, 1, count)
            distance = like
            for entry in spare.ravel():
                distance += entry * entry
            sums[f, 0] += total(distance, count)


@subroutine
def _affine(out: Array, scale: float, a: Array, shift: float) -> None:
    """``scale a + shift I``, from the lower triangle of ``a``."""
    for p in range(len(a)):
        for q in range(p + 1):
            out[p, q] = out[q, p] = scale * a[p, q] + (shift if p == q else 0.0)


@kernel
def hessian_product(
    span: Span, _: Array, sums: Array, alone: bool | None, kept: Array, active: Array, step: Array, z: Array
) -> None:
    """Sums: the Hessian of ½d² times the symmetric matrix ``step``.

    Each sample's share is taken off ``z``, unless that is empty.
    """
    like, n = blank(alone), step.shape[1]
    x, vectors, spare = scratch(like, (n, n)), scratch(like, (n, n)), scratch(like, (n, n))
    for f in range(span[0], span[1]):
        for i in range(span[2], span[3] if active[f] else 0, width(like)):
            count, tile = min(width(like), span[3] - i), i // width(like)
            for p in range(n):
                for q in range(n):
                    vectors[p, q] = read(like, kept, (f, tile, 0, p, q, 0), count)
                    x[p, q] = step[f, p, q]
            congruence(vectors, x, spare)
            for p in range(n):
                for q in range(n):
                    x[p, q] *= read(like, kept, (f, tile, 1, p, q, 0), count)
            congruence(vectors.T, x, spare)
            accumulate(x, sums, f, 0, count)
            if z.size:
                load(spare, z, f, i, count)
                for p in range(n):
                    for q in range(p + 1):
                        spare[p, q] -= x[p, q]
                store(spare, z, f, i, count)


@kernel
def decompose(span: Span, _: Array, __: Array, raw: Array, n: int, out: Array) -> None:
    """Eigenvectors in rows, then one more row of eigenvalues, for a stack of symmetric matrices."""
    like = blank(None)
    x, vectors, values = scratch(like, (n, n)), scratch(like, (n, n)), scratch(like, (n,))
    rows = np.empty((n * n, width(like)))
    for i in range(span[2], span[3], width(like)):
        count = min(width(like), span[3] - i)
        gather(rows, raw, 0, i, count)
        for p in range(n):
            for q in range(n):
                x[p, q] = read(like, rows, (p * n + q, 0), count)
        eigh(x, values, vectors)
        for p in range(n):
            write(values[p], out, (n, p, i), count)
            for q in range(n):
                write(vectors[p, q], out, (p, q, i), count)


@kernel
def exp(span: Span, _: Array, __: Array, alone: bool | None, z: Array, root: Array, points: Array) -> None:
    """``root e^z rootᵀ``."""
    like, n = blank(alone), root.shape[1]
    x, vectors, spare = scratch(like, (n, n)), scratch(like, (n, n)), scratch(like, (n, n))
    values = scratch(like, (n,))
    for f in range(span[0], span[1]):
        for i in range(span[2], span[3], width(like)):
            count = min(width(like), span[3] - i)
            load(x, z, f, i, count)
            eigh(x, values, vectors)
            for k in range(n):
                values[k] = elementary.exp(values[k])
            compose(x, vectors, values, spare)
            congruence(root[f], x, spare)
            store(x, points, f, i, count)


@subroutine
def _pull_back(x: Array, speeds: Array, t: Number, factors: Array) -> None:
    """``x ← e^(-tλ/2) x e^(-tλ/2)``, leaving the diagonal of ``e^(-tλ/2)`` in ``factors``."""
    for p in range(len(x)):
        factors[p] = elementary.exp(-0.5 * speeds[p] * t)
        for q in range(p + 1):
            x[p, q] = x[q, p] = x[p, q] * factors[p] * factors[q]


@kernel
def shift(
    span: Span,
    _: Array,
    __: Array,
    alone: bool | None,
    points: Array,
    whitener: Array,
    axes: Array,
    speeds: Array,
    times: Array,
    out: Array,
) -> None:
    """``e^(-tW/2) X e^(-tW/2)`` for centred points, or for the identity if ``points`` is empty.

    ``W = axes diag(speeds) axesᵀ``, and ``whitener`` already turns points into those axes.
    """
    like, n = blank(alone), axes.shape[1]
    x, spare, factors = scratch(like, (n, n)), scratch(like, (n, n)), scratch(like, (n,))
    for f in range(span[0], span[1]):
        for i in range(span[2], span[3], width(like)):
            count = min(width(like), span[3] - i)
            if points.size:
                load(x, points, f, i, count)
                congruence(whitener[f], x, spare)
            else:
                for p in range(n):
                    for q in range(n):
                        x[p, q] = 1.0 if p == q else 0.0
            _pull_back(x, speeds[f], read(like, times, (i,), count), factors)
            congruence(axes[f], x, spare)
            store(x, out, f, i, count)


@kernel
def primitive(
    span: Span,
    by_sample: Array,
    pull: Array,
    alone: bool | None,
    points: Array,
    whitener: Array,
    axes: Array,
    speeds: Array,
    times: Array,
    weights: Array,
    jacobian: Array,
) -> None:
    """`geometry.base.Geometry.primitive`, with arguments as in `shift`. ``pull`` is left in W's axes."""
    like, n = blank(alone), axes.shape[1]
    x, u, rate, spare = (
        scratch(like, (n, n)),
        scratch(like, (n, n)),
        scratch(like, (n, n)),
        scratch(like, (n, n)),
    )
    values, logs, factors = scratch(like, (n,)), scratch(like, (n,)), scratch(like, (n,))
    for f in range(span[0], span[1]):
        for i in range(span[2], span[3], width(like)):
            count = min(width(like), span[3] - i)
            t = read(like, times, (i,), count)
            load(x, points, f, i, count)
            congruence(whitener[f], x, spare)
            _pull_back(x, speeds[f], t, factors)
            add(0.5 * weights[f] * _spectrum(x, values, logs, u), by_sample, 0, i, count)

            for p in range(n):
                for q in range(n):
                    spare[p, q] = u[p, q] * speeds[f, q]
            multiply(rate, spare, u.T, True)
            slope, curvature = like, like
            for p in range(n):
                slope -= logs[p] * rate[p, p]
                curvature += rate[p, p] * rate[p, p]
                for q in range(p):
                    stiff = _stiffness(values, logs, p, q) * rate[p, q]
                    curvature += 2.0 * stiff * rate[p, q]
                    rate[p, q] = rate[q, p] = stiff
            add(weights[f] * slope, by_sample, 1, i, count)
            add(weights[f] * curvature, by_sample, 2, i, count)
            if not pull.size:
                continue

            compose(x, u, logs, spare)
            if jacobian.size:
                congruence(u.T, rate, spare)  # Now -dL/dt.
            for p in range(n):
                rate[p, p], x[p, p] = t * rate[p, p] - x[p, p], -t * x[p, p]
                for q in range(p):
                    a = 0.5 * (speeds[f, p] - speeds[f, q]) * t
                    up, down = factors[q] / factors[p], factors[p] / factors[q]
                    near = series(a * a, (1.0, 1 / 6, 1 / 120, 1 / 5040, 1 / 362880))
                    stretch = t * where(abs(a) < 0.1, near, 0.5 * (up - down) / a)
                    rate[p, q] = rate[q, p] = stretch * rate[p, q] - 0.5 * (up + down) * x[p, q]
                    x[p, q] *= -stretch
            accumulate(x, pull, f, 0, count)
            if jacobian.size:
                congruence(axes[f], rate, spare)
                store(rate, jacobian, f, i, count)
