"""Symmetric positive definite matrices under the affine-invariant metric.

A frame is a matrix ``A`` with ``A μ Aᵀ = I``.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..kernels import spd as kernels
from ..kernels.lanes import WIDTH
from ..kernels.sweep import frozen, sweep
from .base import (
    MEAN_TOLERANCE,
    Array,
    Geometry,
    Measure,
    Need,
    Primitive,
    empty_jacobian,
    newton_mean,
    solve_packed,
)
from .definite import check_definite, rounding
from .symmetric import LARGEST_IN_LANES, apply, compose, eigh, to_coordinates, to_matrices

# Up to this size the mean's Hessian is formed; past it, conjugate gradients are cheaper.
LARGEST_DENSE_HESSIAN = 5
# Logarithms follow a step this short linearly, to within the mean's tolerance.
LINEAR_STEP = 5e-5
_NOTHING_KEPT, _NO_POINTS = np.empty((0,) * 6), np.empty((0, 0, 0))


class SPD(Geometry):
    def __init__(self, n: int) -> None:
        self.n, self.dim = n, n * (n + 1) // 2
        self.alone = True if n > LARGEST_IN_LANES else None

    def _sweep(self, kernel: Any, shape: tuple[int, ...], sums: tuple[int, int], *arguments: Any) -> Any:
        cost = (5 if kernel in (kernels.pack, kernels.hessian_product, kernels.shift) else 20) * self.n**3
        return sweep(kernel, (shape[0], shape[-1]), cost, sums, self.alone, *arguments)

    def check(self, raw: Array) -> Array:
        return check_definite(raw)

    def nearest(self, raw: Array) -> Array:
        """With eigenvalues of at least a millionth of the largest, since the cone has no edge to land on."""
        values, vectors = eigh(((raw + raw.mT) / 2).reshape(-1, self.n, self.n))
        floor = 1e-6 * np.abs(values).max(axis=1, keepdims=True)
        return compose(np.where(values > 0, values, floor), vectors).reshape(raw.shape)

    def read(self, raw: Array) -> tuple[Array, Any]:
        points = np.empty((raw.shape[1], self.dim, len(raw)))
        limit = 0.5 / (self.n * rounding(raw))
        entries = frozen(raw).reshape(*raw.shape[:2], -1)
        sums = self._sweep(kernels.pack, points.shape, (0, 1 + 2 * self.dim), entries, self.n, limit, points)[
            1
        ]
        if sums[:, 0].any():
            check_definite(raw)
        return points, sums[:, 1:] / len(raw)

    def unpack(self, points: Array) -> Array:
        return to_matrices(points.transpose(2, 0, 1))

    def _start(self, hint: Array) -> Array:
        """Halfway between the arithmetic and the harmonic mean, which is right to third order."""
        arithmetic, inverses = to_matrices(hint[:, : self.dim]), to_matrices(-hint[:, self.dim :])
        scales = np.sqrt(np.diagonal(arithmetic, axis1=1, axis2=2))[..., None]
        outer = scales * scales.mT
        values, vectors = eigh(arithmetic / outer)
        roots = np.sqrt(np.maximum(values, 1e-16))[:, None]
        root, whitener = vectors * roots, (vectors / roots / scales).mT.copy()
        values, vectors = eigh(root.mT.copy() @ (inverses * outer) @ root)
        return (vectors * np.maximum(values, 1)[:, None] ** 0.25).mT.copy() @ whitener

    def _move(self, frame: Array, step: Array) -> Array:
        return apply(np.exp, to_matrices(-0.5 * step)) @ frame

    def centre(self, points: Array, hint: Any) -> tuple[Array, Array]:
        z = np.empty_like(points)
        frame, dense = self._start(hint), self.n <= LARGEST_DENSE_HESSIAN
        if not dense:  # A rough step costs a quarter of an exact one, and often saves one.
            sums = self._sweep(kernels.rough_log, z.shape, (0, 1 + self.dim), points, frame)[1] / z.shape[2]
            frame = self._move(frame, np.nan_to_num(sums[:, 1:] / (1 + sums[:, :1] / (6 * self.n))))
        return newton_mean(
            frame, (self._dense if dense else self._matrix_free)(points, z), self._move, 1e-3
        ), z

    def frame_at(self, point: Array, near: Array) -> Array:
        return np.linalg.inv(np.linalg.cholesky(self.unpack(point)[0]))

    def _dense(self, points: Array, z: Array) -> Measure:
        d = self.dim

        def measure(frame: Array, active: Array) -> tuple[Array, Array, Callable[[Array], Array]]:
            arguments = points, frame, active, z, _NOTHING_KEPT
            sums = (
                self._sweep(kernels.log, z.shape, (0, 1 + d + d * (d + 1) // 2), *arguments)[1] / z.shape[2]
            )
            gradient, excess = sums[:, 1 : 1 + d], sums[:, 1 + d :]
            return sums[:, 0], gradient, lambda some: solve_packed(excess[some], gradient[some])

        return measure

    def _matrix_free(self, points: Array, z: Array) -> Measure:
        """Keeps the eigenvectors, for products with the Hessian and the effect of a last small step."""
        (n_factors, d, n_samples), width = z.shape, 1 if self.alone else WIDTH
        kept = np.empty((n_factors, -(-n_samples // width), 2, self.n, self.n, width))
        steps, sums = np.ones((n_factors, d)), np.zeros((n_factors, 1 + d))

        def product(step: Array, active: Array, lowered: Array = _NO_POINTS) -> Array:
            arguments = kept, active, to_matrices(step), lowered
            return self._sweep(kernels.hessian_product, z.shape, (0, d), *arguments)[1] / n_samples

        def newton(some: Array) -> Array:
            steps[some] = _conjugate_gradients(product, sums[:, 1:], some)[some]
            return steps[some]

        def measure(frame: Array, active: Array) -> tuple[Array, Array, Callable[[Array], Array]]:
            small = active & (np.vecdot(steps, steps) < LINEAR_STEP**2)
            if small.any():
                sums[:, 1:] -= product(steps, small, z)
            if (large := active & ~small).any():
                fresh = self._sweep(kernels.log, z.shape, (0, 1 + d), points, frame, large, z, kept)[1]
                sums[large] = fresh[large] / n_samples
            steps[:] = 1
            return sums[:, 0], sums[:, 1:], newton

        return measure

    def log(self, points: Array, frame: Array) -> Array:
        z, everywhere = np.empty_like(points), np.ones(len(points), bool)
        self._sweep(kernels.log, z.shape, (0, 1 + self.dim), points, frame, everywhere, z, _NOTHING_KEPT)
        return z

    def exp(self, z: Array, frame: Array) -> Array:
        points = np.empty(z.shape)
        self._sweep(kernels.exp, z.shape, (0, 0), z, np.linalg.inv(frame), points)
        return points

    def tangent(self, z: Array, frame: Array) -> Array:
        root = np.linalg.inv(frame)
        return root @ self.unpack(z) @ root.mT.copy()

    def origin(self, frame: Array) -> Array:
        return np.zeros((len(frame), 1, 1)) + np.eye(self.n)

    def align(self, frame: Array, other: Array) -> Array:
        left, _, right = np.linalg.svd(other @ np.linalg.inv(frame))
        return left @ right @ frame

    def _axes(self, frame: Array, w: Array) -> tuple[Array, Array, Array]:
        speeds, axes = eigh(to_matrices(w))
        return axes.mT.copy() @ frame, axes, speeds

    def deflate(self, points: Array, frame: Array, w: Array, times: Array) -> Array:
        out = np.empty((*w.shape, len(times)))
        self._sweep(kernels.shift, out.shape, (0, 0), points, *self._axes(frame, w), times, out)
        return out

    def settle(self, points: Array, frame: Array) -> tuple[Array, Array]:
        """Whiten once: with an ill-conditioned mean, doing so at each step would add fresh rounding."""
        origin, still = self.origin(frame), (np.zeros(frame.shape[:2]), np.zeros(points.shape[2]))
        self._sweep(kernels.shift, points.shape, (0, 0), points, frame, origin, *still, points)
        return points, origin

    def along(self, frame: Array, w: Array, times: Array) -> Array:
        return self.deflate(_NO_POINTS, frame, w, -times)

    def primitive(
        self, points: Array, frame: Array, w: Array, times: Array, weights: Array, need: Need
    ) -> Primitive:
        (whitener, axes, speeds), jacobian = self._axes(frame, w), empty_jacobian(w, times, need)
        arguments = points, whitener, axes, speeds, times, weights, jacobian
        scalars, pull = self._sweep(kernels.primitive, points.shape, (3, self.dim if need else 0), *arguments)
        return Primitive(
            scalars, to_coordinates(axes @ to_matrices(pull) @ axes.mT.copy()) if need else pull, jacobian
        )


def _conjugate_gradients(product: Callable[[Array, Array], Array], gradient: Array, some: Array) -> Array:
    """Newton's steps for the factors that ``some`` marks."""
    step, residual, heading = np.zeros_like(gradient), gradient.copy(), gradient.copy()
    size = np.vecdot(residual, residual)
    # Enough that the next step is linear, or that the mean is found; Newton's own error allows no more.
    goal = np.where(
        size > LINEAR_STEP**2, np.clip(1e-3 * size**2, LINEAR_STEP**2 / 4, 1e-3 * size), MEAN_TOLERANCE**2 / 2
    )
    for _ in range(gradient.shape[1]):
        if not (active := some & (size > goal)).any():
            break
        pushed = product(heading, active)[active]
        length = (size[active] / np.vecdot(heading[active], pushed))[:, None]
        step[active] += length * heading[active]
        residual[active] -= length * pushed
        size, last = np.vecdot(residual, residual), size
        heading[active] = residual[active] + (size[active] / last[active])[:, None] * heading[active]
    return step
