"""A view's principal axes, through the smaller of its covariance and its Gram matrix, and its whitening."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy.linalg

from ..geometry.view import View
from ..threads import spread
from .base import Array

# Variances below this share of the largest are rounding.
RANK_TOLERANCE = 1e-12
SMALLEST_AUTO_SHRINKAGE = 0.01


def _spectrum(matrix: Array, floors: Array | float) -> tuple[Array, Array]:
    """Without directions that are no more than the rounding of the sums, or the input's ``floors``."""
    ((values, vectors),) = spread(np.linalg.eigh, [matrix], work=len(matrix) ** 3)
    noise = floors @ vectors**2 if isinstance(floors, np.ndarray) else floors
    kept = np.flatnonzero((values > RANK_TOLERANCE * values[-1]) & (values > noise))[::-1]
    return values[kept], vectors.take(kept, axis=1)


def _shortest(vectors: Array, scales: Array, covariance: Array) -> Array:
    """Of all the weights that give the scores of ``scales * vectors``, the shortest."""
    axes, moving = scales * vectors, scales[:, 0] > 0
    null = scipy.linalg.null_space(vectors[moving].T)
    null = np.linalg.qr(scales[moving] * np.where(np.abs(null) > 1e-7, null, 0))[0]
    idle = np.zeros_like(axes)
    idle[moving] = null @ (null.T @ axes[moving])
    # Between very unequal scales, a direction that is null only to rounding may not be idle after all.
    change = idle / np.where(scales > 0, scales, 1)
    sizes = [np.einsum("dk,dk->k", w, covariance @ w) for w in (change, vectors)]
    return axes - idle if (sizes[0] < 1e-6 * sizes[1]).all() else axes


