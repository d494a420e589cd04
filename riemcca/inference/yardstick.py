"""Judging any method's fit in one geometry: by each paper's objective, and by geodesic error."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ..arrays import as_array
from ..fitted import Centred
from ..geometry.chart import Chart
from ..geometry.projection import project
from ..solvers.base import Array, covariance, unit
from ..solvers.icca import loss
from ..solvers.methods import METHODS
from ..solvers.principal import Principal, Whitener
from .measures import CHUNK
from .refit import Fit, directions_of

# A step along a direction that no closed geodesic can wrap.
STEP = 0.1


class Yardstick:
    """``centred`` holds the training views as ICCA sees them if they share a space, or else as ALM does."""

    def __init__(self, centred: Centred) -> None:
        self.centred = centred
        self.prepared = replace(centred.problem, method=METHODS["alm"], n_components=1).prepare(
            *centred.views
        )

    def directions(self, fit: Fit) -> list[Array]:
        """The first pair's, as unit vectors in these views' coordinates."""
        return [unit(self._carried(fit, k, w[:, 0])) for k, w in enumerate(directions_of(fit.pairs))]

    def _carried(self, fit: Fit, side: int, w: Array) -> Array:
        theirs, ours = fit.centred.encoders[side].chart, self.centred.encoders[side].chart
        if ours.is_table:
            return w
        if not theirs.raw:
            return ours.view(theirs.points(STEP * w[None]), False).tdot(np.ones(1))
        # Weights on raw numbers are no tangent vector: take the one whose scores are nearest to theirs.
        principal = Principal.of(self.centred.views[side])
        return principal.weights(fit.centred.views[side].dot(w) @ principal.scores() / principal.variances)

    def objectives(self, directions: list[Array]) -> dict[str, float]:
        (x, y), prepared = self.centred.views, self.prepared
        if self.centred.problem.method.distances:
            distances, *times = loss(x, y, *directions)
            found = {"icca_objective": distances}
        else:
            times, found = [project(x, directions[0]).times, project(y, directions[1]).times], {}
        whites, size = map(Whitener, (prepared.x, prepared.y), prepared.shrinkage), 1.0
        for white, w, t, scale in zip(whites, directions, times, prepared.scales, strict=True):
            size *= white.variance(w if scale is None else w / np.where(scale > 0, scale, np.inf), t)
        return {"alm_objective": float(abs(covariance(*times)) / np.sqrt(size)), **found}

    def error(self, predicted: Any, actual: Any) -> float:
        """The sum of squared geodesic distances between two sets of Y's points."""
        encoder, total = self.centred.encoders[1], 0.0
        chart = encoder.chart
        a, b = (chart._cut(encoder.aligned(points, as_array(points, "Y"))) for points in (predicted, actual))
        for part, basis, starts, ends in zip(chart.parts, chart.ranges, a, b, strict=True):
            point = part.point
            if basis is not None:
                point = replace(point, shape=(basis.shape[-1],) * 2, spelt=(basis.shape[-1],) * 2)
            for rows, factors in _tiles(ends):
                pair = [np.asarray(points[rows, factors], float) for points in (starts, ends)]
                pair = (
                    pair
                    if basis is None
                    else [basis[factors].mT @ points @ basis[factors] for points in pair]
                )
                # Every point becomes a factor of one sample, whose mean is itself.
                start, end = (points.reshape(1, -1, *point.spelt) for points in pair)
                anchor = Chart("The prediction of Y", point.repeated(start.shape[1:2]), chart.engine)
                anchor.fit(start, False)
                view = anchor.view(end, False)
                squares = view.factor_norms(view.tdot(np.ones(1))) ** 2
                total += squares.reshape(len(pair[0]), -1).sum(axis=0) @ part.weights[factors]
        return total


def _tiles(points: Any) -> list[tuple[slice, slice]]:
    """Rows and factors to take at a time: along the longer of the two axes, as arrays on disk are chunked."""
    axis = int(points.shape[1] > len(points))
    step = max(1, CHUNK * points.shape[axis] // points.size)
    cuts = [slice(first, first + step) for first in range(0, points.shape[axis], step)]
    return [(slice(None), cut) if axis else (cut, slice(None)) for cut in cuts]
