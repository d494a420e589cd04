"""Everything between one view as the user has it and the centred view that solvers see."""

from __future__ import annotations

from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from .geometry.base import Array
from .geometry.chart import Chart, resolve
from .geometry.view import View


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
        cls, data: Any, array: Array, name: str, space: Any, engine: str, raw: bool, exact: bool
    ) -> Encoder:
        """An unfitted encoder for ``data``, whose `as_array` is ``array``."""
        rotation = isinstance(data, Rotation)
        if isinstance(space, str) and space == "auto" and (rotation or hasattr(data, "columns")):
            space = "rotation" if rotation else "euclidean"
        return cls(Chart(name, resolve(space, array, name), engine, raw), exact, _columns(data), rotation)

    def fit(
        self, array: Array, design: Array | None = None, fill: bool = False, like: Encoder | None = None
    ) -> View:
        parts = self.chart.parts
        if fill and any(tabular := [part.point.kind == "euclidean" for part in parts]):
            in_table = np.repeat(tabular, [len(part.weights) * prod(part.point.spelt) for part in parts])
            table = array.reshape(len(array), -1)[:, in_table]
            if (empty := np.isnan(table).all(axis=0)).any():
                column = self.columns[empty.argmax()] if self.columns else int(empty.argmax())
                raise ValueError(
                    f"Column {column!r} of {self.chart.name} has no values to take a median of. Drop it."
                )
            self.medians = np.full(len(in_table), np.nan)
            self.medians[in_table] = np.nanmedian(table, axis=0)
        view = self.chart.fit(self._filled(array), self.exact, like.chart if like else None, self.columns)
        if design is None:
            return view
        self.slopes = view.tdot(design)
        return view.minus(self.slopes, design)

    def _filled(self, array: Array) -> Array:
        if self.medians is None or array[0].size != self.medians.size:
            return array
        return np.where(np.isnan(array), self.medians.reshape(array.shape[1:]), array)

    def aligned(self, data: Any, array: Array) -> Array:
        """``array`` with its columns in the training order and its gaps filled."""
        name, columns = self.chart.name, _columns(data)
        if columns and self.columns and columns != self.columns:
            if sorted(columns) != sorted(self.columns):
                raise ValueError(
                    f"{name} has the columns {columns}, but the model was fitted to {self.columns}."
                )
            array = array[:, [columns.index(column) for column in self.columns]]
        return self._filled(array)

    def view(self, data: Any, array: Array, design: Array | None = None) -> View:
        """New samples, from the training mean and less the confounds' effect."""
        view = self.chart.view(self.aligned(data, array), self.exact, self.columns)
        return view if design is None or self.slopes is None else view.minus(self.slopes, design)

    def points(self, coordinates: Array, design: Array | None = None) -> Any:
        """The reverse of `view`."""
        if design is not None and self.slopes is not None:
            coordinates = coordinates + design @ self.slopes.T
        with np.errstate(over="ignore", invalid="ignore"):
            points = self.chart.points(coordinates)
        if not np.isfinite(points.sum()):
            sample = np.argwhere(~np.isfinite(points))[0, 0]
            raise ValueError(
                f"Sample {sample} lands too far from the mean of {self.chart.name} to be represented. Check its units."
            )
        return Rotation.from_matrix(points) if self.as_rotation else points


def _columns(data: Any) -> list[str] | None:
    names = list(getattr(data, "columns", []))
    return names if names and all(isinstance(name, str) for name in names) else None
