"""Testing each pair in turn, after Winkler, Renaud, Smith and Nichols (2020)."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..estimator import RiemannianCCA
from ..solvers.methods import METHODS
from ..solvers.problem import Prepared, Problem
from .linear import Linear, Rotated
from .loadings import Loadings, loadings_of
from .measures import Measures
from .refit import Fit, converged, directions_of, scores_of
from .refitted import Refitted, Shifted
from .runs import progress, running, seed_of
from .samples import Array
from .shuffles import Random, Scheme, Shifts, scheme_of
from .stages import Stage, check_depth, stages
from .statistics import Statistic, added, is_linear
from .verdicts import Verdict, judge

# An objective's error is the square of its gradient's, so refits can stop early.
REFIT_TOLERANCE = 1e-4


@dataclass(frozen=True, repr=False)
class PermutationTest:
    """The result of `permutation_test`.

    Attributes
    ----------
    p_values : ndarray of shape (n_components,)
        For "there is no link beyond the earlier pairs", with the family-wise error controlled over the pairs.
    correlations : ndarray of shape (n_components,)
        On the training samples, so inflated: report `held_out`'s.
    observed, null : ndarray of shape (n_components,) and (n_permutations, n_components)
        The statistic, whose name is ``statistic``. Larger is stronger. With confounds or earlier pairs,
        ``null`` is ``observed`` plus what each permutation gains on the unpermuted data after the same
        regression.
    n_unconverged : int
        Fits that stopped early. Their statistics are used as they are.
    loadings : Loadings or None
        With corrected p-values, if they were asked for.
    """

    p_values: Array
    correlations: Array
    observed: Array
    null: Array
    statistic: str
    scheme: str
    n_unconverged: int
    loadings: Loadings | None

    def to_frame(self) -> pd.DataFrame:
        columns = {
            "train_correlation": self.correlations,
            "statistic": self.observed,
            "p_value": self.p_values,
        }
        return pd.DataFrame(columns, pd.RangeIndex(1, len(self.p_values) + 1, name="pair"))

    def __repr__(self) -> str:
        stopped = f"; {self.n_unconverged} fits did not converge" * bool(self.n_unconverged)
        table = self.to_frame().reset_index().to_string(index=False, float_format="{:.4g}".format)
        return f"Test of the {self.statistic} against {len(self.null):,} {self.scheme}{stopped}\n{table}"


def _statistic(problem: Problem, stage: Stage, scheme: Scheme, prepared: Prepared | None) -> Statistic:
    if isinstance(scheme, Shifts):
        return Shifted(problem, stage.views, stage.nuisance, scheme.middle)
    prepared = prepared or problem.prepare(*stage.views)
    if not is_linear(problem, stage.views):
        return Refitted(problem, prepared, stage.nuisance)
    rotate = stage.nuisance.size and isinstance(scheme, Random) and scheme.free and Rotated.suits(prepared)
    return (Rotated if rotate else Linear)(problem, prepared, stage.nuisance)


def _check_freedom(fit: Fit, scheme: Scheme) -> None:
    """Refuse a test with rivals that could never reject."""
    if (design := fit.centred.matrix) is None:
        return
    n, rank = fit.n_samples, min(fit.prepared.x.rank, fit.prepared.y.rank)
    used = design.shape[1] + int(added(design, scheme.orders(range(8))).any(axis=2).sum(axis=1).max())
    if n - 1 - used <= (3 if any(fit.prepared.shrinkage) or fit.centred.problem.method.distances else rank):
        raise ValueError(
            f"The test regresses out the confounds and their permutation, which takes {used} of the {n - 1} "
            "degrees of freedom and leaves too few. Use fewer confounds, or shrinkage, or give a text "
            "confound as blocks= too, so that it counts once."
        )


def _single_pass(fit: Fit) -> Fit:
    """The dense linear fit nearest to this one. ICCA's objective is a covariance, as is that of PLS."""
    problem = fit.centred.problem
    if problem.method.distances:
        problem = replace(problem, shrinkage=(1.0, 1.0), tables=(False, False))
    problem = replace(problem, method=METHODS["log_euclidean"], sparsity=(0, 0))
    prepared = problem.prepare(*fit.centred.views)
    return Fit("log_euclidean", replace(fit.centred, problem=problem), prepared, problem.solve(prepared))


