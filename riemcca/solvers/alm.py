"""The largest correlation of exact projection times, by an augmented Lagrangian (Kim et al. 2014, Eq. 4).

The unknowns are each view's direction and its samples' times, under the constraints that every time is a
projection, ``c = 0``. A direction is kept whitened, ``w = K a`` with ``a`` on a sphere, and times grow with
the length of ``w`` as linear scores would. On flat data every constraint is then linear.
"""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..geometry.projection import project
from ..threads import both
from .base import Array, Pair, Settings, covariance, unit
from .moments import Moments
from .principal import Principal, Whitener
from .single_pass import single_pass, whitened_pairs
from .trust_region import Descent, Point

FIRST_PENALTY, LARGEST_PENALTY = 30.0, 1e4


@dataclass(frozen=True)
class _Found:
    """A direction whose shrunk variance is 1, and its exact times on the same scale."""

    a: Array
    w: Array
    times: Array

    @classmethod
    def at(cls, white: Whitener, a: Array) -> _Found:
        w = white.forward(a)
        times = project(white.view, unit(w)).times * np.linalg.norm(w)
        size = np.sqrt(white.variance(w, times))
        return cls(a, w / size, times / size)


class _Half:
    """One view's part of the problem. Its unknowns are ``(a, τ)``, and ``τ`` starts with unit length."""

    def __init__(self, white: Whitener, start: _Found, earlier: list[_Found]) -> None:
        self.white, self.view, self.split = white, white.view, len(start.a)
        times = start.times * np.linalg.norm(white.forward(start.a)) / np.linalg.norm(start.w)
        self.scale = np.linalg.norm(times - times.mean())
        self.start = np.concatenate([start.a, times / self.scale])
        self.earlier = np.zeros((len(earlier), self.view.dim + self.view.n_samples))
        for row, found in zip(self.earlier, earlier, strict=True):
            row[:] = self.covariances(np.concatenate([found.w, found.times / self.scale]))

    def lift(self, x: Array) -> Array:
        """From ``(a, τ)`` to ``(w, τ)``."""
        return np.concatenate([self.white.forward(x[: self.split]), x[self.split :]])

    def lower(self, gradient: Array) -> Array:
        return np.concatenate([self.white.backward(gradient[: self.view.dim]), gradient[self.view.dim :]])

    def covariances(self, lifted: Array) -> Array:
        """The matrix of the shrunk variance, times ``(w, τ)``."""
        w, tau = lifted[: self.view.dim], lifted[self.view.dim :]
        weight = (1 - self.white.shrinkage) * self.scale**2 / len(tau)
        return np.concatenate([self.white.ridge * w, weight * (tau - tau.mean())])


class _Constraints:
    """One view's constraints at a point, with their Jacobian in ``(w, τ)``: projections, then orthogonality."""

    def __init__(self, half: _Half, x: Array) -> None:
        self.half, self.lifted, self.dim = half, half.lift(x), half.view.dim
        length = np.linalg.norm(self.lifted[: self.dim])
        self.w = self.lifted[: self.dim] / length
        found = half.view.evaluate(self.w, x[half.split :] * (half.scale / length))
        self.h, self.jacobian, self.radial = (
            found.curvature,
            found.jacobian,
            2 * found.times * found.curvature,
        )
        self.values = np.concatenate([found.slope * (length / half.scale), half.earlier @ self.lifted])
        # On a compact space h can vanish, and dividing by it only ever serves as an estimate.
        self.safe_h = np.maximum(np.abs(self.h), 0.05)

    def by_direction(self, dw: Array) -> Array:
        return (self.jacobian.dot(dw) - self.radial * (self.w @ dw)) / self.half.scale

    def onto_direction(self, m: Array) -> Array:
        return (self.jacobian.tdot(m) - self.w * (self.radial @ m)) / self.half.scale

    def dot(self, d: Array) -> Array:
        return np.concatenate(
            [self.by_direction(d[: self.dim]) + self.h * d[self.dim :], self.half.earlier @ d]
        )

    def tdot(self, m: Array) -> Array:
        own, rest = m[: len(self.h)], m[len(self.h) :]
        product = np.concatenate([self.onto_direction(own), self.h * own])
        return product + rest @ self.half.earlier if len(rest) else product


