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
    return X, Y, {"x_space": space, "y_space": space, "n_components": int(rng.integers(1, 3))}, spread


def run(seed, method):
    X, Y, parameters, spread = draw(seed)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = RiemannianCCA(method=method, **parameters).fit(X, Y)
    converged = model.converged_.all()
    assert {warning.category for warning in caught} == (set() if converged else {ConvergenceWarning}), seed
    assert np.isfinite(model.correlations_).all(), seed
    row = {"seed": seed, "method": method, "space": parameters["x_space"], "spread": spread}
    return row | {"converged": converged, "iterations": model.n_iter_.max()}


def main(count=2000, methods="alm,icca,icca_alternating"):
    jobs = [(seed, method) for method in methods.split(",") for seed in range(int(count))]
    table = pd.DataFrame(Parallel(n_jobs=-1)(delayed(run)(*job) for job in jobs))
    summary = table.groupby("method").agg(
        problems=("seed", "size"),
        converged=("converged", "mean"),
        median_iterations=("iterations", "median"),
        mean_iterations=("iterations", "mean"),
    )
    print(summary.to_string())
    flagged = table[~table.converged].groupby(["method", "space"])
    print("\nFlagged runs:")
    print(
        flagged.agg(
            runs=("seed", "size"), least_spread=("spread", "min"), seeds=("seed", lambda s: list(s)[:8])
        ).to_string()
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
