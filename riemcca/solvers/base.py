"""What solvers are told, and what they return."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

Array = np.ndarray


@dataclass(frozen=True)
class Settings:
    n_components: int
    shrinkage: tuple[float, float] = (0.0, 0.0)
    tol: float = 1e-7
    max_iter: int = 500
    tick: Callable[[], object] = lambda: None  # Called once an iteration.


@dataclass(frozen=True)
class Pair:
    """One canonical pair. Its directions are unit vectors in the views' coordinates."""

    x_direction: Array
    y_direction: Array
    x_scores: Array
    y_scores: Array
    objective: float
    history: list[float] = field(default_factory=list)  # The objective from the start on.
    n_iter: int = 1
    converged: bool = True
    error: float = 0.0  # What the tolerance was compared with.


def unit(vectors: Array) -> Array:
    return vectors / np.linalg.norm(vectors, axis=0)


def orientation(scores: Array) -> float:
    """The sign that makes the score of largest size positive: a rule that no change of frame affects."""
    return 1.0 if scores.max() >= -scores.min() else -1.0


def covariance(t: Array, u: Array) -> Array:
    """Of two series, or of each pair of columns."""
    return np.einsum("i...,i...->...", t - t.mean(axis=0), u) / len(t)


def correlation(t: Array, u: Array) -> Array:
    """As `covariance`, and 0 where a series is constant."""
    t, u = t - t.mean(axis=0), u - u.mean(axis=0)
    tu, tt, uu = (np.einsum("i...,i...->...", a, b) for a, b in ((t, u), (t, t), (u, u)))
    size = np.sqrt(tt) * np.sqrt(uu)
    return np.clip(tu / np.where(size > 0, size, np.inf), -1, 1)
