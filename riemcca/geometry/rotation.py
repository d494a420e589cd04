"""SO(3), as the sphere of unit quaternions with opposite points identified.

Coordinates are half rotation vectors in the body frame, and a frame multiplies by the mean's inverse.
"""

from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation as ScipyRotation

from ..kernels import quaternions
from ..kernels.sweep import frozen, sweep
from .base import REPAIRABLE, Array, Geometry, largest, refuse, refuse_gaps, samples_last, scatter
from .sphere import Sphere, unit_columns


def nearest_rotations(matrices: Array) -> Array:
    left, _, right = np.linalg.svd(matrices)
    left[..., -1] *= np.sign(np.linalg.det(left @ right))[..., None]
    return left @ right


def check_rotations(matrices: Array) -> Array:
    refuse_gaps(matrices)
    matrices = matrices.astype(float, copy=False)
    error = largest(matrices @ matrices.mT - np.eye(matrices.shape[-1])) / 2
    remedy = "Check the layout of the matrices, or take the nearest rotation by a polar decomposition."
    refuse(error > REPAIRABLE, "is not a rotation: it is {:.2g} from orthogonal. " + remedy, error)
    remedy = "Flip one axis to make the frame right-handed."
    refuse(np.linalg.det(matrices) < 0, "is a reflection, not a rotation: its determinant is -1. " + remedy)
    return nearest_rotations(matrices)


def pack_matrices(matrices: Array, points: Array) -> Array:
    """Write the quaternions of upper left 3×3 blocks into ``points``, and return the sums of ``q qᵀ``."""
    n_samples, n_factors, size, _ = matrices.shape
    raw = frozen(matrices).reshape(n_samples, n_factors, -1)
    sums = sweep(quaternions.pack, (n_factors, n_samples), 200, (0, 11), raw, size, points)[1]
    if sums[:, 0].any():
        check_rotations(matrices[..., :3, :3])
    moments = np.zeros((n_factors, 4, 4))
    moments[:, *np.tril_indices(4)] = sums[:, 1:]
    return moments


def matrices_of(points: Array) -> Array:
    rotations = ScipyRotation.from_quat(points.transpose(2, 0, 1).reshape(-1, 4), scalar_first=True)
    return rotations.as_matrix().reshape(points.shape[2], len(points), 3, 3)


def skew(vectors: Array) -> Array:
    return np.cross(np.eye(3), vectors[..., None, :])


def _exp(half: Array) -> Array:
    angles = np.sqrt(np.einsum("fdn,fdn->fn", half, half))[:, None]
    return np.concatenate([np.cos(angles), np.sinc(angles / np.pi) * half], axis=1)


def _undo(q: Array, points: Array) -> Array:
    inverse = quaternions.conjugate(q.swapaxes(0, 1))
    return np.stack(quaternions.product(inverse, points.swapaxes(0, 1)), axis=1)


class Rotation(Sphere):
    projective = True
    unit = 2.0

    def __init__(self, spelling: str) -> None:
        self.spelling = spelling

    def check(self, raw: Array) -> Array:
        return check_rotations(raw) if self.spelling == "matrix" else self.unpack(self._quaternions(raw))

    def _quaternions(self, raw: Array) -> Array:
        if self.spelling == "rotvec":
            refuse_gaps(raw)
            return _exp(samples_last(raw) / 2)
        points = unit_columns(raw, "Normalise the quaternions, and check that these are the right columns.")
        return points if self.spelling == "quaternion_wxyz" else np.roll(points, 1, axis=1)

    def read(self, raw: Array) -> tuple[Array, Any]:
        if self.spelling != "matrix":
            return self._quaternions(raw), None
        points = np.empty((raw.shape[1], 4, len(raw)))
        return points, pack_matrices(raw, points)

    def spell(self, points: Array) -> Array:
        if self.spelling == "matrix":
            return points
        rotations = ScipyRotation.from_matrix(points.reshape(-1, 3, 3))
        if self.spelling == "rotvec":
            return rotations.as_rotvec().reshape(*points.shape[:2], 3)
        spelt = rotations.as_quat(canonical=True, scalar_first=self.spelling == "quaternion_wxyz")
        return spelt.reshape(*points.shape[:2], 4)

    def nearest(self, raw: Array) -> Array:
        if self.spelling == "matrix":
            return nearest_rotations(raw)
        return raw if self.spelling == "rotvec" else super().nearest(raw)

    def resolution(self, some: Array) -> Array | float:
        if self.spelling.startswith("quaternion"):
            return super().resolution(some)
        errors = scatter(some @ some.mT) / 4 if self.spelling == "matrix" else 0
        return np.maximum(Geometry.resolution(self, some) / self.unit, errors)

    def unpack(self, points: Array) -> Array:
        return matrices_of(points)

    def start(self, points: Array, hint: Any) -> Array:
        """At the chordal mean."""
        mean = np.linalg.eigh(points @ points.mT if hint is None else hint)[1][..., -1:]
        return _undo(mean, np.eye(4)[None])

    def shift(self, centred: Array, w: Array, times: Array) -> Array:
        return _undo(_exp(w[..., None] * times), centred)

    def tangent(self, z: Array, frame: Array) -> Array:
        return matrices_of(frame[:, 0, :, None]) @ skew(2 * z.transpose(2, 0, 1))

    def align(self, frame: Array, other: Array) -> Array:
        return frame
