"""Symmetric positive definite matrices under the flat metric of Arsigny et al. (2007).

A packed point is the coordinates of its matrix logarithm.
"""

from typing import Any

import numpy as np

from .base import Array, Geometry
from .flat import Flat
from .spd import SPD
from .symmetric import eigh, to_matrices


class LogEuclidean(Flat):
    def __init__(self, n: int) -> None:
        super().__init__((n, n))
        self.spd = SPD(n)

    def check(self, raw: Array) -> Array:
        return self.spd.check(raw)

    def nearest(self, raw: Array) -> Array:
        return self.spd.nearest(raw)

    def read(self, raw: Array) -> tuple[Array, Any]:
        points = self.spd.read(raw)[0]
        return self.spd.log(points, self.spd.origin(points)), None

    def unpack(self, points: Array) -> Array:
        return self.spd.unpack(self.spd.exp(points, self.spd.origin(points)))

    def tangent(self, z: Array, frame: Array) -> Array:
        """The differential of the matrix exponential (Daleckii and Krein)."""
        logs, axes = eigh(to_matrices(frame))
        middle, half = (logs[:, :, None] + logs[:, None]) / 2, (logs[:, :, None] - logs[:, None]) / 2
        slopes = np.exp(middle) * np.divide(np.sinh(half), half, out=np.ones_like(half), where=half != 0)
        return axes @ (slopes * (axes.mT @ self.spd.unpack(z) @ axes)) @ axes.mT

    resolution = Geometry.resolution
