"""The single pass under many permutations at once."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..solvers.base import Array
from ..solvers.principal import Principal, Whitener
from ..solvers.problem import Prepared, Problem
from .lanczos import STEPS, leading_pairs
from .refit import Both
from .statistics import Outcome, Permuted, added, name_of

# Numbers in the largest array of a batch: few enough to stay in the cache.
BATCH_NUMBERS = 2**18
# Mardia's kurtosis, over that of normal data, past which a view counts as having outliers.
HEAVY_TAILS = 1.25


def _wilks(products: Array) -> Array:
    """``-Σ log(1 - r²)`` from matrices whose eigenvalues are the ``r²``, finite even where one is 1."""
    return -np.linalg.slogdet((1 + 1e-13) * np.eye(products.shape[-1]) - products)[1]


def _taken(rows: Array, orders: Array) -> Array:
    """Each of ``(batch, n)`` rows in its own order."""
    return rows.ravel().take(orders + orders.shape[1] * np.arange(len(rows))[:, None])


class _Rewhitened:
    """Whitened scores less some ``extra`` nuisance, whitened again by a change of low rank."""

    def __init__(self, scores: Array, shrinkage: float, extra: Array) -> None:
        self.scores, self.extra = scores, extra
        _, lost, self.axes = np.linalg.svd(extra @ scores, full_matrices=False)
        left = 1 - (1 - shrinkage) * lost[:, None] ** 2
        self.gains = 1 / np.sqrt(np.where(left > 1e-10, left, np.inf)) - 1

    def _whitened(self, weights: Array) -> Array:
        return weights + (weights @ self.axes.mT * self.gains) @ self.axes

    def cleaned(self, rows: Array) -> Array:
        """Of ``(batch, n)`` rows, what is orthogonal to the extra nuisance."""
        return rows - (rows[:, None] @ self.extra.mT @ self.extra)[:, 0]

    def matrices(self, orders: Array) -> Array:
        """``(batch, n, rank)``, each with its rows in an order."""
        scores = self.scores.take(orders, axis=0)
        if not self.extra.size:
            return scores
        extra = np.take_along_axis(self.extra, orders[:, None], axis=2)
        return self._whitened(scores - extra.mT @ (extra @ scores))

    def dot(self, weights: Array) -> Array:
        return self.cleaned(self._whitened(weights[:, None])[:, 0] @ self.scores.T)

    def tdot(self, rows: Array) -> Array:
        return self._whitened((self.cleaned(rows) @ self.scores)[:, None])[:, 0]


class Linear(Permuted):
    """The single pass, from products of whitened principal scores."""

    def __init__(self, problem: Problem, prepared: Prepared, nuisance: Array) -> None:
        super().__init__(prepared, nuisance)
        n, self.shrinkage, self.name = len(nuisance), prepared.shrinkage, name_of(problem, prepared, True)
        whites = map(Whitener, self.sides, self.shrinkage)
        scores = [np.ascontiguousarray(w.principal.scores() * w.gains / n**0.5) for w in whites]
        self.small, self.large = scores[self.still], scores[1 - self.still]
        self.iterate = any(self.shrinkage) and self.small.shape[1] > 2 * STEPS
        width = nuisance.shape[1] + (4 if self.iterate else self.small.shape[1])
        self.batch = int(np.clip(BATCH_NUMBERS // (n * width), 16 if self.iterate else 1, 64))
        self.work = float(self.batch * self.large.size * self.small.shape[1])

    def __call__(self, orders: Array, scores: bool) -> Outcome:
        onto, away = self._moves(orders)
        small = _Rewhitened(self.small, self.shrinkage[self.still], extra := added(self.nuisance, onto))
        outcome = self._solve(small, onto, away, scores)
        if not extra.any():
            return outcome
        unmoved = np.tile(np.arange(orders.shape[1]), (len(orders), 1))
        return replace(outcome, rival=self._solve(small, unmoved, unmoved, scores))

    def _solve(self, small: _Rewhitened, onto: Array, away: Array, scores: bool) -> Outcome:
        def answer(moved: Array) -> Array:
            return _taken(moved @ self.large @ self.large.T, onto)

        if self.iterate:
            squares, weights = leading_pairs(
                lambda w: small.tdot(answer(_taken(small.dot(w), away))), len(onto), self.small.shape[1]
            )
            values, moved = np.sqrt(squares.clip(0)), _taken(small.dot(weights), away)
        else:
            values, moved = self._decomposed(small.matrices(away), scores)
        return Outcome(values, self._partners(small.cleaned(answer(moved)), moved) if scores else None)

    def _decomposed(self, small: Array, scores: bool) -> Both:
        """The statistic, and the best score, of ``(batch, n, rank)`` scores on the other view's rows."""
        cross = small.mT @ self.large
        products = cross @ cross.mT
        values = (
            np.sqrt(np.linalg.eigvalsh(products)[:, -1].clip(0)) if any(self.shrinkage) else _wilks(products)
        )
        return values, (small @ np.linalg.eigh(products)[1][..., -1:])[..., 0] if scores else np.zeros(0)


class Rotated(Linear):
    """Plain CCA of independent samples, where a permutation may become a rotation of the residuals.

    Reflections in the bisectors of the nuisance and its permutation carry permuted residuals back among the
    residuals, as for Theil's BLUS but with no row dropped (Winkler et al. 2020). That needs no rival and
    costs no degrees of freedom, but is exact only if a view is normal: it rejects too often on wide data, on
    families, and if both views have outliers.
    """

    @staticmethod
    def suits(prepared: Prepared) -> bool:
        def kurtosis(side: Principal) -> float:
            distances = (side.scores() ** 2 / side.variances).sum(axis=1)
            return (distances**2).mean() / (side.rank * (side.rank + 2))

        return not any(prepared.shrinkage) and min(map(kurtosis, (prepared.x, prepared.y))) < HEAVY_TAILS

    def __call__(self, orders: Array, scores: bool) -> Outcome:
        onto, away = self._moves(orders)
        left, cosines, right = np.linalg.svd((permuted := self.nuisance[away]).mT @ self.nuisance)
        mirrors = (permuted @ left + self.nuisance @ right.mT) / np.sqrt(1 + cosines)[:, None]

        def reflected(columns: Array) -> Array:
            return columns - mirrors @ (mirrors.mT @ columns)

        values, moved = self._decomposed(reflected(self.small.take(away, axis=0)), scores)
        if not scores:
            return Outcome(values)
        answer = reflected((moved @ self.large @ self.large.T)[..., None])[..., 0]
        return Outcome(values, self._partners(_taken(answer, onto), moved))
