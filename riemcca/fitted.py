"""The two stages of a fit: centred views, and the plain arrays that a solution leaves."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .arrays import as_array, check_labels, paired_length
from .confounds import Design
from .encoder import Encoder
from .geometry.base import Array
from .geometry.view import View
from .solvers.base import Pair, covariance
from .solvers.methods import METHODS
from .solvers.problem import Problem
from .threads import both


@dataclass(frozen=True)
class Centred:
    """Both views at their means, less the confounds' effect. ``matrix`` is the design's on these samples."""

    encoders: tuple[Encoder, Encoder]
    views: tuple[View, View]
    design: Design | None
    matrix: Array | None
    problem: Problem


@dataclass(frozen=True)
class Fitted:
    """Arrays are in the views' coordinates, ``(dim, n_components)``. Index 0 is X, and 1 is Y."""

    method: str
    encoders: tuple[Encoder, Encoder]
    design: Design | None
    directions: tuple[Array, Array]
    patterns: tuple[Array, Array]
    regression: Array  # Y's coordinates on X's scores, with a last column for the intercept.

    @classmethod
    def of(cls, method: str, centred: Centred, pairs: list[Pair]) -> Fitted:
        v, u = np.array([p.x_direction for p in pairs]).T, np.array([p.y_direction for p in pairs]).T
        t, s = np.array([p.x_scores for p in pairs]).T, np.array([p.y_scores for p in pairs]).T
        x, y = centred.views
        if METHODS[method].distances:  # Chung 2024, Eq. 23 and 28.
            slopes = covariance(t, s) / np.where(t.var(axis=0) > 0, t.var(axis=0), np.inf)
            regression = np.column_stack([u * slopes, u @ (s.mean(axis=0) - slopes * t.mean(axis=0))])
        else:
            slopes = regress(y, t)
            regression = np.column_stack([slopes, -slopes @ t.mean(axis=0)])
        return cls(
            method, centred.encoders, centred.design, (v, u), (regress(x, t), regress(y, s)), regression
        )

    def views(
        self, data: Sequence[Any], confounds: Any, lenient: bool = False
    ) -> tuple[list[View], Array | None]:
        """Views of new samples of X, or of X and Y, and their confounds' design matrix."""
        arrays = [as_array(samples, name) for samples, name in zip(data, "XY", strict=False)]
        check_labels(**dict(zip("XY", data, strict=False)), confounds=confounds)
        n, matrix = paired_length(arrays), None
        if self.design is None and confounds is not None:
            raise ValueError(
                "The model was fitted without confounds. Pass them to fit too, or leave them out."
            )
        if self.design is not None:
            if confounds is None:
                raise ValueError(
                    "The model was fitted with confounds, so pass confounds= for these samples too. Inside "
                    "GridSearchCV or a Pipeline, first call sklearn.set_config(enable_metadata_routing=True)."
                )
            matrix = self.design.matrix(confounds, n, lenient)
        sizes, encoders = (arrays[0].size, arrays[-1].size), self.encoders[: len(data)]
        return both(
            lambda e, samples, array: e.view(samples, array, matrix), sizes, encoders, data, arrays
        ), matrix

    def scores(self, side: int, view: View) -> Array:
        with self.encoders[side].chart.naming():  # A view on disk is checked as it is read.
            return METHODS[self.method].scores(view, self.directions[side])

    def predicted(self, scores: Array, design: Array | None) -> Any:
        """Y's points, from X's scores."""
        return self.encoders[1].points(
            np.column_stack([scores, np.ones(len(scores))]), self.regression, design
        )

    def points(self, side: int, scores: Array) -> Any:
        axes = self.directions if METHODS[self.method].distances else self.patterns
        return self.encoders[side].points(scores, axes[side])

    def vectors(self, side: int, columns: tuple[Array, Array]) -> Array:
        return self.encoders[side].chart.vectors(columns[side].T)


def regress(view: View, scores: Array) -> Array:
    """The slopes of a view's coordinates on the scores, with an intercept."""
    centred = scores - scores.mean(axis=0)
    products = centred.T @ centred
    sizes = np.sqrt(np.where(products.diagonal() > 0, products.diagonal(), 1))
    values, axes = np.linalg.eigh(products / sizes / sizes[:, None])
    inverse = (axes / np.where(values > 1e-13, values, np.inf)) @ axes.T / sizes / sizes[:, None]
    return view.tdot(centred) @ inverse
