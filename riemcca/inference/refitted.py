"""Any method under one rearrangement at a time, by solving again."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..geometry.view import View
from ..solvers.base import Array
from ..solvers.principal import Principal
from ..solvers.problem import Prepared, Problem
from .linear import Linear
from .refit import normalised, span, without
from .statistics import Outcome, Permuted, added, is_linear, name_of, refit_work


class Refitted(Permuted):
    """Each permutation shares the means and the principal axes."""

    batch = 1

    def __init__(self, problem: Problem, prepared: Prepared, nuisance: Array) -> None:
        super().__init__(prepared, nuisance)
        self.problem, self.prepared = problem, prepared
        self.name, self.work = name_of(problem, prepared, False), refit_work(prepared.x.view, prepared.y.view)

    def __call__(self, orders: Array, scores: bool) -> Outcome:
        (onto,), (away,) = self._moves(orders)
        still, (extra,) = self.sides[self.still], added(self.nuisance, onto[None]).mT
        if not extra.any():
            return self._solve(still, onto, away, extra)
        still, unmoved = (
            Principal.of(without(still.view, extra), still.root is not None),
            np.arange(len(onto)),
        )
        return replace(
            self._solve(still, onto, away, extra), rival=self._solve(still, unmoved, unmoved, extra)
        )

    def _solve(self, still: Principal, onto: Array, away: Array, extra: Array) -> Outcome:
        if not still.rank:
            return Outcome(np.zeros(1), (np.zeros((1, len(onto))),) * 2)
        other = self.sides[1 - self.still].permuted(onto)
        x, y = (other, still) if self.still else (still, other)
        (pair,) = self.problem.solve(replace(self.prepared, x=x, y=y))
        own, partner = (pair.y_scores, pair.x_scores) if self.still else (pair.x_scores, pair.y_scores)
        partners = self._partners((partner - extra @ (partner @ extra))[None], own[None, away])
        value = -pair.objective if self.problem.method.distances else pair.objective
        return Outcome(np.array([value]), partners, not pair.converged)


class Shifted:
    """Any method, on X's ``middle`` rows and a run of Y's, each whitened anew."""

    batch = 1

    def __init__(self, problem: Problem, views: tuple[View, View], nuisance: Array, middle: Array) -> None:
        self.problem, self.nuisance, self.middle = problem, nuisance, middle
        self.x, self.y = views[0].rows(middle), views[1]
        self.linear, self.work = is_linear(problem, views), refit_work(*views)
        self.name = name_of(problem, problem.prepare(self.x, self.y.rows(middle)), self.linear)

    def __call__(self, orders: Array, scores: bool) -> Outcome:
        nuisance = span(len(self.middle), self.nuisance[self.middle], self.nuisance[orders[0]])
        x = without(self.x, nuisance)
        outcome = self._solve(x, orders[0], nuisance, scores)
        rival = self._solve(x, self.middle, nuisance, scores) if nuisance.size else None
        return replace(outcome, rival=rival)

    def _solve(self, x: View, rows: Array, nuisance: Array, scores: bool) -> Outcome:
        prepared, n = self.problem.prepare(x, without(self.y.rows(rows), nuisance)), len(rows)
        statistic = (Linear if self.linear else Refitted)(self.problem, prepared, np.zeros((n, 0)))
        outcome = statistic(np.arange(n)[None], scores)
        if outcome.partners is None:
            return outcome
        padded = np.zeros((2, 1, self.y.n_samples))
        padded[0, 0, self.middle], padded[1, 0, rows] = (normalised(p[0]) for p in outcome.partners)
        return replace(outcome, partners=(padded[0], padded[1]))
