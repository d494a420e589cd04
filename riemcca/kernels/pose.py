"""Rigid motions under the group's exponential and logarithm.

A point is a quaternion and a translation, seven entries. A twist is a rotation vector and a velocity. Planar
poses are poses in space, and ``slots`` gives the row of each of a twist's six entries, or -1 if it is zero.
"""

from math import factorial

import numpy as np

from .elementary import arc, bend, series, sincos
from .lanes import WIDTH, blank, read, scratch, sqrt, total, where, write
from .matrices import add
from .quaternions import Vector, conjugate, cross, dot, imaginary, plus, product, rotate, scaled
from .sweep import Number, inline, kernel, subroutine

Array = np.ndarray
Span = tuple[int, int, int, int]
Pose = Number

# Series in θ² of B = (θ - sin θ) / θ³, and of the derivatives over θ of A = (1 - cos θ) / θ² and of B.
_B = tuple((-1) ** k / factorial(2 * k + 3) for k in range(8))
_DA = tuple((-1) ** k * 2 * k / factorial(2 * k + 2) for k in range(1, 9))
_DB = tuple((-1) ** k * 2 * k / factorial(2 * k + 3) for k in range(1, 9))


@subroutine
def _centred(points: Array, frame: Array, f: int, i: int, count: int, x: Array) -> Pose:
    for k in range(7):
        x[k] = read(x[0], points, (f, k, i), count)
    back = frame[f, 0], -frame[f, 1], -frame[f, 2], -frame[f, 3]
    offset = x[4] - frame[f, 4], x[5] - frame[f, 5], x[6] - frame[f, 6]
    return product(back, (x[0], x[1], x[2], x[3])), rotate(back, offset)


@inline
def _screw(omega: Vector, a: Number, b: Number, rho: Vector) -> Vector:
    turned = cross(omega, rho)
    return plus(plus(rho, a, turned), b, cross(omega, turned))


@inline
def _exp(omega: Vector) -> tuple[Number, Number, Number]:
    """The quaternion, and the A and B of ``V = I + A [ω] + B [ω]²``."""
    angle2 = dot(omega, omega)
    _, cosine, sinc = sincos(0.5 * sqrt(angle2))
    v = scaled(0.5 * sinc, omega)
    b = where(angle2 < 0.5, series(angle2, _B), (1.0 - sinc * cosine) / angle2)
    return (cosine, v[0], v[1], v[2]), 0.5 * sinc * sinc, b


@inline
def _half_angle(q: Number) -> tuple[Vector, Number, Number, Number]:
    v = scaled(where(q[0] < 0.0, -1.0, 1.0), imaginary(q))
    angle, ratio = arc(dot(v, v), abs(q[0]))
    return v, angle, ratio, bend(dot(v, v), abs(q[0]), ratio)


@kernel
def log(span: Span, _: Array, sums: Array, slots: Array, points: Array, frame: Array, z: Array) -> None:
    """Sums, if there is room: the velocities, then the symmetric part of ``V⁻¹``, which gave them."""
    x = scratch(blank(None), (7,))
    for f in range(span[0], span[1]):
        for i in range(span[2], span[3], WIDTH):
            count = min(WIDTH, span[3] - i)
            q, p = _centred(points, frame, f, i, count, x)
            v, angle, ratio, excess = _half_angle(q)
            twist = scaled(2.0 * ratio, v) + _screw(v, -ratio, excess, p)
            for k in range(6):
                if slots[k] >= 0:
                    write(twist[k], z, (f, slots[k], i), count)
            for r in range(3 if sums.size else 0):
                sums[f, r] += total(twist[3 + r], count)
                sums[f, 3 + 4 * r] += total(1.0 - excess * dot(v, v), count)
                for c in range(3):
                    sums[f, 3 + 3 * r + c] += total(excess * v[r] * v[c], count)


@kernel
def exp(span: Span, _: Array, __: Array, slots: Array, z: Array, frame: Array, points: Array) -> None:
    like = blank(None)
    x = scratch(like, (6,))
    for f in range(span[0], span[1]):
        turn, origin = (frame[f, 0], frame[f, 1], frame[f, 2], frame[f, 3]), frame[f, 4:]
        for i in range(span[2], span[3], WIDTH):
            count = min(WIDTH, span[3] - i)
            for k in range(6):
                x[k] = read(like, z, (f, slots[k], i), count) if slots[k] >= 0 else like
            q, a, b = _exp((x[0], x[1], x[2]))
            p = rotate(turn, _screw((x[0], x[1], x[2]), a, b, (x[3], x[4], x[5])))
            point = product(turn, q) + plus(origin, 1.0, p)
            for k in range(7):
                write(point[k], points, (f, k, i), count)


