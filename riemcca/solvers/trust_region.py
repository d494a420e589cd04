"""Pymanopt's trust regions on a product of spheres, held in one array.

Problems give a cheap model of their Hessian. What the model leaves out is learnt from the steps taken, and
measured by differences if that proves too slow.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Generic, Self, TypeVar

import numpy as np
import pymanopt
from pymanopt.manifolds.manifold import Manifold
from pymanopt.optimizers import TrustRegions

from .base import Array, Settings

# Steps whose secants are remembered, and steps after which differences take over from them.
MEMORY = 6
PATIENCE = 25


class Point(ABC):
    """A problem at one point. Derivatives are those of the surrounding flat space."""

    x: Array
    cost: float
    gradient: Array

    @abstractmethod
    def move(self, x: Array) -> Self:
        """The same problem at another point."""

    @abstractmethod
    def hessian(self, d: Array) -> Array:
        """The model's Hessian times ``d``."""

    @property
    def objective(self) -> float:
        """What the history shows."""
        return self.cost


P = TypeVar("P", bound=Point)


class Spheres(Manifold):
    """Each slice is a unit vector."""

    def __init__(self, size: int, spheres: list[slice]) -> None:
        super().__init__("Spheres", size - len(spheres))
        self.spheres = spheres

    def inner_product(self, point: Array, tangent_vector_a: Array, tangent_vector_b: Array) -> float:
        return tangent_vector_a @ tangent_vector_b

    def norm(self, point: Array, tangent_vector: Array) -> float:
        return np.sqrt(tangent_vector @ tangent_vector)

    def projection(self, point: Array, vector: Array) -> Array:
        vector = vector.copy()
        for part in self.spheres:
            vector[part] -= (point[part] @ vector[part]) * point[part]
        return vector

    to_tangent_space = projection

    def retraction(self, point: Array, tangent_vector: Array) -> Array:
        moved = point + tangent_vector
        for part in self.spheres:
            moved[part] /= np.linalg.norm(moved[part])
        return moved

    def euclidean_to_riemannian_hessian(
        self, point: Array, euclidean_gradient: Array, euclidean_hessian: Array, tangent_vector: Array
    ) -> Array:
        product = self.projection(point, euclidean_hessian)
        for part in self.spheres:
            product[part] -= (point[part] @ euclidean_gradient[part]) * tangent_vector[part]
        return product

    def zero_vector(self, point: Array) -> Array:
        return np.zeros_like(point)

    def random_point(self) -> Array:
        raise NotImplementedError("Fits repeat exactly, so every run is given its start.")

    def random_tangent_vector(self, point: Array) -> Array:
        raise NotImplementedError("Fits repeat exactly, so every run is given its start.")


class _Optimizer(TrustRegions):
    """Pymanopt has no callback, but it calls this method once an iteration."""

    def __init__(self, done: Callable[[], bool], accuracy: Callable[[], float]) -> None:
        # Changes of the cost below about 1e-11 may be rounding, and never count against a step.
        super().__init__(kappa=accuracy(), theta=0.0, rho_regularization=1e5, verbosity=0)
        self.done, self.accuracy = done, accuracy

    def _check_stopping_criterion(self, **_: Any) -> str | None:
        self.kappa = self.accuracy()
        return "done" if self.done() else None


class Descent(Generic[P]):
    """Minimises one problem, or a run of related ones that share the budget and the learnt curvature."""

    def __init__(self, start: P, spheres: list[slice], settings: Settings) -> None:
        self.manifold, self.settings = Spheres(len(start.x), spheres), settings
        self.n_iter, self.history = 0, [start.objective]
        self._secants: list[tuple[Array, Array]] = []
        self._corrections: list[tuple[Array, float]] = []
        self._trial: P | None = None
        self.restart(start)

    def restart(self, point: P) -> None:
        self.point = point
        self._gradient = self.manifold.projection(point.x, point.gradient)
        self.error = float(np.linalg.norm(self._gradient))

    @property
    def exhausted(self) -> bool:
        return self.n_iter >= self.settings.max_iter or not np.isfinite(self.error)

    def run(self, tolerance: float) -> bool:
        """Whether the tolerance was reached."""

        def done() -> bool:
            self.n_iter += 1
            self.settings.tick()
            self.history.append(self.point.objective)
            rejected, self._trial = self._trial, None
            if rejected is not None:
                self._secants, self._corrections = [], []
                # Even a tiny step fails where the objective jumps, at a sample's cut locus.
                if np.linalg.norm(rejected.x - self.point.x) < 1e-5 * min(self.error, 1):
                    return True
            return self.error <= tolerance or self.exhausted

        if self.error > tolerance and not self.exhausted and self.manifold.dim:
            wrap = pymanopt.function.numpy(self.manifold)
            problem = pymanopt.Problem(
                self.manifold,
                wrap(lambda x: self._cost(x)),
                riemannian_gradient=wrap(lambda x: self._accept(x)),
                riemannian_hessian=wrap(lambda x, d: self._hessian(x, d)),
            )
            limits = {"maxinner": min(self.manifold.dim, 100), "mininner": 0, "Delta_bar": 1.0}
            with np.errstate(all="ignore"):  # A trial step that overflows is rejected.
                _Optimizer(done, self._accuracy).run(
                    problem, initial_point=self.point.x, Delta0=0.3, **limits
                )
        return self.error <= tolerance

    def _accuracy(self) -> float:
        """The share of the gradient that a step may leave: about the model's error, or what is needed."""
        return min(0.5, max(0.02, 0.3 * self.settings.tol / (self.error or 1)))

    def _cost(self, x: Array) -> float:
        if x is self.point.x:
            return self.point.cost
        self._trial = self.point.move(x)
        return self._trial.cost if np.isfinite(self._trial.cost) else np.inf

    def _accept(self, x: Array) -> Array:
        if self._trial is not None:
            step = x - self.point.x
            secant = step, self._trial.gradient - self.point.gradient - self._trial.hessian(step)
            self.restart(self._trial)
            self._trial = None
            self._learn(secant)
        return self._gradient

    def _learn(self, secant: tuple[Array, Array]) -> None:
        """Symmetric rank-one updates from zero, over the latest steps (Dennis, Gay and Welsch 1981)."""
        self._secants, self._corrections = [*self._secants[1 - MEMORY :], secant], []
        for step, change in self._secants:
            residual = self.manifold.projection(self.point.x, change - self._correction(step))
            overlap = residual @ step
            if overlap**2 > 1e-4 * (residual @ residual) * (step @ step):
                self._corrections.append((residual, 1 / overlap))

    def _correction(self, d: Array) -> Array:
        return sum((weight * (vector @ d) * vector for vector, weight in self._corrections), np.zeros_like(d))

    def _hessian(self, x: Array, d: Array) -> Array:
        if self.n_iter < PATIENCE or not d.any():
            product = self.point.hessian(d) + self._correction(d)
        else:
            size = 1e-5 / np.linalg.norm(d)
            product = (
                self.point.move(self.manifold.retraction(x, size * d)).gradient - self.point.gradient
            ) / size
        return self.manifold.euclidean_to_riemannian_hessian(x, self.point.gradient, product, d)
