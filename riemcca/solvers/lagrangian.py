"""The augmented Lagrangian of Kim et al. (2014) and its derivatives."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ..threads import both
from .base import Array
from .constraints import Constraints, Half
from .moments import Moments
from .trust_region import Point

FIRST_PENALTY = 30.0


def _forms(x: Half, y: Half) -> Callable[[Array], Array]:
    """The covariance of the times, and each view's shrunk variance."""
    n, cut = x.view.n_samples, x.lifted_size

    def forms(lifted: Array) -> Array:
        rows, t, u = np.zeros((3, len(lifted))), lifted[cut - n : cut], lifted[-n:]
        rows[0, cut - n : cut], rows[0, -n:] = u - u.mean(), t - t.mean()
        rows[0] *= x.scale * y.scale / n
        rows[1, :cut], rows[2, cut:] = 2 * x.covariances(lifted[:cut]), 2 * y.covariances(lifted[cut:])
        return rows

    return forms


def _correlation(moments: Any) -> Any:
    return moments[0] / (moments[1] * moments[2]) ** 0.5


class Lagrangian(Point):
    """``-ρ / size + λ·c + ½ ν |c|²`` for the shrunk correlation ``ρ``, with its Gauss-Newton Hessian."""

    def __init__(
        self, sides: Sequence[Constraints], size: float, multipliers: list[Array], penalty: float
    ) -> None:
        self.sides, self.size, self.multipliers, self.penalty = sides, size, multipliers, penalty
        self.halves = [side.half for side in sides]
        self.x = np.concatenate([side.x for side in sides])
        self.rho = Moments(
            _correlation, _forms(*self.halves), np.concatenate([side.lifted for side in sides])
        )
        self.forces = [m + penalty * side.values for m, side in zip(multipliers, sides, strict=True)]
        terms = zip(multipliers, self.forces, sides, strict=True)
        self.cost = sum((m + force) @ side.values / 2 for m, force, side in terms) - self.rho.value / size
        self.violation = float(np.sqrt(sum(side.values @ side.values for side in sides)))

    @classmethod
    def first(cls, halves: list[Half], size: float) -> Lagrangian:
        """With the multipliers that make the start stationary in the times."""
        sides = both(
            Constraints, (halves[0].view.size, halves[1].view.size), halves, [h.start for h in halves]
        )
        multipliers = [np.zeros_like(side.values) for side in sides]
        bare = cls(sides, size, multipliers, 0.0)
        for m, side, gradient in zip(multipliers, sides, bare._cut_lifted(bare.rho.gradient), strict=True):
            m[: len(side.safe_h)] = gradient[side.dim :] / (size * side.safe_h)
        # A weak link has large multipliers, and a penalty below their square would not hold the times.
        return cls(sides, size, multipliers, FIRST_PENALTY * (1 + sum(m @ m for m in multipliers) / 2))

    def updated(self, penalty: float) -> Lagrangian:
        """The next outer iteration's problem, at the same point."""
        return Lagrangian(self.sides, self.size, self.forces, penalty)

    def _cut(self, x: Array) -> tuple[Array, Array]:
        return x[: len(self.sides[0].x)], x[len(self.sides[0].x) :]

    def _cut_lifted(self, lifted: Array) -> tuple[Array, Array]:
        return lifted[: self.halves[0].lifted_size], lifted[self.halves[0].lifted_size :]

    def _each(self, function: Callable[..., Any], *arguments: Any, work: float = 0.1) -> list[Any]:
        return both(function, (work * self.halves[0].view.size, work * self.halves[1].view.size), *arguments)

    def move(self, x: Array) -> Lagrangian:
        """Follows the constraints' bend by second-order corrections, which a large penalty would otherwise
        punish in any long step (the Maratos effect)."""
        harmless = 0.02 * abs(self.gradient @ (x - self.x)) + 1e-13

        def half(here: Constraints, x: Array) -> Constraints:
            split = here.half.split
            shrinking = x[:split] @ here.x[:split]  # Of the direction, on its way back to the sphere.
            x = np.concatenate([x[:split], shrinking * x[split:]])
            there = Constraints(here.half, x)
            expected = here.dot(there.lifted - shrinking * here.lifted) + shrinking * here.values
            for _ in range(3):
                excess = there.values - expected
                if not harmless < self.penalty * (excess @ excess) < np.inf:
                    break
                x = there.corrected(excess)
                del there
                there = Constraints(here.half, x)
            return there

        return Lagrangian(
            self._each(half, self.sides, self._cut(x), work=1), self.size, self.multipliers, self.penalty
        )

    @cached_property
    def objective(self) -> float:
        """The shrunk correlation once a Newton step has brought each time back to its projection."""
        lifted = [side.lifted.copy() for side in self.sides]
        for point, side in zip(lifted, self.sides, strict=True):
            point[side.dim :] -= side.values[: len(side.safe_h)] / side.safe_h
        return Moments(_correlation, self.rho.forms, np.concatenate(lifted)).value

    @cached_property
    def gradient(self) -> Array:  # type: ignore[override]
        def half(side: Constraints, gradient: Array, force: Array) -> Array:
            return side.half.lower(side.tdot(force) - gradient / self.size)

        return np.concatenate(self._each(half, self.sides, self._cut_lifted(self.rho.gradient), self.forces))

    def hessian(self, d: Array) -> Array:
        def half(side: Constraints, lifted: Array, product: Array) -> Array:
            return side.half.lower(side.tdot(self.penalty * side.dot(lifted)) - product / self.size)

        lifted = self._each(Half.lift, self.halves, self._cut(d))
        products = self._cut_lifted(self.rho.hessian(np.concatenate(lifted)))
        return np.concatenate(self._each(half, self.sides, lifted, products))

    def unmodelled(self, other: Lagrangian) -> Array:
        """The constraints' curvature."""

        def half(here: Constraints, there: Constraints, force: Array) -> Array:
            return here.half.lower(there.tdot(force) - here.tdot(force))

        return np.concatenate(self._each(half, self.sides, other.sides, self.forces))

    def precondition(self, r: Array, project: Callable[[Array], Array]) -> Array:
        """Eliminate the times; what remains is close to the identity, since directions are whitened."""

        def reduce(side: Constraints, part: Array) -> Array:
            a, tau = part[: side.half.split], part[side.half.split :]
            return np.concatenate([a - side.half.white.backward(side.onto_direction(tau / side.safe_h)), tau])

        def restore(side: Constraints, part: Array) -> Array:
            a, tau = part[: side.half.split], part[side.half.split :]
            drift = side.by_direction(side.half.white.forward(a))
            return np.concatenate([a, (tau / ((1 + self.penalty) * side.safe_h) - drift) / side.safe_h])

        reduced = project(np.concatenate(self._each(reduce, self.sides, self._cut(r))))
        return np.concatenate(self._each(restore, self.sides, self._cut(reduced)))
