"""``riemcca demo``."""

import shlex
import warnings
from pathlib import Path
from time import perf_counter
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from sklearn.exceptions import ConvergenceWarning

from .. import datasets, io, plotting
from ..estimator import RiemannianCCA
from ..inference.validation import held_out
from ..io.extras import require
from ..solvers.methods import METHODS
from . import simulation
from .commands import FIT
from .flags import Flags
from .terminal import say, say_table, say_warnings

FOLDS = 4  # The EMG has four recordings.
MAX_ITER = 500  # The alternating algorithm can cycle, and a demo must end soon.
N_GRASPS = 500


def run(flags: Flags) -> None:
    name = flags["name"]
    out = Path(flags["out"] or f"riemcca-demo-{name}").expanduser()
    if name == "tensors":
        _fit_tensors(out.absolute() if str(out).startswith("-") else out)
    elif name == "hand":
        say(f"A simulated robot hand's 14 joints, before and after each of {N_GRASPS} noisy grasps.")
        _try_methods(datasets.make_hand(N_GRASPS, random_state=0), "a quarter of the grasps", out)
    else:
        say("Real forearm EMG: covariances of electrodes 0 to 3 against those of 4 to 7, in short windows.")
        _try_methods(datasets.load_emg(), "a whole recording", out)


def _try_methods(data: Any, part: str, out: Path) -> None:
    say("Fitting every method. The first run after an installation also compiles the kernels.")
    figure = Figure((10.5, 6.6), layout="constrained")
    figure.suptitle(f"Held-out scores, in standard deviations: each fit leaves out {part}")
    with io.replace_results(out, "demo") as folder:
        *panels, last = figure.subplots(2, len(METHODS) // 2 + 1).flat
        table = pd.DataFrame([_try(method, data, ax) for method, ax in zip(METHODS, panels, strict=False)])
        plotting.methods(table.set_index("method"), ax=last)
        figure.savefig(folder / "scores.png", dpi=110)
    stopped = table[table["stopped"] > 0].itertuples()
    say_warnings(f"{row.stopped} of {FOLDS + 1} fits of {row.method} did not converge." for row in stopped)
    rows = (
        [r.method, f"{r.train_correlation:.4f}", f"{r.test_correlation:.4f}", r.n_iter, f"{r.seconds:.3f}"]
        for r in table.itertuples()
    )
    say_table([["method", "training", "held out", "iterations", "seconds"], *rows])
    say(f"Correlations of the first pair of scores. Training: in all {len(data.X):,} samples.")
    say(f"Held out: the mean of {FOLDS} fits, each tested on {part} that it never saw.")
    say(f"Picture: {out / 'scores.png'}")


def _try(method: str, data: Any, ax: Any) -> dict[str, Any]:
    model = RiemannianCCA(method=method, x_space=data.x_space, y_space=data.y_space, max_iter=MAX_ITER)
    # This comes first, so that compiling is not timed.
    held = held_out(model, data.X, data.Y, FOLDS, groups=data.get("groups"))
    plotting.scores(held.x_scores, held.y_scores, groups=data.get("groups"), ax=ax).set_title(method)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        start = perf_counter()
        model.fit(data.X, data.Y)
    return {
        "seconds": perf_counter() - start,
        "method": method,
        "train_correlation": model.correlations_[0],
        "test_correlation": held.correlations[0],
        "n_iter": model.n_iter_[0],
        "stopped": held.n_unconverged + (not model.converged_[0]),
    }


def _fit_tensors(out: Path) -> None:
    require("nibabel", "riemcca demo tensors")
    study = out / "study"
    with io.replace_results(study, "demo") as folder:
        simulation.write_study(folder)
    table = study / "subjects.csv"
    arguments = [f"{table}:baseline", f"{table}:followup", "--mask", str(study / "mask.nii.gz")]
    arguments += ["--confounds", f"{table}:age,sex", "--out", str(out)]
    command = shlex.join(["riemcca", "fit", *arguments])
    for line in f"Wrote a simulated study to {study}.", *simulation.STORY, "", f"  {command}", "":
        say(line)
    with FIT.make_context("fit", arguments) as context:
        FIT.invoke(context)
