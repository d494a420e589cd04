"""Batched logarithms for the spaces on which geomstats calls `scipy.linalg.logm` once a point."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .base import Array
from .imports import RiemannianMetric
from .pose import homogeneous
from .symmetric import compose


def _spectrum(rotations: Array) -> tuple[Array, Array, Array, Array]:
    """The skew part, and the axes, angles and ``angle / sin angle`` of the planes of rotation."""
    skew = (rotations - rotations.mT) / 2
    cosines, axes = np.linalg.eigh(rotations - skew)
    sines = np.maximum(np.linalg.norm(skew @ axes, axis=-2), 1e-300)
    angles = np.arctan2(sines, cosines)
    return skew, axes, angles, angles / sines


def _orthogonal_log(rotations: Array) -> Array:
    skew, axes, _, ratios = _spectrum(rotations)
    log = skew @ (axes * ratios[..., None, :]) @ axes.mT
    return (log - log.mT) / 2


def _rotation_log(point: Array, base: Array) -> Array:
    return base @ _orthogonal_log(base.mT @ point)


def _rigid_log(point: Array, base: Array) -> Array:
    return homogeneous(
        _rotation_log(point[..., :-1, :-1], base[..., :-1, :-1]), (point - base)[..., :-1, -1], 0.0
    )


def _subspace_log(point: Array, base: Array) -> Array:
    eye = np.eye(point.shape[-1])
    turn = _orthogonal_log((2 * point - eye) @ (2 * base - eye)) / 2
    return turn @ base - base @ turn


def batched_log(space: Any) -> Callable[[Array, Array], Array]:
    return {
        ("_SpecialOrthogonalMatrices", "BiInvariantMetric"): _rotation_log,
        ("_SpecialEuclideanMatrices", "SpecialEuclideanMatricesCanonicalLeftMetric"): _rigid_log,
        ("Grassmannian", "GrassmannianCanonicalMetric"): _subspace_log,
    }.get((type(space).__name__, type(space.metric).__name__), space.metric.log)


class ScrewMetric(RiemannianMetric):
    """SE(n) with the group's own exp and log, where a translation of ``length`` counts as one radian.

    The inner product is left-invariant, but screw motions are not its geodesics.
    """

    def __init__(self, space: Any, length: float = 1.0) -> None:
        super().__init__(space=space)
        self.length = length

    def inner_product(self, tangent_vec_a: Array, tangent_vec_b: Array, base_point: Any = None) -> Array:
        terms = tangent_vec_a * tangent_vec_b
        return terms[..., :-1].sum(axis=(-2, -1)) / 2 + terms[..., -1].sum(axis=-1) / self.length**2

    def exp(self, tangent_vec: Array, base_point: Any = None) -> Array:
        return self._space.exp(tangent_vec, base_point)

    def log(self, point: Array, base_point: Any = None) -> Array:
        base = self._space.identity if base_point is None else base_point
        relative = np.linalg.inv(base) @ point
        turn, (_, axes, angles, _) = (
            _orthogonal_log(relative[..., :-1, :-1]),
            _spectrum(relative[..., :-1, :-1]),
        )
        unscrew = compose(np.cos(angles / 2) / np.sinc(angles / (2 * np.pi)), axes) - turn / 2
        return base @ homogeneous(turn, (unscrew @ relative[..., :-1, -1:])[..., 0], 0.0)
