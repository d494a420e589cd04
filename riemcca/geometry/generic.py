"""Any geomstats space, through its metric's ``exp``, ``log`` and ``inner_product`` alone.

A frame's rows are flattened: the mean, the data's spread (repeated), then an orthonormal tangent basis.
"""

from typing import Any

import cloudpickle
import numpy as np

from .base import (
    MEAN_TOLERANCE,
    REPAIRABLE,
    Array,
    BadPoint,
    Geometry,
    Need,
    Primitive,
    empty_jacobian,
    refuse,
    refuse_gaps,
)
from .imports import MatrixLieGroup
from .logarithms import batched_log

# Differences step this share of the data's spread, which balances truncation against rounding near 1e-8.
STEP = 3e-4
# Points that one call to geomstats may hold.
BATCH = 100_000


class Generic(Geometry):
    """``own``, our geometry for the same space if there is one, checks and spells the points."""

    def __init__(self, space: Any, own: Geometry | None = None, incomplete: bool = False) -> None:
        """Geodesics of an ``incomplete`` metric may leave the space, so that results must be brought back."""
        self.incomplete = incomplete
        self.space, self.own, self.shape = space, own, tuple(space.shape)
        self.group = isinstance(space, MatrixLieGroup)

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (cloudpickle.dumps(self.space), self.own, self.incomplete)

    def _call(self, name: str, *arrays: Array) -> Array:
        """Call the metric on flattened points and vectors, broadcast over their leading axes."""
        batch = np.broadcast_shapes(*(array.shape[:-1] for array in arrays))
        stacks = [np.broadcast_to(a, (*batch, a.shape[-1])).reshape(-1, *self.shape).copy() for a in arrays]
        try:
            function = batched_log(self.space) if name == "log" else getattr(self.space.metric, name)
            with np.errstate(all="ignore"):
                result = np.real(function(*stacks))
        except (NotImplementedError, AttributeError) as error:
            if name == "parallel_transport":
                raise NotImplementedError from error
            raise ValueError(
                f"{type(self.space).__name__} with {type(self.space.metric).__name__} lacks {name}; riemcca "
                "needs exp, log and inner_product. Equip the space with a metric that has them: for "
                "correlation matrices, OffLogMetric, LogScaledMetric or EuclideanCholeskyMetric."
            ) from error
        return result.reshape(batch if name == "inner_product" else (*batch, -1))

    def _distances2(self, points: Array, bases: Array) -> Array:
        vectors = self._call("log", points, bases)
        return self._call("inner_product", vectors, vectors, bases)

    def check(self, raw: Array) -> Array:
        if self.own:
            return self.own.check(raw)
        refuse_gaps(raw)
        points, off = self._repaired(raw.reshape(-1, *self.shape).astype(float))
        problem = f"is not a point of {type(self.space).__name__}. See how geomstats writes its points."
        refuse(off.reshape(raw.shape[:2]), problem)
        return points.reshape(*raw.shape[:2], *self.shape)

    def _repaired(self, points: Array) -> tuple[Array, Array]:
        """Points that are a little off, put back, and which ones are still off."""
        axes = tuple(range(1, points.ndim))
        tolerance = 1e-12 * max(1, (points**2).sum(axis=axes).max())
        off = ~np.asarray(self.space.belongs(points, atol=tolerance))
        # The hyperboloid's projection is not the nearest point, and lifting an eigenvalue is no repair.
        liftable = type(self.space).__name__ == "FullRankCorrelationMatrices"
        for name in ("projection", "regularize"):
            if off.any() and hasattr(self.space, name):
                before = points[off]
                with np.errstate(all="ignore"):
                    after = np.real(getattr(self.space, name)(before))
                good = ((after - before) ** 2).sum(axis=axes) <= REPAIRABLE**2 * (before**2).sum(axis=axes)
                good &= self.space.belongs(np.nan_to_num(after), atol=1e4 * tolerance)
                good &= np.linalg.eigvalsh(before + before.mT)[:, 0] > 0 if liftable else True
                mended = np.flatnonzero(off)[good]
                points[mended], off[mended] = after[good], False
        return points, off

    def _project(self, points: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.real(self.space.projection(points))

    def spell(self, points: Array) -> Array:
        return self.nearest(points) if self.incomplete else self.own.spell(points) if self.own else points

    def nearest(self, raw: Array) -> Array:
        return (
            self.own.nearest(raw)
            if self.own
            else self._project(raw.reshape(-1, *self.shape)).reshape(raw.shape)
        )

    def unpack(self, points: Array) -> Array:
        return points.transpose(2, 0, 1).reshape(points.shape[2], len(points), *self.shape)

    def centre(self, points: Array, hint: Any) -> tuple[Array, Array]:
        frame = np.stack([self._frame(samples.T, factor) for factor, samples in enumerate(points)])
        return frame, self.log(points, frame)

    def frame_at(self, point: Array, near: Array) -> Array:
        return np.concatenate([point.mT, near[:, 1:]], axis=1)  # `align` supplies the basis.

    def _frame(self, samples: Array, factor: int) -> Array:
        """Karcher's iteration from the most central of a few samples, with Barzilai and Borwein's steps."""
        some = samples[:: max(1, len(samples) // 100)]
        starts = some[:: max(1, len(some) // 12)]
        mean = starts[np.nan_to_num(self._distances2(some, starts[:, None]), nan=np.inf).sum(axis=1).argmin()]
        rate, last, lowest, waited = 0.5, None, np.inf, 0
        for _ in range(500):
            logs = self._call("log", samples, mean)
            gradient = logs.mean(axis=0)
            spread2, size2 = (self._call("inner_product", v, v, mean).mean() for v in (logs, gradient))
            lowest, waited = (size2, 0) if size2 < 0.9 * lowest else (lowest, waited + 1)
            # Rounding inside the space's own log may stop the gradient above the tolerance.
            if size2 <= spread2 * (1e-12 if waited > 3 else (MEAN_TOLERANCE / 100) ** 2) or spread2 < 1e-28:
                spread = np.sqrt(spread2) if spread2 > 1e-28 else 1.0
                return np.vstack([mean, np.full_like(mean, spread), self._basis(mean, spread)])
            if not np.isfinite(size2):
                break
            if last is not None:
                rate = np.clip(rate * (last @ last) / max(last @ (last - gradient), 1e-300), 0.05, 2.0)
            mean, last = self._call("exp", rate * gradient, mean), gradient
            mean = self._repaired(mean.reshape(1, *self.shape))[0].ravel()
        raise BadPoint(-1, factor, "is spread too widely for its mean to be computed. Look for outliers.")

    def _basis(self, mean: Array, spread: float) -> Array:
        ambient = np.eye(len(mean)).reshape(-1, *self.shape)
        bases = np.broadcast_to(mean.reshape(self.shape), ambient.shape).copy()
        vectors = self._orthonormal(self.space.to_tangent(ambient, bases).reshape(len(mean), -1), mean, 1e-8)
        # On a quotient such as Kendall's shapes, there and back again leaves the horizontal part.
        there = self._call("exp", np.multiply.outer([0.01 * spread, -0.01 * spread], vectors), mean)
        back = self._call("log", there, mean)
        horizontal = (back[0] - back[1]) / (0.02 * spread)
        if np.abs(horizontal - vectors).max() < 1e-3 * np.abs(vectors).max():
            return vectors
        return self._orthonormal(horizontal, mean, 1e-3)

    def _orthonormal(self, vectors: Array, mean: Array, threshold: float) -> Array:
        _, sizes, span = np.linalg.svd(vectors, full_matrices=False)
        span = span[sizes > threshold * sizes[0]]
        values, axes = np.linalg.eigh(self._call("inner_product", span[:, None], span, mean))
        if values[0] < -1e-9 * values[-1]:
            raise ValueError(
                f"{type(self.space).__name__} with {type(self.space.metric).__name__} lacks a positive "
                "definite metric, so it has no distances to analyse. Use a Riemannian space, or "
                "'euclidean' for plain coordinates."
            )
        kept = values > 1e-15 * values[-1]
        return (axes[:, kept] / np.sqrt(values[kept])).T @ span

    def _vectors(self, z: Array, frame: Array) -> Array:
        return z.mT @ frame[:, 2:]

    def log(self, points: Array, frame: Array) -> Array:
        return (self._call("log", points.mT, frame[:, :1]) @ np.linalg.pinv(frame[:, 2:])).mT.copy()

    def exp(self, z: Array, frame: Array) -> Array:
        return self._call("exp", self._vectors(z, frame), frame[:, :1]).mT.copy()

    def tangent(self, z: Array, frame: Array) -> Array:
        return self.unpack(self._vectors(z, frame).mT)

    def origin(self, frame: Array) -> Array:
        return frame

    def resolution(self, some: Array) -> Array | float:
        if self.own and not self.incomplete:
            return self.own.unit * self.own.resolution(some)
        # A metric may have any units, so measure in it a change of the last digits.
        point = some[0].reshape(some.shape[1], -1).astype(float)
        ambient = (point * np.cos(np.arange(point.shape[1]))).reshape(-1, *self.shape)
        change = self.space.to_tangent(ambient, point.reshape(ambient.shape)).reshape(point.shape)
        return (
            super().resolution(some)
            * np.sqrt(np.abs(self._call("inner_product", change, change, point)))[:, None]
        )

    def _translate(self, flat: Array, start: Array, end: Array) -> Array:
        flat, start, end = (array.reshape(*array.shape[:-1], *self.shape) for array in (flat, start, end))
        moved = end @ np.linalg.solve(start, flat)
        return moved.reshape(*moved.shape[:-2], -1)

    def _transport(self, vectors: Array, start: Array, way: Array) -> Array:
        """Parallel transport along ``Exp(s way)``; by the pole ladder where the metric has none."""
        try:
            return self._call("parallel_transport", vectors, start, way)
        except NotImplementedError:
            rungs, small = 8, 0.01
        point = self._call("exp", small * vectors, start)
        for rung in range(rungs):
            middle = self._call("exp", (rung + 0.5) / rungs * way, start)
            point = self._call("exp", -self._call("log", point, middle), middle)
        return self._call("log", point, self._call("exp", way, start)) / small

    def deflate(self, points: Array, frame: Array, w: Array, times: Array) -> Array:
        mean, moving = frame[:, :1], self.exp(w[..., None] * times, frame).mT
        if self.group:
            return self._translate(points.mT, moving, mean).mT.copy()
        way = self._call("log", mean, moving)
        residual = self._transport(self._call("log", points.mT, moving), moving, way)
        return self._call("exp", residual, self._call("exp", way, moving)).mT.copy()

    def align(self, frame: Array, other: Array) -> Array:
        start, mean, spread = other[:, :1], frame[:, :1], frame[:, 1:2]
        if self.group:
            return np.concatenate([mean, spread, self._translate(other[:, 2:], start, mean)], axis=1)
        way = self._call("log", mean, start)
        basis = self._transport(other[:, 2:] * spread, start, way) / spread
        # On a quotient the geodesic ends at another representative of the mean, and the basis is there.
        mean = self._call("exp", way, start)
        values, axes = np.linalg.eigh(
            self._call("inner_product", basis[:, :, None], basis[:, None], mean[:, None])
        )
        return np.concatenate([mean, spread, axes / np.sqrt(values[:, None]) @ axes.mT @ basis], axis=1)

    def primitive(
        self, points: Array, frame: Array, w: Array, times: Array, weights: Array, need: Need
    ) -> Primitive:
        scalars, pull, jacobian = np.zeros((3, len(times))), np.zeros(w.shape), empty_jacobian(w, times, need)
        size = max(1, BATCH // (4 * w.shape[1] + 5))
        for f in range(len(w)):
            for rows in (slice(start, start + size) for start in range(0, len(times), size)):
                values, gradient, rate = self._differences(
                    points[f, :, rows].T, frame[f], w[f], times[rows], need
                )
                scalars[:, rows] += weights[f] * values
                if need:
                    pull[f] += gradient @ times[rows]
                if need == Need.JACOBIAN:
                    jacobian[f, :, rows] = gradient + times[rows] * rate
        return Primitive(scalars, pull, jacobian)

    def _differences(
        self, points: Array, frame: Array, w: Array, times: Array, need: Need
    ) -> tuple[Array, ...]:
        """ψ, c and h from five points along ``w``; G and Hw from four corners for each coordinate."""
        step, speed = STEP * frame[1, 0], np.linalg.norm(w)
        ahead = step * w / (speed or 1)
        sideways = step * np.eye(len(w))[: len(w) if need else 0]
        corners = [a * ahead + b * sideways for a in (1, -1) for b in (1, -1)]
        offsets = np.vstack([np.outer([-20, -10, 0, 10, 20], ahead), *corners])
        moving = self._call("exp", (offsets[:, None] + np.outer(times, w)) @ frame[2:], frame[0])
        psi = self._distances2(points, moving) / 2
        stencils = np.array([[0, 0, 12, 0, 0], [1, -8, 0, 8, -1], [-1, 16, -30, 16, -1]]) / 12
        values = (speed / (10 * step)) ** np.arange(3)[:, None] * (stencils @ psi[:5])
        a, b, c, d = psi[5:].reshape(4, len(sideways), len(times))
        return values, (a - b + c - d) / (4 * step), speed * (a - b - c + d) / (4 * step**2)


def _rebuild(space: bytes, own: Geometry | None, incomplete: bool) -> Generic:
    return Generic(cloudpickle.loads(space), own, incomplete)
