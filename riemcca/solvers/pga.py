"""The geodesic through the mean that passes nearest to the samples (Chung 2024, Eq. 13)."""

from __future__ import annotations

import numpy as np

from ..geometry.view import View
from .base import Array, Settings, unit
from .moments import Moments
from .principal import Principal
from .times import Times
from .trust_region import Descent, Point


class _Residual(Point):
    """The mean squared distance to the geodesic, over ``size``. The model is flat: minus the times' power."""

    def __init__(self, view: View, x: Array, size: float, near: Times | None = None) -> None:
        self.view, self.x, self.size, self.times = view, x, size, Times.projected(view, x, near)
        times, n = self.times, view.n_samples
        self.cost = 2 * times.psi / size
        self.gradient = 2 * (times.pull - x * (x @ times.pull)) / (n * size)
        self.model = Moments(
            lambda q: -q[0] / q[1] / size, lambda d: np.array([times.tdot(times.dot(d)) / n, d]), x
        )

    def move(self, x: Array) -> _Residual:
        return _Residual(self.view, x, self.size, self.times)

    def hessian(self, d: Array) -> Array:
        return self.model.hessian(d)

    @property
    def objective(self) -> float:
        return self.cost * self.size


def leading_axis(principal: Principal) -> Array:
    return unit(principal.weights(np.eye(principal.rank, 1)[:, 0]))


def principal_geodesic(principal: Principal, settings: Settings) -> Descent:
    """Starts from the first principal axis of the log coordinates."""
    start = _Residual(principal.view, leading_axis(principal), principal.variances[0])
    descent = Descent(start, [slice(None)], settings)
    descent.run(settings.tol)
    return descent
