"""The bootstrap: intervals where they hold their rate, and stability ranges elsewhere."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from .. import parameters
from ..estimator import RiemannianCCA
from ..solvers.base import correlation
from ..solvers.problem import is_narrow
from .loadings import ViewLoadings, factor_weights, loadings_of, long_frame, stacked
from .measures import Measures, Terms
from .refit import Fit, directions_of, span
from .resamples import Resampler
from .runs import batched, progress, running, seed_of
from .samples import Array, codes

# Resamples for each split into halves.
SPLIT_EVERY = 10
FEWEST_UNITS = 8
# A pair whose resampled weights have a lower mean cosine with its own is too loosely determined for its
# bounds to cover at their rate: see benchmarks/inference_coverage.py.
STABLE = 0.9


@dataclass(frozen=True, repr=False)
class Range:
    """Bounds around an ``estimate``, with pairs along the first axis.

    Where ``is_interval`` is False for a pair, they show how much it moves and no more: that they exclude 0 is
    then no evidence.
    """

    estimate: Array
    low: Array
    high: Array
    is_interval: Array

    @classmethod
    def around(cls, estimate: Array, radius: Array, is_interval: Array, lowest: Any = -1) -> Range:
        """Not percentiles, which would add the resamples' pull towards 0 to the estimate's own."""
        return cls(
            estimate, np.maximum(estimate - radius, lowest), np.minimum(estimate + radius, 1), is_interval
        )

    @property
    def kinds(self) -> list[str]:
        """What to call each pair's bounds."""
        return ["confidence interval" if holds else "stability range" for holds in self.is_interval]

    def columns(self, name: str, index: Any = slice(None)) -> dict[str, Array]:
        bounds = {name: self.estimate, f"{name}_low": self.low, f"{name}_high": self.high}
        return {key: values[..., index] for key, values in bounds.items()}

    def __repr__(self) -> str:
        with np.printoptions(precision=3, suppress=True, threshold=40):
            return f"Range({self.kinds}\nestimate={self.estimate}\nlow={self.low}\nhigh={self.high})"


@dataclass(frozen=True, repr=False)
class ViewBootstrap:
    """``weights``, ``own`` and ``cross`` are shaped as in `ViewLoadings`.

    ``split_half`` is, for each pair, the mean absolute cosine between the weights of two halves of the
    samples, or None if halves are too small to fit. ``selected`` is the share of resamples that gave a factor
    any weight.
    """

    terms: Terms
    weights: Range
    own: Range
    cross: Range
    split_half: Array | None
    selected: Array

    def to_frame(self) -> pd.DataFrame:
        """A row for each pair and term."""
        weights = self.weights.columns("weight", self.terms.factor)
        frame = long_frame(self.terms, weights | self.own.columns("own") | self.cross.columns("cross"))
        weight_kinds, kinds = (np.repeat(r.kinds, len(self.terms.factor)) for r in (self.weights, self.own))
        return frame.assign(weight_bounds=weight_kinds, loading_bounds=kinds)

    def __repr__(self) -> str:
        return (
            f"by pair, weights have a {', '.join(self.weights.kinds)}; loadings a {', '.join(self.own.kinds)}"
        )


@dataclass(frozen=True, repr=False)
class Bootstrap:
    """The result of `bootstrap`.

    Attributes
    ----------
    x, y : ViewBootstrap
    correlations : Range
        Of the samples that each resample left out, with their median as the estimate.
    out_of_bag : ndarray of shape (n_resamples, n_components)
        Those correlations, with pairs in each refit's own order, as in `HeldOut`.
    n_failed, n_unconverged, n_unseen : int
        Resamples that had no answer and were skipped; fits that stopped early; and left-out samples with a
        level of a confound that their resample lacked.
    """

    x: ViewBootstrap
    y: ViewBootstrap
    correlations: Range
    out_of_bag: Array
    confidence: float
    n_failed: int
    n_unconverged: int
    n_unseen: int

    def to_frame(self) -> pd.DataFrame:
        """A row for each view, pair and term."""
        return stacked(self.x.to_frame(), self.y.to_frame())

    def __repr__(self) -> str:
        columns = {"pair": np.arange(self.out_of_bag.shape[1]) + 1, **self.correlations.columns("out_of_bag")}
        sides = {"x_split_half": self.x.split_half, "y_split_half": self.y.split_half}
        table = pd.DataFrame(columns | {name: side for name, side in sides.items() if side is not None})
        notes = f"; {self.n_failed} more had no answer" * bool(self.n_failed)
        notes += f"; {self.n_unconverged} did not converge" * bool(self.n_unconverged)
        return (
            f"Bootstrap of {len(self.out_of_bag):,} resamples{notes}. The out-of-bag correlation has a "
            f"{100 * self.confidence:g}% stability range\n"
            f"{table.to_string(index=False, float_format='{:.3f}'.format)}\nX: {self.x}\nY: {self.y}"
        )


