"""Cutting the samples into folds, and fitting with one left out."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Integral
from time import perf_counter
from typing import Any

import numpy as np
from scipy.ndimage import maximum_filter1d
from sklearn.model_selection import GroupKFold, KFold

from ..estimator import RiemannianCCA
from .refit import Both, Fit
from .samples import Array, codes, take


def _splits(cv: Any, n: int, groups: Array | None, shuffle: bool, seed: int) -> Any:
    if isinstance(cv, Integral):
        units, name = (n, "samples") if groups is None else (groups.max() + 1, "groups")
        if not 2 <= int(cv) <= units:
            raise ValueError(f"cv={cv}, but the number of folds must be from 2 to the {units} {name}.")
        cv = (KFold if groups is None else GroupKFold)(
            cv, shuffle=shuffle, random_state=seed if shuffle else None
        )
    if isinstance(cv, str) or not (hasattr(cv, "split") or np.iterable(cv)):
        raise ValueError(f"cv must be a number of folds, a splitter or (train, test) pairs, not {cv!r}.")
    return cv.split(np.zeros(n), groups=groups) if hasattr(cv, "split") else cv


def folds(cv: Any, n: int, groups: Any, gap: int | None, seed: int) -> list[Both]:
    """Training and test rows. A ``gap`` stops the shuffling, and keeps training that far from the test."""
    if gap is not None and (not isinstance(gap, Integral) or gap < 0):
        raise ValueError(f"gap must be None or a whole number of samples from 0, not {gap!r}.")
    rows = np.arange(n)
    found: list[Both] = []
    for train, test in _splits(
        cv, n, None if groups is None else codes(groups, "groups", n), gap is None, seed
    ):
        train, test = rows[train], rows[test]
        train = train[~maximum_filter1d(np.isin(rows, test), 2 * (gap or 0) + 1, mode="constant")[train]]
        if min(len(train), len(test)) < 3:
            raise ValueError(
                f"Fold {len(found) + 1} trains on {len(train)} samples and tests on {len(test)}, but a "
                "correlation needs at least 3. Use fewer folds, or a smaller gap."
            )
        found.append((train, test))
    if not found:
        raise ValueError("cv holds no folds. Give a number, a splitter or (train, test) pairs.")
    return found


@dataclass(frozen=True)
class Fold:
    """A fit to the training rows, and what it makes of the test rows."""

    fit: Fit
    seconds: float
    scores: Both
    design: Array | None
    n_unseen: int

    @classmethod
    def of(cls, model: RiemannianCCA, data: tuple[Any, Any, Any], train: Array, test: Array) -> Fold:
        """``data`` is X, Y and the confounds."""
        training, start = [take(part, train) for part in data], perf_counter()
        try:
            fit = Fit.of(model, *training)
        except ValueError as error:
            raise ValueError(f"In a fold with {len(train)} training samples: {error}") from None
        state, seconds = fit.state, perf_counter() - start
        *views, confounds = (take(part, test) for part in data)
        (x, y), design = state.views(views, confounds, lenient=True)
        n_unseen = 0 if state.design is None else state.design.unseen(confounds, len(test))
        return cls(fit, seconds, (state.scores(0, x), state.scores(1, y)), design, n_unseen)
