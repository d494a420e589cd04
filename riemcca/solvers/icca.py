"""Intrinsic CCA (Chung 2024, Eq. 20): the smallest sum of three squared geodesic distances.

They are from each sample to its projection, in both views, and between the two projections. The views share
one space, and their coordinates correspond.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numpy as np

from ..geometry.projection import project
from ..geometry.view import View
from ..threads import both
from .base import Array, Pair, Settings, unit
from .moments import Moments
from .pga import leading_axis, principal_geodesic
from .principal import Principal
from .single_pass import leading
from .times import Times
from .trust_region import Descent, Point


def spheres(dim: int) -> list[slice]:
    return [slice(dim), slice(dim, 2 * dim)]


def _flat_model(x: View | Times, y: View | Times, point: Array, size: float, work: float) -> Moments:
    """On flat data, Eq. 20 is a constant less ``2 (v·u) E[t s]``."""

    def forms(d: Array) -> Array:
        dv, du = d.reshape(2, -1)
        t, s = both(lambda side, w: side.dot(w), (work, work), (x, y), (dv, du))
        rows = np.zeros((4, 2, len(dv)))
        rows[0], rows[2, 0], rows[3, 1] = (du, dv), 2 * dv, 2 * du
        rows[1] = both(lambda side, m: side.tdot(m / len(m)), (work, work), (x, y), (s, t))
        return rows.reshape(4, -1)

    return Moments(lambda q: -2 / size * q[0] * q[1] / (q[2] * q[3]), forms, point)


class _Flat(Point):
    def __init__(self, views: tuple[View, View], x: Array, size: float) -> None:
        self.views, self.x, self.size = views, x, size
        self.model = _flat_model(*views, x, size, views[0].size / 20)
        self.cost, self.gradient = self.model.value, self.model.gradient

    def move(self, x: Array) -> _Flat:
        return _Flat(self.views, x, self.size)

    def hessian(self, d: Array) -> Array:
        return self.model.hessian(d)


class Loss(Point):
    """Eq. 20 per sample, over ``size``."""

    def __init__(self, views: tuple[View, View], x: Array, size: float, near: Loss | None = None) -> None:
        self.views, self.x, self.size = views, x, size
        directions, sizes = x.reshape(2, -1), (views[0].size, views[1].size)
        self.times: list[Times] = both(
            Times.projected, sizes, views, directions, near.times if near else (None, None)
        )
        t = [times.values for times in self.times]
        gradients = []
        for k, times in enumerate(self.times):
            psi, slope, pull = views[k].between(directions[k], t[k], directions[1 - k], t[1 - k])
            # The first two distances are stationary in the times, so only the third needs their Jacobian.
            gradient = times.pull + pull + times.tdot(slope)
            gradients.append(gradient - times.w * (times.w @ gradient))
            del slope
        self.cost = 2 * (self.times[0].psi + self.times[1].psi + psi) / size
        self.gradient = 2 * np.concatenate(gradients) / (len(t[0]) * size)

    @cached_property
    def model(self) -> Moments:
        return _flat_model(self.times[0], self.times[1], self.x, self.size, self.views[0].size / 20)

    def move(self, x: Array) -> Loss:
        return Loss(self.views, x, self.size, self)

    def hessian(self, d: Array) -> Array:
        return self.model.hessian(d)

    @property
    def objective(self) -> float:
        return self.cost * self.size


def loss(x: View, y: View, v: Array, u: Array) -> tuple[float, Array, Array]:
    """Eq. 20 per sample at any two unit directions, and the projection times."""
    t, s = both(project, (x.size, y.size), (x, y), (v, u))
    return 2 * float((t.psi + s.psi).mean() + x.between(v, t.times, u, s.times)[0]), t.times, s.times


def finish(
    x: Principal, y: Principal, point: Array, history: list[float], n_iter: int, error: float, tol: float
) -> Pair:
    """The pair at ``point``, with the times that `transform` would give."""
    v, u = point.reshape(2, -1)
    value, t, s = loss(x.view, y.view, v, u)
    return Pair(v, u, t, s, value, [*history[:-1], value], max(n_iter, 1), bool(error <= tol), error)


def typical_size(x: Principal, y: Principal) -> float:
    return float(np.sqrt(x.variances[0] * y.variances[0]))


def _same(a: Array, b: Array, cosine: float) -> bool:
    return bool(np.abs(np.vecdot(a.reshape(2, -1), b.reshape(2, -1))).min() > cosine)


def _flat_optima(x: Principal, y: Principal) -> list[Array]:
    """Local optima of the problem on the log coordinates, best first."""
    if x.view.resident and x.view.dim < 8 * x.view.n_samples:
        return _flat_search(x, y)
    # They lie in the span of both views' principal axes, so look there, and spare the products with the data.
    overlap = x.overlap(y)
    values, vectors = np.linalg.eigh(np.block([[np.eye(x.rank), overlap], [overlap.T, np.eye(y.rank)]]))
    roots, vectors = np.sqrt(values[values > 1e-10]), vectors[:, values > 1e-10]
    sides = zip((x, y), np.split(vectors * roots, [x.rank]), strict=True)
    small = [Principal.of(View.of_table(side.scores(axes))) for side, axes in sides]
    a, b = np.split(vectors / roots @ np.reshape(_flat_search(*small), (-1, len(roots))).T, [x.rank])
    return list(unit(x.weights(a) + y.weights(b)).T.reshape(-1, 2 * x.view.dim))


def _flat_search(x: Principal, y: Principal) -> list[Array]:
    views, size = (x.view, y.view), typical_size(x, y)
    a, _, b = leading(x.cross(y), min(x.rank, y.rank, 3))
    v, u = unit(x.weights(a)), unit(y.weights(b))
    axes = np.concatenate([leading_axis(x), leading_axis(y)])
    # Within the span of the most covarying pairs, the direction along which both views move together most.
    span = np.linalg.qr(np.hstack([v, u]))[0]
    shared = x.view.dot(span).T @ y.view.dot(span)
    common = span @ np.linalg.eigh(shared + shared.T)[1][:, -1]
    found: list[tuple[float, Array]] = []
    for start in (np.tile(common, 2), np.concatenate([v[:, 0], u[:, 0]]), axes):
        if not any(_same(start, known, 0.9) for _, known in found):
            descent = Descent(_Flat(views, start, size), spheres(len(span)), Settings(1, max_iter=24))
            descent.run(1e-3)
            found.append((descent.point.cost, descent.point.x))
    return [point for _, point in sorted(found, key=lambda optimum: optimum[0])]


def principal_geodesics(x: Principal, y: Principal, settings: Settings) -> Array:
    """The thesis's start."""
    sizes = x.view.size, y.view.size
    return np.concatenate(both(lambda side: principal_geodesic(side, settings).point.x, sizes, (x, y)))


