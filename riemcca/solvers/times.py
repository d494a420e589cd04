"""Projection times as a differentiable function of the direction."""

from __future__ import annotations

import numpy as np

from ..geometry.base import Need
from ..geometry.projection import project
from ..geometry.view import Evaluation, View
from .base import Array

# Of a view with more coordinates than this in all, only one Jacobian is held at a time.
LARGE = 200_000


class Times:
    """Times along the geodesic of a unit direction ``w``, with their Jacobian as an operator.

    Times are taken to grow with the length of ``w``, so that on flat data the Jacobian is ``Z``.
    """

    def __init__(self, view: View, w: Array, found: Evaluation) -> None:
        self.view, self.w, self.values, self.pull = view, w, found.times, found.pull
        self.psi, self.h = float(found.psi.mean()), np.maximum(found.curvature, 1e-3)
        self._jacobian: View | None = found.jacobian

    @classmethod
    def projected(cls, view: View, w: Array, near: Times | None = None) -> Times:
        return cls(view, w, project(view, w, None if near is None else near.leave_for(w), Need.JACOBIAN))

    @property
    def jacobian(self) -> View:
        if self._jacobian is None:
            self._jacobian = self.view.evaluate(self.w, self.values).jacobian
        return self._jacobian

    def dot(self, dw: Array) -> Array:
        change = self.jacobian.dot(-dw)
        change /= self.h
        change += 2 * (self.w @ dw) * self.values
        return change

    def tdot(self, m: Array) -> Array:
        return 2 * self.w * (self.values @ m) - self.jacobian.tdot(m / self.h)

    def leave_for(self, dw: Array) -> Array:
        """`dot`, as the last use unless the step is rejected."""
        change = self.dot(dw)
        if self.view.size > LARGE:
            self._jacobian = None
        return change