def permutation_test(
    model: RiemannianCCA,
    X: Any,
    Y: Any,
    n_permutations: int = 999,
    confounds: Any = None,
    groups: Any = None,
    blocks: Any = None,
    permutations: Any = None,
    max_shift: int | None = None,
    random_state: Any = None,
    *,
    loadings: bool = False,
    fast: bool = False,
    n_jobs: int | None = None,
    verbose: bool | None = None,
) -> PermutationTest:
    """Test whether each of a model's pairs is more than chance. Only the model's parameters are used.

    Parameters
    ----------
    confounds : array or DataFrame, optional
        As in `RiemannianCCA.fit`.
    groups : array of shape (n_samples,), optional
        Families, or the subjects of repeated scans. Groups of equal size swap, and each is shuffled.
    blocks : array of shape (n_samples,), optional
        Such as sites. No sample leaves its block.
    permutations : array of shape (n_permutations, n_samples), optional
        Ready-made orders, instead of random ones. PALM's layout, in columns and from 1, works too.
    max_shift : int, optional
        For time series, instead of permuting: slide Y by up to this many samples each way, at least 19.
        With ``groups``, within each of those recordings; one of at most twice this length is left out.
    loadings : bool
        Also give each loading on the other view's score a p-value, corrected over its view.
    fast : bool
        Test the dense single pass in place of an exact or sparse fit, which is refitted for each permutation.
    random_state, n_jobs, verbose
        By default the model's.
    """
    with running(model, n_jobs):
        fit, seed = Fit.of(model, X, Y, confounds), seed_of(model, random_state)
        scheme = scheme_of(fit.n_samples, n_permutations, seed, groups, blocks, permutations, max_shift)
        check_depth(fit.centred.views[0], len(fit.pairs))
        tested = _single_pass(fit) if fast else fit
        problem, views, shrinkage = tested.centred.problem, fit.centred.views, tested.prepared.shrinkage
        if is_linear(problem, views):
            (problem, views), (t, u) = tested.compact(), scores_of(tested.pairs)
        else:
            t, u = (view.dot(w) for view, w in zip(views, directions_of(tested.pairs), strict=True))
        problem = replace(problem, n_components=1, shrinkage=shrinkage, tol=max(problem.tol, REFIT_TOLERANCE))
        measures = list(map(Measures, fit.centred.encoders, (X, Y))) if loadings else []
        canonical = is_linear(problem, views) and not any(shrinkage)
        n_stages = len(fit.pairs) if canonical else 2 * len(fit.pairs) - 1
        verdicts: list[list[Verdict]] = [[] for _ in fit.pairs]
        with progress(model, verbose, n_stages * scheme.count, "Permuting") as bar:
            for k, found in enumerate(verdicts):
                for stage in stages(views, fit.centred.matrix, (t[:, :k], u[:, :k]), canonical):
                    statistic = _statistic(problem, stage, scheme, None if k else tested.prepared)
                    if not k and not isinstance(statistic, Rotated | Shifted):
                        _check_freedom(tested, scheme)
                    found.append(judge(statistic, scheme, stage.nuisance, measures, bar))
        weakest = [max(pair, key=lambda verdict: verdict.p_value) for pair in verdicts]
        p_values = np.maximum.accumulate([verdict.p_value for verdict in weakest])
        return PermutationTest(
            p_values,
            fit.correlations,
            np.array([verdict.observed for verdict in weakest]),
            np.column_stack([verdict.null for verdict in weakest]),
            weakest[0].statistic,
            "shifts" if isinstance(scheme, Shifts) else "permutations",
            sum(verdict.n_unconverged for pair in verdicts for verdict in pair) + (not converged(fit.pairs)),
            _with_p_values(loadings_of(fit, X, Y), verdicts, p_values) if loadings else None,
        )


def _with_p_values(plain: Loadings, verdicts: list[list[Verdict]], p_values: Array) -> Loadings:
    """A later pair's terms count only if the pair does, which controls the error over the pairs too."""
    floors, sides = np.append(0, p_values[1:])[:, None], []
    for k, side in enumerate((plain.x, plain.y)):
        terms = [np.max([verdict.term_p_values[k] for verdict in pair], axis=0) for pair in verdicts]
        sides.append(replace(side, p_values=np.maximum(terms, floors)))
    return Loadings(*sides)
