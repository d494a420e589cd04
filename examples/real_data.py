"""Every method on held-out real data: brain connectomes, and two dancers if their BVH files are given.

The 86 connectomes are those of the MLSP 2014 Schizophrenia Classification Challenge, as shipped in geomstats.
The dancers need riemcca[motion]. The salsa in the docs is from the CMU Graphics Lab Motion Capture Database.
"""

import numpy as np
import pandas as pd
from geomstats.datasets.utils import load_connectomes
from harness import METHODS, Results, bars, command_line, fit, panels
from sklearn.model_selection import KFold, RepeatedKFold

from riemcca import io

MODELS = {method: {"method": method} for method in METHODS}
MODELS["log_euclidean, shrinkage 1"] = {"shrinkage": 1}


def connectomes(quick):
    """The first regions against the last, with subjects in random folds."""
    matrices, size = load_connectomes()[0], 7 if quick else 14
    folds = RepeatedKFold(n_splits=5, n_repeats=1 if quick else 4, random_state=0)
    return matrices[:, :size, :size], matrices[:, -size:, -size:], folds


def dancers(paths, quick):
    """The joints that move in both. Neighbouring frames are alike, so a fold is a stretch of the take."""
    frames = "6::10" if quick else "6:"  # Skip the opening T-pose.
    first, second = (io.read_view(path, frames=frames) for path in paths)
    joints = [name for name in first.names if name in second.names]
    if not joints:
        raise ValueError(f"{paths[0]} and {paths[1]} share no moving joint. Give two takes of one skeleton.")
    views = io.pair({"X": first, "Y": second}).views.values()
    X, Y = (view.data[:, [view.names.index(name) for name in joints]] for view in views)
    return X, Y, KFold(2 if quick else 5)


def cross_validate(X, Y, folds):
    """As a control, the default method also gets Y rolled by a third of its length."""
    runs = {name: (Y, parameters) for name, parameters in MODELS.items()}
    runs["wrong pairs"] = np.roll(Y, len(Y) // 3, axis=0), {}
    for fold, (train, test) in enumerate(folds.split(X)):
        for name, (partner, parameters) in runs.items():
            model = fit(X[train], partner[train], **parameters)
            yield {
                "model": name,
                "fold": fold,
                "train": model.correlations_[0],
                "test": model.score(X[test], partner[test]),
                "objective": model.objective_[0],
                "iterations": model.n_iter_[0],
                "unconverged": int(not model.converged_[0]),
            }


def main():
    parser = command_line(__doc__, "real-data")
    parser.add_argument("--dancers", nargs=2, metavar="BVH", help="two people in one take")
    arguments = parser.parse_args()
    studies = {"connectomes": connectomes(arguments.quick)}
    if arguments.dancers:
        try:
            studies["dancers"] = dancers(arguments.dancers, arguments.quick)
        except (ImportError, OSError, ValueError) as error:
            parser.error(str(error))
    else:
        print("Skipped the dancers. Give their files with --dancers A.bvh B.bvh.")
    results = Results(arguments.out)
    figure, axes = panels(1, len(studies), (4.5, 3), sharey=True, squeeze=False)
    for ax, (name, (X, Y, folds)) in zip(axes[0], studies.items(), strict=True):
        table = pd.DataFrame(cross_validate(X, Y, folds))
        groups = table.groupby("model", sort=False)
        summary = groups.agg({"train": "mean", "test": "mean", "iterations": "mean", "unconverged": "sum"})
        print(f"\n{name}: X {X.shape}, Y {Y.shape}", end="")
        results.table(name, table, summary.assign(test_sd=groups.test.std()))
        bars(ax, table, "test")
        ax.set(title=name, xlabel="held-out correlation")
    results.picture("real_data", figure)


if __name__ == "__main__":
    main()