@dataclass(frozen=True)
class _Draw:
    """What is kept of a resample, matched to the fit of all samples."""

    counts: Array
    weights: list[Array]
    scores: Array  # (2, n_components, n_samples)
    cosines: Array  # (2, n_components), with the weights of all samples.
    out_of_bag: Array
    converged: bool
    n_unseen: int


def _draw(resampler: Resampler, units: Array, rng: np.random.Generator) -> _Draw | None:
    size, counts = units.max() + 1, np.zeros(0, int)
    while np.count_nonzero(counts == 0) < 3:  # The fewest that have a correlation.
        counts = np.bincount(rng.integers(size, size=size), minlength=size)[units]
    if (refit := resampler(np.arange(len(units)).repeat(counts))) is None:
        return None
    weights = map(factor_weights, resampler.fit.centred.views, refit.directions)
    return _Draw(
        counts.astype(np.float32),
        [side.astype(np.float32) for side in weights],
        np.array(refit.scores, np.float32).mT,
        resampler.cosines(refit.directions, directions_of(resampler.fit.pairs)),
        correlation(*(side[counts == 0] for side in refit.scores))[refit.order.argsort()],
        refit.converged,
        refit.n_unseen,
    )


def _split_half(resampler: Resampler, units: Array, rng: np.random.Generator) -> Array | None:
    first = rng.permutation(units.max() + 1)[units] % 2 == 0
    a, b = resampler(np.flatnonzero(first)), resampler(np.flatnonzero(~first))
    return None if a is None or b is None else resampler.cosines(a.directions, b.directions)


def _quantile(values: Any, share: float) -> Array:
    """By the rule under which a new draw falls below it with probability ``share``."""
    return np.quantile(values, share, axis=0, method="weibull").astype(float)


def _loading_radii(
    chunks: Iterator[Array], counts: Array, scores: Array, estimates: Array, confidence: float
) -> Array:
    """How far each resample's correlations of measures and scores stray from ``estimates``."""
    shares, radii, stop = counts / counts.sum(axis=1, keepdims=True, dtype=float), np.empty_like(estimates), 0
    for chunk in chunks:
        terms = slice(stop, stop := stop + chunk.shape[1])
        variances = shares @ chunk**2 - (shares @ chunk) ** 2
        spreads = np.sqrt(np.where(variances > 1e-12 / len(chunk), variances, np.inf))
        for k, score in enumerate(scores.swapaxes(0, 1)):
            centred = score - np.vecdot(shares, score)[:, None]
            sizes = np.sqrt(np.vecdot(shares, centred**2))[:, None]
            values = (shares * centred) @ chunk / spreads / np.where(sizes, sizes, 1)
            radii[k, terms] = _quantile(np.abs(values - estimates[k, terms]), confidence)
    return radii


def _holds(fit: Fit, draws: list[_Draw]) -> Array:
    """For each pair, whether bounds on signed quantities are confidence intervals."""
    prepared, problem = fit.prepared, fit.centred.problem
    narrow = is_narrow(prepared.x, prepared.y)
    unbiased = narrow and not (any(prepared.shrinkage) or any(problem.sparsity) or problem.method.distances)
    return unbiased & (np.mean([draw.cosines for draw in draws], axis=0).min(axis=0) >= STABLE)