def _pair(x: Principal, y: Principal, settings: Settings) -> Pair:
    size, views = typical_size(x, y), (x.view, y.view)
    constant = (x.view.squared_norms() + y.view.squared_norms()).mean()
    pairs: list[Pair] = []
    tried: list[Array] = []
    for start in [*_flat_optima(x, y), principal_geodesics(x, y, Settings(1, tol=0.02, max_iter=30))]:
        if any(_same(start, known, 0.95) for known in tried):
            continue
        descent = Descent(Loss(views, start, size), spheres(x.view.dim), settings)
        lowest = min((pair.objective for pair in pairs), default=np.inf)
        # A rough descent tells whether this start could do better than the best so far.
        descent.run(max(0.03, settings.tol))
        if descent.point.objective < lowest + 0.1 * abs(constant - lowest):
            descent.run(settings.tol)
            outcome = descent.point.x, descent.history, descent.n_iter, descent.error
            del descent
            tried.append(outcome[0])
            pairs.append(finish(x, y, *outcome, settings.tol))
        tried.append(start)
    return min(pairs, key=lambda pair: pair.objective - 1e-9 * size * pair.converged)


def by_deflation(first: Callable[[Principal, Principal, Settings], Pair]) -> Callable[..., list[Pair]]:
    """Later pairs are the first pairs of what the earlier ones leave (Eq. 26 and 27)."""

    def solve(x: Principal, y: Principal, settings: Settings) -> list[Pair]:
        pairs = [first(x, y, settings)]
        while len(pairs) < settings.n_components:
            last = pairs[-1]
            x, y = both(
                lambda side, w, times: Principal.of(side.view.deflated(w, times)),
                (x.view.size, y.view.size),
                (x, y),
                (last.x_direction, last.y_direction),
                (last.x_scores, last.y_scores),
            )
            if not x.rank or not y.rank:
                raise ValueError(f"Nothing is left of a view after {len(pairs)} pairs. Lower n_components.")
            pairs.append(first(x, y, settings))
        return pairs

    return solve


icca = by_deflation(_pair)
