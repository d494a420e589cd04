"""A fit that keeps its working parts and never warns, and matching the pairs of two fits."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..estimator import RiemannianCCA, centre
from ..fitted import Centred, Fitted
from ..geometry.view import View
from ..solvers.base import Array, Pair, correlation
from ..solvers.problem import Prepared, Problem

Both = tuple[Array, Array]  # X's, then Y's.


@dataclass(frozen=True)
class Fit:
    method: str
    centred: Centred
    prepared: Prepared
    pairs: list[Pair]

    @classmethod
    def of(cls, model: RiemannianCCA, X: Any, Y: Any, confounds: Any) -> Fit:
        if confounds is None and hasattr(model, "correlations_") and model._state.design is not None:
            raise ValueError("The model was fitted with confounds, so pass confounds= here too.")
        centred = centre(model, X, Y, confounds)
        prepared = centred.problem.prepare(*centred.views)
        return cls(model.method, centred, prepared, centred.problem.solve(prepared))

    @cached_property
    def state(self) -> Fitted:
        return Fitted.of(self.method, self.centred, self.pairs)

    def compact(self) -> tuple[Problem, tuple[View, View]]:
        """For a dense linear fit: the same problem with each wide view's principal scores in its place."""
        problem, sides = self.centred.problem, (self.prepared.x, self.prepared.y)
        x, y = (
            view if s.basis is None else s.compact()
            for s, view in zip(sides, self.centred.views, strict=True)
        )
        tables = problem.tables[0] and sides[0].basis is None, problem.tables[1] and sides[1].basis is None
        return replace(problem, tables=tables), (x, y)

    @property
    def n_samples(self) -> int:
        return self.centred.views[0].n_samples

    @property
    def correlations(self) -> Array:
        return correlation(*scores_of(self.pairs))


def scores_of(pairs: list[Pair]) -> Both:
    return np.column_stack([p.x_scores for p in pairs]), np.column_stack([p.y_scores for p in pairs])


def directions_of(pairs: list[Pair]) -> Both:
    return np.column_stack([p.x_direction for p in pairs]), np.column_stack([p.y_direction for p in pairs])


def converged(pairs: list[Pair]) -> bool:
    return all(pair.converged for pair in pairs)


def normalised(columns: Array) -> Array:
    """Centred and of unit length, so that products are correlations. A constant column becomes 0."""
    centred = columns - columns.mean(axis=0)
    lengths = np.linalg.norm(centred, axis=0)
    return centred / np.where(lengths > 0, lengths, np.inf)


def match(reference: Both, scores: Both) -> tuple[Array, Array]:
    """The order and the signs that make a refit's scores most like the reference's, on the same samples.

    A pair's two scores change sign together, which leaves their correlation as it was.
    """
    likeness = np.add(*(normalised(a).T @ normalised(b) for a, b in zip(reference, scores, strict=True)))
    rows, order = linear_sum_assignment(np.abs(likeness), maximize=True)
    return order, np.where(likeness[rows, order] < 0, -1.0, 1.0)


def span(n_samples: int, *columns: Array | None) -> Array:
    """Orthonormal columns that span what the given ones do, once they are centred."""
    matrix = normalised(np.hstack([np.zeros((n_samples, 0)), *(c for c in columns if c is not None)]))
    basis, sizes, _ = np.linalg.svd(matrix, full_matrices=False)
    return basis[:, sizes > 1e-7]


def without(view: View, basis: Array) -> View:
    """The residuals of a regression on orthonormal columns."""
    return view.without(basis)[0] if basis.size else view
