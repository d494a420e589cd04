"""Unit vectors. A frame is an orthogonal matrix whose first row is the mean."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..kernels import sphere as kernels
from ..kernels.sweep import sweep
from .base import (
    REPAIRABLE,
    Array,
    Geometry,
    Need,
    Primitive,
    empty_jacobian,
    hessians,
    newton_mean,
    refuse,
    refuse_gaps,
    samples_last,
    scatter,
    solve_packed,
)


def unit_columns(raw: Array, remedy: str) -> Array:
    """``(N, F, n)`` vectors of about unit length, packed and normalised."""
    points = samples_last(raw)
    lengths = np.sqrt(np.einsum("fdn,fdn->fn", points, points))
    if not (np.abs(lengths - 1) <= REPAIRABLE).all():
        refuse_gaps(raw)
        refuse(np.abs(lengths.T - 1) > REPAIRABLE, "has length {:.4g}, not 1. " + remedy, lengths.T)
    points /= lengths[:, None]
    return points


def _polar(w: Array) -> tuple[Array, Array]:
    speeds = np.sqrt(np.einsum("fd,fd->f", w, w))
    return w / np.where(speeds > 0, speeds, 1)[:, None], speeds


def _curvatures(excess: Array) -> tuple[Array, Array]:
    return np.linalg.eigh(hessians(excess.clip(-1e6, 1e6)))  # It is infinite at a sample's antipode.


def _cautious_step(excess: Array, gradient: Array) -> Array:
    values, vectors = _curvatures(excess)
    lengths = np.vecdot(vectors.mT, gradient[:, None]) / np.where(values > 0, values.clip(0.02, 1), 1)
    return np.vecdot(vectors, lengths.clip(-1, 1)[:, None])


class Sphere(Geometry):
    projective = False

    def check(self, raw: Array) -> Array:
        return self.unpack(self.read(raw)[0])

    def read(self, raw: Array) -> tuple[Array, Any]:
        return unit_columns(raw, "Divide each vector by its length if only its direction matters."), None

    def nearest(self, raw: Array) -> Array:
        raw = np.where(raw.any(axis=-1, keepdims=True), raw, 1.0)
        return raw / np.linalg.norm(raw, axis=-1, keepdims=True)

    def resolution(self, some: Array) -> Array | float:
        return np.maximum(super().resolution(some) / self.unit, scatter(np.linalg.norm(some, axis=-1)))

    def unpack(self, points: Array) -> Array:
        return points.transpose(2, 0, 1)

    def start(self, points: Array, hint: Any) -> Array:
        sums = points.sum(axis=2)
        mean = _polar(np.where(np.abs(sums).max(axis=1, keepdims=True) > 1e-6, sums, points[..., 0]))[0]
        sign = np.where(mean[:, :1] < 0, -1.0, 1.0)
        mirror = _polar(mean + sign * np.eye(1, mean.shape[1]))[0]
        return sign[..., None] * (2 * mirror[:, :, None] * mirror[:, None] - np.eye(mean.shape[1]))

    def shift(self, centred: Array, w: Array, times: Array) -> Array:
        """Apply the isometry that slides ``Exp(t w)`` back to the origin along its geodesic."""
        headings, speeds = _polar(w)
        cos, sin = np.cos(speeds[:, None] * times), np.sin(speeds[:, None] * times)
        up, ahead = centred[:, 0], np.einsum("fd,fdn->fn", headings, centred[:, 1:])
        rest = centred[:, 1:] + headings[..., None] * ((cos - 1) * ahead - sin * up)[:, None]
        return np.concatenate([(cos * up + sin * ahead)[:, None], rest], axis=1)

    def _move(self, frame: Array, step: Array) -> Array:
        return self.shift(frame, step, np.ones(1))

    def _sweep_log(self, points: Array, frame: Array, active: Array, z: Array, n_sums: int) -> Array:
        shape, cost = (len(z), z.shape[2]), 100 + 4 * frame[0].size
        return sweep(kernels.log, shape, cost, (0, n_sums), self.projective, points, frame, active, z)[1]

    def centre(self, points: Array, hint: Any) -> tuple[Array, Array]:
        n_factors, entries, n_samples = points.shape
        d = entries - 1
        z = np.empty((n_factors, d, n_samples))

        latest = np.zeros((n_factors, 1 + d + d * (d + 1) // 2))
        gradient, excess = latest[:, 1 : 1 + d], latest[:, 1 + d :]

        def measure(frame: Array, active: Array) -> tuple[Array, Array, Callable[[Array], Array]]:
            latest[active] = self._sweep_log(points, frame, active, z, latest.shape[1])[active] / n_samples
            solve = solve_packed if self.projective else _cautious_step
            return latest[:, 0], gradient, lambda some: solve(excess[some], gradient[some])

        frame = newton_mean(self.start(points, hint), measure, self._move)
        # Past a hemisphere the variance is not convex, and data on a great circle holds descent at a saddle.
        for _ in range(0 if self.projective else d):
            values, vectors = _curvatures(excess)
            if not (saddles := values[:, :1] < -1e-9).any():
                break
            frame = newton_mean(self._move(frame, 0.3 * saddles * vectors[..., 0]), measure, self._move)
        return frame, z

    def log(self, points: Array, frame: Array) -> Array:
        z = np.empty((len(points), points.shape[1] - 1, points.shape[2]))
        self._sweep_log(points, frame, np.ones(len(z), bool), z, points.shape[1])
        return z

    def exp(self, z: Array, frame: Array) -> Array:
        points = np.empty((len(z), z.shape[1] + 1, z.shape[2]))
        sweep(kernels.exp, (len(z), z.shape[2]), 60 + frame[0].size, (0, 0), z, frame, points)
        return points

    def tangent(self, z: Array, frame: Array) -> Array:
        return np.einsum("fdn,fde->nfe", z, frame[:, 1:])

    def origin(self, frame: Array) -> Array:
        return np.zeros_like(frame) + np.eye(frame.shape[1])

    def deflate(self, points: Array, frame: Array, w: Array, times: Array) -> Array:
        return self.shift(frame @ points, w, times)

    def align(self, frame: Array, other: Array) -> Array:
        return self._move(other, self.log(frame[:, 0, :, None].copy(), other)[..., 0])

    def primitive(
        self, points: Array, frame: Array, w: Array, times: Array, weights: Array, need: Need
    ) -> Primitive:
        jacobian = empty_jacobian(w, times, need)
        arguments = self.projective, points, frame, *_polar(w), times, weights, jacobian
        shape, sums = (len(w), len(times)), (3, w.shape[1] if need else 0)
        return Primitive(*sweep(kernels.primitive, shape, 150 + frame[0].size, sums, *arguments), jacobian)
