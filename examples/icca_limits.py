"""Where ICCA misses a planted direction that the patterns of the CCA methods recover.

ICCA (Chung 2024, Eq. 20) rewards covariance, and directions that are alike in the two views. So it is biased
when the views move differently, and it needs many samples when the noise is much larger along some axes.
"""

import numpy as np
import pandas as pd
from harness import Results, command_line, cosine, fit, lines, panels

from riemcca.datasets import make_spd_fields

BASE = {"n_samples": 300, "n_voxels": 1, "noise": 0.02, "effect": 5.0}
# For each sweep: what else differs from BASE, its values, and those of the quick mode.
SWEEPS = {
    "angle": ({}, np.radians([0, 30, 60, 90]), np.radians([0, 60])),
    "anisotropy": ({}, [1, 3, 10, 30], [30]),
    "n_samples": ({"anisotropy": 30}, [100, 1000, 10_000], [100]),
    "noise": ({"anisotropy": 30, "n_samples": 10_000}, [0.002, 0.006, 0.02], [0.002]),
}
LABELS = {
    "angle": "angle between the views (rad)",
    "anisotropy": "anisotropy",
    "n_samples": "samples, at anisotropy 30",
    "noise": "noise, at 10,000 such samples",
}
ESTIMATES = {
    "log_euclidean": ["patterns", "directions"],
    "alm": ["patterns"],
    "icca": ["patterns", "directions"],
    "icca_alternating": ["directions"],
}


def misses(data):
    """Degrees between each estimate and the truth, averaged over the two views."""
    for method, attributes in ESTIMATES.items():
        model = fit(data.X, data.Y, method=method)
        for attribute in attributes:
            cosines = [
                cosine(
                    getattr(model, f"{view}_{attribute}_")[0], data[f"{view}_direction"], data[f"{view}_mean"]
                )
                for view in "xy"
            ]
            yield {
                "model": f"{method}, {attribute}",
                "degrees": np.degrees(np.arccos(cosines)).mean(),
                "unconverged": int(not model.converged_[0]),
            }


def main():
    arguments = command_line(__doc__, "icca-limits").parse_args()
    results = Results(arguments.out)
    table = pd.DataFrame(
        {"sweep": name, "value": value, "seed": seed, **row}
        for name, (changes, values, few) in SWEEPS.items()
        for value in (few if arguments.quick else values)
        for seed in range(3 if arguments.quick else 10)
        for row in misses(make_spd_fields(**BASE | changes | {name: value}, random_state=seed))
    )
    groups = table.groupby(["sweep", "value", "model"], sort=False)
    results.table("icca_limits", table, groups.agg({"degrees": "mean", "unconverged": "sum"}))

    figure, axes = panels(1, len(SWEEPS), (2.9, 3.2), sharey=True)
    for ax, (name, rows) in zip(axes, table.groupby("sweep", sort=False), strict=True):
        lines(ax, rows, "value", "degrees", log=name != "angle")
        ax.set_xlabel(LABELS[name])
    axes[0].set_ylabel("degrees from the truth")
    axes[0].legend(fontsize=8)
    results.picture("icca_limits", figure)


if __name__ == "__main__":
    main()
