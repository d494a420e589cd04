"""Refitting to some of the samples, from the means and the principal axes of all."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..geometry.view import View
from ..solvers.base import Array, unit
from .refit import Both, Fit, converged, directions_of, match, normalised, scores_of
from .statistics import is_linear, refit_work


@dataclass(frozen=True)
class Resample:
    """Matched to the fit of all samples, by taking the refit's pairs in this ``order``."""

    directions: Both
    scores: Both  # Of every sample.
    order: Array
    converged: bool
    n_unseen: int


class Resampler:
    """A dense linear fit lies in the span of its samples, so principal scores stand in for a wide view."""

    def __init__(self, fit: Fit) -> None:
        self.fit, self.sides = fit, (fit.prepared.x, fit.prepared.y)
        linear = is_linear(fit.centred.problem, fit.centred.views)
        problem, views = fit.compact() if linear else (fit.centred.problem, fit.centred.views)
        self.problem, self.views = replace(problem, shrinkage=fit.prepared.shrinkage), list(views)
        self.reduced = [linear and side.basis is not None for side in self.sides]
        self.work = refit_work(*self.views)

    def _adjusted(self, rows: Array) -> tuple[list[View], int]:
        """All samples, less the confounds' effect in ``rows``, and how many have a level that those lack."""
        if (design := self.fit.centred.matrix) is None or not design.size:
            return self.views, 0
        design = design - design[rows].mean(axis=0)
        inverse = np.linalg.pinv(design[rows], rtol=1e-7)
        unseen = np.abs(design - design @ (inverse @ design[rows])).max(axis=1) > 1e-7
        weights = np.zeros_like(design)
        np.add.at(weights, rows, inverse.T)
        return [view.minus(view.tdot(weights), design) for view in self.views], int(unseen.sum())

    def _whole(self, side: int, directions: Array) -> Array:
        if not self.reduced[side]:
            return directions
        weights, scale = self.sides[side].weights(directions), self.fit.prepared.scales[side]
        return unit(weights if scale is None else weights * scale[:, None])

    def __call__(self, rows: Array) -> Resample | None:
        """None if these rows have no answer, as when a rare column is constant in them."""
        (x, y), n_unseen = self._adjusted(rows)
        try:
            pairs = self.problem.solve(self.problem.prepare(x.rows(rows), y.rows(rows)))
        except ValueError:
            return None
        (v, u), score = directions_of(pairs), self.problem.method.scores
        scores = normalised(score(x, v)), normalised(score(y, u))
        order, signs = match(scores_of(self.fit.pairs), scores)
        directions = self._whole(0, v[:, order] * signs), self._whole(1, u[:, order] * signs)
        scores = scores[0][:, order] * signs, scores[1][:, order] * signs
        return Resample(directions, scores, order, converged(pairs), n_unseen)

    def cosines(self, a: Both, b: Both) -> Array:
        """``(2, n_components)``, without sign, and with a table's weights in standard units."""
        scales = [1 if s is None else np.where(s > 0, s, np.inf)[:, None] for s in self.fit.prepared.scales]
        return np.abs([(unit(v / s) * unit(w / s)).sum(axis=0) for v, w, s in zip(a, b, scales, strict=True)])
