"""Unit vectors. With ``projective``, opposite vectors are one point, as unit quaternions are on SO(3).

A frame is an orthogonal matrix whose first row is the factor's mean.
"""

import numpy as np

from .elementary import arc, bend, sincos
from .lanes import WIDTH, blank, read, scratch, sqrt, total, where, write
from .matrices import add
from .sweep import kernel, subroutine

Array = np.ndarray
Span = tuple[int, int, int, int]


@subroutine
def _load(x: Array, points: Array, frame: Array, f: int, i: int, count: int) -> None:
    for r in range(len(x)):
        x[r] = 0.0
    for c in range(len(x)):
        entry = read(x[0], points, (f, c, i), count)
        for r in range(len(x)):
            x[r] += frame[f, r, c] * entry


@kernel
def log(
    span: Span, _: Array, sums: Array, projective: bool, points: Array, frame: Array, active: Array, z: Array
) -> None:
    """Log coordinates. Sums: squared distances, coordinates and, if there is room, the Hessian less I."""
    d = z.shape[1]
    x = scratch(blank(None), (d + 1,))
    for f in range(span[0], span[1]):
        for i in range(span[2], span[3] if active[f] else 0, WIDTH):
            count = min(WIDTH, span[3] - i)
            _load(x, points, frame, f, i, count)
            sine2 = 0.0
            for r in range(d):
                sine2 += x[1 + r] * x[1 + r]
            sign = where(x[0] < 0.0, -1.0 if projective else 1.0, 1.0)
            angle, ratio = arc(sine2, sign * x[0])
            sums[f, 0] += total(angle * angle, count)
            # Every direction leads to the antipode: take the first.
            x[1] = where(ratio > 1e100, 1e-150, x[1])
            for r in range(d):
                write(sign * ratio * x[1 + r], z, (f, r, i), count)
                sums[f, 1 + r] += total(sign * ratio * x[1 + r], count)
            if sums.shape[1] > 1 + d:
                excess, k = bend(sine2, sign * x[0], ratio), 1 + d
                for r in range(d):
                    for c in range(r + 1):
                        sums[f, k] += total(excess * (x[1 + r] * x[1 + c] - (r == c) * 1.0 * sine2), count)
                        k += 1


@kernel
def exp(span: Span, _: Array, __: Array, z: Array, frame: Array, points: Array) -> None:
    like, d = blank(None), z.shape[1]
    x = scratch(like, (d,))
    for f in range(span[0], span[1]):
        for i in range(span[2], span[3], WIDTH):
            count, angle2 = min(WIDTH, span[3] - i), like
            for r in range(d):
                x[r] = read(like, z, (f, r, i), count)
                angle2 += x[r] * x[r]
            sine, cosine, sinc = sincos(sqrt(angle2))
            for c in range(d + 1):
                entry = like
                for r in range(d):
                    entry += frame[f, 1 + r, c] * x[r]
                write(cosine * frame[f, 0, c] + sinc * entry, points, (f, c, i), count)


@kernel
def primitive(
    span: Span,
    by_sample: Array,
    pull: Array,
    projective: bool,
    points: Array,
    frame: Array,
    headings: Array,
    speeds: Array,
    times: Array,
    weights: Array,
    jacobian: Array,
) -> None:
    """`geometry.base.Geometry.primitive` for ``w = speeds * headings``, with unit headings."""
    like, d = blank(None), headings.shape[1]
    x = scratch(like, (d + 1,))
    for f in range(span[0], span[1]):
        for i in range(span[2], span[3], WIDTH):
            count = min(WIDTH, span[3] - i)
            t = read(like, times, (i,), count)
            _load(x, points, frame, f, i, count)
            ahead, aside2 = like, like
            for r in range(d):
                ahead += headings[f, r] * x[1 + r]
            for r in range(d):
                x[1 + r] -= ahead * headings[f, r]
                aside2 += x[1 + r] * x[1 + r]
            # The point's parts along the moving point, a, and along its velocity, b.
            sine, cosine, sinc = sincos(speeds[f] * t)
            a, b = cosine * x[0] + sine * ahead, cosine * ahead - sine * x[0]
            sign = where(a < 0.0, -1.0 if projective else 1.0, 1.0)
            a, b = sign * a, sign * b
            angle, ratio = arc(b * b + aside2, a)
            excess = bend(b * b + aside2, a, ratio)
            slope, curvature = -ratio * b, excess * b * b + ratio * a
            add(0.5 * weights[f] * angle * angle, by_sample, 0, i, count)
            add(weights[f] * speeds[f] * slope, by_sample, 1, i, count)
            add(weights[f] * speeds[f] ** 2 * curvature, by_sample, 2, i, count)
            for r in range(pull.shape[1]):
                pull[f, r] += total(t * (slope * headings[f, r] - sign * ratio * sinc * x[1 + r]), count)
            if jacobian.size:
                along, across = slope + speeds[f] * t * curvature, sign * (excess * b * sine - ratio * cosine)
                for r in range(d):
                    write(along * headings[f, r] + across * x[1 + r], jacobian, (f, r, i), count)
