"""One view's fitted geometry: from the user's arrays to a centred view, and back."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from .base import Array, BadPoint, Geometry
from .block import Block
from .catalogue import geometry_of
from .definite import SharedNullSpace
from .space import Part, Space, guess, named
from .view import View


def resolve(space: Any, array: Array, view: str) -> Space:
    """Describe what the user gave as the space of ``array``. Extra axes make a field."""
    shape = array.shape[1:]
    if isinstance(space, str):
        return named(guess(array, view) if space == "auto" else space, shape, view)
    from .bridge import from_geomstats

    point = from_geomstats(space)
    if point.spelt == (1,) and shape[-1:] != (1,):
        return named("angle" if point.kind == "rotation" else "euclidean", shape, view)
    extra = len(shape) - len(point.spelt)
    if extra < 0 or shape[extra:] != point.spelt:
        raise ValueError(
            f"A sample of {view} has shape {shape}, but a point of {point} has shape {point.spelt}."
        )
    return point.repeated(shape[:extra])


@dataclass
class Chart:
    """``raw`` treats every space as the numbers that spell it. The lists hold one entry for each part."""

    name: str
    space: Space
    engine: str = "auto"
    raw: bool = False
    frames: list[Array] = field(default_factory=list)
    ranges: list[Array | None] = field(default_factory=list)  # Of matrices that share a null space.
    dims: list[int] = field(default_factory=list)

    @cached_property
    def parts(self) -> list[Part]:
        return self.space.parts()

    @cached_property
    def geometries(self) -> list[Geometry]:
        pairs = zip(self.parts, self.ranges, strict=True)
        return [geometry_of(part.point, self.engine, self.raw, basis) for part, basis in pairs]

    @property
    def is_table(self) -> bool:
        return [part.point.kind for part in self.parts] == ["euclidean"] and (
            self.parts[0].weights == 1
        ).all()

    def geomstats(self) -> Any:
        from .bridge import to_geomstats

        return to_geomstats(self.space)

    def matches(self, other: Chart) -> bool:
        return len(self.parts) == len(other.parts) and all(map(Part.matches, self.parts, other.parts))

    def _scale(self, k: int) -> Array:
        weights = self.parts[k].weights
        return np.ones_like(weights) if self.raw else self.geometries[k].unit * np.sqrt(weights)

    def _cut(self, array: Array) -> list[Array]:
        """The user's array as one ``(N, F, ...)`` array for each part."""
        if array.shape[1:] != self.space.spelt and not array[0].size == prod(self.space.spelt) == 1:
            raise ValueError(
                f"{self.name} has {array[0].size} features, but riemcca is expecting {prod(self.space.spelt)} "
                f"features as input: a sample has shape {array.shape[1:]}, not {self.space.spelt}. Reshape your "
                f"data so that the first axis counts samples; for one sample, use {self.name}[None]."
            )
        shapes = [(len(array), len(part.weights), *part.point.spelt) for part in self.parts]
        if len(shapes) == 1:
            return [array.reshape(shapes[0])]
        columns = np.split(
            array.reshape(len(array), -1), np.cumsum([prod(s[1:]) for s in shapes])[:-1], axis=1
        )
        return [some.reshape(shape) for some, shape in zip(columns, shapes, strict=True)]

    @contextmanager
    def _naming(self, k: int, columns: list[str] | None) -> Iterator[None]:
        """Say where in the user's array a bad point of part ``k`` is."""
        try:
            yield
        except BadPoint as error:
            factor = error.factor + sum(len(part.weights) for part in self.parts[:k])
            place = (
                f"column {columns[factor] if columns else factor!r}" if self.is_table else f"factor {factor}"
            )
            places = [f"sample {error.sample}"] * (error.sample >= 0)
            places += [place] * (sum(len(part.weights) for part in self.parts) > 1)
            where = f" ({', '.join(places)})" if places else ""
            index = f"[{error.sample}]" if error.sample >= 0 else ""
            raise ValueError(f"{self.name}{index}{where} {error.problem}") from None

    def fit(
        self, array: Array, exact: bool, like: Chart | None = None, columns: list[str] | None = None
    ) -> View:
        """Find the mean. ``exact`` keeps the points; ``like`` is a chart whose axes to follow."""
        self.ranges = list(like.ranges) if like else [None] * len(self.parts)
        blocks = []
        for k, raw in enumerate(self._cut(array)):
            with self._naming(k, columns):
                try:
                    points, hint = self.geometries[k].read(raw)
                except SharedNullSpace as shared:
                    if like:
                        shared.problem = (
                            f"is singular where {like.name} is not. ICCA needs one space for both."
                        )
                        raise
                    self.ranges[k] = shared.basis
                    del self.geometries
                    points, hint = self.geometries[k].read(raw)
                geometry = self.geometries[k]
                frame, z = geometry.centre(points, hint)
            if like and (aligned := geometry.align(frame, like.frames[k])) is not frame:
                del z
                frame, z = aligned, geometry.log(points, aligned)
            self.frames.append(frame)
            blocks.append(self._block(k, frame, z, points if exact else None))
        self.dims = [block.shape[1] for block in blocks]
        return View(blocks)

    def _block(self, k: int, frame: Array, z: Array, points: Array | None) -> Block:
        if points is None:
            return Block(self.geometries[k], frame, self._scale(k), z)
        points, frame = self.geometries[k].settle(points, frame)
        return Block(self.geometries[k], frame, self._scale(k), z, points)

    def view(self, array: Array, exact: bool, columns: list[str] | None = None) -> View:
        """New samples, seen from the fitted mean."""
        blocks = []
        for k, raw in enumerate(self._cut(array)):
            geometry, frame = self.geometries[k], self.frames[k]
            with self._naming(k, columns):
                points = geometry.read(raw)[0]
                z = geometry.log(points, frame)
                if not np.isfinite(z.sum()):
                    factor, _, sample = np.argwhere(~np.isfinite(z))[0]
                    raise BadPoint(
                        sample, factor, "is too far from the training mean to be placed. Check its units."
                    )
            blocks.append(self._block(k, frame, z, points if exact else None))
        return View(blocks)

    def _assemble(
        self, coordinates: Array, convert: Callable[[Geometry, Array, Array], Array], spelt: bool
    ) -> Array:
        pieces, start, count = [], 0, len(coordinates)
        for k, (geometry, frame, dim) in enumerate(zip(self.geometries, self.frames, self.dims, strict=True)):
            z = coordinates.T[start : (start := start + len(frame) * dim)].reshape(len(frame), dim, count)
            z = np.divide(z, self._scale(k)[:, None, None], order="C")
            pieces.append(convert(geometry, z, frame).reshape(count, -1))
        whole = pieces[0] if len(pieces) == 1 else np.hstack(pieces)
        return whole.reshape(count, *(self.space.spelt if spelt else self.space.shape))

    def points(self, coordinates: Array) -> Array:
        """``Exp`` of each row, spelt as the training data was."""
        return self._assemble(coordinates, lambda g, z, frame: g.spell(g.unpack(g.exp(z, frame))), True)

    def vectors(self, coordinates: Array) -> Array:
        """Each row as a tangent vector at the mean."""
        return self._assemble(coordinates, lambda g, z, frame: g.tangent(z, frame), self.raw)

    def mean(self) -> Array:
        zero = np.zeros((1, sum(len(frame) * dim for frame, dim in zip(self.frames, self.dims, strict=True))))
        return self._assemble(zero, lambda g, z, frame: g.unpack(g.exp(z, frame)), self.raw)[0]
