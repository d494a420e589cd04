"""One view's fitted geometry: from the user's arrays to a centred view, and back."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from .base import Array, BadPoint, numbered
from .reader import Reader
from .space import Part, Space, guess, named
from .view import View


def resolve(space: Any, array: Array, view: str, some: Array | None = None) -> Space:
    """Describe what the user gave as the space of ``array``. Extra axes make a field.

    If ``some`` is given, "auto" looks at those numbers alone.
    """
    shape = array.shape[1:]
    if isinstance(space, str):
        return named(guess(array if some is None else some, view) if space == "auto" else space, shape, view)
    from .bridge import from_geomstats

    point = from_geomstats(space)
    if point.spelt == (1,) and not point.children and shape[-1:] != (1,):
        point = replace(point, spelt=())
    fitted = getattr(space, "fitted_to", point)  # An x_space_ also takes the spelling that it came from.
    point = fitted if shape == fitted.spelt and shape != point.spelt else point
    extra = len(shape) - len(point.spelt)
    if extra < 0 or shape[extra:] != point.spelt:
        raise ValueError(
            f"A sample of {view} has shape {shape}, but a point of {point} has shape {point.spelt}. "
            "Name another spelling, such as 'rotvec', or reshape it."
        )
    return point.repeated(shape[:extra])


def cut(array: Array, parts: list[Part]) -> list[Array]:
    """The user's array as one ``(N, F, ...)`` array for each part."""
    shapes = [(len(array), len(part.weights), *part.point.spelt) for part in parts]
    if len(shapes) == 1:
        return [array.reshape(shapes[0])]
    flat, ends = array.reshape(len(array), -1), np.cumsum([prod(shape[1:]) for shape in shapes])
    return [
        flat[:, end - prod(shape[1:]) : end].reshape(shape) for end, shape in zip(ends, shapes, strict=True)
    ]


class Chart:
    """``raw`` treats every space as the numbers that spell it. There is a reader for each part."""

    def __init__(self, name: str, space: Space, engine: str = "auto", raw: bool = False) -> None:
        self.name, self.space, self.engine, self.raw, self.parts = name, space, engine, raw, space.parts()
        self.readers = [Reader(part.point, part.weights, engine, raw) for part in self.parts]

    @property
    def ranges(self) -> list[Array | None]:
        return [reader.basis for reader in self.readers]

    @property
    def is_table(self) -> bool:
        return [part.point.kind for part in self.parts] == ["euclidean"] and all(self.parts[0].weights == 1)

    def geomstats(self) -> Any:
        from .bridge import to_geomstats

        space = to_geomstats(self.space)
        if self.space.shape != self.space.spelt:
            space.fitted_to = self.space
        return space

    def matches(self, other: Chart) -> bool:
        return len(self.parts) == len(other.parts) and all(map(Part.matches, self.parts, other.parts))

    def check_shape(self, array: Array) -> None:
        shape, size = array.shape[1:], prod(self.space.spelt)
        if shape != self.space.spelt and not prod(shape) == size == 1:
            raise ValueError(
                f"{self.name} has {prod(shape)} features, but riemcca is expecting {size} features as input: "
                f"a sample has shape {shape}, not {self.space.spelt}. Reshape your data so that the first "
                f"axis counts samples; for one sample, use {self.name}[None]."
            )

    def _cut(self, array: Array) -> list[Array]:
        self.check_shape(array)
        return cut(array, self.parts)

    @contextmanager
    def naming(self, columns: list[str] | None = None) -> Iterator[None]:
        """Say where in the user's array a bad point is."""
        try:
            yield
        except BadPoint as error:
            sample, factor, count = (
                int(error.sample),
                int(error.factor),
                sum(len(p.weights) for p in self.parts),
            )
            place = (
                f"column {columns[factor] if columns else factor!r}" if self.is_table else f"factor {factor}"
            )
            field = self.space.spelt[: len(self.space.spelt) - len(self.parts[0].point.spelt)]
            if len(self.parts) == 1 and len(field) > 1 and prod(field) == count:
                place += f", at {list(map(int, np.unravel_index(factor, field)))}"
            places = [f"sample {sample}"] * (sample >= 0) + [place] * (count > 1)
            where = f"[{sample}]" * (sample >= 0) + f" ({', '.join(places)})" * bool(places)
            raise ValueError(f"{self.name}{where} {error.problem}") from None

    def fit(
        self, array: Array, exact: bool, like: Chart | None = None, columns: list[str] | None = None
    ) -> View:
        """Find the mean. ``exact`` keeps the points; ``like`` is a chart whose axes to follow."""
        likes = like.readers if like else [None] * len(self.parts)
        with self.naming(columns):
            found = numbered(
                lambda r, raw, other: r.fit(raw, exact, other), self.readers, self._cut(array), likes
            )
        self.readers = [reader for reader, _ in found]
        return View([block for _, block in found])

    def view(self, array: Array, exact: bool, columns: list[str] | None = None) -> View:
        """New samples, seen from the fitted mean."""
        with self.naming(columns):
            return View(
                numbered(lambda reader, raw: reader.block(raw, exact), self.readers, self._cut(array))
            )

    def _assemble(self, coordinates: Array, convert: Callable[[Reader, Array], Array], spelt: bool) -> Array:
        pieces, start, count = [], 0, len(coordinates)
        for reader in self.readers:
            some = coordinates[:, start : (start := start + len(reader.weights) * reader.dim)]
            pieces.append(convert(reader, some).reshape(count, -1))
        whole = pieces[0] if len(pieces) == 1 else np.hstack(pieces)
        return whole.reshape(count, *(self.space.spelt if spelt else self.space.shape))

    def points(self, coordinates: Array) -> Array:
        """``Exp`` of each row, spelt as the training data was."""
        return self._assemble(coordinates, Reader.points, True)

    def vectors(self, coordinates: Array) -> Array:
        """Each row as a tangent vector at the mean."""
        return self._assemble(coordinates, Reader.vectors, self.raw)

    def mean(self) -> Array:
        zero = np.zeros((1, sum(len(reader.weights) * reader.dim for reader in self.readers)))
        return self._assemble(zero, lambda reader, z: reader.points(z, spelt=False), self.raw)[0]
