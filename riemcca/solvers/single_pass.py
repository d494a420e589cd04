"""Linear CCA of the log coordinates: the single pass of Kim et al. (2014), with shrinkage."""

import numpy as np
import scipy.linalg

from .base import Array, Pair, Settings
from .principal import Principal, Whitener


def leading(matrix: Array, count: int) -> tuple[Array, Array, Array]:
    """The first singular triplets, with vectors in columns."""
    if len(matrix) > matrix.shape[1]:
        right, values, left = leading(matrix.T, count)
        return left, values, right
    size = len(matrix)
    if size < 8 * count + 24:
        left, values, right = np.linalg.svd(matrix, full_matrices=False)
        return left[:, :count], values[:count], right[:count].T
    span = scipy.linalg.eigh(matrix @ matrix.T, subset_by_index=(size - count, size - 1))[1]
    if span.shape[1] < count:  # LAPACK can miss members of a tight cluster when it is asked for a subset.
        span = np.linalg.eigh(matrix @ matrix.T)[1][:, -count:]
    left, values, right = np.linalg.svd(span.T @ matrix, full_matrices=False)
    return span @ left, values, right.T


def whitened_pairs(x: Whitener, y: Whitener, count: int) -> tuple[Array, Array, Array]:
    """X's whitened loadings, the shrunk correlations, and Y's."""
    return leading(x.gains[:, None] * x.principal.cross(y.principal) * y.gains, count)


def single_pass(x: Principal, y: Principal, settings: Settings) -> list[Pair]:
    white_x, white_y = map(Whitener, (x, y), settings.shrinkage)
    a, values, b = whitened_pairs(white_x, white_y, settings.n_components)
    a, b = white_x.gains[:, None] * a, white_y.gains[:, None] * b
    # The patterns and the prediction will regress on the scores, and a view on disk can do so as it goes.
    t = x.scores(a)
    x.view.expect(t)
    y.view.expect(t)
    y.view.expect(s := y.scores(b))
    (v, t), (u, s) = _normalised(x, a, t), _normalised(y, b, s)
    return [
        Pair(v[:, k], u[:, k], t[:, k], s[:, k], value, [value]) for k, value in enumerate(values.tolist())
    ]


def _normalised(side: Principal, loadings: Array, scores: Array) -> tuple[Array, Array]:
    weights = side.weights(loadings)
    lengths = np.linalg.norm(weights, axis=0)
    return weights / lengths, (scores + side.mean @ weights) / lengths
