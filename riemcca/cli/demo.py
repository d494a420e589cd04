"""``riemcca demo``."""

import shlex
import warnings
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.spatial.transform import Rotation
from sklearn.exceptions import ConvergenceWarning

from .. import datasets, io, plotting
from ..estimator import RiemannianCCA
from ..inference.validation import held_out
from ..io.extras import require
from ..solvers.methods import METHODS
from .commands import FIT
from .flags import Flags
from .terminal import say, say_table, say_warnings

FOLDS = 4  # The EMG has four recordings.
MAX_ITER = 500  # The alternating algorithm can cycle, and a demo must end soon.
N_HANDS = 500
N_SUBJECTS, GRID, VOXEL_SIZE = 60, (12, 14, 8), 2.0
DIFFUSIVITY = 8e-4  # mm²/s, as in the brain.
MISREGISTERED, TURN = 16, 12  # The row of a subject whose tensors were not reoriented, and by what angle.


def run(flags: Flags) -> None:
    name = flags["name"]
    out = Path(flags["out"] or f"riemcca-demo-{name}").expanduser()
    if name == "tensors":
        _fit_tensors(out.absolute() if str(out).startswith("-") else out)
    elif name == "hand":
        say(f"A simulated robot hand's 14 joints, before and after each of {N_HANDS} noisy grasps.")
        _try_methods(datasets.make_hand(N_HANDS, random_state=0), "a quarter of the grasps", out)
    else:
        say("Real forearm EMG: covariances of electrodes 0 to 3 against those of 4 to 7, in short windows.")
        _try_methods(datasets.load_emg(), "one of the four recordings", out)


def _try_methods(data: Any, part: str, out: Path) -> None:
    say("Fitting every method. The first run after an installation also compiles the kernels.")
    rows, problems, groups = (
        [["method", "training", "held out", "iterations", "seconds"]],
        [],
        data.get("groups"),
    )
    figure = Figure((10.5, 6.6), layout="constrained")
    figure.suptitle(f"Held-out scores, in standard deviations: each fit leaves out {part}")
    with io.replace_results(out, "demo") as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        for k, method in enumerate(METHODS):
            model = RiemannianCCA(
                method=method, x_space=data.x_space, y_space=data.y_space, max_iter=MAX_ITER
            )
            held = held_out(
                model, data.X, data.Y, FOLDS, groups=groups
            )  # First, so as not to time compiling.
            start = perf_counter()
            model.fit(data.X, data.Y)
            seconds, train, test = perf_counter() - start, model.correlations_[0], held.correlations[0]
            rows.append([method, f"{train:.4f}", f"{test:.4f}", str(model.n_iter_[0]), f"{seconds:.3f}"])
            if stopped := held.n_unconverged + (not model.converged_[0]):
                problems.append(
                    f"{stopped} of the {FOLDS + 1} fits of {method} stopped before they converged."
                )
            ax = plotting.scores(
                held.x_scores, held.y_scores, groups=groups, ax=figure.add_subplot(2, 3, k + 1)
            )
            ax.set_title(f"{method}\ntraining {train:.2f}, held out {test:.2f}", fontsize="medium")
        figure.savefig(folder / "scores.png", dpi=110)
    say_warnings(problems)
    say_table(rows)
    say(f"Correlations of the first pair in {len(data.X):,} samples. Held out: the mean over {FOLDS} fits,")
    say(f"each tested on {part} that it never saw.")
    say(f"Picture: {out / 'scores.png'}")


def _fit_tensors(out: Path) -> None:
    require("nibabel", "riemcca demo tensors")
    study = out / "study"
    with io.replace_results(study, "demo") as folder:
        _write_tensors(folder)
    say(f"Wrote {N_SUBJECTS} simulated subjects to {study}. Their two scans share a change at the centre,")
    say(f"and the first tensors of sub-{MISREGISTERED + 1:02} are off by {TURN} degrees. Running:")
    table = study / "subjects.csv"
    arguments = [f"{table}:baseline", f"{table}:followup", "--mask", str(study / "mask.nii.gz")]
    arguments += ["--confounds", f"{table}:age,sex", "--out", str(out)]
    for line in "", f"  {shlex.join(['riemcca', 'fit', *arguments])}", "":
        say(line)
    with FIT.make_context("fit", arguments) as context:
        FIT.invoke(context)


def _write_tensors(folder: Path) -> None:
    data, rng = (
        datasets.make_spd_fields(N_SUBJECTS, GRID, n_active=100, effect=1.2, noise=0.1, random_state=0),
        np.random.default_rng(0),
    )
    centre = (np.array(GRID) - 1) / 2
    mask = (((np.moveaxis(np.indices(GRID), 0, -1) - centre) / (centre + 0.5)) ** 2).sum(axis=-1) < 1
    affine = np.diag([VOXEL_SIZE] * 3 + [1.0])
    affine[:3, 3] = -VOXEL_SIZE * centre
    grid, ids = io.Grid(affine, mask), [f"sub-{k + 1:02}" for k in range(N_SUBJECTS)]
    table = pd.DataFrame(
        {"id": ids, "age": rng.integers(20, 80, N_SUBJECTS), "sex": rng.choice(["F", "M"], N_SUBJECTS)}
    )
    turn = Rotation.from_euler("z", TURN, degrees=True).as_matrix()
    data.X[MISREGISTERED] = turn @ data.X[MISREGISTERED] @ turn.T
    sizes = DIFFUSIVITY * np.exp(0.002 * (table["age"].to_numpy() - 50))  # So that age is worth removing.
    for scan, tensors in ("baseline", data.X), ("followup", data.Y):
        table[scan] = [f"{subject}_{scan}.nii.gz" for subject in ids]
        for file, size, field in zip(table[scan], sizes, tensors, strict=True):
            io.write_map(folder / file, size * field[mask.ravel()], grid)
    io.write_map(folder / "mask.nii.gz", np.ones(mask.sum()), grid)
    io.write_csv(folder / "subjects.csv", table)
