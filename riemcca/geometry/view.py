"""A centred view: all that a solver may know of the data."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .base import Array, Need
from .block import Block
from .flat import Flat


@dataclass(frozen=True)
class Evaluation:
    """``ψ = ½ d²(Exp(t w), x)`` for each sample at its time ``t``, and derivatives."""

    times: Array
    psi: Array
    slope: Array  # c = dψ/dt, which is zero at a projection.
    curvature: Array  # h = dc/dt.
    pull: Array  # The gradient of Σψ in w.
    jacobian: View  # Its rows are the gradients of c in w.


class Moments(NamedTuple):
    """Of each coordinate."""

    means: Array
    squares: Array
    floors: Array  # The variance that may be rounding.

    @classmethod
    def joined(cls, parts: Sequence[tuple[Array, Array, Array]]) -> Moments:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def rescaled(self, factors: Array, dims: Array) -> Moments:
        scales = factors.repeat(dims)
        return Moments(self.means * scales, self.squares * scales**2, self.floors * scales**2)

    @property
    def variances(self) -> Array:
        """With 0 for those that may be rounding."""
        variances = self.squares - self.means**2
        return np.where(variances > np.maximum(self.floors, 1e-14 * self.squares), variances, 0)


class View:
    """``n_samples`` points with ``dim`` orthonormal log coordinates ``Z`` at their mean.

    ``lost`` counts the degrees of freedom that centring and confounds have used up.
    """

    resident = True  # Whether the data is in memory.
    hidden = 0  # Coordinates that vary but were left out, being no more than mixtures of those here.

    def __init__(self, blocks: Sequence[Any], lost: int = 1) -> None:
        """``blocks`` are `Block` objects, or stand-ins for those on disk."""
        self.blocks, self.lost = list(blocks), lost
        self.n_samples = self.blocks[0].shape[2]

    @classmethod
    def of_table(cls, columns: Array, lost: int = 1) -> View:
        """A flat view of an ``(n_samples, dim)`` array, taken as centred."""
        z = np.ascontiguousarray(columns.T[:, None], dtype=float)
        return cls([Block(Flat(), zeros := np.zeros(z.shape[:2]), np.ones(len(z)), z, zeros, z)], lost)

    @cached_property
    def factor_dims(self) -> Array:
        return np.concatenate([np.full(block.shape[0], block.shape[1]) for block in self.blocks])

    @cached_property
    def dim(self) -> int:
        return sum(block.shape[0] * block.shape[1] for block in self.blocks)

    @property
    def size(self) -> int:
        return self.n_samples * self.dim

    @cached_property
    def flat(self) -> bool:
        return all(block.flat for block in self.blocks)

    @property
    def wide(self) -> bool:
        """Whether to decompose the Gram matrix, and not the covariance."""
        return self.dim >= self.n_samples

    def _cut(self, array: Array, by_factor: bool = False) -> list[Array]:
        if len(self.blocks) == 1:
            return [array]
        sizes = [block.shape[0] * (1 if by_factor else block.shape[1]) for block in self.blocks]
        return np.split(array, np.cumsum(sizes)[:-1])

    def _calls(self, arguments: Sequence[Any]) -> Iterator[tuple[Any, list[Any]]]:
        """Each block with its arguments. A list among them holds one value for each block."""
        for k, block in enumerate(self.blocks):
            yield block, [value[k] if isinstance(value, list) else value for value in arguments]

    def _map(self, name: str, *arguments: Any) -> list[Any]:
        return [getattr(block, name)(*values) for block, values in self._calls(arguments)]

    def _sum(self, name: str, *arguments: Any) -> Array:
        first, *rest = self._map(name, *arguments)
        return sum(rest, first)

    def _derive(self, name: str, *arguments: Any, lost: int | None = None) -> View:
        view = type(self)(self._map(name, *arguments), self.lost if lost is None else lost)
        view.hidden = self.hidden
        return view

    def dot(self, weights: Array) -> Array:
        """``Z @ weights``."""
        return self._sum("dot", self._cut(weights))

    def tdot(self, scores: Array) -> Array:
        """``Z.T @ scores``."""
        return np.concatenate(self._map("tdot", scores))

    def expect(self, scores: Array) -> None:
        """Say that ``Z.T @ scores`` will be wanted, so that a view on disk can add it to its next read."""

    def coordinates(self) -> Array:
        """``Z`` itself, which solvers never need."""
        return np.hstack(self._map("coordinates"))

    def gram(self, other: View | None = None) -> Array:
        """``Z @ Z.T``, or ``Z @ other's Z.T`` for a view that is on the same space and cut alike."""
        return self._sum("gram", other and other.blocks)

    def cross(self, other: View) -> Array:
        """``Z.T @ other's Z``."""
        if not other.resident:
            return other.cross(self).T
        return np.hstack([np.vstack(self._map("cross", block)) for block in other.blocks])

    def squared_norms(self) -> Array:
        """Each sample's squared distance from the mean."""
        return self._sum("squared_norms")

    @cached_property
    def moments(self) -> Moments:
        return Moments.joined(self._map("moments"))

    @cached_property
    def variances(self) -> Array:
        """Of each factor, and 0 for a frozen one."""
        return self._by_factor(self.moments.variances)

    @cached_property
    def standardising(self) -> Array:
        """The factors that give every factor unit variance, and all but silence a frozen one."""
        return 1 / np.sqrt(np.where(self.variances > 0, self.variances, 1e200))

    def factor_norms(self, weights: Array) -> Array:
        """The length of each factor's part of a vector, or of each column of vectors."""
        return np.sqrt(self._by_factor(weights**2))

    def _by_factor(self, values: Array) -> Array:
        return np.add.reduceat(values, np.cumsum(self.factor_dims) - self.factor_dims)

    def evaluate(self, w: Array, times: Array, need: Need = Need.JACOBIAN) -> Evaluation:
        scalars, pulls, jacobians = zip(*self._map("primitive", self._cut(w), times, need), strict=True)
        psi, slope, curvature = sum(scalars[1:], scalars[0])
        return Evaluation(times, psi, slope, curvature, np.concatenate(pulls), type(self)(jacobians))

    def between(self, w: Array, times: Array, other: Array, other_times: Array) -> tuple[float, Array, Array]:
        """`evaluate`'s mean ψ, c and pull, with the points ``Exp(other_times other)`` for the data."""
        results = self._map("between", self._cut(w), times, self._cut(other), other_times)
        scalars, pulls = zip(*results, strict=True)
        psi, slope, _ = sum(scalars[1:], scalars[0])
        return float(psi.mean()), slope, np.concatenate(pulls)

    def deflated(self, w: Array, times: Array) -> View:
        """What is left of the points when ``Exp(t w)`` is taken out."""
        return self._derive("deflated", self._cut(w), times)

    def minus(self, slopes: Array, design: Array) -> View:
        """The points whose coordinates are ``Z - design @ slopes.T``."""
        return self._derive("minus", self._cut(slopes), design, lost=self.lost + design.shape[1])

    def without(self, design: Array | None) -> tuple[View, Array | None]:
        """The residuals and the slopes of a regression on orthonormal columns."""
        if design is None:
            return self, None
        slopes = self.tdot(design)
        return self.minus(slopes, design), slopes

    def rows(self, index: Array) -> View:
        """Some samples, by their numbers, still seen from the mean of all."""
        return self._derive("rows", index)

    def factors(self, kept: Array) -> View:
        """The factors that a boolean mask keeps."""
        return type(self)([b for b in self._map("factors", self._cut(kept, True)) if b.shape[0]], self.lost)

    def rescaled(self, factors: Array) -> View:
        """With each factor's lengths multiplied by a number."""
        return self._derive("rescaled", self._cut(factors, True))

    def standardised(self) -> View:
        return self.rescaled(self.standardising)