@subroutine
def _gradient(x: Pose, omega: Vector, rho: Vector, out: Array) -> Number:
    """``ψ = ½|log(Exp(z)⁻¹ x)|²``, with its gradient in ``z = (omega, rho)`` left in ``out``."""
    turn, a, b = _exp(omega)
    q = product(conjugate(turn), x[0])
    p = rotate(conjugate(turn), plus(x[1], -1.0, _screw(omega, a, b, rho)))

    # For the residual (q, p) with half angle d: 2ψ = 4d² + |p|² + μ|v × p|², μ = ((d / sin d)² - 1) / sin² d.
    v, angle, ratio, excess = _half_angle(q)
    sine2, cosine, arm = dot(v, v), abs(q[0]), cross(v, p)
    small = sine2 < 1e-3
    mu = where(small, series(sine2, (1 / 3, 8 / 45, 4 / 35, 128 / 1575)), (ratio * ratio - 1.0) / sine2)
    growth = where(
        small, cosine * series(sine2, (8 / 45, 8 / 35, 128 / 525)), (ratio * excess - mu * cosine) / sine2
    )
    force, tilt = plus(p, -mu, cross(v, arm)), scaled(0.5 * mu, cross(p, arm))
    torque = plus(plus(cross(p, force), cosine, tilt), 1.0, cross(v, tilt))
    torque = plus(torque, 2.0 * ratio + 0.5 * growth * dot(arm, arm), v)

    # Back through the exponential.
    angle2, y, turned = dot(omega, omega), rotate(turn, force), cross(omega, rho)
    da = where(angle2 < 0.5, series(angle2, _DA), (1.0 - b * angle2 - 2.0 * a) / angle2)
    db = where(angle2 < 0.5, series(angle2, _DB), (a - 3.0 * b) / angle2)
    spin = plus(_screw(omega, a, b, torque), a, cross(rho, y))
    spin = plus(plus(spin, b * dot(omega, rho), y), b * dot(omega, y), rho)
    spin = plus(spin, da * dot(y, turned) + db * dot(y, cross(omega, turned)) - 2.0 * b * dot(y, rho), omega)
    gradient = spin + _screw(omega, a, b, force)
    for k in range(6):
        out[k] = -gradient[k]
    return 2.0 * angle * angle + 0.5 * (dot(p, p) + mu * dot(arm, arm))


@kernel
def primitive(
    span: Span,
    by_sample: Array,
    pull: Array,
    slots: Array,
    points: Array,
    frame: Array,
    twists: Array,
    times: Array,
    weights: Array,
    jacobian: Array,
) -> None:
    """`geometry.base.Geometry.primitive`, with ``Hw`` from central differences of the exact gradient."""
    like = blank(None)
    spare, gradients = scratch(like, (7,)), scratch(like, (3, 6))
    for f in range(span[0], span[1]):
        omega, rho = (twists[f, 0], twists[f, 1], twists[f, 2]), (twists[f, 3], twists[f, 4], twists[f, 5])
        # Only the rotation makes the gradient non-polynomial, so it sets the step.
        step = 1e-5 / (sqrt(dot(omega, omega)) + 1e-3 * sqrt(dot(rho, rho)) + 1e-100)
        for i in range(span[2], span[3], WIDTH):
            count = min(WIDTH, span[3] - i)
            t, x = read(like, times, (i,), count), _centred(points, frame, f, i, count, spare)
            cost = slope = curvature = like
            for k, offset in enumerate((-step, step, 0.0)):
                cost = _gradient(x, scaled(t + offset, omega), scaled(t + offset, rho), gradients[k])
            for k in range(6):
                gradient, rate = gradients[2, k], (gradients[1, k] - gradients[0, k]) * (0.5 / step)
                slope += twists[f, k] * gradient
                curvature += twists[f, k] * rate
                if slots[k] >= 0 and pull.size:
                    pull[f, slots[k]] += total(t * gradient, count)
                if slots[k] >= 0 and jacobian.size:
                    write(gradient + t * rate, jacobian, (f, slots[k], i), count)
            add(weights[f] * cost, by_sample, 0, i, count)
            add(weights[f] * slope, by_sample, 1, i, count)
            add(weights[f] * curvature, by_sample, 2, i, count)
