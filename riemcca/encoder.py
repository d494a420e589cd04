"""Everything between one view as the user has it and the centred view that solvers see."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from . import memory
from .arrays import as_array, space_for
from .geometry.base import Array
from .geometry.chart import Chart, resolve
from .geometry.view import View

# The smaller of a view's covariance and Gram matrix may have this many rows: 20 GB, and hours to decompose.
LARGEST_MATRIX = 50_000
# Points that would take more than this share of the memory are not computed until they are asked for.
LARGEST_RESULT = 0.1


@dataclass
class Encoder:
    chart: Chart
    exact: bool  # Whether views keep their points.
    columns: list[str] | None = None  # Of a DataFrame.
    as_rotation: bool = False  # Whether the view came as a SciPy Rotation.
    medians: Array | None = None  # That fill the gaps in a table.
    slopes: Array | None = None  # Of the coordinates on the confounds' design.

    @classmethod
    def of(
        cls, data: Any, array: Any, name: str, space: Any, engine: str, raw: bool, exact: bool
    ) -> tuple[Encoder, Array]:
        """An unfitted encoder for ``data``, whose `as_array` is ``array``, and the array to fit it to."""
        if exact and isinstance(data, np.memmap) and 8 * data.nbytes < memory.limit():
            array = as_array(np.asarray(data), name)  # The exact methods would read it again and again.
        space, some = space_for(space, data), None
        if isinstance(space, str) and space == "auto" and _lazy(array):
            if array.ndim == 2 and array.shape[1] > 4:
                space = "euclidean"
            else:
                from .chunks import with_first_chunk

                array, some = with_first_chunk(array)
        chart = Chart(name, resolve(space, array, name, some), engine, raw)
        return cls(chart, exact, _columns(data), isinstance(data, Rotation)), array

    def fit(
        self, array: Any, design: Array | None = None, fill: bool = False, like: Encoder | None = None
    ) -> View:
        if fill:
            self._learn_medians(array)
        array, other = self._filled(array), like.chart if like else None
        if _lazy(array):
            from .outofcore import charts

            with self.chart.naming():
                view, self.slopes = charts.fit(self.chart, array, self.exact, other, design)
        else:
            view, self.slopes = self.chart.fit(array, self.exact, other, self.columns).without(design)
        return view

    def _learn_medians(self, array: Array) -> None:
        parts = self.chart.parts
        if not any(tabular := [part.point.kind == "euclidean" for part in parts]):
            return
        in_table = np.repeat(tabular, [len(part.weights) * prod(part.point.spelt) for part in parts])
        table = array.reshape(len(array), -1)[:, in_table]
        if (empty := np.asarray(np.isnan(table).all(axis=0))).any():
            column = self.columns[empty.argmax()] if self.columns else int(empty.argmax())
            raise ValueError(
                f"Column {column!r} of {self.chart.name} has no values to take a median of. Drop it."
            )
        self.medians = np.full(len(in_table), np.nan)
        self.medians[in_table] = np.nanmedian(table, axis=0)

    def _filled(self, array: Array) -> Array:
        if self.medians is None or array[0].size != self.medians.size:
            return array
        return np.where(np.isnan(array), self.medians.reshape(array.shape[1:]), array)

    def aligned(self, data: Any, array: Array) -> Array:
        """``array`` with its columns in the training order and its gaps filled."""
        name, columns = self.chart.name, _columns(data)
        if isinstance(data, Rotation) and self.chart.space.shape != self.chart.space.spelt:
            raise ValueError(
                f"{name} is a SciPy Rotation, but the model was fitted to another spelling. Use that."
            )
        if columns and self.columns and columns != self.columns:
            if sorted(columns) != sorted(self.columns):
                raise ValueError(
                    f"{name} has the columns {columns}, but the model was fitted to {self.columns}."
                )
            array = array[:, [columns.index(column) for column in self.columns]]
        return self._filled(array)

    def view(self, data: Any, array: Any, design: Array | None = None) -> View:
        """New samples, from the training mean and less the confounds' effect."""
        array = self.aligned(data, array)
        if _lazy(array):
            from .outofcore import charts

            self.chart.check_shape(array)
            view = charts.view(self.chart, array, self.exact)
        else:
            view = self.chart.view(array, self.exact, self.columns)
        return view if design is None or self.slopes is None else view.minus(self.slopes, design)

    def points(self, scores: Array, axes: Array, design: Array | None = None) -> Any:
        """The reverse of `view`, for the coordinates ``scores @ axes.T``.

        If they would take much of the memory, the points come as a Dask array.
        """
        if design is not None and self.slopes is not None:
            scores, axes = np.hstack([scores, design]), np.hstack([axes, self.slopes])
        size = 8 * len(scores) * prod(self.chart.space.spelt)
        if size >= LARGEST_RESULT * memory.limit() and not self.as_rotation:
            from .outofcore import charts

            return charts.points(self.chart, scores, axes)
        with np.errstate(over="ignore", invalid="ignore"):
            points = self.chart.points((axes @ scores.T).T)
        if not np.isfinite(points.sum()):
            sample = np.argwhere(~np.isfinite(points))[0, 0]
            raise ValueError(
                f"Sample {sample} lands too far from the mean of {self.chart.name} to be represented. Check "
                "its units."
            )
        return Rotation.from_matrix(points) if self.as_rotation else points


def _lazy(array: Array) -> bool:
    return not isinstance(array, np.ndarray)


def refuse_too_large(encoders: Sequence[Encoder], arrays: Sequence[Array]) -> None:
    needed = 0.0
    for encoder, array in zip(encoders, arrays, strict=True):
        chart, n = encoder.chart, len(array)
        dim = sum(len(part.weights) * part.point.most_coordinates(chart.raw) for part in chart.parts)
        job = f"{chart.name}, with {n:,} samples of {dim:,} coordinates,"
        if (size := min(n, dim)) > LARGEST_MATRIX:
            raise ValueError(
                f"{job} is too large: one of the two must be at most {LARGEST_MATRIX:,}. Use fewer samples, "
                "or average voxels into regions."
            )
        memory.require(6 * 8 * size**2, f"Decomposing {job}", "Use fewer samples or a larger machine.")
        needed += 0 if _lazy(array) else array.nbytes + 8 * n * dim * (4 if encoder.exact else 2)
    memory.require(
        needed, "This fit", "Pass the views as Dask or Zarr arrays, which are read a chunk at a time."
    )


def _columns(data: Any) -> list[str] | None:
    names = list(getattr(data, "columns", []))
    return names if names and all(isinstance(name, str) for name in names) else None
