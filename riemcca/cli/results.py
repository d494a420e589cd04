"""A fit's tables and maps."""

from pathlib import Path

import numpy as np
import pandas as pd

from .. import io
from ..inference.loadings import ViewLoadings
from .analysis import Analysis
from .scores import numbered, score_table
from .study import View

_COLUMNS = {"own": "loading", "cross": "cross_loading"}


def write_results(folder: Path, analysis: Analysis) -> None:
    analysis.model.save(folder / "model.npz")
    held = analysis.held
    unseen = numbered("x_held_out", held.x_scores) | numbered("y_held_out", held.y_scores)
    scores = score_table(analysis.study, analysis.scores).assign(**unseen, fold=held.folds + 1)
    io.write_csv(folder / "scores.csv", scores)
    io.write_csv(folder / "loadings.csv", pd.concat([_loading_table(analysis, name) for name in "XY"]))
    for name, view in analysis.study.sides.items():
        if view.samples.grid is not None:
            _write_maps(folder, name.lower(), view.samples, getattr(analysis.loadings, name.lower()))


def term_names(view: View, found: ViewLoadings) -> tuple[np.ndarray, np.ndarray]:
    """The factor and the measure of each loading, with regions' names for their numbers."""

    def measure(name: str) -> str:
        if not name.startswith("edge_"):
            return name
        first, second = (view.samples.names[int(k)] if view.samples.names else k for k in name.split("_")[1:])
        return f"log variance {first}" if first == second else f"{first} ~ {second}"

    factors = np.array([view.factor_name(k) for k in range(found.weights.shape[1])], dtype=object)
    return factors[found.terms.factor], np.array(list(map(measure, found.terms.measure)), dtype=object)


def _loading_table(analysis: Analysis, name: str) -> pd.DataFrame:
    found = getattr(analysis.loadings, name.lower())
    table = found.to_frame()
    if analysis.bootstrap:
        bounds = getattr(analysis.bootstrap, name.lower()).to_frame()
        table = table.join(bounds.drop(columns=table.columns, errors="ignore"))
    factors, measures = (
        np.tile(names, len(found.weights)) for names in term_names(analysis.study.views[name], found)
    )
    table.insert(0, "view", name)
    names = {old + end: new + end for old, new in _COLUMNS.items() for end in ("", "_low", "_high")}
    return table.assign(factor=factors, measure=measures).rename(columns=names)


def _write_maps(folder: Path, name: str, samples: io.Samples, found: ViewLoadings) -> None:
    """A file for each column of images, with a volume for each pair."""
    maps = {"{}_weights": found.weights}
    for measure in (measure for measure in found.terms.measures if measure != "edges"):
        maps[f"loadings/{{}}_{measure}_loadings"] = found.map(measure, "own")
        maps[f"loadings/{{}}_{measure}_cross_loadings"] = found.map(measure, "cross")
        if found.p_values is not None:
            maps[f"loadings/{{}}_{measure}_one_minus_p"] = 1 - found.map(measure, "p_values")
    (folder / "loadings").mkdir(exist_ok=True)
    count = len(samples.fields) or 1
    for pattern, values in maps.items():
        for k, field in enumerate(np.split(values.T, count)):
            path = folder / f"{pattern.format(f'{name}{k + 1}' if count > 1 else name)}.nii.gz"
            assert samples.grid is not None
            io.write_map(path, field if len(values) > 1 else field[:, 0], samples.grid)
