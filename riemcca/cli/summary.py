"""A run as plain values: what ``summary.json`` holds, and what the report and the terminal show."""

import json
import platform
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import numpy as np

from .. import __version__
from ..inference.loadings import ViewLoadings
from .analysis import Analysis
from .flags import Flags
from .messages import with_flags
from .plan import Plan
from .scores import MARGIN, OUTLYING, Scores
from .study import Study, View

LIBRARIES = (
    "numpy scipy numba geomstats pymanopt scikit-learn pandas matplotlib nibabel h5py openpyxl pybvh "
    "dask zarr distributed"
)
LEVEL = 0.05  # At which loadings are counted.


def summarise_study(study: Study, flags: Flags, plan: Plan | None, warnings: list[str]) -> dict[str, Any]:
    """The part that every command has."""
    confounds = study.views["confounds"].samples.names if "confounds" in study.views else ()
    validation = plan and {
        "folds": plan.folds,
        "description": plan.describe(),
        "time_series": plan.time_series,
        "gap": plan.gap,
        "n_groups": None if plan.groups is None else len(set(plan.groups)),
    }
    return {
        "n_samples": len(study),
        "paired_by": study.by,
        "lag": study.lag,
        "views": {
            name: {"source": flags[name.lower()] or flags["x"], "kind": view.samples.kind}
            for name, view in study.sides.items()
        },
        "confounds": list(confounds),
        "validation": validation,
        "warnings": warnings,
        "notes": [*map(with_flags, study.notes), *(plan.notes if plan else ())],
        "command": flags["command"],
        "settings": {k: v for k, v in flags.items() if v is not None and k not in ("command", "progress")},
        "versions": _versions(),
    }


def summarise_fit(analysis: Analysis, flags: Flags) -> dict[str, Any]:
    model, study, test, resampled = analysis.model, analysis.study, analysis.test, analysis.bootstrap
    summary = {
        "method": model.method,
        "correlations": model.correlations_.tolist(),
        "held_out_correlations": analysis.held.correlations.tolist(),
        "held_out_std": analysis.held.fold_correlations.std(axis=0).tolist(),
        "p_values": test and test.p_values.tolist(),
        "test": test and {"scheme": test.scheme, "count": len(test.null), "statistic": test.statistic},
        "bootstrap": resampled
        and {
            "count": len(resampled.out_of_bag),
            "confidence": resampled.confidence,
            "out_of_bag_low": resampled.correlations.low.tolist(),
            "out_of_bag_high": resampled.correlations.high.tolist(),
            "loading_bounds": resampled.x.cross.kinds,
        },
        "shrinkage": list(map(float, model.shrinkage_)),
        "sparsity": np.broadcast_to(model.sparsity, 2).tolist(),
        "n_iter": model.n_iter_.tolist(),
        "converged": model.converged_.tolist(),
        "level": LEVEL,
        "outlier_rule": {"deviations": OUTLYING, "margin": MARGIN},
    } | summarise_study(study, flags, analysis.plan, analysis.warnings)
    for name, encoder in zip("XY", model._state.encoders, strict=True):
        found = getattr(analysis.loadings, name.lower())
        summary["views"][name] |= {"space": str(encoder.chart.space), **_loadings(found)}
        summary["views"][name]["outliers"] = _outliers(study.views[name], analysis.scores[name])
    return summary


def _loadings(found: ViewLoadings) -> dict[str, Any]:
    return {
        "variance_explained": found.explained.tolist(),
        "n_loadings": found.cross.shape[1],
        "n_significant": None if found.p_values is None else (found.p_values <= LEVEL).sum(axis=1).tolist(),
    }


def _outliers(view: View, scores: Scores) -> list[dict[str, Any]]:
    middle = np.median(scores.distances)
    return [
        {
            "sample": view.labels[k],
            "where": view.place(k),
            "times_median": float(scores.distances[k] / middle),
        }
        for k in scores.outliers
    ]


def _versions() -> dict[str, str]:
    versions = {"riemcca": __version__, "python": platform.python_version()}
    for library in LIBRARIES.split():
        try:
            versions[library] = version(library)
        except PackageNotFoundError:
            continue
    return versions


def write_summary(folder: Path, summary: dict[str, Any]) -> None:
    (folder / "summary.json").write_text(json.dumps(summary, indent=2) + "\n", encoding="utf-8")
