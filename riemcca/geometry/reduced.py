"""Semidefinite matrices that share a null space, as definite matrices on the rest."""

from typing import Any

from .base import REPAIRABLE, Array, Geometry, largest, refuse
from .definite import symmetrised


class Reduced:
    """Stands in for a geometry of smaller matrices, with input and results at the full size."""

    def __init__(self, inner: Geometry, basis: Array) -> None:
        self.inner, self.basis = inner, basis

    def __getattr__(self, name: str) -> Any:
        if name == "inner":  # Not there yet while unpickling.
            raise AttributeError(name)
        return getattr(self.inner, name)

    def _reduce(self, matrices: Array) -> Array:
        return self.basis.mT @ matrices @ self.basis

    def _lift(self, matrices: Array) -> Array:
        return self.basis @ matrices @ self.basis.mT

    def read(self, raw: Array) -> tuple[Array, Any]:
        matrices = symmetrised(raw)
        reduced = self._reduce(matrices)
        problem = (
            f"is not zero in the directions where the training matrices, of rank {self.basis.shape[-1]}, "
            "are. Use the same reference and preprocessing for all samples, and for both views under ICCA."
        )
        refuse(largest(matrices - self._lift(reduced)) > REPAIRABLE * largest(matrices), problem)
        return self.inner.read(reduced)

    def nearest(self, raw: Array) -> Array:
        return self._lift(self.inner.nearest(self._reduce(raw)))

    def unpack(self, points: Array) -> Array:
        return self._lift(self.inner.unpack(points))

    def tangent(self, z: Array, frame: Array) -> Array:
        return self._lift(self.inner.tangent(z, frame))
