"""What people read off a fit: weights, loadings and the variance explained."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .. import parameters
from ..estimator import RiemannianCCA
from ..fitted import Fitted
from ..geometry.view import View
from .measures import Measures, Terms
from .refit import Both, Fit, normalised, scores_of, span
from .runs import running
from .samples import Array


@dataclass(frozen=True, repr=False)
class ViewLoadings:
    """One view's share of a fit.

    Attributes
    ----------
    weights : ndarray of shape (n_components, n_factors)
        The length of each factor's part of the direction, with its sign if the factor is one number.
    terms : Terms
        The factor and the measure that each loading is of.
    own, cross : ndarray of shape (n_components, n_terms)
        Correlations with the view's own score and with the other view's; 0 for a constant measure.
    explained, redundancy : ndarray of shape (n_components,)
        The share of the view's variance that its own score explains, and that the other view's does. A
        table's columns count equally.
    p_values : ndarray of shape (n_components, n_terms), or None
        Of ``cross``, corrected over all the view's terms. Only `permutation_test` sets them.
    """

    weights: Array
    terms: Terms
    own: Array
    cross: Array
    explained: Array
    redundancy: Array
    p_values: Array | None = None

    def map(self, measure: str, of: str = "own") -> Array:
        """``"own"``, ``"cross"`` or ``"p_values"`` of one measure: ``(n_components, n_factors)``, or matrices
        for ``"edges"``."""
        values = getattr(self, parameters.one_of("of", of, ("own", "cross", "p_values")))
        if values is None:
            raise ValueError("These loadings have no p-values. Use permutation_test(..., loadings=True).")
        return self.terms.arrange(values, measure)

    def to_frame(self) -> pd.DataFrame:
        """A row for each pair and term."""
        columns = {"weight": self.weights[:, self.terms.factor], "own": self.own, "cross": self.cross}
        return long_frame(self.terms, columns | ({} if self.p_values is None else {"p_value": self.p_values}))

    def __repr__(self) -> str:
        frame = self.to_frame()
        largest = frame.loc[frame["cross"].abs().sort_values(ascending=False, kind="stable").index]
        table = largest.groupby("pair").head(5).sort_values("pair", kind="stable")
        return (
            f"Variance explained {self.explained.round(3)}, by the other view {self.redundancy.round(3)}. "
            f"Largest of {len(self.terms.factor):,} loadings:\n"
            + table.to_string(index=False, float_format="{:.3f}".format)
        )


@dataclass(frozen=True, repr=False)
class Loadings:
    x: ViewLoadings
    y: ViewLoadings

    def to_frame(self) -> pd.DataFrame:
        """A row for each view, pair and term."""
        return stacked(self.x.to_frame(), self.y.to_frame())

    def __repr__(self) -> str:
        return f"X: {self.x}\nY: {self.y}"


def long_frame(terms: Terms, columns: dict[str, Array]) -> pd.DataFrame:
    count, size = next(iter(columns.values())).shape
    labels = {name: np.tile(values, count) for name, values in terms.columns().items()}
    values = {name: column.ravel() for name, column in columns.items()}
    return pd.DataFrame({"pair": np.arange(1, count + 1).repeat(size), **labels, **values})


def stacked(x: pd.DataFrame, y: pd.DataFrame) -> pd.DataFrame:
    return pd.concat({"X": x, "Y": y}, names=["view"]).reset_index("view").reset_index(drop=True)


def factor_weights(view: View, directions: Array) -> Array:
    dims = view.factor_dims
    return np.where(dims == 1, directions[np.cumsum(dims) - dims].T, view.factor_norms(directions).T)


def _shares(view: View, scores: Array, table: bool) -> Array:
    explained, variances = view.factor_norms(view.tdot(scores)).T ** 2 / view.n_samples, view.variances
    units = 1 / np.where(variances > 0, variances, np.inf) if table else variances > 0
    return explained @ units / (variances @ units or 1)


def read_off(
    state: Fitted, data: tuple[Any, Any], views: Any, scores: Both, design: Array | None
) -> Loadings:
    nuisance, sides = span(len(scores[0]), design), []
    for k, (encoder, view) in enumerate(zip(state.encoders, views, strict=True)):
        both = np.hstack([scores[k], scores[1 - k]])
        both = normalised(both - nuisance @ (nuisance.T @ both))
        measures = Measures(encoder, data[k])
        own, cross = np.split(measures.correlations(both, nuisance), 2)
        explained, redundancy = np.split(_shares(view, both, encoder.chart.is_table), 2)
        weights = factor_weights(view, state.directions[k])
        sides.append(ViewLoadings(weights, measures.terms, own, cross, explained, redundancy))
    return Loadings(*sides)


def loadings_of(fit: Fit, X: Any, Y: Any) -> Loadings:
    return read_off(fit.state, (X, Y), fit.centred.views, scores_of(fit.pairs), fit.centred.matrix)


def loadings(model: RiemannianCCA, X: Any, Y: Any, confounds: Any = None) -> Loadings:
    """Weights by factor, signed loadings in the data's own terms, and the variance explained.

    A fitted model is used as it is, so held-out samples give loadings free of overfitting. An unfitted one is
    fitted to these samples and stays unfitted. Confounds are regressed out of every measure.

    Returns
    -------
    Loadings
        With a `ViewLoadings` for each of ``x`` and ``y``.
    """
    with running(model, None):
        if not hasattr(model, "correlations_"):
            return loadings_of(Fit.of(model, X, Y, confounds), X, Y)
        state = model._state
        views, design = state.views([X, Y], confounds)
        if (n := views[0].n_samples) < 3:
            raise ValueError(f"Loadings are correlations, which need at least 3 samples, not {n}. Add more.")
        return read_off(state, (X, Y), views, (state.scores(0, views[0]), state.scores(1, views[1])), design)
