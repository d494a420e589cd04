"""The numbers in which users think of their data: FA and MD, edges, the axes of a joint, named columns."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from ..arrays import as_array
from ..encoder import Encoder
from ..geometry.catalogue import geometry_of
from ..geometry.space import Part
from ..geometry.symmetric import eigh
from .samples import Array

# Numbers of a view that are read at a time.
CHUNK = 2**20
_AXES = {
    ("rotation", 2): ["angle"],
    ("rotation", 3): ["rotation_x", "rotation_y", "rotation_z"],
    ("pose", 3): ["angle", "translation_x", "translation_y"],
    ("pose", 4): [f"{motion}_{axis}" for motion in ("rotation", "translation") for axis in "xyz"],
}


def _tensor(eigenvalues: Array) -> dict[str, Array]:
    mean = eigenvalues.mean(axis=-1)
    anisotropy = np.sqrt(1.5 * eigenvalues.var(axis=-1) / (eigenvalues**2).mean(axis=-1))
    return {"FA": anisotropy, "MD": mean, "AD": eigenvalues[..., 2], "RD": eigenvalues[..., :2].mean(axis=-1)}


def _edges(matrices: Array) -> dict[str, Array]:
    """Correlations, with log variances for the diagonal."""
    variances = np.diagonal(matrices, axis1=2, axis2=3)
    variances = np.where(variances > 0, variances, 1)  # A dead channel is constant.
    spreads, n = np.sqrt(variances), matrices.shape[-1]
    edges = matrices / spreads[..., None] / spreads[..., None, :]
    edges[..., range(n), range(n)] = np.log(variances)
    return {f"edge_{i}_{j}": edges[..., i, j] for i, j in zip(*np.triu_indices(n), strict=True)}


def _measure(raw: Array, part: Part, rank: int | None) -> dict[str, Array]:
    """Each measure of ``(N, F, ...)`` points, as ``(N, F)``. ``rank`` is that of singular matrices."""
    point = part.point
    if point.kind == "euclidean":
        return {"value": raw}
    if point.kind in ("spd", "spd_log_euclidean"):
        n, matrices = point.shape[0], (raw + raw.mT) / 2
        eigenvalues = np.sort(eigh(matrices.reshape(-1, n, n))[0]).reshape(raw.shape[:-1])
        measures = _tensor(eigenvalues) if n == 3 else {}
        measures["log_det"] = np.log(np.maximum(eigenvalues[..., -(rank or n) :], 1e-300)).sum(axis=-1)
        return measures | (_edges(matrices) if n != 3 or len(part.weights) == 1 else {})
    if names := _AXES.get((point.kind, point.shape[0])):
        geometry = geometry_of(point)
        return dict(zip(names, geometry.centre(*geometry.read(raw))[1].transpose(1, 2, 0), strict=True))
    entries = np.moveaxis(raw.reshape(*raw.shape[:2], -1), 2, 0)
    return {f"entry_{k}": entry for k, entry in enumerate(entries)}


@dataclass(frozen=True)
class Terms:
    """What each loading of a view is of: a ``measure`` of a ``factor``. ``names`` are a table's columns."""

    factor: Array
    measure: Array
    names: list[str] | None

    @property
    def measures(self) -> list[str]:
        """Those that `arrange` takes."""
        return list(dict.fromkeys("edges" if m.startswith("edge_") else m for m in self.measure))

    def arrange(self, values: Array, measure: str) -> Array:
        """From ``(..., n_terms)``, one measure's map over its factors, or the matrices of edges."""
        if measure not in self.measures:
            raise ValueError(f"This view has the measures {self.measures}, not {measure!r}.")
        if measure != "edges":
            return values[..., self.measure == measure]
        terms = np.flatnonzero([name.startswith("edge_") for name in self.measure])
        rows, columns = np.array([name.split("_")[1:] for name in self.measure[terms]], int).T
        factors, size = np.unique(self.factor[terms], return_inverse=True)[1], columns.max() + 1
        matrices = np.zeros((*values.shape[:-1], factors.max() + 1, size, size))
        matrices[..., factors, rows, columns] = matrices[..., factors, columns, rows] = values[..., terms]
        return matrices if factors.any() else matrices[..., 0, :, :]

    def columns(self) -> dict[str, Array]:
        factors = self.factor if self.names is None else np.array(self.names, object)[self.factor]
        return {"factor": factors, "measure": self.measure}


def _slabs(raw: Any, step: int) -> Iterator[Array]:
    """At most ``step`` factors at a time, reading each chunk of an array on disk once."""
    widths = raw.chunks[1] if hasattr(raw, "chunks") else raw.shape[1:2]
    for end, width in zip(np.cumsum(widths), widths, strict=True):
        chunk = raw[:, end - width : end]
        chunk = np.asarray(chunk) if len(widths) > 1 else chunk
        for start in range(0, width, step):
            yield np.asarray(chunk[:, start : start + step], float)


class Measures:
    """A view's measures, computed a chunk of factors at a time."""

    def __init__(self, encoder: Encoder, data: Any) -> None:
        chart = encoder.chart
        arrays = chart._cut(encoder.aligned(data, as_array(data, chart.name)))
        ranks = [None if basis is None else basis.shape[-1] for basis in chart.ranges]
        self.parts, self.names = list(zip(arrays, chart.parts, ranks, strict=True)), encoder.columns
        self.names = self.names if chart.is_table else None

    @cached_property
    def terms(self) -> Terms:
        names = [list(_measure(np.asarray(raw[:1, :1], float), part, rank)) for raw, part, rank in self.parts]
        counts = [raw.shape[1] for raw, *_ in self.parts]
        measure = np.concatenate(
            [np.tile(np.array(m, object), c) for m, c in zip(names, counts, strict=True)]
        )
        return Terms(
            np.arange(sum(counts)).repeat(np.repeat(list(map(len, names)), counts)), measure, self.names
        )

    def chunks(self, nuisance: Array, height: int = 1) -> Iterator[Array]:
        """Columns of unit length, centred and orthogonal to ``nuisance``; a constant one is 0.

        They are few enough for a product with ``height`` scores to be small too.
        """
        for raw, part, rank in self.parts:
            step = max(1, CHUNK // (max(len(raw), height) * prod(raw.shape[2:])))
            for some in _slabs(raw, step):
                measures = _measure(some, part, rank)
                values = np.stack(list(measures.values()), axis=-1).reshape(len(raw), -1)
                # Frozen joints jitter, and the FA of isotropic tensors is rounding.
                unitless = np.tile([name not in ("value", "MD", "AD", "RD") for name in measures], step)
                noise = 1e-13 * np.abs(values).max(axis=0) + 1e-7 * unitless[: values.shape[1]]
                values -= values.mean(axis=0)
                values -= nuisance @ (nuisance.T @ values)
                lengths = np.linalg.norm(values, axis=0)
                yield values / np.where(lengths > noise * len(raw) ** 0.5, lengths, np.inf)

    def correlations(self, scores: Array, nuisance: Array) -> Array:
        """``(n_scores, n_terms)``, for normalised scores in columns."""
        return np.hstack([scores.T @ chunk for chunk in self.chunks(nuisance)]).clip(-1, 1)
