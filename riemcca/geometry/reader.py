"""Some factors of one part of a view: from the user's numbers to a block, and back."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .base import Array, BadPoint, Geometry
from .block import Block
from .catalogue import geometry_of
from .definite import SharedNullSpace
from .space import Space


@dataclass(frozen=True)
class Reader:
    """``raw`` sees the space as the numbers that spell it. ``basis`` spans singular matrices' range."""

    point: Space
    weights: Array
    engine: str
    raw: bool
    basis: Array | None = None
    frame: Array | None = None
    dim: int = 0

    @cached_property
    def geometry(self) -> Geometry:
        return geometry_of(self.point, self.engine, self.raw, self.basis)

    @property
    def scale(self) -> Array:
        return np.ones_like(self.weights) if self.raw else self.geometry.unit * np.sqrt(self.weights)

    @property
    def mean_frame(self) -> Array:
        assert self.frame is not None, "Not fitted."
        return self.frame

    def some(self, factors: slice) -> Reader:
        basis, frame = (None if array is None else array[factors] for array in (self.basis, self.frame))
        return replace(self, weights=self.weights[factors], basis=basis, frame=frame)

    @staticmethod
    def joined(readers: list[Reader]) -> Reader:
        """The reverse of `some`."""
        first = 0
        for reader in readers:
            if reader.dim != readers[0].dim:
                raise BadPoint(0, first, "has another rank than earlier factors. Use riemcca.regularize.")
            first += len(reader.weights)
        arrays = {
            name: [getattr(reader, name) for reader in readers] for name in ("weights", "basis", "frame")
        }
        return replace(readers[0], **{k: np.concatenate(v) for k, v in arrays.items() if v[0] is not None})

    def fit(self, raw: Array, exact: bool, like: Reader | None) -> tuple[Reader, Block]:
        """Find the mean. ``exact`` keeps the points, and ``like`` has the axes to follow."""
        reader = self if like is None or like.basis is None else replace(self, basis=like.basis)
        try:
            points, hint = reader.geometry.read(raw)
        except SharedNullSpace as shared:
            if self.point.kind == "generic":
                shared.problem = "is singular, which this metric does not allow. See riemcca.regularize."
                raise
            if like:
                shared.problem = "is singular where X is not. ICCA needs one space for both."
                raise
            reader = replace(self, basis=shared.basis)
            points, hint = reader.geometry.read(raw)
        geometry = reader.geometry
        frame, z = geometry.centre(points, hint)
        if self.point.spelling in ("angle", "rotvec") and not self.raw:
            _refuse_degrees(raw, geometry.unit * z[..., :256])
        if like and (aligned := geometry.align(frame, like.mean_frame)) is not frame:
            del z
            frame, z = aligned, geometry.log(points, aligned)
        reader = replace(reader, frame=frame, dim=z.shape[1])
        return reader, reader._block(raw, z, points if exact else None)

    def block(self, raw: Array, exact: bool) -> Block:
        """New samples, seen from the fitted mean."""
        points = self.geometry.read(raw)[0]
        z = self.geometry.log(points, self.mean_frame)
        if not np.isfinite(z.sum()):
            factor, _, sample = np.argwhere(~np.isfinite(z))[0]
            raise BadPoint(sample, factor, "is too far from the training mean to be placed. Check its units.")
        return self._block(raw, z, points if exact else None)

    def _block(self, raw: Array, z: Array, points: Array | None) -> Block:
        noise = np.broadcast_to(self.geometry.resolution(raw[:: max(1, len(raw) // 12)]), z.shape[:2])
        if points is None:
            return Block(self.geometry, self.mean_frame, self.scale, z, noise)
        points, frame = self.geometry.settle(points, self.mean_frame)
        return Block(self.geometry, frame, self.scale, z, noise, points)

    def _own(self, coordinates: Array) -> Array:
        z = coordinates.T.reshape(len(self.weights), self.dim, len(coordinates))
        return np.divide(z, self.scale[:, None, None], order="C")

    def points(self, coordinates: Array, spelt: bool = True) -> Array:
        """``Exp`` of each row."""
        points = self.geometry.unpack(self.geometry.exp(self._own(coordinates), self.mean_frame))
        return self.geometry.spell(points) if spelt else points

    def vectors(self, coordinates: Array) -> Array:
        return self.geometry.tangent(self._own(coordinates), self.mean_frame)

    def moved(self, step: Array) -> Reader:
        """With its frame carried along the geodesic of ``step``."""
        geometry, frame = self.geometry, self.mean_frame
        there = geometry.frame_at(geometry.exp(self._own(step[None]), frame), frame)
        return replace(self, frame=geometry.align(there, frame))


def _refuse_degrees(raw: Array, z: Array) -> None:
    """Numbers that span many turns and, as radians, scatter all round the circle."""
    spans = raw[:256].reshape(*raw[:256].shape[:2], -1).std(axis=0, dtype=float).max(axis=1)
    if (bad := (spans > 5) & ((z**2).sum(axis=1).mean(axis=1) > 2)).any():
        problem = (
            f"varies by {spans[bad.argmax()]:.0f} radians. If these are degrees, pass numpy.radians of them."
        )
        raise BadPoint(-1, int(bad.argmax()), problem + " If not, wrap them into one turn.")
