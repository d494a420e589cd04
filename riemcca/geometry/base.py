"""What a kind of space has to provide.

A geometry handles a field: ``F`` copies of one space, seen in ``N`` samples. It keeps points in a packing of
its own, of shape ``(F, entries, N)``. A frame, one for each factor, holds a mean and an orthonormal basis
there, and coordinates in it have shape ``(F, dim, N)``.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

Array = np.ndarray
Measure = Callable[[Array, Array], tuple[Array, Array, Callable[[Array], Array]]]

# Departures from symmetry, orthogonality or unit length up to this relative size are repaired.
REPAIRABLE = 1e-3
# The mean is found when the average of the log coordinates is shorter than this.
MEAN_TOLERANCE = 1e-9
# A smaller spread, in radians or their like, is no motion. Motion files jitter by 1e-6 degrees.
JITTER = 1e-7


class BadPoint(ValueError):
    """A point that is not on its space. The chart that catches this adds the name of the view."""

    def __init__(self, sample: int, factor: int, problem: str) -> None:
        super().__init__(sample, factor, problem)
        self.sample, self.factor, self.problem = sample, factor, problem


def numbered(function: Callable[..., Any], readers: Sequence[Any], *arguments: Sequence[Any]) -> list[Any]:
    """Map over the readers of a view's parts, numbering a bad point's factor within the whole view."""
    results, first = [], 0
    for reader, *values in zip(readers, *arguments, strict=True):
        try:
            results.append(function(reader, *values))
        except BadPoint as error:
            raise BadPoint(error.sample, first + error.factor, error.problem) from None
        first += len(reader.weights)
    return results


def refuse(bad: Array, problem: str, sizes: Array | None = None) -> None:
    """Raise for the first point that ``bad[sample, factor]`` marks; ``problem`` may format its size."""
    if bad.any():
        sample, factor = map(int, np.unravel_index(bad.argmax(), bad.shape))
        problem = problem if sizes is None else problem.format(sizes[sample, factor])
        others = f" {bad.sum() - 1:,} more are like it." if bad.sum() > 1 else ""
        raise BadPoint(sample, factor, problem + others)


def refuse_gaps(raw: Array) -> None:
    if not np.isfinite(raw.sum(dtype=float)):
        refuse(
            ~np.isfinite(raw).reshape(*raw.shape[:2], -1).all(axis=2),
            "is NaN or infinite. Drop that sample or factor; missing='median' fills gaps in a table.",
        )


def epsilon(raw: Array) -> float:
    return float(np.finfo(raw.dtype if raw.dtype.kind == "f" else float).eps)


def scatter(errors: Array) -> Array:
    """A bound, ``(F, 1)``, on the rounding that a constraint's errors, ``(N, F, ...)``, betray."""
    variances = errors.reshape(*errors.shape[:2], -1).var(axis=0)
    return 5 * np.sqrt(variances.mean(axis=1, keepdims=True))


def largest(matrices: Array) -> Array:
    return np.abs(matrices).max(axis=(-2, -1))


def samples_last(array: Array) -> Array:
    """``(N, F, ...)`` as a new ``(F, entries, N)``."""
    return np.array(array.reshape(*array.shape[:2], -1).transpose(1, 2, 0), dtype=float, order="C")


class Need(IntEnum):
    """How much of the primitive to compute; each level includes those before it."""

    SCALARS = 0
    PULL = 1
    JACOBIAN = 2


class Primitive(NamedTuple):
    """``ψ(z) = ½ d²(Exp z, x)`` at ``z = t w``, for each sample's ``x`` and ``t``, with gradient ``G``."""

    scalars: Array  # (3, N): ψ, c = G·w and h = dc/dt, each a weighted sum over the factors.
    pull: Array  # (F, dim): the sum over samples of t G, which is the gradient of Σψ in w.
    jacobian: Array  # (F, dim, N): G + t Hw, the gradient of c in w.


def empty_jacobian(w: Array, times: Array, need: Need) -> Array:
    return np.empty((*w.shape, len(times)) if need == Need.JACOBIAN else (0, 0, 0))


