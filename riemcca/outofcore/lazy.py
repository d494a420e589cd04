"""What the two kinds of out-of-core view share: not reading the data for what is already known."""

from __future__ import annotations

from abc import ABC, abstractmethod

import numpy as np

from ..geometry.base import Array
from ..geometry.view import View


class LazyView(View, ABC):
    resident = False
    _expected: tuple[Array, ...] = ()
    _known: tuple[Array, Array] | None = None  # Columns S, and Z.T @ S.

    @abstractmethod
    def _read_tdot(self, scores: Array) -> Array: ...

    def expect(self, scores: Array) -> None:
        self._expected = (*self._expected[-2:], scores)

    def _wanted(self, *columns: Array) -> Array:
        columns, self._expected = (*columns, *self._expected), ()
        return np.column_stack([*columns, np.ones(self.n_samples)])

    def tdot(self, scores: Array) -> Array:
        if self._known is not None:
            columns, products = self._known
            sizes = np.maximum(np.linalg.norm(columns, axis=0), 1e-300)
            mixture = np.linalg.lstsq(columns / sizes, scores, rcond=1e-9)[0]
            error = np.linalg.norm(columns / sizes @ mixture - scores, axis=0)
            if (error <= 1e-11 * np.linalg.norm(scores, axis=0)).all():
                return products @ (mixture.T / sizes).T
        columns = self._wanted(scores)
        self._known = columns, self._read_tdot(columns)
        return (
            self._known[1][:, 0].copy() if scores.ndim == 1 else self._known[1][:, : scores.shape[1]].copy()
        )
