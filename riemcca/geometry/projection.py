"""Projecting samples onto a geodesic through the mean (Kim et al. 2014, Eq. 3; Chung 2024, Eq. 8)."""

from dataclasses import replace

import numpy as np

from .base import Array, Need
from .view import Evaluation, View

# Newton's last step is taken without looking again once it is this small a share of a typical time.
LAST_STEP = 1e-6


def project(view: View, w: Array, start: Array | None = None, need: Need = Need.SCALARS) -> Evaluation:
    """The nearest local minimum of the distance, by descent from ``start`` or the tangent estimate.

    ``w`` has unit length. Newton's steps are kept inside a bracket, and short where the distance is flatter
    than in Euclidean space, so that they neither cycle nor jump to another lap of a closed geodesic.
    """
    times = view.dot(w) if start is None else start
    now = view.evaluate(w, times, need)
    tolerance = LAST_STEP * np.sqrt(times @ times / len(times)) + 1e-10 * np.sqrt(now.psi.mean())
    low, high = np.full(len(times), -np.inf), np.full(len(times), np.inf)
    for _ in range(100):
        step = -now.slope / np.maximum(now.curvature, 1e-3)
        pending = np.flatnonzero((np.abs(step) > tolerance) & (high - low > tolerance))
        if not len(pending):
            break
        times = now.times
        low, high = np.where(step > 0, times, low), np.where(step < 0, times, high)
        reach = np.where(now.curvature < 0.9, np.sqrt(now.psi), np.inf)
        trial = times + np.clip(step, -reach, reach)
        outside = np.flatnonzero((trial < low) | (trial > high))
        trial[outside] = (low[outside] + high[outside]) / 2
        if need or 4 * len(pending) > len(times):
            del now  # Frees its Jacobian before the next is made.
            now = view.evaluate(w, trial, need)
        else:
            now = _patched(now, pending, view.rows(pending).evaluate(w, trial[pending], need))
    # At a kink, where a point crosses the cut locus, the bracket closes although the slope is not zero.
    step = np.where(np.abs(step) > tolerance, 0 * step, step)
    pull = now.pull + now.jacobian.tdot(step) if need == Need.JACOBIAN else now.pull
    return replace(now, times=now.times + step, psi=now.psi + now.slope * step / 2, slope=0 * step, pull=pull)


def _patched(whole: Evaluation, rows: Array, part: Evaluation) -> Evaluation:
    arrays = {name: getattr(whole, name).copy() for name in ("times", "psi", "slope", "curvature")}
    for name, array in arrays.items():
        array[rows] = getattr(part, name)
    return replace(whole, **arrays)


def tangent_scores(view: View, directions: Array) -> Array:
    return view.dot(directions)


def projection_times(view: View, directions: Array) -> Array:
    if view.flat:
        return view.dot(directions)
    return np.column_stack([project(view, w).times for w in directions.T])


def deflated_times(view: View, directions: Array) -> Array:
    """Each direction sees what the earlier ones have left (Chung 2024, Eq. 28)."""
    times: list[Array] = []
    for k, w in enumerate(directions.T):
        view = view.deflated(directions[:, k - 1], times[-1]) if k else view
        times.append(project(view, w).times)
    return np.column_stack(times)
