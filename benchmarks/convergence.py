"""How often each solver converges on random problems: ``python benchmarks/convergence.py [problems]``."""

import sys
import warnings

import numpy as np
import pandas as pd
import problems
from joblib import Parallel, delayed
from sklearn.exceptions import ConvergenceWarning

from riemcca import RiemannianCCA

SPACES = ("spd", "spd", "spd", "rotation", "rotation", "angle", "sphere", "pose")


def draw(seed):
    """From 20 to 400 samples of 1 to 30 factors, with no link up to a strong one, and 1 or 2 pairs."""
    rng = np.random.default_rng(seed)
    space = SPACES[rng.integers(len(SPACES))]
    n_samples, n_factors, spread = np.exp(rng.uniform(np.log([20, 1, 0.01]), np.log([400, 30, 1.0])))
    options = {"spread": spread, "link": rng.choice([0.0, 1.0, 3.0])}
    if space == "spd":
        options |= {"n": int(rng.choice([2, 3, 3, 4, 6])), "condition": 10 ** rng.uniform(0, 6)}
    field = (round(n_factors) + (space == "angle"),)
    X, Y = problems.pair(getattr(problems, space), round(n_samples), field, seed, **options)
    return X, Y, {"x_space": space, "y_space": space, "n_components": int(rng.integers(1, 3))}


def farthest(points, mean, space):
    """The largest angle between any factor of any sample and its mean."""
    if space == "sphere":
        return np.arccos((points * mean).sum(axis=-1).min())
    if space == "angle":
        return np.arccos(np.cos(points - np.arctan2(mean[:, 1, 0], mean[:, 0, 0])).min())
    return np.arccos(((points * mean)[..., :3, :3].sum(axis=(-2, -1)).min() - 1) / 2)


def run(seed, method):
    X, Y, parameters = draw(seed)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = RiemannianCCA(method=method, **parameters).fit(X, Y)
    converged = model.converged_.all()
    assert {warning.category for warning in caught} == (set() if converged else {ConvergenceWarning}), seed
    assert np.isfinite(model.correlations_).all(), seed
    if (space := parameters["x_space"]) != "spd":
        angle = max(farthest(X, model.x_mean_, space), farthest(Y, model.y_mean_, space))
    kind = "SPD" if space == "spd" else "within 90°" if angle < np.pi / 2 else "past 90°"
    return {
        "seed": seed,
        "method": method,
        "kind": kind,
        "converged": converged,
        "steps": model.n_iter_.max(),
    }


def main(count=2000, methods="alm,icca,icca_alternating"):
    for method in methods.split(","):
        table = pd.DataFrame(Parallel(n_jobs=-1)(delayed(run)(seed, method) for seed in range(int(count))))
        summary = pd.concat([table, table.assign(kind="all")]).groupby("kind")
        figures = summary.agg(
            problems=("seed", "size"), converged=("converged", "sum"), steps=("steps", "median")
        )
        flagged = table[~table.converged & (table.kind != "past 90°")].seed.tolist()
        print(method, figures, f"Flagged, though within 90°: {flagged}", "", sep="\n", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
