"""A view cut into chunks of samples, each with all the factors."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ..geometry.base import MEAN_TOLERANCE, Array, BadPoint, Need, numbered
from ..geometry.reader import Reader
from ..geometry.view import Evaluation, Moments, View
from .lazy import LazyView
from .tasks import Piece, results

Rows = slice | Array
# Steps of the mean that its acceleration remembers.
DEPTH = 5


def _summarise(view: View) -> tuple[Moments, Array]:
    return view.moments, view.cross(view)


def _dot(view: View, weights: Array, columns: Array) -> tuple[Array, Array]:
    scores = view.dot(weights)
    return scores, view.tdot(np.column_stack([scores, columns]))


def _evaluate(view: View, w: Array, times: Array, need: Need) -> tuple[Array, Array]:
    found = view.evaluate(w, times, min(need, Need.PULL))
    return np.array([found.psi, found.slope, found.curvature]), found.pull


def _jacobian(view: View, w: Array, times: Array) -> View:
    return view.evaluate(w, times).jacobian


class SampleChunks(LazyView):
    """``piece(rows)`` becomes the in-memory view of those rows; ``cuts`` are read one at a time."""

    def __init__(
        self, piece: Callable[[Rows], Piece], cuts: list[slice], dims: Array, flat: bool, lost: int = 1
    ) -> None:
        self.piece, self.cuts, self.lost, self.n_samples = piece, cuts, lost, cuts[-1].stop
        self.factor_dims, self.dim, self.flat = dims, int(dims.sum()), flat

    def _then(
        self, function: Callable[..., Any], arguments: Callable[[Rows], tuple[Any, ...]]
    ) -> SampleChunks:
        def piece(rows: Rows) -> Piece:
            return self.piece(rows).then(function, *arguments(rows))

        return SampleChunks(piece, self.cuts, self.factor_dims, self.flat, self.lost)

    def _each(
        self, function: Callable[..., Any], arguments: Callable[[Rows], tuple[Any, ...]] = lambda _: ()
    ) -> Iterator[Any]:
        return results(list(map(self._then(function, arguments).piece, self.cuts)), self.dim**2)

    @cached_property
    def _summary(self) -> tuple[Moments, Array]:
        means, squares, floors, products = 0.0, 0.0, 0.0, np.zeros(())
        for rows, (moments, product) in zip(self.cuts, self._each(_summarise), strict=True):
            share = (rows.stop - rows.start) / self.n_samples
            means, squares = means + share * moments.means, squares + share * moments.squares
            floors, products = floors + share * moments.floors, products + product
        return moments._replace(means=means, squares=squares, floors=floors), products

    @property
    def moments(self) -> Moments:  # type: ignore[override]
        return self._summary[0]

    def dot(self, weights: Array) -> Array:
        columns = self._wanted()
        parts, products = zip(*self._each(_dot, lambda rows: (weights, columns[rows])), strict=True)
        scores = np.concatenate(parts)
        self._known = np.column_stack([scores, columns]), sum(products[1:], products[0])
        return scores

    def _read_tdot(self, scores: Array) -> Array:
        return sum(self._each(View.tdot, lambda rows: (scores[rows],)), np.zeros(()))

    def cross(self, other: View) -> Array:
        if other is self:
            return self._summary[1]
        if isinstance(other, SampleChunks):
            pairs = [
                Piece((self.piece(rows).task(), other.piece(rows).task()), (_crossed,)) for rows in self.cuts
            ]
            return sum(results(pairs, self.dim * other.dim), np.zeros(()))
        return sum(self._each(View.cross, lambda rows: (other.rows(np.r_[rows]),)), np.zeros(()))

    def gram(self, other: View | None = None) -> Array:
        """Only a few large matrices are both wide and cut by sample, so their coordinates are gathered."""
        views = [
            View.of_table(
                np.vstack(list(v._each(View.coordinates))) if isinstance(v, SampleChunks) else v.coordinates()
            )
            for v in ([self, other] if other else [self])
        ]
        return views[0].gram(*views[1:])

    def squared_norms(self) -> Array:
        return np.concatenate(list(self._each(View.squared_norms)))

    def evaluate(self, w: Array, times: Array, need: Need = Need.JACOBIAN) -> Evaluation:
        scalars, pulls = zip(*self._each(_evaluate, lambda rows: (w, times[rows], need)), strict=True)
        psi, slope, curvature = np.hstack(scalars)
        jacobian = self._then(_jacobian, lambda rows: (w, times[rows]))
        return Evaluation(times, psi, slope, curvature, sum(pulls[1:], pulls[0]), jacobian)

    def between(self, w: Array, times: Array, other: Array, other_times: Array) -> tuple[float, Array, Array]:
        found = self._each(View.between, lambda rows: (w, times[rows], other, other_times[rows]))
        means, slopes, pulls = zip(*found, strict=True)
        return (
            float(np.average(means, weights=list(map(len, slopes)))),
            np.concatenate(slopes),
            sum(pulls[1:], pulls[0]),
        )

    def deflated(self, w: Array, times: Array) -> View:
        return self._then(View.deflated, lambda rows: (w, times[rows]))

    def minus(self, slopes: Array, design: Array) -> View:
        view = self._then(View.minus, lambda rows: (slopes, design[rows]))
        view.lost += design.shape[1]
        return view

    def rows(self, index: Array) -> View:
        size = max(rows.stop - rows.start for rows in self.cuts)
        cuts = [slice(start, min(start + size, len(index))) for start in range(0, len(index), size)]
        return SampleChunks(
            lambda rows: self.piece(index[rows]), cuts, self.factor_dims, self.flat, self.lost
        )

    def factors(self, kept: Array) -> View:
        piece = self._then(View.factors, lambda _: (kept,)).piece
        return SampleChunks(piece, self.cuts, self.factor_dims[kept], self.flat, self.lost)

    def rescaled(self, factors: Array) -> View:
        return self._then(View.rescaled, lambda _: (factors,))


def _crossed(views: tuple[View, View]) -> Array:
    return views[0].cross(views[1])


def _view(raw: Array, cut: Callable[[Array], list[Array]], readers: list[Reader], exact: bool) -> View:
    return View(numbered(lambda reader, part: reader.block(part, exact), readers, cut(np.asarray(raw))))


def view(array: Any, cut: Callable[[Array], list[Array]], readers: list[Reader], exact: bool) -> SampleChunks:
    """``cut`` splits samples into their parts."""
    ends = np.cumsum((0, *array.chunks[0])).tolist()
    cuts = [slice(a, b) for a, b in zip(ends, ends[1:], strict=False) if b > a]

    def piece(rows: Rows) -> Piece:
        source = array[rows].rechunk(-1).to_delayed().item()
        return Piece(source, (), (rows.start if isinstance(rows, slice) else 0, 0)).then(
            _view, cut, readers, exact
        )

    dims = np.concatenate([np.full(len(reader.weights), reader.dim) for reader in readers])
    return SampleChunks(piece, cuts, dims, all(reader.geometry.flat for reader in readers))


def _angles(raw: Array, cut: Callable[[Array], list[Array]], readers: list[Reader]) -> list[Array]:
    def packed(reader: Reader, part: Array) -> Array | None:
        return reader.geometry.read(part)[0] if reader.geometry.many_means else None

    return numbered(packed, readers, cut(np.asarray(raw)))


def fit(
    array: Any, cut: Callable[[Array], list[Array]], readers: list[Reader], exact: bool, likes: list[Any]
) -> tuple[list[Reader], View]:
    """Karcher's iteration with Anderson's acceleration, from the mean of the first samples. A read a step."""
    head = cut(np.asarray(array[: max(array.chunks[0][0], min(len(array), 64))]))
    readers = numbered(lambda reader, part, like: reader.fit(part, False, like)[0], readers, head, likes)
    if any(reader.geometry.many_means for reader in readers):
        sources = zip(array.to_delayed().ravel(), np.cumsum((0, *array.chunks[0])), strict=False)
        found = list(
            results([Piece(source, (), (first, 0)).then(_angles, cut, readers) for source, first in sources])
        )
        for k, reader in enumerate(readers):
            if reader.geometry.many_means:
                frame = reader.geometry.centre(np.concatenate([parts[k] for parts in found], axis=2), None)[0]
                readers[k] = replace(reader, frame=frame)

    ends = np.cumsum([len(reader.weights) * reader.dim for reader in readers])[:-1]
    steps: list[Array] = []
    gradients: list[Array] = []
    lowest, idle = np.inf, 0
    for _ in range(200):
        whole = view(array, cut, readers, exact)
        # Relative to each factor's spread, which for plain numbers may be of any size.
        spreads = whole.factor_norms(np.sqrt(whole.moments.squares)).repeat(whole.factor_dims)
        frozen = np.sqrt(whole.moments.floors)
        error = (np.abs(gradient := whole.moments.means) / np.maximum(spreads + 100 * frozen, 1e-300)).max()
        lowest, idle = (error, 0) if error < 0.9 * lowest else (lowest, idle + 1)
        if error < (MEAN_TOLERANCE / 10 if idle < 3 else 1e-3):
            break
        gradients, step = [*gradients[-DEPTH:], gradient], gradient
        if steps and not whole.flat:
            changes, weights = np.diff(gradients, axis=0), 1 / np.maximum(spreads, 1e-300)
            mixture = np.linalg.lstsq((changes * weights).T, gradient * weights, rcond=1e-8)[0]
            step = gradient - mixture @ (changes + steps)
        steps = [*steps[1 - DEPTH :], step]
        readers = [reader.moved(part) for reader, part in zip(readers, np.split(step, ends), strict=True)]
    else:
        raise BadPoint(-1, 0, "is spread too widely for its mean to be computed. Look for outliers.")
    if any(like and not reader.geometry.flat for reader, like in zip(readers, likes, strict=True)):
        frames = [
            reader.geometry.align(reader.mean_frame, like.frame)
            for reader, like in zip(readers, likes, strict=True)
        ]
        readers = [replace(reader, frame=frame) for reader, frame in zip(readers, frames, strict=True)]
        whole = view(array, cut, readers, exact)
    return readers, whole