def _summary(
    fit: Fit, k: int, data: Any, plain: ViewLoadings, draws: list[_Draw], halves: list[Array], share: float
) -> ViewBootstrap:
    holds, signed = _holds(fit, draws), fit.centred.views[k].factor_dims == 1
    weights, counts = np.array([d.weights[k] for d in draws]), np.array([d.counts for d in draws])
    scores = np.array([np.vstack([d.scores[k], d.scores[1 - k]]) for d in draws])
    chunks = Measures(fit.centred.encoders[k], data).chunks(
        span(fit.n_samples, fit.centred.matrix), len(draws)
    )
    own, cross = np.split(
        _loading_radii(chunks, counts, scores, np.vstack([plain.own, plain.cross]), share), 2
    )
    radius = _quantile(np.abs(weights - plain.weights.astype(np.float32)), share)
    return ViewBootstrap(
        plain.terms,
        Range.around(plain.weights, radius, holds & signed.all(), -1.0 * signed),
        Range.around(plain.own, own, holds),
        Range.around(plain.cross, cross, holds),
        np.mean(halves, axis=0)[k] if halves else None,
        weights.any(axis=1).mean(axis=0),
    )


def bootstrap(
    model: RiemannianCCA,
    X: Any,
    Y: Any,
    n_resamples: int = 500,
    confounds: Any = None,
    groups: Any = None,
    random_state: Any = None,
    *,
    confidence: float = 0.95,
    n_jobs: int | None = None,
    verbose: bool | None = None,
) -> Bootstrap:
    """How much the weights, the loadings and the out-of-bag correlation move from sample to sample.

    Every resample keeps the means and the shrinkage of the whole sample, and regresses the confounds anew.
    Only the model's parameters are used.

    Parameters
    ----------
    groups : array of shape (n_samples,), optional
        Whole groups are resampled: families, subjects, or long runs of a time series.
    confidence : float
        The share of resamples between the bounds.
    random_state, n_jobs, verbose
        By default the model's.
    """
    count = parameters.count("n_resamples", n_resamples)
    if not isinstance(confidence, Real) or not 0 < confidence < 1:
        raise ValueError(f"confidence must be between 0 and 1, such as 0.95, not {confidence!r}.")
    with running(model, n_jobs):
        fit, seed = Fit.of(model, X, Y, confounds), seed_of(model, random_state)
        units = np.arange(fit.n_samples) if groups is None else codes(groups, "groups", fit.n_samples)
        if units.max() + 1 < FEWEST_UNITS:
            raise ValueError(
                f"The bootstrap needs at least {FEWEST_UNITS} {'samples' if groups is None else 'groups'} to "
                f"draw from, but there are {units.max() + 1}. Use more."
            )
        resampler, repeats = Resampler(fit), batched(range(count + -(-count // SPLIT_EVERY)), 1)

        def repeated(function: Any, some: list[range]) -> list[Any]:
            results = bar.map(
                lambda one: function(resampler, units, np.random.default_rng([seed, one.start])),
                some,
                resampler.work,
            )
            return [result for result in results if result is not None]

        with progress(model, verbose, len(repeats), "Resampling") as bar:
            draws, halves = repeated(_draw, repeats[:count]), repeated(_split_half, repeats[count:])
        if 2 * len(draws) < count:
            raise ValueError(
                f"Only {len(draws)} of {count} resamples could be fitted: a resample lacks about a third of "
                "the samples, and its rank is lower. Lower n_components, or use shrinkage."
            )
        plain = loadings_of(fit, X, Y)
        x = _summary(fit, 0, X, plain.x, draws, halves, confidence)
        y = _summary(fit, 1, Y, plain.y, draws, halves, confidence)
    out_of_bag = np.array([draw.out_of_bag for draw in draws])
    middle, low, high = (_quantile(out_of_bag, 0.5 + side * confidence / 2) for side in (0, -1, 1))
    return Bootstrap(
        x,
        y,
        Range(middle, low, high, np.zeros(len(middle), bool)),
        out_of_bag,
        confidence,
        count - len(draws),
        sum(not draw.converged for draw in draws),
        sum(draw.n_unseen for draw in draws),
    )
