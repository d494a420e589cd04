"""`RiemannianCCA`."""

from __future__ import annotations

import warnings
from dataclasses import replace
from math import prod
from os import PathLike
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted
from tqdm.auto import tqdm

from . import parameters
from .arrays import as_array, as_scores, check_labels, cut_alike, paired_length
from .confounds import Design
from .encoder import Encoder, refuse_too_large
from .fitted import Centred, Fitted
from .geometry.base import Array
from .solvers.base import Pair, correlation
from .solvers.methods import METHODS
from .solvers.problem import Problem
from .threads import both, cores

_POSES = (
    " Exact methods also fail on poses whose translations are far larger than 1, as in millimetres: give the "
    "length that counts as a radian, by x_space=riemcca.pose_space(3, length=1000)."
)
_CONFOUNDS = {"confounds": True}


class RiemannianCCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Canonical correlation analysis of two views whose samples lie on curved spaces.

    Parameters
    ----------
    n_components : int
        Canonical pairs.
    method : {"log_euclidean", "alm", "icca", "icca_alternating", "euclidean"}
        Linear CCA of log coordinates at the intrinsic mean, or the largest correlation of exact projection
        times (both Kim et al. 2014); the smallest sum of three geodesic distances, or the alternating
        algorithm for it (both Chung 2024, for two views on one space); or linear CCA of the raw numbers.
    x_space, y_space : str or geomstats space
        "auto", "euclidean", "spd", "spd_log_euclidean", "rotation", "angle" (radians), "rotvec",
        "quaternion_wxyz", "quaternion_xyzw", "pose" or "sphere". The first axis of a view counts samples, and
        axes between it and a point's own make a field.
    shrinkage : "auto", float or a pair
        0 is CCA, 1 is partial least squares and (0, 1) is reduced-rank regression. "auto" is 0 while the two
        ranks add up to at most a third of the samples, and Ledoit-Wolf's value after. ICCA ignores it.
    sparsity : float or a pair
        The share of factors (voxels, joints, columns) that get zero weight in every pair.
    missing : {"raise", "median"}
        "median" fills gaps in tables and numeric confounds with the training medians.
    tol : float
        The iterative methods stop when their scaled gradient is this short.
    max_iter : int, optional
        For each pair: by default 200 trust-region steps, or 20,000 alternations.
    engine : {"auto", "geomstats"}
        "geomstats" bypasses the compiled kernels, slowly and with the same answers.
    n_jobs : int, optional
        Threads; by default all cores, or a joblib worker's share of them. It never changes the result.
    random_state : int, optional
        Fits use no randomness. This seeds `permutation_test` and `bootstrap` when they get no seed.
    verbose : bool
        Show a progress bar.

    Attributes
    ----------
    x_space_, y_space_ : geomstats space
        Of a whole sample.
    x_mean_, y_mean_ : ndarray
        Intrinsic means, as geomstats writes points.
    x_directions_, y_directions_ : ndarray of shape (n_components, ...)
        The weights, as unit tangent vectors at the mean.
    x_patterns_, y_patterns_ : ndarray of shape (n_components, ...)
        Log coordinates regressed on the scores: how the data changes with each.
    correlations_ : ndarray of shape (n_components,)
        Of the training scores. On wide data they are near 1 even for noise: use `score` on held-out samples.
    objective_ : ndarray of shape (n_components,)
        The shrunk correlation, or under ICCA the mean of the three squared distances.
    n_iter_, converged_, history_
        One entry for each pair; a history holds the objective from the start on.
    shrinkage_ : (float, float)
    metadata_ : dict
        Plain values and arrays that `save` keeps, such as the grid of the images.
    """

    __metadata_request__fit = __metadata_request__transform = _CONFOUNDS
    __metadata_request__predict = __metadata_request__score = _CONFOUNDS

    def __init__(
        self,
        n_components: int = 1,
        *,
        method: str = "log_euclidean",
        x_space: Any = "auto",
        y_space: Any = "auto",
        shrinkage: Any = "auto",
        sparsity: Any = 0,
        missing: str = "raise",
        tol: float = 1e-7,
        max_iter: int | None = None,
        engine: str = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.method = method
        self.x_space = x_space
        self.y_space = y_space
        self.shrinkage = shrinkage
        self.sparsity = sparsity
        self.missing = missing
        self.tol = tol
        self.max_iter = max_iter
        self.engine = engine
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, confounds: Any = None) -> RiemannianCCA:
        """Fit to the views ``X`` and ``y``, after regressing ``confounds`` out of both."""
        with cores(parameters.jobs(self.n_jobs), self.verbose):
            centred = centre(self, X, y, confounds)
            problem = centred.problem
            if self.verbose:
                bar = tqdm(desc=f"Fitting {self.method}", unit=" steps")
                problem = replace(problem, tick=bar.update)
            try:
                prepared = problem.prepare(*centred.views)
                pairs = problem.solve(prepared)
            finally:
                if self.verbose:
                    bar.close()
            self._adopt(centred, pairs, prepared.shrinkage)
        for k, pair in enumerate(pairs):
            if not pair.converged:
                warnings.warn(self._stopped(k, pair, centred), ConvergenceWarning, stacklevel=2)
        return self

    def _stopped(self, k: int, pair: Pair, centred: Centred) -> str:
        problem, kinds = centred.problem, {p.point.kind for e in centred.encoders for p in e.chart.parts}
        remedy = "Raise max_iter or tol." if pair.n_iter >= problem.max_iter else problem.method.stalled
        return (
            f"{self.method!r} stopped on pair {k + 1} after {pair.n_iter} of at most {problem.max_iter} "
            f"iterations, at an error of {pair.error:.1e} against tol={self.tol:g}, and gives the best point "
            f"that it found. {remedy}{_POSES * ('pose' in kinds)}"
        )

    def _adopt(self, centred: Centred, pairs: list[Pair], shrinkage: tuple[float, float]) -> None:
        self._fitted = Fitted.of(self.method, centred, pairs)
        self.correlations_ = np.array([correlation(pair.x_scores, pair.y_scores) for pair in pairs])
        self.objective_ = np.array([pair.objective for pair in pairs])
        self.n_iter_ = np.array([pair.n_iter for pair in pairs])
        self.converged_ = np.array([pair.converged for pair in pairs])
        self.history_ = [np.array(pair.history) for pair in pairs]
        self.shrinkage_ = shrinkage
        self.metadata_: dict[str, Any] = {}

    @property
    def _state(self) -> Fitted:
        check_is_fitted(self)
        return self._fitted

    def transform(self, X: Any, y: Any = None, confounds: Any = None) -> Any:
        """X's scores, ``(n_samples, n_components)``, or both views' if ``y`` is given."""
        state = self._state
        with cores(parameters.jobs(self.n_jobs), self.verbose):
            views = state.views([X] if y is None else [X, y], confounds)[0]
            scores = [state.scores(k, view) for k, view in enumerate(views)]
        return scores[0] if y is None else tuple(scores)

    def fit_transform(self, X: Any, y: Any = None, confounds: Any = None) -> Array:
        """Fit, and return X's scores."""
        return self.fit(X, y, confounds).transform(X, confounds=confounds)

    def inverse_transform(self, X: Any, y: Any = None) -> Any:
        """The points that X's scores stand for, or both views', at average confounds."""
        state = self._state
        with cores(parameters.jobs(self.n_jobs), self.verbose):
            given = enumerate([X] if y is None else [X, y])
            points = [state.points(k, as_scores(scores, self._n_features_out)) for k, scores in given]
        return points[0] if y is None else tuple(points)

    def predict(self, X: Any, confounds: Any = None) -> Any:
        """Points of Y's space, spelt as in training, with the confounds' effect on Y included."""
        state = self._state
        with cores(parameters.jobs(self.n_jobs), self.verbose):
            (view,), design = state.views([X], confounds)
            return state.predicted(state.scores(0, view), design)

    def score(self, X: Any, y: Any, confounds: Any = None) -> float:
        """The mean correlation of the pairs of scores."""
        t, u = map(np.asarray, self.transform(X, as_array(y, "Y") if y is None else y, confounds=confounds))
        if len(t) < 2:
            raise ValueError("A correlation needs at least 2 samples. Use folds with more samples in each.")
        return float(correlation(t, u).mean())

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model to an ``.npz`` file without pickle. `riemcca.load` reads it."""
        from .storage import save

        save(self, path)

    x_space_ = property(lambda self: self._state.encoders[0].chart.geomstats())
    y_space_ = property(lambda self: self._state.encoders[1].chart.geomstats())
    x_mean_ = property(lambda self: self._state.encoders[0].chart.mean())
    y_mean_ = property(lambda self: self._state.encoders[1].chart.mean())
    x_directions_ = property(lambda self: self._state.vectors(0, self._state.directions))
    y_directions_ = property(lambda self: self._state.vectors(1, self._state.directions))
    x_patterns_ = property(lambda self: self._state.vectors(0, self._state.patterns))
    y_patterns_ = property(lambda self: self._state.vectors(1, self._state.patterns))
    n_features_in_ = property(lambda self: prod(self._state.encoders[0].chart.space.spelt))
    _n_features_out = property(lambda self: len(self.correlations_))

    @property
    def feature_names_in_(self) -> Array:
        if (columns := self._state.encoders[0].columns) is None:
            raise AttributeError("X had no column names.")
        return np.array(columns, dtype=object)

    def __getstate__(self) -> dict[str, Any]:
        return parameters.cloak_spaces(super().__getstate__())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.target_tags.multi_output = True
        tags.input_tags.three_d_array = True
        tags.input_tags.allow_nan = self.missing == "median"
        return tags


def centre(model: RiemannianCCA, X: Any, Y: Any, confounds: Any = None) -> Centred:
    """Check a model's parameters and data, and do all of a fit but the solving."""
    method = METHODS[parameters.one_of("method", model.method, METHODS)]
    engine = parameters.one_of("engine", model.engine, ("auto", "geomstats"))
    fill = parameters.one_of("missing", model.missing, ("raise", "median")) == "median"
    options = (
        parameters.count("n_components", model.n_components),
        parameters.shares("shrinkage", model.shrinkage, auto=True),
        parameters.shares("sparsity", model.sparsity, auto=False),
    )
    limits = (
        parameters.tolerance(model.tol),
        parameters.count("max_iter", method.max_iter if model.max_iter is None else model.max_iter),
    )
    arrays = as_array(X, "X"), as_array(Y, "Y")
    if (n := paired_length(arrays)) < 3:
        raise ValueError(f"X and Y have {n} sample(s), but a correlation needs at least 3 samples. Add more.")
    (x, first), (y, second) = (
        Encoder.of(*view, engine, method.raw, method.exact)
        for view in zip((X, Y), arrays, "XY", (model.x_space, model.y_space), strict=True)
    )
    refuse_too_large((x, y), (first, second))
    check_labels(X=X, Y=Y, confounds=confounds)
    if method.distances and x.columns != y.columns and sorted(x.columns or []) == sorted(y.columns or []):
        raise ValueError(
            "ICCA matches columns by position, but Y has X's in another order. Use Y[X.columns]."
        )
    arrays = cut_alike(first, second) if method.distances and x.chart.matches(y.chart) else (first, second)
    design = None if confounds is None else Design.fit(confounds, n, fill)
    matrix = None if design is None else design.matrix(confounds, n)
    if not method.distances:
        sizes = arrays[0].size, arrays[1].size
        views = both(lambda encoder, array: encoder.fit(array, matrix, fill), sizes, (x, y), arrays)
    elif x.chart.matches(y.chart):
        views = [x.fit(arrays[0], matrix, fill), y.fit(arrays[1], matrix, fill, like=x)]
    else:
        raise ValueError(
            f"method={model.method!r} measures distances between the views, so they need the same space, "
            f"with the same weights; X is on {x.chart.space} and Y is on {y.chart.space}. Use 'alm' or "
            "'log_euclidean'."
        )
    problem = Problem(method, *options, (x.chart.is_table, y.chart.is_table), *limits)
    return Centred((x, y), (views[0], views[1]), design, matrix, problem)
