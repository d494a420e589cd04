"""Which pictures a fit's report shows."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from .. import plotting
from ..inference.intervals import Range
from ..inference.loadings import ViewLoadings
from ..report import Picture
from .analysis import Analysis
from .results import term_names
from .study import View

MOST_PAIRS = 3
MOST_FIELDS = 4  # Of one view.
MOST_BARS = 15
MOST_ELLIPSOIDS = 3


def pictures(analysis: Analysis) -> dict[str, list[Picture]]:
    """By the section that they belong in."""
    model, sections = analysis.model, {}
    for pair in range(min(model.n_components, MOST_PAIRS)):
        sections[f"pair {pair + 1}"] = list(_evidence(analysis, pair))
        sections |= {f"{name} {pair + 1}": list(_view(analysis, name, pair)) for name in "XY"}
    sections["distances"] = [
        Picture(
            f"{name.lower()}_distances",
            f"Distance of each sample from the mean of {name}.",
            partial(plotting.distances, side.distances, analysis.study.views[name].labels, limit=side.limit),
        )
        for name, side in analysis.scores.items()
    ]
    if max(map(len, model.history_)) > 1:
        caption = "The objective at each iteration. The legend has its final value."
        sections["convergence"] = [Picture("convergence", caption, partial(plotting.convergence, model))]
    return sections


def _evidence(analysis: Analysis, pair: int) -> Iterator[Picture]:
    held, test = analysis.held, analysis.test
    yield Picture(
        f"scores_{pair + 1}",
        "Out-of-fold scores: each sample is scored by a fit that never saw it, in standard deviations of "
        "that fit's training scores.",
        partial(plotting.scores, held.x_scores, held.y_scores, pair, groups=analysis.plan.groups),
    )
    if test:
        caption = f"The statistic under {len(test.null):,} {test.scheme}, and as observed."
        yield Picture(f"null_{pair + 1}", caption, partial(plotting.null, test, pair))


def _view(analysis: Analysis, name: str, pair: int) -> Iterator[Picture]:
    view, found = analysis.study.views[name], getattr(analysis.loadings, name.lower())
    stem, other = f"{name.lower()}_{{}}_{pair + 1}", "Y" if name == "X" else "X"
    bounds = getattr(analysis.bootstrap, name.lower(), None)
    meaning = f"correlation with {other}'s training score"
    if view.samples.grid is not None:
        yield from _maps(view, found, pair, name, meaning)
    else:
        factors, measures = term_names(view, found)
        if (count := found.weights.shape[1]) > 1:
            scales = analysis.scores[name].scales
            caption = f"{name}: weights" + (
                "." if scales is None else ", for one standard deviation of each column."
            )
            names = [view.factor_name(k) for k in range(count)]
            yield _bars(
                stem.format("weights"),
                caption,
                found.weights,
                names,
                bounds and bounds.weights,
                pair,
                "weight",
                1 if scales is None else 1 / scales,
            )
        if "edges" in found.terms.measures:
            matrices = found.map("edges", "cross")[pair]
            for k in np.argsort(-found.weights[pair])[:MOST_FIELDS]:
                matrix = matrices[k] if count > 1 else matrices
                yield Picture(
                    stem.format("edges" if count == 1 else f"edges{k}"),
                    f"{name}{f', {view.factor_name(k)}' * (count > 1)}: each edge's {meaning}. "
                    "The diagonal is for log variances.",
                    partial(plotting.edges, matrix, view.samples.names or None),
                    height=3.8,
                )
        terms = [
            factor if measure == "value" else measure if count == 1 else f"{factor} {measure}"
            for factor, measure in zip(factors, measures, strict=True)
        ]
        caption = f"{name}: each measure's {meaning}."
        yield _bars(
            stem.format("loadings"), caption, found.cross, terms, bounds and bounds.cross, pair, "loading"
        )
    if found.terms.measures[0] == "FA" and not isinstance(view.samples.data, list):
        yield _ellipsoids(analysis, name, pair, stem.format("tensors"))


def _bars(
    stem: str,
    caption: str,
    values: np.ndarray,
    names: list[str],
    bounds: Range | None,
    pair: int,
    label: str,
    units: Any = 1,
) -> Picture:
    ends = None if bounds is None else units * np.array([bounds.low[pair], bounds.high[pair]])
    return Picture(
        stem,
        caption + ("" if bounds is None else f" Lines are {bounds.kinds[pair]}s."),
        partial(plotting.weights, units * values[pair], names, intervals=ends, limit=MOST_BARS, label=label),
        height=0.9 + 0.2 * min(len(names), MOST_BARS),
    )


def _maps(view: View, found: ViewLoadings, pair: int, name: str, meaning: str) -> Iterator[Picture]:
    grid, fields = view.samples.grid, view.samples.fields
    assert grid is not None
    count, draw = len(fields) or 1, partial(plotting.slices, mask=grid.mask, affine=grid.affine)
    by_measure = {m: found.map(m, "cross")[pair] for m in found.terms.measures if m != "edges"}
    for k, voxels in enumerate(np.split(np.arange(found.weights.shape[1]), count)[:MOST_FIELDS]):
        stem, title = (
            (f"{name}{k + 1}".lower(), f"{name}, {fields[k]}") if count > 1 else (name.lower(), name)
        )
        yield Picture(
            f"{stem}_weights_{pair + 1}",
            f"{title}: the weight of each voxel. Heights are in millimetres.",
            partial(draw, found.weights[pair, voxels]),
        )
        peaks = {measure: np.abs(values[voxels]).max() for measure, values in by_measure.items()}
        measure = max(peaks, key=peaks.__getitem__)
        yield Picture(
            f"{stem}_loadings_{pair + 1}",
            f"{title}: {measure}'s {meaning}. Of the measures, it has the largest loading.",
            partial(draw, by_measure[measure][voxels], label=f"loading of {measure}"),
        )


def _ellipsoids(analysis: Analysis, name: str, pair: int, stem: str) -> Picture:
    view, weights = analysis.study.views[name], getattr(analysis.loadings, name.lower()).weights[pair]
    voxels = np.argsort(-weights)[:MOST_ELLIPSOIDS].tolist()
    names = [view.factor_name(k).replace("voxel ", "") for k in voxels]
    scores = analysis.scores[name].values
    return Picture(
        stem,
        f"{name}: how the most heavily weighted tensors change with the score, seen down their third axis.",
        partial(plotting.ellipsoids, analysis.model, scores, pair, view=name, voxels=voxels, names=names),
        height=0.8 + 0.72 * len(voxels),
    )
