"""The strength of the first pair of two views, for a batch of rearrangements of Y."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from ..geometry.view import View
from ..solvers.base import Array
from ..solvers.principal import Whitener
from ..solvers.problem import Prepared, Problem
from .lanczos import STEPS, leading_pairs
from .refit import Both, normalised
from .shuffles import Shuffle

# Numbers in the largest array of a batch: few enough to stay in the cache.
BATCH_NUMBERS = 2**18


@dataclass(frozen=True)
class Outcome:
    """Larger ``values`` are stronger. ``partners`` holds Y's score on X's rows and X's on Y's, ``(batch, "
    "n)``."""

    values: Array
    partners: Both | None = None
    n_unconverged: int = 0


class Statistic(Protocol):
    name: str
    batch: int  # Rearrangements to take at once,
    work: float  # and the multiplications that this takes.

    def __call__(self, orders: Array, scores: bool) -> Outcome: ...


def is_linear(problem: Problem, views: tuple[View, View]) -> bool:
    """Whether the single pass alone gives the answer."""
    flat = views[0].flat and views[1].flat and not problem.method.distances
    return (flat or not problem.method.exact) and not any(problem.sparsity)


def _name(problem: Problem, prepared: Prepared, linear: bool) -> str:
    if problem.method.distances:
        return "minus the sum of squared distances"
    if any(prepared.shrinkage):
        return "shrunk correlation"
    return "minus log Wilks' lambda" if linear else "correlation"


def _wilks(products: Array) -> Array:
    """``-Σ log(1 - r²)`` from matrices whose eigenvalues are the ``r²``, finite even where one is 1."""
    return -np.linalg.slogdet((1 + 1e-13) * np.eye(products.shape[-1]) - products)[1]


def _whitened(prepared: Prepared) -> list[Array]:
    """Principal scores whose products between the views are the shrunk correlations."""
    sides = zip((prepared.x, prepared.y), prepared.shrinkage, strict=True)
    return [side.scores() * (Whitener(side, alpha).gains / side.view.n_samples**0.5) for side, alpha in sides]


class Linear:
    """The single pass, from products of whitened scores. Only the view of lower rank is moved."""

    def __init__(self, problem: Problem, prepared: Prepared, nuisance: Array) -> None:
        x, y = _whitened(prepared)
        self.name, self.nuisance, self.shrunk = (
            _name(problem, prepared, True),
            nuisance,
            any(prepared.shrinkage),
        )
        self.y_moves = y.shape[1] <= x.shape[1]
        self.small, self.large = map(np.ascontiguousarray, (y, x) if self.y_moves else (x, y))
        self.iterate = self.shrunk and self.small.shape[1] > 2 * STEPS
        width = nuisance.shape[1] + (4 if self.iterate else self.small.shape[1])
        self.batch = int(np.clip(BATCH_NUMBERS // (len(x) * width), 16 if self.iterate else 1, 64))
        self.work = float(self.batch * self.large.size * self.small.shape[1])

    def __call__(self, orders: Array, scores: bool) -> Outcome:
        shuffle, small, large = Shuffle(orders, self.nuisance), self.small, self.large
        there, back = (shuffle.forward, shuffle.backward)[:: 1 if self.y_moves else -1]

        def partners(weights: Array) -> Both:
            moved = there((weights @ small.T)[..., None])[..., 0]
            return moved, back((moved @ large @ large.T)[..., None])[..., 0]

        if self.iterate:
            squares, weights = leading_pairs(lambda w: partners(w)[1] @ small, len(orders), small.shape[1])
            values = np.sqrt(squares)
        else:
            cross = there(small).mT @ large
            products = cross @ cross.mT
            values = np.sqrt(np.linalg.eigvalsh(products)[:, -1]) if self.shrunk else _wilks(products)
            if not scores:
                return Outcome(values)
            weights = np.linalg.eigh(products)[1][..., -1]
        if not scores:
            return Outcome(values)
        moved, answer = partners(weights)
        return Outcome(values, (moved, answer) if self.y_moves else (answer, moved))


class Refitted:
    """Any method, solved again for each permutation from the shared means and principal axes."""

    batch = 1

    def __init__(self, problem: Problem, prepared: Prepared, nuisance: Array) -> None:
        self.problem, self.prepared, self.nuisance = problem, prepared, nuisance
        self.name, self.work = _name(problem, prepared, False), refit_work(prepared.x.view, prepared.y.view)

    def __call__(self, orders: Array, scores: bool) -> Outcome:
        shuffle, y = Shuffle(orders, self.nuisance), self.prepared.y.permuted(orders[0])
        if (mirrors := shuffle.mirrors[0]).size:
            basis = None if y.basis is None else y.basis - mirrors @ (mirrors.T @ y.basis)
            y = replace(y, view=y.view.minus(y.view.tdot(mirrors), mirrors), basis=basis)
        (pair,) = self.problem.solve(replace(self.prepared, y=y))
        partners = pair.y_scores[None], shuffle.backward(pair.x_scores[:, None])[..., 0]
        value = -pair.objective if self.problem.method.distances else pair.objective
        return Outcome(np.array([value]), partners if scores else None, not pair.converged)


class Shifted:
    """Any method, on X's ``middle`` rows and a run of Y's, each whitened anew."""

    batch = 1

    def __init__(self, problem: Problem, views: tuple[View, View], middle: Array) -> None:
        self.problem, self.middle, self.x, self.y = problem, middle, views[0].rows(middle), views[1]
        self.linear, self.work = is_linear(problem, views), refit_work(*views)
        self.name = _name(problem, problem.prepare(self.x, self.y.rows(middle)), self.linear)

    def __call__(self, orders: Array, scores: bool) -> Outcome:
        prepared, n = self.problem.prepare(self.x, self.y.rows(orders[0])), len(self.middle)
        statistic = (Linear if self.linear else Refitted)(self.problem, prepared, np.zeros((n, 0)))
        outcome = statistic(np.arange(n)[None], scores)
        if outcome.partners is None:
            return outcome
        padded = np.zeros((2, 1, self.y.n_samples))
        padded[0, 0, self.middle], padded[1, 0, orders[0]] = (normalised(p[0]) for p in outcome.partners)
        return replace(outcome, partners=(padded[0], padded[1]))


def refit_work(x: View, y: View) -> float:
    """Multiplications outside Python's lock: small refits would only queue for it on threads."""
    return 40.0 * (x.size + y.size)
