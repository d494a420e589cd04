"""The strength of the first pair of two views, for a batch of rearrangements.

Residuals are not exchangeable: both views' avoid the same nuisance, and a rearranged view's avoid the
rearranged nuisance. So a rearrangement is compared with a rival, the data in their own order, after both the
nuisance and its rearrangement are regressed out for each (Guan 2023, arXiv:2309.05482).
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..geometry.view import View
from ..solvers.base import Array
from ..solvers.problem import Prepared, Problem
from .refit import Both


@dataclass(frozen=True)
class Outcome:
    """Larger ``values`` are stronger.

    ``partners``, each ``(batch, n)``, are Y's score on X's rows and X's on Y's. Without a ``rival`` of its
    own, each rearrangement is compared with the data as they are.
    """

    values: Array
    partners: Both | None = None
    n_unconverged: int = 0
    rival: Outcome | None = None


class Statistic(Protocol):
    name: str
    batch: int  # Rearrangements to take at once,
    work: float  # and the multiplications that this takes.

    def __call__(self, orders: Array, scores: bool) -> Outcome: ...


def is_linear(problem: Problem, views: tuple[View, View]) -> bool:
    """Whether the single pass alone gives the answer."""
    flat = views[0].flat and views[1].flat and not problem.method.distances
    return (flat or not problem.method.exact) and not any(problem.sparsity)


def refit_work(x: View, y: View) -> float:
    """Multiplications outside Python's lock: small refits would only queue for it on threads."""
    return 40.0 * (x.size + y.size)


def added(nuisance: Array, orders: Array) -> Array:
    """Orthonormal or zero rows, ``(batch, r, n)``, for what each order adds to the nuisance's span."""
    moved = nuisance[orders].mT
    moved = moved - moved @ nuisance @ nuisance.T
    squares, axes = np.linalg.eigh(moved @ moved.mT)
    return (axes / np.sqrt(np.where(squares > 1e-10, squares, np.inf))[:, None]).mT @ moved


def name_of(problem: Problem, prepared: Prepared, linear: bool) -> str:
    if problem.method.distances:
        return "negated sum of squared distances"
    if any(prepared.shrinkage):
        return "shrunk correlation"
    return "negated log of Wilks' lambda" if linear else "correlation"


class Permuted:
    """The view of lower rank is the ``still`` one: it keeps its order, and loses the added nuisance."""

    def __init__(self, prepared: Prepared, nuisance: Array) -> None:
        self.sides, self.nuisance = (prepared.x, prepared.y), nuisance
        self.still = int(prepared.y.rank <= prepared.x.rank)

    def _moves(self, orders: Array) -> Both:
        """The other view's order, and its inverse, which together pair X with ``Y[order]``."""
        inverses = np.empty_like(orders)
        np.put_along_axis(inverses, orders, np.arange(orders.shape[1]), axis=1)
        return (inverses, orders) if self.still else (orders, inverses)

    def _partners(self, for_still: Array, for_other: Array) -> Both:
        return (for_other, for_still) if self.still else (for_still, for_other)
