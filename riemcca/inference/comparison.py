"""The table that compares the formulations on the same folds."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from .. import parameters
from ..arrays import as_array
from ..estimator import RiemannianCCA, centre
from ..solvers.base import correlation
from ..solvers.methods import METHODS
from .folds import Fold, folds
from .lags import lag_between
from .refit import Both, converged
from .runs import progress, running, seed_of
from .samples import take
from .yardstick import Yardstick

NO_MOTION = "no_motion"


def _listed(name: str, value: Any) -> list[Any]:
    values = list(value) if np.iterable(value) and not isinstance(value, str) else [value]
    if not values:
        raise ValueError(f"{name} is empty. Give at least one.")
    return list(dict.fromkeys(values))


def _angle(a: np.ndarray, b: np.ndarray) -> float:
    """Between two lines, in degrees."""
    chords = np.linalg.norm(a - b), np.linalg.norm(a + b)
    return float(np.degrees(2 * np.arctan2(min(chords), max(chords))))


def _judged(
    models: list[RiemannianCCA], judge: RiemannianCCA, data: tuple[Any, Any, Any], split: Both, moving: bool
) -> Iterator[dict[str, Any]]:
    """One fold's figures for each model."""
    yardstick = Yardstick(centre(judge, *(take(part, split[0]) for part in data)))
    past, actual, confounds = (take(part, split[1]) for part in data)
    centred, n, first = yardstick.centred, len(split[1]), None
    design = None if centred.design is None else centred.design.matrix(confounds, n, lenient=True)
    mean = centred.encoders[1].points(np.zeros((n, 1)), np.zeros((centred.views[1].dim, 1)), design)
    if not (baseline := yardstick.error(mean, actual)):
        raise ValueError(
            "Y equals its training mean throughout a test fold, so errors have no scale. Lower cv."
        )
    for model in models:
        fold = Fold.of(model, data, *split)
        fit, directions = fold.fit, yardstick.directions(fold.fit)
        predicted = fit.state.predicted(fold.scores[0], fold.design)
        first = first or directions
        yield {
            "method": model.method,
            "n_components": model.n_components,
            "train_correlation": fit.correlations.mean(),
            "test_correlation": correlation(*fold.scores).mean(),
            "test_error": yardstick.error(predicted, actual) / baseline,
            **yardstick.objectives(directions),
            "x_angle": _angle(directions[0], first[0]),
            "y_angle": _angle(directions[1], first[1]),
            "n_iter": sum(pair.n_iter for pair in fit.pairs),
            "fit_time": fold.seconds,
            "n_unconverged": int(not converged(fit.pairs)),
            "n_unseen": fold.n_unseen,
        }
    if moving:
        yield {"method": NO_MOTION, "n_components": 0, "test_error": yardstick.error(past, actual) / baseline}


def compare(
    X: Any,
    Y: Any,
    methods: str | Sequence[str] | None = None,
    cv: Any = 5,
    confounds: Any = None,
    groups: Any = None,
    *,
    gap: int | None = None,
    lag: int | None = None,
    **params: Any,
) -> pd.DataFrame:
    """Fit each method on the same folds, and judge them all alike.

    Parameters
    ----------
    methods : list of str, optional
        By default all that apply: the ICCA methods need both views on one space.
    cv, confounds, groups, gap
        As in `held_out`.
    lag : int, optional
        Says that Y is X this many steps on, which adds the row "no_motion" and sets the default ``gap``.
        Pairs from `lagged` are recognised without it, unless their recordings are hardly longer than twice
        the lag.
    **params
        Of `RiemannianCCA`. ``n_components`` may be a list, which adds a level to the index.

    Returns
    -------
    DataFrame
        A row for each method, of means over the folds, each with its standard deviation in a column
        ``*_std``. Correlations are means over the pairs. ``test_error`` is the squared geodesic error of
        `predict` over that of the mean, both with the confounds' effect. The objectives, on the training
        samples, and the angles to the first method's directions, in degrees, are the first pair's.
        ``n_unconverged`` counts folds, and ``n_unseen`` test samples with a new level of a confound.
        "no_motion" has a ``test_error`` only.
    """
    counts = params.pop("n_components", 1)
    if unknown := sorted(set(params) - (set(RiemannianCCA().get_params()) - {"method"})):
        raise ValueError(f"compare takes methods= and the other parameters of RiemannianCCA, not {unknown}.")
    base = RiemannianCCA(**params)
    with running(base, None):
        # All the data is checked first, so that an error numbers the samples as the user does.
        x, y = (encoder.chart for encoder in centre(base, X, Y, confounds).encoders)
        alike, arrays = x.matches(y), (as_array(X, "X"), as_array(Y, "Y"))
        names = [name for name, method in METHODS.items() if alike or not method.distances]
        names = names if methods is None else _listed("methods", methods)
        models = [
            clone(base).set_params(
                method=parameters.one_of("methods", name, METHODS),
                n_components=parameters.count("n_components", count),
            )
            for name in names
            for count in _listed("n_components", counts)
        ]
        lag = lag_between(*arrays) if lag is None else parameters.count("lag", lag)
        if lag and (not alike or arrays[0].shape != arrays[1].shape):
            raise ValueError(
                f"lag={lag} says that Y is X's future, but X is on {x.space} and Y is on {y.space}."
            )
        splits = folds(cv, len(arrays[0]), groups, lag if gap is None else gap, seed_of(base, None, 0))
        judge, rows = clone(base).set_params(method="icca" if alike else "alm"), []
        with progress(base, None, len(splits) * len(models), "Comparing") as bar:
            for split in splits:
                for row in _judged(models, judge, (X, Y, confounds), split, bool(lag)):
                    rows.append(row)
                    bar.advance(row["method"] != NO_MOTION)
    by_model = pd.DataFrame(rows).groupby(["method", "n_components"], sort=False)
    counters = ["n_unconverged", "n_unseen"]
    means, spreads = by_model.mean().drop(columns=counters), by_model.std(ddof=0).drop(columns=counters)
    table = pd.concat([means, spreads.add_suffix("_std"), by_model[counters].sum().astype(int)], axis=1)
    return table if np.iterable(counts) else table.droplevel("n_components")
