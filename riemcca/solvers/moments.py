"""Objectives that depend on directions and scores only through a few second moments."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import autograd
import autograd.numpy as anp
import numpy as np

from .base import Array


class Moments:
    """``function(q)`` at a point ``x``, for quadratic forms ``q[k] = ½ xᵀ A[k] x``.

    ``forms(d)`` stacks the products ``A[k] d``. autograd differentiates ``function``, which must broadcast.
    """

    def __init__(self, function: Callable[[Any], Any], forms: Callable[[Array], Array], x: Array) -> None:
        self.function, self.forms, self.rows = function, forms, forms(x)
        self.moments = self.rows @ x / 2
        self.value = float(function(self.moments))

    @cached_property
    def _derivatives(self) -> tuple[Array, Array]:
        # With a copy of the moments in each column, one pass back gives the whole Hessian.
        size, slopes = len(self.moments), autograd.elementwise_grad(self.function)
        backward, first = autograd.make_vjp(slopes)(anp.outer(self.moments, np.ones(size)))
        return first[:, 0], backward(np.eye(size))

    @property
    def gradient(self) -> Array:
        return self._derivatives[0] @ self.rows

    def hessian(self, d: Array) -> Array:
        first, second = self._derivatives
        return first @ self.forms(d) + (second @ (self.rows @ d)) @ self.rows
