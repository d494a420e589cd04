"""A view's principal axes, through the smaller of its covariance and its Gram matrix, and its whitening."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..geometry.view import View
from .base import Array

# Variances below this share of the largest are rounding, also for float32 input.
RANK_TOLERANCE = 1e-12
SMALLEST_AUTO_SHRINKAGE = 0.01


def _spectrum(matrix: Array) -> tuple[Array, Array]:
    values, vectors = np.linalg.eigh(matrix)
    rank = np.count_nonzero(values > RANK_TOLERANCE * values[-1])
    return values[::-1][:rank], vectors[:, ::-1][:, :rank].copy()


@dataclass(frozen=True)
class Principal:
    """Uncorrelated scores that span a view, largest first.

    A narrow view keeps their ``axes``, ``(dim, rank)``, and a wide one their ``basis``, ``(samples, rank)``,
    with orthonormal columns. If ``balanced``, factors were given equal variance first, so that none is lost
    to its units; the axes are then not orthonormal and serve only without shrinkage.
    """

    view: View
    variances: Array
    mean: Array
    axes: Array | None = None
    basis: Array | None = None
    balanced: bool = False

    @classmethod
    def of(cls, view: View, balance: bool = False) -> Principal:
        n, spreads, mean = view.n_samples, view.variances, view.moments.means
        if not spreads.any():
            return cls(view, np.zeros(0), mean, np.zeros((view.dim, 0)))
        if view.wide:
            gram = view.gram()
            gram -= gram.mean(axis=0)
            gram -= gram.mean(axis=1, keepdims=True)
            variances, basis = _spectrum(gram)
            return cls(view, variances / n, mean, basis=basis)
        balance = balance and bool(spreads[spreads > 0].min() < 1e-4 * spreads.max())
        scales = (spreads > 0) / np.sqrt(np.where(spreads > 0, spreads, 1) if balance else 1)
        scales = scales.repeat(view.factor_dims)[:, None]
        variances, axes = _spectrum((view.cross(view) / n - np.outer(mean, mean)) * scales * scales.T)
        return cls(view, variances, mean, scales * axes, balanced=balance)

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
