"""A chart's work on a Dask array."""

from __future__ import annotations

from functools import partial
from math import prod
from typing import Any

import dask.array as da
import numpy as np
from dask import delayed

from .. import chunks
from ..geometry.base import Array
from ..geometry.chart import Chart, cut
from ..geometry.view import View
from . import by_factor, by_sample


def _point_ndim(chart: Chart) -> int:
    return len(chart.parts[0].point.spelt) if len(chart.parts) == 1 else 0


def _parts(chart: Chart, array: da.Array) -> list[da.Array]:
    """Each with the samples first and its factors along the second axis, which alone is chunked."""
    if len(chart.parts) == 1 and array.shape[1] <= len(chart.parts[0].weights):
        return [chunks.rechunked(array, _point_ndim(chart))]
    flat, start, parts = array.reshape(len(array), -1), 0, []
    for part in chart.parts:
        size = prod(part.point.spelt)
        columns = flat[:, start : (start := start + size * len(part.weights))]
        parts.append(columns.rechunk((-1, size * max(1, chunks.CHUNK // (size * len(array))))))
    return parts


def fit(
    chart: Chart, array: da.Array, exact: bool, like: Chart | None, design: Array | None
) -> tuple[View, Array | None]:
    """As `Chart.fit`, but less the confounds' effect, whose slopes are returned too."""
    likes = like.readers if like else [None] * len(chart.parts)
    if chunks.by_factor(array, _point_ndim(chart)):
        chart.readers, whole, slopes = by_factor.fit(
            _parts(chart, array), chart.readers, exact, likes, design, chart.is_table
        )
        return whole, slopes
    array = chunks.rechunked(array, array.ndim - 1)
    chart.readers, whole = by_sample.fit(array, partial(cut, parts=chart.parts), chart.readers, exact, likes)
    return whole.without(design)


def view(chart: Chart, array: da.Array, exact: bool) -> View:
    if chunks.by_factor(array, _point_ndim(chart)):
        return by_factor.view(_parts(chart, array), chart.readers, exact)
    return by_sample.view(
        chunks.rechunked(array, array.ndim - 1), partial(cut, parts=chart.parts), chart.readers, exact
    )


def _points(reader: Any, scores: Array, axes: Array) -> Array:
    with np.errstate(over="ignore", invalid="ignore"):
        points = reader.points(scores @ axes.T)
    if not np.isfinite(points).all():
        raise ValueError("A sample lands too far from the mean to be represented. Check its units.")
    return points


def points(chart: Chart, scores: Array, axes: Array) -> da.Array:
    """``Exp(scores @ axes.T)``, computed a chunk at a time when it is asked for."""
    n, size, start, parts = len(scores), prod(chart.space.spelt), 0, []
    height = n if n <= size else max(1, chunks.CHUNK // size)
    for reader in chart.readers:
        count, shape, grid = len(reader.weights), reader.point.spelt, []
        for first in range(0, count, width := max(1, chunks.CHUNK // (height * prod(shape)))):
            some = reader.some(slice(first, first + width))
            part, column = axes[start : (start := start + len(some.weights) * some.dim)], []
            for rows in np.split(scores, range(height, n, height)):
                task = delayed(partial(_points, some, rows, part), pure=False)()
                column.append(da.from_delayed(task, (len(rows), len(some.weights), *shape), float))
            grid.append(da.concatenate(column))
        parts.append(da.concatenate(grid, axis=1))
    whole = parts[0] if len(parts) == 1 else da.hstack([part.reshape(n, -1) for part in parts])
    return whole.reshape(n, *chart.space.spelt)
