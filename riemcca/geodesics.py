"""`PrincipalGeodesicAnalysis`."""

from __future__ import annotations

import warnings
from math import prod
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from . import parameters
from .arrays import as_array, as_scores
from .encoder import Encoder, refuse_too_large
from .geometry.base import Array
from .geometry.projection import deflated_times, project, tangent_scores
from .geometry.view import View
from .solvers.base import Settings, orientation, unit
from .solvers.principal import Principal
from .threads import cores


class PrincipalGeodesicAnalysis(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """The geodesics through the intrinsic mean that pass nearest to the samples (Chung 2024, Eq. 13).

    Parameters
    ----------
    n_components : int
    method : {"exact", "tangent"}
        "exact" minimises geodesic distances, and each later geodesic sees what the earlier ones leave.
        "tangent" is PCA of the log coordinates.
    space, tol, max_iter, engine, n_jobs
        As for `RiemannianCCA`.

    Attributes
    ----------
    space_ : geomstats space
    mean_ : ndarray
        The intrinsic mean.
    components_ : ndarray of shape (n_components, ...)
        Unit tangent vectors at the mean.
    explained_variance_, explained_variance_ratio_ : ndarray of shape (n_components,)
        How far each component lowers the mean squared distance from the samples, and its share of the whole.
    n_iter_, converged_ : ndarray of shape (n_components,)
    """

    def __init__(
        self,
        n_components: int = 1,
        *,
        method: str = "exact",
        space: Any = "auto",
        tol: float = 1e-7,
        max_iter: int = 200,
        engine: str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.method = method
        self.space = space
        self.tol = tol
        self.max_iter = max_iter
        self.engine = engine
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> PrincipalGeodesicAnalysis:
        exact = parameters.one_of("method", self.method, ("exact", "tangent")) == "exact"
        engine = parameters.one_of("engine", self.engine, ("auto", "geomstats"))
        count = parameters.count("n_components", self.n_components)
        limits = {
            "tol": parameters.tolerance(self.tol),
            "max_iter": parameters.count("max_iter", self.max_iter),
        }
        array = as_array(X, "X")
        with cores(parameters.jobs(self.n_jobs)):
            encoder, array = Encoder.of(X, array, "X", self.space, engine, False, exact)
            refuse_too_large([encoder], [array])
            view = encoder.fit(array)
            principal = Principal.of(view)
            if principal.rank < count:
                raise ValueError(
                    f"n_components={count}, but X has rank {principal.rank} ({len(array)} sample(s), "
                    f"{view.dim} coordinates). Use fewer components, or more samples that differ."
                )
            if exact and not view.flat:
                directions, explained, n_iter, errors = _exact(principal, Settings(count, **limits))  # type: ignore[arg-type]
            else:
                directions = unit(principal.weights(np.eye(principal.rank, count)))
                directions *= [orientation(scores) for scores in view.dot(directions).T]
                explained, n_iter, errors = principal.variances[:count], np.ones(count, int), np.zeros(count)
        self._encoder, self._directions = encoder, directions
        self.explained_variance_, self.explained_variance_ratio_ = explained, explained / view.variances.sum()
        self.n_iter_, self.converged_ = n_iter, errors <= self.tol
        if not self.converged_.all():
            message = (
                f"PGA stopped at an error of {errors.max():.1e} against tol={self.tol:g}. Raise max_iter."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    @property
    def _state(self) -> Encoder:
        check_is_fitted(self)
        return self._encoder

    def transform(self, X: Any) -> Array:
        """Times along each geodesic, ``(n_samples, n_components)``."""
        with cores(parameters.jobs(self.n_jobs)), self._state.chart.naming():
            view = self._state.view(X, as_array(X, "X"))
            return (deflated_times if self._state.exact and not view.flat else tangent_scores)(
                view, self._directions
            )

    def inverse_transform(self, X: Any) -> Any:
        """The points ``Exp(Σ t v)``."""
        with cores(parameters.jobs(self.n_jobs)):
            return self._state.points(as_scores(X, self._n_features_out), self._directions)

    @property
    def space_(self) -> Any:
        return self._state.chart.geomstats()

    mean_ = property(lambda self: self._state.chart.mean())
    components_ = property(lambda self: self._state.chart.vectors(self._directions.T))
    n_features_in_ = property(lambda self: prod(self._state.chart.space.spelt))
    _n_features_out = property(lambda self: len(self.n_iter_))

    def __getstate__(self) -> dict[str, Any]:
        return parameters.cloak_spaces(super().__getstate__())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags


def _exact(principal: Principal, settings: Settings) -> tuple[Array, Array, Array, Array]:
    from .solvers.pga import principal_geodesic

    rows = []
    view: View = principal.view
    for k in range(settings.n_components):
        descent = principal_geodesic(Principal.of(view) if k else principal, settings)
        w = descent.point.x
        found = project(view, w)
        explained = view.squared_norms().mean() - 2 * found.psi.mean()
        rows.append((orientation(found.times) * w, explained, max(descent.n_iter, 1), descent.error))
        if k + 1 < settings.n_components:
            view = view.deflated(w, found.times)
    directions, explained, n_iter, errors = map(np.array, zip(*rows, strict=True))
    return directions.T, explained, n_iter, errors
