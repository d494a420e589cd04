"""One view's unknowns and constraints in Eq. 4 of Kim et al. (2014).

The unknowns are a whitened direction ``a`` on a sphere, with ``w = K a``, and the samples' scores: times that
grow with the length of ``w`` as linear scores would. On flat data every constraint is then linear.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..geometry.projection import project
from .base import Array, unit
from .principal import Whitener
from .times import Times


@dataclass(frozen=True)
class Projected:
    """A direction and its exact scores, both divided by their shrunk standard deviation."""

    a: Array
    w: Array
    scores: Array
    deviation: float

    @classmethod
    def at(cls, white: Whitener, a: Array) -> Projected:
        w = white.forward(a)
        scores = project(white.view, unit(w)).times * np.linalg.norm(w)
        deviation = white.variance(w, scores) ** 0.5
        return cls(a, w / deviation, scores / deviation, deviation)


class Half:
    """What is fixed while a pair is sought. Its overlaps with earlier ones are ``on_w w + on_scores s``."""

    def __init__(self, white: Whitener, start: Projected, earlier: list[Projected]) -> None:
        self.white, self.view, n = white, white.view, white.view.n_samples
        self.weight = (1 - white.shrinkage) / n  # Of the centred scores' squares in the shrunk variance.
        self.size = n * start.scores.var() * start.deviation**2  # Their sum, which scales the penalty.
        self.on_w = white.ridge * np.reshape([pair.w for pair in earlier], (-1, self.view.dim))
        self.on_scores = self.weight * np.reshape([p.scores - p.scores.mean() for p in earlier], (-1, n))


@dataclass(frozen=True)
class Side:
    """A value of the unknowns. ``slopes`` are the constraints ``c``, zero at the projections."""

    half: Half
    a: Array
    w: Array
    scores: Array
    slopes: Array
    times: Times
    drift: float = 0.0  # How far the scores have moved since ``times`` was evaluated, relative to their size.

    @classmethod
    def at(cls, half: Half, a: Array, w: Array, scores: Array) -> Side:
        length = np.linalg.norm(w)
        found = half.view.evaluate(w / length, scores / length)
        return cls(half, a, w, scores, found.slope * length, Times(half.view, w / length, found))

    @property
    def overlaps(self) -> Array:
        return self.half.on_w @ self.w + self.half.on_scores @ self.scores

    @property
    def violation(self) -> float:
        return float(np.sqrt(self.slopes @ self.slopes / self.half.size + self.overlaps @ self.overlaps))

    def shifted(self, step: Array) -> Side:
        """With other scores, and the constraints to first order."""
        drift = self.drift + np.sqrt(step @ step / self.half.size)
        return replace(self, scores=self.scores + step, slopes=self.slopes + self.times.h * step, drift=drift)

    def pull_back(self, by_w: Array, by_scores: Array) -> Array:
        """A gradient in ``w`` and the scores as one in ``a``, when the scores follow the direction."""
        return self.half.white.backward(by_w + self.times.tdot(by_scores))
