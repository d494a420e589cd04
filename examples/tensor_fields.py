"""How well each method finds a local link between two tensor fields, and what the single pass gives away.

The setting of Kim et al., "Canonical Correlation Analysis on Riemannian Manifolds and its Applications",
ECCV 2014, with simulated images.
"""

import numpy as np
import pandas as pd
from harness import METHODS, Results, command_line, cosine, fit, lines, panels

from riemcca.datasets import make_spd_fields

HELD_OUT = 300
BASE = {"n_samples": 100, "n_voxels": (5, 5, 5), "n_active": 19, "noise": 0.2, "effect": 1.0}
SWEEPS = {"noise": [0.05, 0.2, 0.5, 1.0], "effect": [0.35, 0.5, 1.0, 2.0], "n_samples": [25, 50, 100, 200]}
MAPPED = {"n_voxels": (9, 9, 9), "n_active": 81, "effect": 0.5}
QUICK_BASE = BASE | {"n_voxels": (3, 3, 3), "n_active": 7}
QUICK_SWEEPS = {"noise": [0.05, 0.5], "effect": [2.0], "n_samples": [30]}
LABELS = {"noise": "spread: noise, at a fixed effect", "effect": "effect / noise", "n_samples": "samples"}


def sizes(pattern, mean):
    """The length of a pattern in each voxel."""
    whitened = np.linalg.solve(mean, pattern)
    return np.sqrt((whitened * whitened.mT).sum(axis=(1, 2)))


def simulate(seed, n_samples, **setting):
    data = make_spd_fields(n_samples + HELD_OUT, random_state=seed, **setting)
    return data, {method: fit(data.X[:-HELD_OUT], data.Y[:-HELD_OUT], method=method) for method in METHODS}


def recovery(data, fits):
    for method, model in fits.items():
        largest = sizes(model.x_patterns_[0], data.x_mean).argsort()[-data.active.sum() :]
        yield {
            "model": method,
            "cosine": cosine(model.x_patterns_[0], data.x_direction, data.x_mean),
            "voxels_found": data.active[largest].mean(),
            "correlation": model.score(data.X[-HELD_OUT:], data.Y[-HELD_OUT:]),
            "objective": model.objective_[0],
            "iterations": model.n_iter_[0],
            "unconverged": int(not model.converged_[0]),
        }


def gap(fits):
    """ALM starts from the single pass, so its history opens with that one's exact objective."""
    single, exact = fits["log_euclidean"], fits["alm"]
    alike = cosine(single.x_directions_[0], exact.x_directions_[0], exact.x_mean_)
    return {
        "degrees": np.degrees(np.arccos(min(alike, 1))),
        "shortfall_%": 100 * (1 - exact.history_[0][0] / exact.objective_[0]),
    }


def draw_sweeps(table):
    figure, axes = panels(2, 3, sharex="col", sharey="row")
    for (top, bottom), (name, rows) in zip(axes.T, table.groupby("sweep", sort=False), strict=True):
        lines(top, rows, "value", "cosine")
        lines(bottom, rows, "value", "correlation", log=True)
        bottom.set_xlabel(LABELS[name])
    axes[0, 0].set_ylabel("cosine of X's pattern and the truth")
    axes[1, 0].set_ylabel("held-out correlation")
    axes[0, 0].legend(fontsize=8)
    return figure


def draw_maps(data, fits):
    maps = {"truth": data.x_direction} | {method: model.x_patterns_[0] for method, model in fits.items()}
    figure, axes = panels(1, len(maps), (1.6, 1.8))
    for ax, (title, pattern) in zip(axes, maps.items(), strict=True):
        ax.imshow(sizes(pattern, data.x_mean).reshape(data.grid)[data.grid[0] // 2], vmin=0)
        ax.set_title(title, fontsize=10)
        ax.set_axis_off()
    return figure


def main():
    arguments = command_line(__doc__, "tensor-fields").parse_args()
    results = Results(arguments.out)
    base, sweeps, n_seeds = (QUICK_BASE, QUICK_SWEEPS, 1) if arguments.quick else (BASE, SWEEPS, 5)
    rows, gaps = [], []
    for name, values in sweeps.items():
        for value in values:
            for seed in range(n_seeds):
                data, fits = simulate(seed, **base | {name: value})
                place = {"sweep": name, "value": value, "seed": seed}
                rows += [place | row for row in recovery(data, fits)]
                gaps.append(place | gap(fits))
    table, gaps = pd.DataFrame(rows), pd.DataFrame(gaps)
    columns = dict.fromkeys(["cosine", "voxels_found", "correlation", "iterations"], "mean")
    groups = table.groupby(["sweep", "value", "model"], sort=False)
    results.table("fields_recovery", table, groups.agg(columns | {"unconverged": "sum"}))
    results.table(
        "fields_gap", gaps, gaps.groupby(["sweep", "value"], sort=False)[["degrees", "shortfall_%"]].mean()
    )
    results.picture("fields_recovery", draw_sweeps(table))
    results.picture("fields_maps", draw_maps(*simulate(0, **base if arguments.quick else base | MAPPED)))


if __name__ == "__main__":
    main()