class Geometry(ABC):
    # The length of a unit of the geometry's own coordinates under the space's metric.
    unit = 1.0
    flat = False
    many_means = False  # Whether descent to the mean is likely to stop at another local minimum.

    @abstractmethod
    def check(self, raw: Array) -> Array:
        """From ``(N, F, ...)`` as the user spelt it to points as geomstats writes them, or `BadPoint`."""

    def spell(self, points: Array) -> Array:
        """The reverse of `check`."""
        return points

    def nearest(self, raw: Array) -> Array:
        """Project arbitrary numbers onto the space, in the user's spelling."""
        return raw

    def read(self, raw: Array) -> tuple[Array, Any]:
        """Check and pack. The second result is a by-product that helps `centre` to start."""
        return samples_last(self.check(raw)), None

    @abstractmethod
    def unpack(self, points: Array) -> Array:
        """Packed points as geomstats writes them, ``(N, F, ...)``."""

    @abstractmethod
    def centre(self, points: Array, hint: Any) -> tuple[Array, Array]:
        """The frame at the intrinsic mean, and the coordinates in it."""

    def frame_at(self, point: Array, near: Array) -> Array:
        """A frame at one packed point for each factor, for the same data as the frame ``near``."""
        return self.centre(point, None)[0]

    @abstractmethod
    def log(self, points: Array, frame: Array) -> Array: ...

    @abstractmethod
    def exp(self, z: Array, frame: Array) -> Array: ...

    @abstractmethod
    def tangent(self, z: Array, frame: Array) -> Array:
        """Coordinates as geomstats' tangent vectors at the mean, ``(N, F, ...)``."""

    @abstractmethod
    def primitive(
        self, points: Array, frame: Array, w: Array, times: Array, weights: Array, need: Need
    ) -> Primitive: ...

    @abstractmethod
    def origin(self, frame: Array) -> Array:
        """The frame in which `along` and `deflate` give their points."""

    def settle(self, points: Array, frame: Array) -> tuple[Array, Array]:
        """The same points and frame, in whatever form the primitive is best computed from. May overwrite."""
        return points, frame

    def along(self, frame: Array, w: Array, times: Array) -> Array:
        """The points ``Exp(t w)``."""
        return self.exp(w[..., None] * times, self.origin(frame))

    @abstractmethod
    def deflate(self, points: Array, frame: Array, w: Array, times: Array) -> Array:
        """Take ``Exp(t w)`` out of each point (Chung 2024, Eq. 26)."""

    def align(self, frame: Array, other: Array) -> Array:
        """A frame at the same mean whose axes correspond to ``other``'s. On a group they already do."""
        return frame

    def resolution(self, some: Array) -> Array | float:
        """The spread of a coordinate, ``(F, dim)`` or less, that may be rounding in input like ``some``."""
        return max(JITTER, 10 * epsilon(some))


def newton_mean(
    frame: Array,
    measure: Measure,
    move: Callable[[Array, Array], Array],
    rounding: float = 0.0,
) -> Array:
    """Move each factor's frame to its mean by Newton's method, halving steps that raise the variance.

    ``measure(frame, active)`` gives the variances, the mean log coordinates and a function from a mask of
    factors to their Newton steps. A gradient that stops shrinking below ``rounding`` is accepted.
    """
    active = np.ones(len(frame), bool)
    lowest, previous = np.full((2, len(frame)), np.inf)
    step: Any = 0.0
    for _ in range(500):
        variance, gradient, newton = measure(frame, active)
        size = np.sqrt(np.einsum("fd,fd->f", gradient, gradient))
        active &= ~(size < np.where(size > 0.5 * previous, max(rounding, MEAN_TOLERANCE), MEAN_TOLERANCE))
        if not active.any():
            return frame
        if not np.isfinite(size).all():
            break
        better = active & ((variance < lowest * (1 + 1e-9)) | (size < rounding))
        lowest, previous = np.where(better, variance, lowest), np.where(better, size, previous)
        step = np.zeros_like(gradient) + 0.5 * step
        step[better] = newton(better)
        frame[active] = move(frame[active], np.where(better[:, None], step, -step)[active])
    raise BadPoint(
        -1,
        int(np.argmax(np.where(active, np.nan_to_num(size, nan=np.inf), 0))),
        "is spread too widely, or is too ill-conditioned, for its mean to be computed. Look for outliers; "
        "riemcca.regularize(C, shrinkage=0.01) tames covariance matrices.",
    )


def hessians(excess: Array) -> Array:
    """From the lower triangles of the matrices less I."""
    index = np.arange(int((2 * excess.shape[1]) ** 0.5))
    high, low = np.maximum.outer(index, index), np.minimum.outer(index, index)
    return excess[:, high * (high + 1) // 2 + low] + np.eye(len(index))


def solve_packed(excess: Array, gradient: Array) -> Array:
    return np.linalg.solve(hessians(excess), gradient[..., None])[..., 0]
