"""Objectives that depend on directions and scores only through a few second moments."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import autograd
import numpy as np

from .base import Array


def derivatives(function: Callable[[Any], Any], moments: Array) -> tuple[Array, Array]:
    """The gradient and Hessian of a function that broadcasts over columns of moments, by autograd."""
    # With a copy of the moments in each column, one pass back gives the whole Hessian.
    size = len(moments)
    backward, first = autograd.make_vjp(autograd.elementwise_grad(function))(np.outer(moments, np.ones(size)))
    return first[:, 0], backward(np.eye(size))


class Moments:
    """``function(q)`` at ``x``, where ``q[k] = ½ xᵀ A[k] x``; ``forms(d)`` stacks each ``A[k] d``."""

    def __init__(self, function: Callable[[Any], Any], forms: Callable[[Array], Array], x: Array) -> None:
        self.function, self.forms, self.rows = function, forms, forms(x)
        self.moments = self.rows @ x / 2
        self.value = float(function(self.moments))

    @cached_property
    def _derivatives(self) -> tuple[Array, Array]:
        return derivatives(self.function, self.moments)

    @property
    def gradient(self) -> Array:
        return self._derivatives[0] @ self.rows

    def hessian(self, d: Array) -> Array:
        first, second = self._derivatives
        return first @ self.forms(d) + (second @ (self.rows @ d)) @ self.rows
