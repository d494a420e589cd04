"""Fitting a model to a study, and everything that is computed from the fit."""

from dataclasses import dataclass

from ..estimator import RiemannianCCA
from ..inference.intervals import Bootstrap, bootstrap
from ..inference.loadings import Loadings, loadings
from ..inference.permutation import PermutationTest, permutation_test
from ..inference.validation import HeldOut, held_out
from .flags import Flags, model_parameters
from .messages import resampling_warnings, translated
from .plan import Plan, plan_for
from .scores import Scores, score
from .study import Study, is_own_future


@dataclass(frozen=True, eq=False)
class Analysis:
    study: Study
    plan: Plan
    model: RiemannianCCA
    scores: dict[str, Scores]
    held: HeldOut
    loadings: Loadings
    test: PermutationTest | None
    bootstrap: Bootstrap | None
    warnings: list[str]


def analyse(study: Study, flags: Flags) -> Analysis:
    (X, Y), confounds, verbose = study.arrays, study.data("confounds"), flags["progress"]
    model = RiemannianCCA(
        flags["components"], method=flags["method"], **study.spaces, **model_parameters(flags)
    )
    test = resampled = None
    with translated(study) as warnings:
        model.set_params(verbose=verbose).fit(X, Y, confounds)
        plan = plan_for(study, flags)
        tested = flags["permutations"] or flags["permutation_file"]
        scheme = plan.rearrangement(flags, study.data("blocks")) if tested else None
        held = held_out(model, X, Y, confounds=confounds, **plan.validation)
        warnings += resampling_warnings("cross-validation", held.n_unconverged, held.n_unseen)
        if scheme:
            test = permutation_test(
                model, X, Y, confounds=confounds, loadings=True, fast=bool(flags["fast"]), **scheme
            )
            warnings += resampling_warnings("the test", test.n_unconverged)
            if is_own_future(flags):
                warnings.append(
                    "Y is X's own future, so some shifts match X with itself, which inflates p. To judge a "
                    "prediction, see no_motion in riemcca compare."
                )
        if flags["bootstrap"]:
            resampled = bootstrap(model, X, Y, flags["bootstrap"], confounds, plan.units)
            counts = resampled.n_unconverged, resampled.n_unseen, resampled.n_failed
            warnings += resampling_warnings("the bootstrap", *counts)
        found = test.loadings if test and test.loadings else loadings(model, X, Y, confounds)
        scores = score(model, study, {})
    model.set_params(verbose=False)
    rulers = {name: side.ruler for name, side in scores.items()}
    model.metadata_.update(recipes=study.recipes, lag=study.lag, rulers=rulers)
    return Analysis(study, plan, model, scores, held, found, test, resampled, warnings)
