"""Projection times as a differentiable function of the direction."""

from __future__ import annotations

import numpy as np

from ..geometry.base import Need
from ..geometry.projection import project
from ..geometry.view import View
from .base import Array


class Times:
    """The projections onto the geodesic along ``w``, with their Jacobian as an operator.

    Times are taken to grow with the length of ``w``, so that on flat data the Jacobian is ``Z``.
    """

    def __init__(self, view: View, w: Array, near: Times | None = None) -> None:
        found = project(view, w, None if near is None else near.dot(w), Need.JACOBIAN)
        self.w, self.values, self.psi, self.pull = w, found.times, found.psi, found.pull
        self._jacobian, self._h = found.jacobian, np.maximum(found.curvature, 1e-3)

    def dot(self, dw: Array) -> Array:
        return 2 * self.values * (self.w @ dw) - self._jacobian.dot(dw) / self._h

    def tdot(self, m: Array) -> Array:
        return 2 * self.w * (self.values @ m) - self._jacobian.tdot(m / self._h)
