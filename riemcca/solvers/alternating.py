"""Algorithm 1 of Chung (2024): minimise Eq. 20 with the times held fixed, then project again.

Its fixed point ignores how the times depend on the directions, so it is not the minimum of Eq. 20.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ..geometry.base import Need
from ..geometry.projection import project
from ..geometry.view import View
from ..threads import both
from .base import Array, Pair, Settings
from .icca import by_deflation, finish, principal_geodesics, spheres, typical_size
from .principal import Principal
from .trust_region import Descent, Point

# The algorithm is no descent and can circle for ever. After this many idle rounds, and as many again as it
# took to get there, its lowest point is returned as unconverged.
CYCLING = 300


class _FixedTimes(Point):
    """Eq. 21 per sample, over ``size``, with the Hessian that it has on flat data."""

    def __init__(self, views: tuple[View, View], x: Array, times: Array, size: float) -> None:
        self.views, self.x, self.times, self.size = views, x, times, size
        n, directions = times.shape[1], x.reshape(2, -1)

        def half(k: int) -> tuple[float, Array]:
            own = views[k].evaluate(directions[k], times[k], Need.PULL)
            psi, _, pull = views[k].between(directions[k], times[k], directions[1 - k], times[1 - k])
            return 2 * own.psi.sum() + n * psi, 2 * (own.pull + pull)

        costs, gradients = zip(*both(half, (views[0].size, views[1].size), range(2)), strict=True)
        self.cost, self.gradient = sum(costs) / (n * size), np.concatenate(gradients) / (n * size)
        self.model = times @ times.T * np.array([[4, -2], [-2, 4]]) / (n * size)

    def move(self, x: Array) -> _FixedTimes:
        return _FixedTimes(self.views, x, self.times, self.size)

    def hessian(self, d: Array) -> Array:
        return (self.model @ d.reshape(2, -1)).ravel()


def _pair(x: Principal, y: Principal, settings: Settings) -> Pair:
    views, sizes, size = (x.view, y.view), (x.view.size, y.view.size), typical_size(x, y)
    inner = replace(settings, tick=lambda: None, max_iter=100)
    point = principal_geodesics(x, y, inner)
    history: list[float] = []
    times: Any = None, None
    lowest, smallest, progress = np.inf, np.inf, 0
    while True:
        found = both(project, sizes, views, point.reshape(2, -1), times)
        times = np.array([projection.times for projection in found])
        descent = Descent(_FixedTimes(views, point, times, size), spheres(x.view.dim), inner)
        history.append(descent.point.cost * size)
        if descent.error <= settings.tol:
            return finish(x, y, point, history, len(history) - 1, descent.error, settings.tol)
        if history[-1] < lowest - 1e-6 * size or descent.error < 0.99 * smallest:
            progress, smallest = len(history), min(smallest, descent.error)
        if history[-1] < lowest:
            lowest, best = history[-1], (point, descent.error)
        if len(history) > min(settings.max_iter, 2 * progress + CYCLING):
            return finish(x, y, best[0], history, len(history) - 1, best[1], settings.tol)
        descent.run(0.1 * descent.error)
        point = descent.point.x
        settings.tick()


icca_alternating = by_deflation(_pair)
