"""SE(2) and SE(3) along the group's screw motions, with ``d(a, b) = |log(a⁻¹ b)|`` (Chung 2024, Eq. 2).

Translations are stored in units of ``length``, the distance that counts as much as one radian. A frame is the
mean, packed like a point.
"""

from typing import Any

import numpy as np

from ..kernels import pose as kernels
from ..kernels import quaternions
from ..kernels.sweep import sweep
from .base import REPAIRABLE, Array, Geometry, Need, Primitive, empty_jacobian, refuse, refuse_gaps
from .circle import Circle
from .flat import Flat
from .rotation import Rotation, check_rotations, matrices_of, nearest_rotations, pack_matrices, skew


def homogeneous(block: Array, column: Array, corner: float = 1.0) -> Array:
    n = column.shape[-1]
    matrices = np.zeros((*column.shape[:-1], n + 1, n + 1))
    matrices[..., :n, :n], matrices[..., :n, n], matrices[..., n, n] = block, column, corner
    return matrices


class Pose(Geometry):
    def __init__(self, n: int, length: float) -> None:
        self.n, self.length = n, length
        self.slots = np.arange(6) if n == 3 else np.array([-1, -1, 0, 1, 2, -1])

    def _check_last_rows(self, raw: Array) -> None:
        refuse_gaps(raw)
        error = np.abs(raw[..., -1, :] - np.eye(self.n + 1)[-1])
        if error.max() > REPAIRABLE:
            problem = "is not a pose: its last row is not (0, ..., 0, 1). Is the matrix transposed?"
            refuse(error.max(axis=-1) > REPAIRABLE, problem)

    def check(self, raw: Array) -> Array:
        self._check_last_rows(raw)
        return homogeneous(check_rotations(raw[..., :-1, :-1]), raw[..., :-1, -1])

    def nearest(self, raw: Array) -> Array:
        return homogeneous(nearest_rotations(raw[..., :-1, :-1]), raw[..., :-1, -1])

    def read(self, raw: Array) -> tuple[Array, Any]:
        self._check_last_rows(raw)
        points = np.zeros((raw.shape[1], 7, len(raw)))
        np.divide(raw[..., :-1, -1].transpose(1, 2, 0), self.length, points[:, 4 : 4 + self.n], dtype=float)
        if self.n == 3:
            return points, pack_matrices(raw, points)
        angles = Circle("matrix").read(raw[..., :2, :2])[0]
        points[:, :1], points[:, 3:4] = np.cos(angles / 2), np.sin(angles / 2)
        return points, angles

    def resolution(self, some: Array) -> Array | float:
        turning = Rotation.unit * Rotation("matrix").resolution(some[..., :-1, :-1])
        sliding = np.max(Flat().resolution(some[..., :-1, -1]), axis=1, keepdims=True) / self.length
        return np.where(np.arange(6)[self.slots >= 0] < 3, turning, 10 * sliding)

    def unpack(self, points: Array) -> Array:
        translations = self.length * points[:, 4 : 4 + self.n].transpose(2, 0, 1)
        return homogeneous(matrices_of(points[:, :4])[..., : self.n, : self.n], translations)

    def centre(self, points: Array, hint: Any) -> tuple[Array, Array]:
        """The exponential barycentre. Its rotation is the rotations' mean, and its translation is linear."""
        frame = np.zeros((len(points), 7))
        if self.n == 3:
            frame[:, :4] = Rotation("matrix").centre(points[:, :4].copy(), hint)[0][:, 0]
        else:
            half = Circle("angle").centre(hint, None)[0] / 2
            frame[:, :1], frame[:, 3:4] = np.cos(half), np.sin(half)
        frame[:, 4:] = points[:, 4:].mean(axis=2)
        z = np.empty((len(points), self.slots.max() + 1, points.shape[2]))
        sums = self._sweep_log(points, frame, z, 12)
        offset = np.linalg.solve(sums[:, 3:].reshape(-1, 3, 3), sums[:, :3, None])[..., 0]
        frame[:, 4:] += np.transpose(quaternions.rotate(frame[:, :4].T, offset.T))
        self._sweep_log(points, frame, z, 0)
        return frame, z

    def frame_at(self, point: Array, near: Array) -> Array:
        return point[..., 0]

    def _sweep_log(self, points: Array, frame: Array, z: Array, n_sums: int) -> Array:
        return sweep(kernels.log, (len(z), z.shape[2]), 200, (0, n_sums), self.slots, points, frame, z)[1]

    def log(self, points: Array, frame: Array) -> Array:
        z = np.empty((len(points), self.slots.max() + 1, points.shape[2]))
        self._sweep_log(points, frame, z, 0)
        return z

    def exp(self, z: Array, frame: Array) -> Array:
        points = np.empty((len(z), 7, z.shape[2]))
        sweep(kernels.exp, (len(z), z.shape[2]), 200, (0, 0), self.slots, z, frame, points)
        return points

    def _twists(self, z: Array) -> Array:
        return np.ascontiguousarray(np.where(self.slots >= 0, z[..., self.slots], 0.0))

    def tangent(self, z: Array, frame: Array) -> Array:
        twists, n = self._twists(z.transpose(2, 0, 1)), self.n
        algebra = homogeneous(skew(twists[..., :3])[..., :n, :n], self.length * twists[..., 3 : 3 + n], 0.0)
        return self.unpack(frame[..., None]) @ algebra

    def origin(self, frame: Array) -> Array:
        return np.zeros_like(frame) + np.eye(1, 7)

    def deflate(self, points: Array, frame: Array, w: Array, times: Array) -> Array:
        moving, points = self.exp(w[..., None] * times, frame).swapaxes(0, 1), points.swapaxes(0, 1)
        back = quaternions.conjugate(moving)
        return np.stack(
            quaternions.product(back, points) + quaternions.rotate(back, points[4:] - moving[4:]), 1
        )

    def primitive(
        self, points: Array, frame: Array, w: Array, times: Array, weights: Array, need: Need
    ) -> Primitive:
        jacobian = empty_jacobian(w, times, need)
        arguments = self.slots, points, frame, self._twists(w), times, weights, jacobian
        shape, sums = (len(w), len(times)), (3, w.shape[1] if need else 0)
        return Primitive(*sweep(kernels.primitive, shape, 1000, sums, *arguments), jacobian)
