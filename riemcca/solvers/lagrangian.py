"""The augmented Lagrangian of Kim et al. (2014), minimised over the scores for given directions.

    L = -ρ / size + λ·c + ½ ν |c|²

``ρ`` is the shrunk correlation of the free scores, and ``c`` holds the constraints of both views. The penalty
makes ``L`` all but separable in the scores, so Newton's method eliminates them, and the trust regions work on
two spheres however many samples there are.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..threads import both
from .base import Array, covariance
from .constraints import Half, Projected, Side
from .moments import derivatives
from .trust_region import Point

# Each penalty's first value, its growth in an outer iteration, and its growth in all. Eliminating the scores
# makes a large penalty on the projections free, and nearly tied pairs need it. One on the overlaps shortens
# the steps.
PROJECTIONS, OVERLAPS = (1e3, 10.0, 1e4), (30.0, 4.0, 30.0)
# The constraints are evaluated afresh when the scores have drifted by this share of the directions' step.
SLACK = 0.02


def _correlation(moments: Any) -> Any:
    return moments[0] / (moments[1] * moments[2]) ** 0.5


def _moments(sides: list[Side], scores: list[Array]) -> Array:
    variances = [side.half.white.variance(side.w, s) for side, s in zip(sides, scores, strict=True)]
    return np.array([covariance(*scores), *variances])


@dataclass(frozen=True)
class Multipliers:
    slopes: list[Array]
    overlaps: list[Array]
    weakness: float  # A weak link has large multipliers, and penalties must exceed their square.
    updates: int = 0

    def _grown(self, first: float, growth: float, most: float) -> float:
        return self.weakness * first * min(growth ** min(self.updates, 10), most)

    @property
    def penalty(self) -> float:
        return self._grown(*PROJECTIONS)

    @property
    def overlap_penalty(self) -> float:
        return self._grown(*OVERLAPS)


class Lagrangian(Point):
    def __init__(self, sides: list[Side], size: float, multipliers: Multipliers, slack: float) -> None:
        """Takes ``sides`` over, and moves their scores to the minimum."""
        self.sides, self.size, self.multipliers = sides, size, multipliers
        self.x = np.concatenate([side.a for side in sides])
        flattest = [side.times.h.min() for side in sides]
        for _ in range(12):
            self._differentiate()
            sides[:] = [
                sides[k].shifted(step) for k, step in enumerate(self._each(self._newton_step, range(2)))
            ]
            if not slack < max(side.drift for side in sides) < 10:
                break
            unknowns = [(side.half, side.a, side.w, side.scores) for side in sides]
            sides.clear()  # Frees the Jacobians before the next are made.
            sides += _evaluated(unknowns)
        self.flattest = min(*flattest, *(side.times.h.min() for side in sides))
        self.cost = -_correlation(_moments(sides, [side.scores for side in sides])) / size
        for k, side in enumerate(sides):
            stiffness = multipliers.penalty / side.half.size
            self.cost += multipliers.slopes[k] @ side.slopes + stiffness * (side.slopes @ side.slopes) / 2
            self.cost += (multipliers.overlaps[k] + self._overlap_forces(k)) @ side.overlaps / 2
        self.violation = max(max(side.violation, side.drift) for side in sides)
        self._differentiate()

    @classmethod
    def first(cls, halves: list[Half], start: list[Projected], size: float) -> Lagrangian:
        """With the multipliers that make the start stationary in the scores."""
        unknowns = zip(halves, start, strict=True)
        sides = _evaluated([(half, p.a, p.w * p.deviation, p.scores * p.deviation) for half, p in unknowns])
        first = (
            derivatives(_correlation, _moments(sides, scores := [side.scores for side in sides]))[0] / size
        )
        slopes = [_by_scores(sides[k].half, first, k, scores) / sides[k].times.h for k in range(2)]
        weakness = 1 + sum(m @ m * half.size for m, half in zip(slopes, halves, strict=True)) / 2
        return cls(sides, size, Multipliers(slopes, [0 * side.overlaps for side in sides], weakness), 0.01)

    def updated(self, error: float) -> Lagrangian:
        """The next outer iteration's problem at the same directions. This one is spent."""
        forces = [self._slope_forces(k) for k in range(2)], [self._overlap_forces(k) for k in range(2)]
        multipliers = Multipliers(*forces, self.multipliers.weakness, self.multipliers.updates + 1)
        return Lagrangian(self.sides, self.size, multipliers, error / 2)

    def move(self, x: Array) -> Lagrangian:
        def unknowns(side: Side, a: Array) -> tuple[Half, Array, Array, Array]:
            w = side.half.white.forward(a)
            return side.half, a, w, side.scores + side.times.leave_for(w - side.w)

        sides = _evaluated(self._each(unknowns, self.sides, self._cut(x)))
        moved = Lagrangian(sides, self.size, self.multipliers, max(SLACK * np.linalg.norm(x - self.x), 1e-10))
        # Where h reaches 0 a projection splits in two, and past that c = 0 marks the farthest point.
        if moved.flattest < min(0.01, self.flattest) or not moved.violation < 10:
            moved.cost = np.inf
        return moved

    def _cut(self, x: Array) -> tuple[Array, Array]:
        return x[: len(self.sides[0].a)], x[len(self.sides[0].a) :]

    def _each(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        return both(
            function, (self.sides[0].half.view.size / 10, self.sides[1].half.view.size / 10), *arguments
        )

    def _differentiate(self) -> None:
        first, second = derivatives(_correlation, _moments(self.sides, [side.scores for side in self.sides]))
        self._first, self._second = -first / self.size, -second / self.size

    def _slope_forces(self, k: int) -> Array:
        side = self.sides[k]
        return self.multipliers.slopes[k] + self.multipliers.penalty / side.half.size * side.slopes

    def _overlap_forces(self, k: int) -> Array:
        return self.multipliers.overlaps[k] + self.multipliers.overlap_penalty * self.sides[k].overlaps

    def _smooth_gradient(self, k: int, w: Array, scores: list[Array], forces: Array) -> tuple[Array, Array]:
        """In ``w`` and in the scores, of the correlation and of ``forces`` on the overlaps. It is linear."""
        half = self.sides[k].half
        by_scores = _by_scores(half, self._first, k, scores)
        if len(forces):
            by_scores += forces @ half.on_scores
        return 2 * self._first[1 + k] * half.white.ridge * w + forces @ half.on_w, by_scores

    def _newton_step(self, k: int) -> Array:
        side, scores = self.sides[k], [side.scores for side in self.sides]
        step = self._smooth_gradient(k, side.w, scores, self._overlap_forces(k))[1]
        step += side.times.h * self._slope_forces(k)
        give = self._give(side)
        step *= -give
        if len(rows := side.half.on_scores):  # Woodbury's identity.
            step -= give * (self._resistance(side, rows @ step) @ rows)
        return step

    def _give(self, side: Side) -> Array:
        """How far each score yields to a force."""
        return side.half.size / (self.multipliers.penalty * side.times.h**2 + 1)

    def _resistance(self, side: Side, overlaps: Array) -> Array:
        """The force against a change in the overlaps, of which the scores take up some."""
        rows = side.half.on_scores
        compliance = np.eye(len(rows)) / self.multipliers.overlap_penalty + self._give(side) * rows @ rows.T
        return np.linalg.solve(compliance, overlaps)

    @cached_property
    def objective(self) -> float:
        """The shrunk correlation once a Newton step has brought each score back to its projection."""
        return float(
            _correlation(_moments(self.sides, [s.scores - s.slopes / s.times.h for s in self.sides]))
        )

    @cached_property
    def gradient(self) -> Array:  # type: ignore[override]
        scores = [side.scores for side in self.sides]

        def half(k: int, side: Side) -> Array:
            return side.pull_back(*self._smooth_gradient(k, side.w, scores, self._overlap_forces(k)))

        return np.concatenate(self._each(half, range(2), self.sides))

    def hessian(self, d: Array) -> Array:
        """As if the scores were linear in the directions, and held by an infinite penalty."""

        def forward(side: Side, da: Array) -> tuple[Array, Array]:
            dw = side.half.white.forward(da)
            return dw, side.times.dot(dw)

        (dv, dt), (du, ds) = self._each(forward, self.sides, self._cut(d))
        x, y = self.sides
        variances = [
            2
            * (
                side.half.white.ridge * (side.w @ dw)
                + side.half.weight * len(dt) * covariance(side.scores, change)
            )
            for side, dw, change in ((x, dv, dt), (y, du, ds))
        ]
        bend = self._second @ [covariance(dt, y.scores) + covariance(x.scores, ds), *variances]

        def backward(k: int, side: Side, dw: Array, change: Array) -> Array:
            forces = side.half.on_w @ dw + side.half.on_scores @ change
            if len(forces):
                forces = self._resistance(side, forces)
            by_w, by_scores = self._smooth_gradient(k, dw, [dt, ds], forces)
            by_scores += _by_scores(side.half, bend, k, [x.scores, y.scores])
            return side.pull_back(by_w + 2 * bend[1 + k] * side.half.white.ridge * side.w, by_scores)

        return np.concatenate(self._each(backward, range(2), self.sides, (dv, du), (dt, ds)))


def _by_scores(half: Half, slopes: Array, k: int, scores: list[Array]) -> Array:
    """The gradient in view ``k``'s scores of ``slopes · moments``."""
    gradient = slopes[0] / len(scores[0]) * scores[1 - k]
    gradient += 2 * slopes[1 + k] * half.weight * scores[k]
    gradient -= gradient.mean()
    return gradient


def _evaluated(unknowns: list[tuple[Half, Array, Array, Array]]) -> list[Side]:
    sizes = unknowns[0][0].view.size, unknowns[1][0].view.size
    return both(lambda values: Side.at(*values), sizes, unknowns)