class _Lagrangian(Point):
    """``-ρ / size + λ·c + ½ ν |c|²``, with its Gauss-Newton Hessian."""

    def __init__(self, halves: list[_Half], x: Array, size: float) -> None:
        self.halves, self.size, self.penalty = halves, size, FIRST_PENALTY
        self._evaluate(x)
        # The multipliers that make the start stationary in the times.
        self.multipliers = [
            np.concatenate([-gradient[side.dim :] / side.safe_h, np.zeros(len(side.half.earlier))])
            for side, gradient in zip(self.sides, self._cut_lifted(self.correlation.gradient), strict=True)
        ]

    def _cut(self, x: Array) -> tuple[Array, Array]:
        return x[: len(self.halves[0].start)], x[len(self.halves[0].start) :]

    def _cut_lifted(self, lifted: Array) -> tuple[Array, Array]:
        return lifted[: self.halves[0].earlier.shape[1]], lifted[self.halves[0].earlier.shape[1] :]

    def _each(self, function: Callable[..., Array], *arguments: object) -> list[Array]:
        return both(function, tuple(half.view.size / 10 for half in self.halves), *arguments)  # type: ignore[arg-type]

    def _evaluate(self, x: Array) -> None:
        sizes = self.halves[0].view.size, self.halves[1].view.size
        self.x, self.sides = x, both(_Constraints, sizes, self.halves, self._cut(x))
        size, lifted = self.size, np.concatenate([side.lifted for side in self.sides])
        self.correlation = Moments(
            lambda q: -q[0] / (size * (q[1] * q[2]) ** 0.5), _forms(*self.halves), lifted
        )

    def _copy(self) -> _Lagrangian:
        other = copy.copy(self)
        for name in ("cost", "gradient", "forces", "objective"):
            other.__dict__.pop(name, None)
        return other

    def move(self, x: Array) -> _Lagrangian:
        other = self._copy()
        other._evaluate(x)
        return other

    def updated(self, penalty: float) -> _Lagrangian:
        """The next outer iteration's problem, at the same point."""
        other = self._copy()
        other.multipliers, other.penalty = self.forces, penalty
        return other

    @property
    def violation(self) -> float:
        return float(np.sqrt(sum(side.values @ side.values for side in self.sides)))

    @cached_property
    def forces(self) -> list[Array]:
        return [m + self.penalty * side.values for m, side in zip(self.multipliers, self.sides, strict=True)]

    @cached_property
    def cost(self) -> float:  # type: ignore[override]
        terms = zip(self.multipliers, self.forces, self.sides, strict=True)
        return self.correlation.value + sum((m + force) @ side.values / 2 for m, force, side in terms)

    @cached_property
    def objective(self) -> float:
        """The shrunk correlation once a Newton step has brought each time back to its projection."""
        lifted = [side.lifted.copy() for side in self.sides]
        for point, side in zip(lifted, self.sides, strict=True):
            point[side.dim :] -= side.values[: len(side.h)] / side.safe_h
        return (
            -self.size
            * Moments(self.correlation.function, self.correlation.forms, np.concatenate(lifted)).value
        )

    @cached_property
    def gradient(self) -> Array:  # type: ignore[override]
        def half(side: _Constraints, gradient: Array, force: Array) -> Array:
            return side.half.lower(gradient + side.tdot(force))

        return np.concatenate(
            self._each(half, self.sides, self._cut_lifted(self.correlation.gradient), self.forces)
        )

    def hessian(self, d: Array) -> Array:
        def half(side: _Constraints, lifted: Array, product: Array) -> Array:
            return side.half.lower(product + side.tdot(self.penalty * side.dot(lifted)))

        lifted = self._each(_Half.lift, self.halves, self._cut(d))
        products = self._cut_lifted(self.correlation.hessian(np.concatenate(lifted)))
        return np.concatenate(self._each(half, self.sides, lifted, products))

    def unmodelled(self, other: _Lagrangian) -> Array:
        """The constraints' curvature."""

        def half(here: _Constraints, there: _Constraints, force: Array) -> Array:
            return here.half.lower(there.tdot(force) - here.tdot(force))

        return np.concatenate(self._each(half, self.sides, other.sides, other.forces))

    def precondition(self, r: Array, project: Callable[[Array], Array]) -> Array:
        """Eliminate the times; what remains is close to the identity, since directions are whitened."""

        def reduce(side: _Constraints, part: Array) -> Array:
            a, tau = part[: side.half.split], part[side.half.split :]
            return np.concatenate([a - side.half.white.backward(side.onto_direction(tau / side.safe_h)), tau])

        def restore(side: _Constraints, part: Array) -> Array:
            a, tau = part[: side.half.split], part[side.half.split :]
            drift = side.by_direction(side.half.white.forward(a))
            return np.concatenate([a, (tau / ((1 + self.penalty) * side.safe_h) - drift) / side.safe_h])

        reduced = project(np.concatenate(self._each(reduce, self.sides, self._cut(r))))
        return np.concatenate(self._each(restore, self.sides, self._cut(reduced)))


