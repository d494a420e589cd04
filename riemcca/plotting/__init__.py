"""Pictures of fits and their tests. Each function takes an optional ``ax`` and returns it."""

from .factors import edges, weights
from .fits import convergence, methods, null, scores
from .images import slices
from .samples import distances
from .tensors import ellipsoids

__all__ = [
    "convergence",
    "distances",
    "edges",
    "ellipsoids",
    "methods",
    "null",
    "scores",
    "slices",
    "weights",
]
