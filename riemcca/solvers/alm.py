"""The largest correlation of exact projection times, by an augmented Lagrangian (Kim et al. 2014, Eq. 4)."""

from dataclasses import replace

import numpy as np

from ..threads import both
from .base import Array, Pair, Settings, covariance, unit
from .constraints import Half, Projected
from .lagrangian import Lagrangian
from .principal import Principal, Whitener
from .single_pass import single_pass, whitened_pairs
from .trust_region import Descent


def _minimise(
    halves: list[Half], start: list[Projected], size: float, settings: Settings
) -> tuple[list[Array], list[float], float]:
    """The whitened directions, the objective after each step, and the error."""
    spheres = [slice(len(start[0].a)), slice(len(start[0].a), None)]
    descent = Descent(Lagrangian.first(halves, start, size), spheres, settings)
    for _ in range(settings.max_iter + 20):
        if max(descent.error, descent.point.violation) <= settings.tol:
            break
        if not descent.run(max(0.2 * descent.error, 0.5 * settings.tol)):
            break
        descent.restart(descent.point.updated(max(descent.error, settings.tol)))
    error = max(descent.error, descent.point.violation)
    return [descent.point.x[part].copy() for part in spheres], descent.history, error


def _value(pair: list[Projected]) -> float:
    return float(covariance(pair[0].scores, pair[1].scores))


def _pair(
    whites: list[Whitener], start: list[Array], earlier: list[list[Projected]], settings: Settings
) -> tuple[Pair, list[Projected]]:
    sizes = whites[0].view.size, whites[1].view.size
    found = both(Projected.at, sizes, whites, start)
    history = [_value(found)]
    # A later pair's start is not yet orthogonal to the earlier ones, so it is no standard to hold it to.
    best, best_value = found, -np.inf if earlier else history[0]
    # Where geodesics wrap, the times that were followed may not be those that a fresh projection finds.
    for _ in range(3):
        halves = [Half(whites[k], found[k], [pair[k] for pair in earlier]) for k in range(2)]
        budget = replace(settings, max_iter=settings.max_iter + 1 - len(history))
        ends, steps, error = _minimise(halves, found, max(abs(history[0]), 0.05), budget)
        found, solved = both(Projected.at, sizes, whites, ends), error <= settings.tol
        history += steps[1:]
        error = max(error, abs(_value(found) - steps[-1]) / max(abs(steps[-1]), 1))
        if _value(found) >= best_value - 1e-10 or (earlier and error <= settings.tol):
            best, best_value = found, _value(found)
        if error <= settings.tol or not solved:
            break
    x, y = best
    a, b = np.linalg.norm(x.w), np.linalg.norm(y.w)
    history[-1], converged = _value(best), bool(error <= settings.tol and best is found)
    n_iter = max(len(history) - 1, 1)
    return Pair(
        x.w / a, y.w / b, x.scores / a, y.scores / b, history[-1], history, n_iter, converged, error
    ), best


def _orthogonal(span: Array, earlier: list[Array]) -> Array:
    """The combination of ``k + 1`` columns that is orthogonal to ``k`` vectors."""
    return np.linalg.svd(np.array(earlier) @ span)[2][-1] if earlier else np.ones(1)


def alm(x: Principal, y: Principal, settings: Settings) -> list[Pair]:
    if x.view.flat and y.view.flat:
        return single_pass(x, y, settings)
    whites = list(map(Whitener, (x, y), settings.shrinkage))
    a, values, b = whitened_pairs(whites[0], whites[1], settings.n_components)
    a, b, pairs = whites[0].embed(a), whites[1].embed(b), []
    earlier: list[list[Projected]] = []
    for k in range(1, settings.n_components + 1):
        p = _orthogonal(a[:, :k], [pair[0].a for pair in earlier])
        q = _orthogonal(b[:, :k], [pair[1].a for pair in earlier])
        start = [unit(a[:, :k] @ p), np.copysign(1, p @ (values[:k] * q)) * unit(b[:, :k] @ q)]
        pair, found = _pair(whites, start, earlier, settings)
        pairs.append(pair)
        earlier.append(found)
    return pairs
