"""Out-of-fold scores, and the held-out correlation."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import as_array
from ..estimator import RiemannianCCA
from ..solvers.base import correlation
from .folds import Fold, folds
from .lags import lag_between
from .refit import Fit, converged, match, scores_of
from .runs import progress, running, seed_of
from .samples import Array


@dataclass(frozen=True, repr=False)
class HeldOut:
    """The result of `held_out`.

    Attributes
    ----------
    x_scores, y_scores : ndarray of shape (n_samples, n_components)
        Each from the fit that left the sample out, in units of that fit's training scores' standard
        deviation, with pairs and signs matched to the fit of all samples.
    rows, folds : ndarray of shape (n_samples,)
        The sample and the fold of each row of scores. ``rows`` is 0, 1, ... unless ``cv`` skips or repeats
        some.
    fold_correlations : ndarray of shape (n_folds, n_components)
        Of the test scores, with pairs in each fit's own order: the fit of all samples has seen the test rows,
        and an order taken from it would flatter the first pair.
    train_correlations : ndarray of shape (n_components,)
        Of the fit of all samples.
    n_unseen, n_unconverged : int
        Test samples with a level of a confound that training lacked, and folds whose fit stopped early.
    """

    x_scores: Array
    y_scores: Array
    rows: Array
    folds: Array
    fold_correlations: Array
    train_correlations: Array
    n_unseen: int
    n_unconverged: int

    @property
    def correlations(self) -> Array:
        """The held-out correlation of each pair: the mean over the folds."""
        return self.fold_correlations.mean(axis=0)

    def to_frame(self) -> pd.DataFrame:
        columns = {
            "train_correlation": self.train_correlations,
            "test_correlation": self.correlations,
            "test_correlation_std": self.fold_correlations.std(axis=0),
        }
        return pd.DataFrame(columns, pd.RangeIndex(1, len(self.correlations) + 1, name="pair"))

    def __repr__(self) -> str:
        notes = f"; {self.n_unconverged} did not converge" * bool(self.n_unconverged)
        notes += f"; {self.n_unseen} test samples had an unseen level of a confound" * bool(self.n_unseen)
        table = self.to_frame().reset_index().to_string(index=False, float_format="{:.3f}".format)
        return f"Cross-validation over {len(self.fold_correlations)} folds{notes}\n{table}"


def held_out(
    model: RiemannianCCA,
    X: Any,
    Y: Any,
    cv: Any = 5,
    confounds: Any = None,
    groups: Any = None,
    gap: int | None = None,
    random_state: Any = None,
    *,
    n_jobs: int | None = None,
    verbose: bool | None = None,
) -> HeldOut:
    """Score every sample by a fit that never saw it. Means, shrinkage and confounds are learnt in each fold.

    Parameters
    ----------
    cv : int, scikit-learn splitter, or (train, test) pairs
    groups : array of shape (n_samples,), optional
        A group is never split between training and test.
    gap : int, optional
        For time series: folds are runs of samples, and this many on each side of one are left out of
        training. For pairs from `lagged` it is the lag by default.
    random_state, n_jobs, verbose
        By default the model's. Without any seed, the folds are the same every time.
    """
    with running(model, n_jobs):
        whole = Fit.of(model, X, Y, confounds)
        reference, correlations, n = scores_of(whole.pairs), whole.correlations, whole.n_samples
        del whole
        gap = lag_between(as_array(X, "X"), as_array(Y, "Y")) if gap is None else gap
        splits = folds(cv, n, groups, gap, seed_of(model, random_state, 0))
        scores, tested, n_unseen, n_unconverged = [], [], 0, 0
        with progress(model, verbose, len(splits), "Cross-validating") as bar:
            for train, test in splits:
                fold = Fold.of(model, (X, Y, confounds), train, test)
                trained = scores_of(fold.fit.pairs)
                order, signs = match((reference[0][train], reference[1][train]), trained)
                means, spreads = (
                    np.mean(trained, axis=1, keepdims=True),
                    np.std(trained, axis=1, keepdims=True),
                )
                scores.append(((fold.scores - means) / np.where(spreads > 0, spreads, 1))[..., order] * signs)
                tested.append(correlation(*fold.scores))
                n_unseen += fold.n_unseen
                n_unconverged += not converged(fold.fit.pairs)
                bar.advance(1)
    rows = np.concatenate([test for _, test in splits])
    numbers, by_row = np.arange(len(splits)).repeat([len(t) for _, t in splits]), rows.argsort(kind="stable")
    t, u = np.concatenate(scores, axis=1)[:, by_row]
    return HeldOut(
        t, u, rows[by_row], numbers[by_row], np.array(tested), correlations, n_unseen, n_unconverged
    )
