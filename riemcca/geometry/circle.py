"""SO(2), which is flat but for wrapping. A packed point is its angle."""

from typing import Any

import numpy as np

from .base import Array, Geometry, refuse_gaps, samples_last
from .flat import Flat
from .rotation import check_rotations, nearest_rotations


def planar(angles: Array) -> Array:
    cos, sin = np.cos(angles), np.sin(angles)
    return np.stack([cos, -sin, sin, cos], axis=-1).reshape(*angles.shape, 2, 2)


def angles_of(matrices: Array) -> Array:
    return np.arctan2(matrices[..., 1, 0] - matrices[..., 0, 1], matrices[..., 0, 0] + matrices[..., 1, 1])


class Circle(Flat):
    flat, many_means = False, True

    def __init__(self, spelling: str) -> None:
        super().__init__()
        self.spelling = spelling

    def wrap(self, difference: Array) -> Array:
        return difference - 2 * np.pi * np.ceil(difference / (2 * np.pi) - 0.5)

    def _angles(self, raw: Array) -> Array:
        refuse_gaps(raw)
        if self.spelling != "matrix":
            return raw.reshape(raw.shape[:2]).astype(float, copy=False)
        raw = raw.astype(float, copy=False)
        (a, b), (c, d) = raw.transpose(2, 3, 0, 1)
        if not ((a - d) ** 2 + (b + c) ** 2 + (a * a + b * b - 1) ** 2).max() < 1e-7:
            check_rotations(raw)
        return angles_of(raw)

    def check(self, raw: Array) -> Array:
        return planar(self._angles(raw))

    def read(self, raw: Array) -> tuple[Array, Any]:
        return samples_last(self._angles(raw)), None

    def spell(self, points: Array) -> Array:
        return points if self.spelling == "matrix" else angles_of(points)

    def nearest(self, raw: Array) -> Array:
        return nearest_rotations(raw) if self.spelling == "matrix" else self.wrap(raw)

    def unpack(self, points: Array) -> Array:
        return planar(points[:, 0].T)

    def centre(self, points: Array, hint: Any) -> tuple[Array, Array]:
        """The global mean: the best of the arithmetic means over every place to cut the circle."""
        angles = np.sort(self.wrap(points[:, 0]), axis=1)
        n = angles.shape[1]
        lifted = np.arange(n)  # This many of the smallest angles gain a full turn.
        means = angles.mean(axis=1, keepdims=True) + 2 * np.pi * lifted / n
        gains = 4 * np.pi * (np.cumsum(angles, axis=1) - angles + np.pi * lifted) / n
        mean = self.wrap(np.take_along_axis(means, (gains - means**2).argmin(axis=1)[:, None], axis=1))
        return mean, self.log(points, mean)

    def tangent(self, z: Array, frame: Array) -> Array:
        return z.transpose(2, 0, 1)[..., None] * planar(frame[:, 0] + np.pi / 2)

    resolution = Geometry.resolution
