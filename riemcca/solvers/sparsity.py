"""Choosing the factors that keep a weight. All pairs share them."""

import numpy as np

from .base import Array, Settings
from .principal import Principal, Whitener
from .single_pass import single_pass

# The link may hide behind the dense fit's first pair, so the search starts from this many.
STARTS = 3


def _strengths(white: Whitener, targets: Array) -> Array:
    """Each factor's squared norm in the shrunk regressions of ``targets`` on a view."""
    view, centred = white.view, targets - targets.mean(axis=0)
    weights = np.column_stack([white.forward(white.backward(view.tdot(target))) for target in centred.T])
    return (view.factor_norms(weights / (np.linalg.norm(weights) or 1)) ** 2).sum(axis=1)


def _strongest(strengths: Array, count: int) -> Array:
    kept = np.zeros(len(strengths), bool)
    kept[np.argsort(-strengths, kind="stable")[:count]] = True
    return kept


def restricted(side: Principal, kept: Array) -> Principal:
    return side if kept.all() else Principal.of(side.view.factors(kept), side.root is not None)


def select(x: Principal, y: Principal, settings: Settings, counts: list[int], same: bool) -> list[Array]:
    """Masks of ``counts`` factors, by alternating thresholded regressions. ``same`` makes the two equal."""
    k, whites = settings.n_components, list(map(Whitener, (x, y), settings.shrinkage))
    dense = single_pass(x, y, Settings(min(x.rank, y.rank, k + STARTS - 1), settings.shrinkage))
    values: dict[bytes, tuple[float, list[Array]]] = {}
    for last in dense[k - 1 :]:
        pairs = [*dense[: k - 1], last]
        for _ in range(50):
            targets = [
                [p.y_scores / (p.y_scores.std() or 1) for p in pairs],
                [p.x_scores / (p.x_scores.std() or 1) for p in pairs],
            ]
            strengths = [_strengths(white, np.transpose(t)) for white, t in zip(whites, targets, strict=True)]
            kept = list(map(_strongest, [strengths[0] + strengths[1]] * 2 if same else strengths, counts))
            if (key := np.concatenate(kept).tobytes()) in values:
                break
            sides = restricted(x, kept[0]), restricted(y, kept[1])
            if (rank := min(side.rank for side in sides)) < k:
                raise ValueError(
                    f"sparsity leaves a view with rank {rank}, too little for {k} pairs. Lower it or "
                    "n_components."
                )
            pairs = single_pass(*sides, settings)
            values[key] = sum(pair.objective for pair in pairs), kept
    return max(values.values(), key=lambda entry: entry[0])[1]
