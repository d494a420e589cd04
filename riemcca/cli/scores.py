"""What a model makes of each sample: its scores, and its distance from the mean."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import median_abs_deviation

from ..estimator import RiemannianCCA
from ..io.messages import listing
from ..threads import cores
from .study import Study

OUTLYING = 3.5  # Robust standard deviations above the median distance.
MARGIN = 0.1  # Of the median, at the least: over many voxels, distances can agree to a percent.
ROUNDING = 1e-9  # A spread of distances below this share of their median is none.


@dataclass(frozen=True, eq=False)
class Scores:
    """Of one view. ``scales`` standardise a table's columns, and a distance above ``limit`` is outlying."""

    values: np.ndarray
    distances: np.ndarray
    scales: np.ndarray | None
    limit: float

    @property
    def outliers(self) -> np.ndarray:
        """Their rows, the farthest first."""
        return np.argsort(-self.distances, kind="stable")[: (self.distances > self.limit).sum()]

    @property
    def ruler(self) -> dict[str, Any]:
        """What a model keeps, so that new samples are measured as these were."""
        return {"scales": self.scales, "limit": np.array(self.limit)}  # JSON has no infinity.


def score(model: RiemannianCCA, study: Study, rulers: Mapping[str, Any]) -> dict[str, Scores]:
    """A view that has no ruler is measured against its own samples."""
    state, found = model._state, {}
    with cores(model.n_jobs, bool(model.verbose)):
        views = state.views(study.arrays, study.data("confounds"))[0]
        for side, (name, view) in enumerate(zip(study.sides, views, strict=True)):
            ruler = rulers.get(name, {})
            scales = ruler.get("scales")
            if not ruler and state.encoders[side].chart.is_table:
                scales = 1 / np.sqrt(np.where(view.variances > 0, view.variances, 1))
            distances = np.sqrt((view if scales is None else view.rescaled(scales)).squared_norms())
            limit = float(ruler["limit"]) if ruler else _limit(distances)
            found[name] = Scores(state.scores(side, view), distances, scales, limit)
    return found


def _limit(distances: np.ndarray) -> float:
    middle, spread = np.median(distances), median_abs_deviation(distances, scale="normal")
    return float(middle + max(OUTLYING * spread, MARGIN * middle)) if spread > ROUNDING * middle else np.inf


def numbered(prefix: str, values: np.ndarray) -> dict[str, np.ndarray]:
    return {f"{prefix}_{k + 1}": column for k, column in enumerate(values.T)}


def score_table(study: Study, scores: Mapping[str, Scores]) -> pd.DataFrame:
    columns: dict[str, object] = {
        study.by: study.labels if study.by == "id" else pd.to_numeric(list(study.labels))
    }
    for name, side in scores.items():
        columns |= numbered(f"{name.lower()}_score", side.values)
    for name, side in scores.items():
        columns[f"{name.lower()}_distance"] = side.distances
        columns[f"{name.lower()}_outlier"] = (side.distances > side.limit).astype(int)
    return pd.DataFrame(columns)


def outlier_notes(study: Study, scores: Mapping[str, Scores]) -> list[str]:
    far = {name: [study.views[name].labels[k] for k in side.outliers] for name, side in scores.items()}
    return [
        f"Far from the mean of {name}, and kept: {study.by} {listing(far[name], 5)}."
        for name in far
        if far[name]
    ]