@dataclass(frozen=True)
class Principal:
    """Uncorrelated scores that span a view, largest first.

    A narrow view keeps their ``axes``, ``(dim, rank)``, and a wide one their ``basis``, ``(samples, rank)``,
    with orthonormal columns. Coordinates of very unequal spread are balanced first, so that none is lost to
    its units. Such axes are not orthonormal and serve only without shrinkage; ``root`` times its transpose
    is then the covariance.
    """

    view: View
    variances: Array
    mean: Array
    axes: Array | None = None
    basis: Array | None = None
    root: Array | None = None

    @classmethod
    def of(cls, view: View, balance: bool = False) -> Principal:
        """``balance`` allows axes that are not orthonormal."""
        n, (mean, _, floors), spreads = view.n_samples, view.moments, view.moments.variances
        if not (moving := spreads > 0).any():
            return cls(view, np.zeros(0), mean, np.zeros((view.dim, 0)))
        if view.wide:
            gram = view.gram()
            gram -= gram.mean(axis=0)
            gram -= gram.mean(axis=1, keepdims=True)
            variances, basis = _spectrum(gram, n * float(floors[moving].mean()))
            return cls(view, variances / n, mean, basis=basis)
        uneven = bool(spreads[moving].min() < 1e-4 * spreads.max())
        scales = (moving / np.sqrt(np.where(moving, spreads, 1) if uneven else 1))[:, None]
        covariance = (view.cross(view) / n - np.outer(mean, mean)) * scales * scales.T
        variances, vectors = _spectrum(covariance, floors * scales[:, 0] ** 2)
        if not uneven:
            return cls(view, variances, mean, scales * vectors)
        root = np.sqrt(spreads[:, None] * variances) * vectors
        balanced = cls(view, variances, mean, _shortest(vectors, scales, covariance), root=root)
        return balanced if balance else balanced.orthonormal()

    def orthonormal(self) -> Principal:
        if self.root is None:
            return self
        axes, sizes, _ = np.linalg.svd(self.root, full_matrices=False)
        return Principal(self.view, sizes**2, self.mean, axes)

    @property
    def rank(self) -> int:
        return len(self.variances)

    @cached_property
    def _moving_dim(self) -> int:
        return int(self.view.factor_dims @ (self.view.variances > 0)) + self.view.hidden

    @cached_property
    def mean_variance(self) -> float:
        """Of a coordinate. Frozen factors don't count, so that adding one changes nothing."""
        return float(self.view.variances.sum()) / self._moving_dim

    def ledoit_wolf(self) -> float:
        """The shrinkage that Ledoit and Wolf (2004) estimate for the covariance."""
        power, norms = self.variances @ self.variances, self.view.squared_norms()
        noise = (norms @ norms / len(norms) - power) / len(norms)
        spread = power - self._moving_dim * self.mean_variance**2
        return 1.0 if noise >= spread else max(SMALLEST_AUTO_SHRINKAGE, float(noise / spread))

    @cached_property
    def _dual(self) -> Array:
        assert self.basis is not None
        return self.basis / np.sqrt(self.view.n_samples * self.variances)

    def weights(self, loadings: Array) -> Array:
        """``axes @ loadings``."""
        return self.view.tdot(self._dual @ loadings) if self.axes is None else self.axes @ loadings

    def loadings(self, weights: Array) -> Array:
        """``axes.T @ weights``."""
        return self._dual.T @ self.view.dot(weights) if self.axes is None else self.axes.T @ weights

    def scores(self, loadings: Array | None = None) -> Array:
        """The centred principal scores, or these combinations of them."""
        if self.basis is not None:
            scores = self.basis * np.sqrt(self.view.n_samples * self.variances)
            return scores if loadings is None else scores @ loadings
        weights = self.weights(np.eye(self.rank) if loadings is None else loadings)
        scores = self.view.dot(weights)
        scores -= self.mean @ weights
        return scores

    def cross(self, other: Principal) -> Array:
        """The covariances between these scores and ``other``'s."""
        n = self.view.n_samples
        if self.axes is None or other.axes is None:
            return self.scores().T @ other.scores() / n
        return self.axes.T @ (self.view.cross(other.view) / n - np.outer(self.mean, other.mean)) @ other.axes

    def overlap(self, other: Principal) -> Array:
        """``axes.T @ other's axes``, for two views on one space."""
        if self.axes is not None:
            return other.loadings(self.axes).T
        if other.axes is not None:
            return self.loadings(other.axes)
        return self._dual.T @ self.view.gram(other.view) @ other._dual

    def compact(self) -> View:
        """The principal scores as a view, on which a dense linear fit is the same at any shrinkage."""
        view = View.of_table(self.scores(), self.view.lost)
        view.hidden = self._moving_dim - self.rank
        return view

    def permuted(self, order: Array) -> Principal:
        return replace(
            self, view=self.view.rows(order), basis=None if self.basis is None else self.basis[order]
        )


class Whitener:
    """A map ``w = K a`` under which the shrunk variance of ``Z w`` is ``|a|²``.

    Without shrinkage, ``a`` has one entry for each principal axis; with it, ``K`` is square and symmetric.
    """

    def __init__(self, principal: Principal, shrinkage: float) -> None:
        self.principal, self.view, self.shrinkage = principal, principal.view, shrinkage
        self.ridge = shrinkage * principal.mean_variance
        self.gains = 1 / np.sqrt((1 - shrinkage) * principal.variances + self.ridge)

    def variance(self, w: Array, scores: Array) -> float:
        return float((1 - self.shrinkage) * scores.var() + self.ridge * (w @ w))

    def embed(self, loadings: Array) -> Array:
        """Whitened loadings on the principal axes, as ``a``."""
        return self.principal.weights(loadings) if self.shrinkage else loadings

    def forward(self, a: Array) -> Array:
        if not self.shrinkage:
            return self.principal.weights(self.gains * a)
        rest = self.ridge**-0.5
        if self.shrinkage == 1:
            return rest * a
        return rest * a + self.principal.weights((self.gains - rest) * self.principal.loadings(a))

    def backward(self, gradient: Array) -> Array:
        """``Kᵀ gradient``."""
        return self.forward(gradient) if self.shrinkage else self.gains * self.principal.loadings(gradient)
