"""Plain numbers, and any space seen as the plain numbers that spell it."""

from typing import Any

import numpy as np

from .base import Array, Geometry, Need, Primitive, epsilon, refuse_gaps, samples_last


class Flat(Geometry):
    """A frame is the mean itself."""

    flat = True

    def __init__(self, shape: tuple[int, ...] = ()) -> None:
        self.shape = shape

    def wrap(self, difference: Array) -> Array:
        return difference

    def check(self, raw: Array) -> Array:
        refuse_gaps(raw)
        return raw

    def unpack(self, points: Array) -> Array:
        return points.transpose(2, 0, 1).reshape(points.shape[2], len(points), *self.shape)

    def centre(self, points: Array, hint: Any) -> tuple[Array, Array]:
        mean = points.mean(axis=2)
        return mean, self.log(points, mean)

    def log(self, points: Array, frame: Array) -> Array:
        return self.wrap(points - frame[..., None])

    def exp(self, z: Array, frame: Array) -> Array:
        return z + frame[..., None]

    def tangent(self, z: Array, frame: Array) -> Array:
        return self.unpack(z)

    def origin(self, frame: Array) -> Array:
        return np.zeros_like(frame)

    def deflate(self, points: Array, frame: Array, w: Array, times: Array) -> Array:
        return self.wrap(points - frame[..., None] - w[..., None] * times)

    def primitive(
        self, points: Array, frame: Array, w: Array, times: Array, weights: Array, need: Need
    ) -> Primitive:
        residual, weighted = self.deflate(points, frame, w, times), weights[:, None] * w
        scalars = np.empty((3, len(times)))
        scalars[0] = 0.5 * weights @ np.einsum("fdn,fdn->fn", residual, residual)
        scalars[1] = -weighted.ravel() @ residual.reshape(w.size, -1)
        scalars[2] = np.vdot(weighted, w)
        jacobian = w[..., None] * times - residual if need == Need.JACOBIAN else np.empty((0, 0, 0))
        return Primitive(scalars, -residual @ times, jacobian)

    def resolution(self, some: Array) -> Array | float:
        return max(1e-14, epsilon(some)) * np.abs(some.reshape(*some.shape[:2], -1)).max(axis=0).astype(float)


class Raw(Flat):
    """The baseline's picture of a curved space: checked, then treated as numbers."""

    def __init__(self, curved: Geometry, shape: tuple[int, ...], definite: bool) -> None:
        super().__init__(shape)
        self.curved, self.definite = curved, definite

    def resolution(self, some: Array) -> Array | float:
        """An entry's rounding follows the size of its neighbours, even where it is itself zero."""
        sizes = np.abs(some).max(axis=0).astype(float)
        if self.definite:
            roots = np.sqrt(np.diagonal(sizes, axis1=1, axis2=2))
            sizes = roots[:, :, None] * roots[:, None]
        sizes = sizes.reshape(len(sizes), -1)
        if not self.definite:
            sizes = np.maximum(sizes, np.minimum(1, sizes.max(axis=1, keepdims=True)))
        return max(1e-9, epsilon(some)) * sizes

    def read(self, raw: Array) -> tuple[Array, Any]:
        self.curved.read(raw)
        return samples_last(raw), None

    def spell(self, points: Array) -> Array:
        return self.curved.nearest(points)
