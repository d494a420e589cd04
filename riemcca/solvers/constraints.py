"""One view's unknowns and constraints in Eq. 4 of Kim et al. (2014).

The unknowns are ``(a, τ)``: a whitened direction on a sphere, ``w = K a``, and the samples' times. Times grow
with the length of ``w`` as linear scores would, so that on flat data every constraint is linear.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..geometry.projection import project
from .base import Array, unit
from .principal import Whitener


@dataclass(frozen=True)
class Projected:
    """A direction and its exact projection times, both divided by their shrunk standard deviation."""

    a: Array
    w: Array
    times: Array
    deviation: float

    @classmethod
    def at(cls, white: Whitener, a: Array) -> Projected:
        w = white.forward(a)
        times = project(white.view, unit(w)).times * np.linalg.norm(w)
        deviation = white.variance(w, times) ** 0.5
        return cls(a, w / deviation, times / deviation, deviation)


class Half:
    """What stays fixed while a pair is sought. ``τ`` is scaled to start with unit length."""

    def __init__(self, white: Whitener, start: Projected, earlier: list[Projected]) -> None:
        self.white, self.view, self.split = white, white.view, len(start.a)
        times = start.times * start.deviation
        self.scale = np.linalg.norm(times - times.mean())
        self.start = np.concatenate([start.a, times / self.scale])
        self.earlier, self.lifted_size = earlier, self.view.dim + self.view.n_samples
        rows = [self.covariances(np.concatenate([pair.w, pair.times / self.scale])) for pair in earlier]
        self.orthogonality = np.reshape(rows, (len(earlier), self.lifted_size))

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


class Constraints:
    """At one point: each time is a projection, and the pair is orthogonal to the earlier ones.

    `dot` and `tdot` apply their Jacobian in ``(w, τ)``.
    """

    def __init__(self, half: Half, x: Array) -> None:
        self.half, self.x, self.lifted, self.dim = half, x, half.lift(x), half.view.dim
        length = np.linalg.norm(self.lifted[: self.dim])
        self._w = self.lifted[: self.dim] / length
        found = half.view.evaluate(self._w, x[half.split :] * (half.scale / length))
        self._h, self._jacobian, self._radial = (
            found.curvature,
            found.jacobian,
            2 * found.times * found.curvature,
        )
        self.values = np.concatenate([found.slope * (length / half.scale), half.orthogonality @ self.lifted])
        # On a compact space h can vanish, and dividing by it only ever serves as an estimate.
        self.safe_h = np.maximum(np.abs(self._h), 0.05)

    def by_direction(self, dw: Array) -> Array:
        return (self._jacobian.dot(dw) - self._radial * (self._w @ dw)) / self.half.scale

    def onto_direction(self, m: Array) -> Array:
        return (self._jacobian.tdot(m) - self._w * (self._radial @ m)) / self.half.scale

    def dot(self, d: Array) -> Array:
        own = self.by_direction(d[: self.dim]) + self._h * d[self.dim :]
        return np.concatenate([own, self.half.orthogonality @ d])

    def tdot(self, m: Array) -> Array:
        own, rest = m[: len(self._h)], m[len(self._h) :]
        product = np.concatenate([self.onto_direction(own), self._h * own])
        return product + rest @ self.half.orthogonality if len(rest) else product

    def corrected(self, excess: Array) -> Array:
        """The point at which, by a Newton step in the times and along the earlier pairs, the constraints are
        lower by ``excess``."""
        half, n = self.half, len(self._h)
        a, tau = self.x[: half.split], self.x[half.split :] - excess[:n] / self.safe_h
        if half.earlier:
            moves = np.array(
                [np.concatenate([p.w, -self.by_direction(p.w) / self.safe_h]) for p in half.earlier]
            )
            left = excess[n:] - half.orthogonality[:, self.dim :] @ (excess[:n] / self.safe_h)
            amounts = np.linalg.lstsq(half.orthogonality @ moves.T, -left)[0]
            a = a + amounts @ [pair.a / pair.deviation for pair in half.earlier]
            tau = tau + amounts @ moves[:, self.dim :]
        return np.concatenate([a, tau]) / np.linalg.norm(a)
