"""A method with its options, applied to two centred views: the step that resampling repeats."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..geometry.view import View
from ..threads import both
from .base import Array, Pair, Settings, covariance, orientation
from .methods import Method
from .principal import Principal
from .sparsity import restricted, select


@dataclass(frozen=True)
class Prepared:
    """What a permutation of the samples leaves unchanged. ``scales`` standardised each view's factors."""

    x: Principal
    y: Principal
    shrinkage: tuple[float, float]
    scales: tuple[Array | None, Array | None]


@dataclass(frozen=True)
class Problem:
    method: Method
    n_components: int
    shrinkage: tuple[float | None, float | None]  # None stands for "auto".
    sparsity: tuple[float, float]
    tables: tuple[bool, bool]  # Whether each view is a plain table, whose units must not matter.
    tol: float
    max_iter: int
    tick: Callable[[], object] = lambda: None

    def prepare(self, x: View, y: View) -> Prepared:
        """Decompose both views, settle the shrinkage, and refuse what has no answer."""
        tables = [table and not self.method.distances for table in self.tables]
        views = [view.standardised() if table else view for view, table in zip((x, y), tables, strict=True)]
        scales = [
            view.standardising * (view.variances > 0) if table else None
            for view, table in zip((x, y), tables, strict=True)
        ]
        balance = [not self.method.distances and not alpha for alpha in self.shrinkage]
        sides = both(Principal.of, (x.size, y.size), views, balance)
        self._check_ranks(sides)
        if self.method.distances:
            return Prepared(sides[0], sides[1], (0.0, 0.0), (None, None))

        narrow, alphas = is_narrow(sides[0], sides[1]), []
        for k, alpha in enumerate(self.shrinkage):
            sides[k] = sides[k].orthonormal() if alpha is None and not narrow else sides[k]
            alphas.append(alpha if alpha is not None else 0.0 if narrow else sides[k].ledoit_wolf())
        _refuse_trivial(sides, alphas)
        return Prepared(sides[0], sides[1], (alphas[0], alphas[1]), (scales[0], scales[1]))

    def _check_ranks(self, sides: list[Principal]) -> None:
        for name, side in zip("XY", sides, strict=True):
            if not side.rank:
                after = ", once the confounds are removed" if side.view.lost > 1 else ""
                raise ValueError(
                    f"{name} is constant{after}: nothing can correlate with it. Check the input."
                )
            if side.rank < self.n_components:
                raise ValueError(
                    f"n_components={self.n_components}, but {name} has rank {side.rank} "
                    f"({side.view.n_samples} samples, {side.view.dim} coordinates). Use "
                    f"n_components={min(s.rank for s in sides)} or fewer."
                )

    def solve(self, prepared: Prepared) -> list[Pair]:
        """The pairs, in the views' own coordinates. Each correlation is at least 0, and of X's scores the
        largest in size is positive."""
        settings = Settings(self.n_components, prepared.shrinkage, self.tol, self.max_iter, self.tick)
        if any(self.sparsity):
            pairs = self._solve_sparse(prepared.x, prepared.y, settings)
        else:
            pairs = self.method.solve(prepared.x, prepared.y, settings)
        return [_finished(pair, prepared.scales) for pair in pairs]

    def _solve_sparse(self, x: Principal, y: Principal, settings: Settings) -> list[Pair]:
        views, distances = (x.view, y.view), self.method.distances
        counts = [
            max(1, round((1 - s) * len(v.factor_dims))) for s, v in zip(self.sparsity, views, strict=True)
        ]
        if distances and counts[0] != counts[1]:
            raise ValueError("ICCA keeps the same factors in both views, so give one sparsity for both.")
        kept = select(
            x, y, replace(settings, shrinkage=(1.0, 1.0)) if distances else settings, counts, distances
        )
        sides = restricted(x, kept[0]), restricted(y, kept[1])
        dropped = 0.0  # Eq. 20 still counts the distances in the factors that were dropped.
        if distances:
            dropped = sum(
                (v.squared_norms() - s.view.squared_norms()).mean() for v, s in zip(views, sides, strict=True)
            )

        def widened(direction: Array, k: int) -> Array:
            whole = np.zeros(views[k].dim)
            whole[kept[k].repeat(views[k].factor_dims)] = direction
            return whole

        return [
            replace(
                pair,
                x_direction=widened(pair.x_direction, 0),
                y_direction=widened(pair.y_direction, 1),
                objective=pair.objective + dropped,
                history=[value + dropped for value in pair.history],
            )
            for pair in self.method.solve(*sides, settings)
        ]


def is_narrow(x: Principal, y: Principal) -> bool:
    """Whether the samples are enough for a fit without shrinkage."""
    return x.rank + y.rank <= (x.view.n_samples - x.view.lost + 1) / 3


def _refuse_trivial(sides: list[Principal], shrinkage: list[float]) -> None:
    view, ranks = sides[0].view, [side.rank for side in sides]
    freedom = view.n_samples - view.lost
    full = any(not alpha and rank >= freedom for alpha, rank in zip(shrinkage, ranks, strict=True))
    if full or (not any(shrinkage) and sum(ranks) > freedom):
        raise ValueError(
            f"X has rank {ranks[0]} and Y has rank {ranks[1]}, with only {view.n_samples} samples ({freedom} "
            "degrees of freedom). Without shrinkage the correlation would be 1 for any data. Use "
            "shrinkage='auto', or more samples."
        )


def _finished(pair: Pair, scales: tuple[Array | None, Array | None]) -> Pair:
    t, s = pair.x_scores, pair.y_scores
    sign = orientation(t)
    signs = sign, sign if covariance(t, s) >= 0 else -sign
    v, u = (
        w if scale is None else w * scale
        for w, scale in zip((pair.x_direction, pair.y_direction), scales, strict=True)
    )
    a, b = signs[0] / np.linalg.norm(v), signs[1] / np.linalg.norm(u)
    return replace(pair, x_direction=a * v, y_direction=b * u, x_scores=a * t, y_scores=b * s)
