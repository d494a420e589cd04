"""Factors of one geometry, centred: the piece that views are made of."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from ..threads import pieces, spread
from .base import Array, Geometry, Need


@dataclass(frozen=True)
class Block:
    """Vectors that go in and out are flat and orthonormal: the geometry's coordinates times ``scale``."""

    geometry: Geometry
    frame: Array
    scale: Array  # (F,)
    z: Array  # (F, dim, N)
    noise: Array  # (F, dim): the spread that may be rounding.
    points: Array = field(default_factory=lambda: np.empty((0, 0, 0)))  # Only exact methods keep them.

    @property
    def shape(self) -> tuple[int, ...]:
        return self.z.shape

    @property
    def flat(self) -> bool:
        return self.geometry.flat

    @property
    def _matrix(self) -> Array:
        return self.z.reshape(-1, self.z.shape[2])

    @property
    def _scales(self) -> Array:
        return self.scale.repeat(self.z.shape[1])

    def dot(self, weights: Array) -> Array:
        return ((weights.T * self._scales) @ self._matrix).T

    def tdot(self, scores: Array) -> Array:
        return ((self._matrix @ scores).T * self._scales).T

    def gram(self, other: Block | None = None) -> Array:
        """``other`` is on the same space, with the same scale."""
        z, scales = self._matrix, self._scales
        uniform = (scales == scales[0]).all()

        def part(rows: slice) -> Array:
            some = z[rows] if uniform else z[rows] * scales[rows, None]
            if other is None:
                return some.T @ some
            return some.T @ (other._matrix[rows] if uniform else other._matrix[rows] * scales[rows, None])

        work = z.size * z.shape[1] / 16
        chunks = pieces(len(z), work, most=min(8, 1 + len(z) // (4 * z.shape[1])))
        return sum(spread(part, chunks, work=work), np.zeros(1)) * (scales[0] ** 2 if uniform else 1)

    def cross(self, other: Block) -> Array:
        a, b = self._matrix, other._matrix
        work = a.size * len(b) / 16
        chunks = pieces(a.shape[1], work, most=min(8, 1 + a.shape[1] // (4 * min(len(a), len(b)))))
        product = sum(spread(lambda rows: a[:, rows] @ b[:, rows].T, chunks, work=work), np.zeros(1))
        return product * self._scales[:, None] * other._scales

    def moments(self) -> tuple[Array, Array, Array]:
        """See `view.Moments`."""
        z, n, scales = self._matrix, self.z.shape[2], self._scales
        return (
            self.tdot(np.full(n, 1 / n)),
            np.vecdot(z, z) / n * scales**2,
            (self.noise.ravel() * scales) ** 2,
        )

    def coordinates(self) -> Array:
        return self._matrix.T * self._scales

    def squared_norms(self) -> Array:
        return np.einsum("fdn,fdn,f->n", self.z, self.z, self.scale**2)

    def _own(self, w: Array) -> Array:
        return w.reshape(self.z.shape[:2]) / self.scale[:, None]

    def primitive(self, w: Array, times: Array, need: Need) -> tuple[Array, Array, Block]:
        scalars, pull, jacobian = self.geometry.primitive(
            self.points, self.frame, self._own(w), times, self.scale**2, need
        )
        return (
            scalars,
            (pull * self.scale[:, None]).ravel(),
            Block(self.geometry, self.frame, self.scale, jacobian, self.noise),
        )

    def between(self, w: Array, times: Array, other: Array, other_times: Array) -> tuple[Array, Array]:
        """The primitive towards the points ``Exp(other_times other)``."""
        points = self.geometry.along(self.frame, self._own(other), other_times)
        towards = replace(self, frame=self.geometry.origin(self.frame), points=points)
        return towards.primitive(w, times, Need.PULL)[:2]

    def deflated(self, w: Array, times: Array) -> Block:
        points = self.geometry.deflate(self.points, self.frame, self._own(w), times)
        origin = self.geometry.origin(self.frame)
        return replace(self, frame=origin, z=self.geometry.log(points, origin), points=points)

    def minus(self, slopes: Array, design: Array) -> Block:
        fitted = ((slopes / self._scales[:, None]) @ design.T).reshape(self.z.shape)
        z = np.subtract(self.z, fitted, out=fitted)
        if z.shape[2] > design.shape[1]:  # What the design explains entirely must not leave rounding behind.
            z[np.einsum("fdn,fdn->f", z, z) < 1e-24 * np.einsum("fdn,fdn->f", self.z, self.z)] = 0
        if not self.points.size:
            return replace(self, z=z)
        origin = self.geometry.origin(self.frame)
        return replace(self, frame=origin, z=z, points=self.geometry.exp(z, origin))

    def rows(self, index: Array) -> Block:
        points = self.points.take(index, axis=2) if self.points.size else self.points
        return replace(self, z=self.z.take(index, axis=2), points=points)

    def factors(self, kept: Array) -> Block:
        points = self.points[kept] if self.points.size else self.points
        return Block(
            self.geometry, self.frame[kept], self.scale[kept], self.z[kept], self.noise[kept], points
        )

    def rescaled(self, factors: Array) -> Block:
        return replace(self, scale=self.scale * factors)