def _forms(x: _Half, y: _Half) -> Callable[[Array], Array]:
    """The covariance of the times, and each view's shrunk variance."""
    n, cut = x.view.n_samples, x.earlier.shape[1]

    def forms(lifted: Array) -> Array:
        rows, t, u = np.zeros((3, len(lifted))), lifted[cut - n : cut], lifted[-n:]
        rows[0, cut - n : cut], rows[0, -n:] = u - u.mean(), t - t.mean()
        rows[0] *= x.scale * y.scale / n
        rows[1, :cut], rows[2, cut:] = 2 * x.covariances(lifted[:cut]), 2 * y.covariances(lifted[cut:])
        return rows

    return forms


def _minimise(halves: list[_Half], size: float, settings: Settings) -> tuple[Descent, _Lagrangian, float]:
    point = _Lagrangian(halves, np.concatenate([half.start for half in halves]), size)
    offset = len(halves[0].start)
    descent = Descent(point, [slice(halves[0].split), slice(offset, offset + halves[1].split)], settings)
    while (error := max(descent.error, point.violation)) > settings.tol and not descent.exhausted:
        before = descent.n_iter
        solved = descent.run(max(0.1 * descent.error, 0.3 * settings.tol))
        if not solved or (
            descent.n_iter == before and point.penalty >= LARGEST_PENALTY and not descent.error
        ):
            point = descent.point  # type: ignore[assignment]
            return descent, point, max(descent.error, point.violation)
        point = descent.point.updated(min(4 * point.penalty, LARGEST_PENALTY))  # type: ignore[attr-defined]
        descent.restart(point)
    return descent, point, error


def _pair(
    whites: list[Whitener], start: list[Array], earlier: list[list[_Found]], settings: Settings
) -> tuple[Pair, list[_Found]]:
    sizes = whites[0].view.size, whites[1].view.size
    found = best = first = both(_Found.at, sizes, whites, start)
    history, n_iter, error = [_value(found)], 0, np.inf
    # Where geodesics wrap, the times that were followed may not be those that a fresh projection finds.
    for _ in range(4):
        halves = [
            _Half(white, f, [pair[k] for pair in earlier])
            for k, (white, f) in enumerate(zip(whites, found, strict=True))
        ]
        budget = replace(settings, max_iter=settings.max_iter - n_iter)
        descent, point, error = _minimise(halves, max(abs(history[0]), 1e-2), budget)
        history, n_iter = history + descent.history[1:], n_iter + descent.n_iter
        ends, followed = (
            [x[: half.split] for x, half in zip(point._cut(point.x), halves, strict=True)],
            point.objective,
        )
        del descent, point
        found = both(_Found.at, sizes, whites, ends)
        error = max(error, abs(_value(found) - followed) / max(abs(followed), 1))
        # A later pair's start is not yet orthogonal to the earlier ones, so it is no standard to hold it to.
        if _value(found) >= _value(best) - settings.tol**2 - 1e-12 or (
            earlier and (best is first or error <= settings.tol)
        ):
            best = found
        if error <= settings.tol or n_iter >= settings.max_iter:
            break
    x, y = best
    lengths = np.linalg.norm(x.w), np.linalg.norm(y.w)
    history[-1] = _value(best)
    converged = bool(error <= settings.tol and best is found)
    pair = x.w / lengths[0], y.w / lengths[1], x.times / lengths[0], y.times / lengths[1]
    return Pair(*pair, _value(best), history, max(n_iter, 1), converged, error), best


def _value(found: list[_Found]) -> float:
    return float(covariance(found[0].times, found[1].times))


def alm(x: Principal, y: Principal, settings: Settings) -> list[Pair]:
    if x.view.flat and y.view.flat:
        return single_pass(x, y, settings)
    whites = list(map(Whitener, (x, y), settings.shrinkage))
    a, values, b = whitened_pairs(whites[0], whites[1], settings.n_components)
    spans, pairs = (whites[0].embed(a), whites[1].embed(b)), []
    earlier: list[list[_Found]] = []
    for k in range(settings.n_components):
        # The best single-pass pair among the first k + 1 that is orthogonal to those found so far.
        free = [
            np.linalg.svd(np.array([pair[side].a @ span[:, : k + 1] for pair in earlier]))[2][-1]
            if k
            else np.ones(1)
            for side, span in enumerate(spans)
        ]
        sign = 1 if free[0] @ (values[: k + 1] * free[1]) >= 0 else -1
        start = [unit(spans[0][:, : k + 1] @ free[0]), sign * unit(spans[1][:, : k + 1] @ free[1])]
        pair, found = _pair(whites, start, earlier, settings)
        pairs.append(pair)
        earlier.append(found)
    return pairs
