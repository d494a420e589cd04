"""Counting the rearrangements that are as strong as the data, for a pair and for each of its loadings."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .measures import Measures
from .refit import normalised
from .runs import Progress, batched
from .samples import Array
from .shuffles import Scheme, Shifts
from .statistics import Outcome, Statistic

# Statistics this close, relative to their size, are a tie, which counts against the link.
TIE = 1e-11
# Numbers of permuted scores that are kept before the measures are read to correlate with them.
KEPT_SCORES = 2**21


@dataclass(frozen=True)
class Verdict:
    p_value: float
    observed: float
    null: Array
    statistic: str
    n_unconverged: int
    term_p_values: list[Array]  # For each view that has measures.


def _p_values(n_as_strong: Any, scheme: Scheme) -> Array:
    n_others = scheme.reach if isinstance(scheme, Shifts) else scheme.count
    return np.minimum(1, (1 + n_as_strong) / (1 + n_others))


def _partners(outcomes: list[Outcome], side: int) -> Array:
    return normalised(np.vstack([outcome.partners[side] for outcome in outcomes if outcome.partners]).T).T


def _rivals(outcomes: list[Outcome], first: Outcome, side: int) -> Array:
    if not any(outcome.rival for outcome in outcomes):
        return _partners([first], side)
    return _partners([r for o in outcomes for r in ([o.rival] if o.rival else [first] * len(o.values))], side)


def _n_as_strong(measures: Measures, nuisance: Array, partners: Array, rivals: Array) -> Array:
    """For each term, the rearrangements whose largest loading is at least the term's in their rival."""
    largest = np.zeros((len(partners), 1))
    for chunk in measures.chunks(nuisance, len(partners)):
        np.maximum(largest, np.abs(partners @ chunk).max(axis=1, keepdims=True), out=largest)
    chunks = measures.chunks(nuisance, len(partners))
    return np.hstack([(largest + TIE >= np.abs(rivals @ chunk)).sum(axis=0) for chunk in chunks])


def judge(
    statistic: Statistic, scheme: Scheme, nuisance: Array, measures: list[Measures], bar: Progress
) -> Verdict:
    n, scores = len(nuisance), bool(measures)
    first = statistic((scheme.middle if isinstance(scheme, Shifts) else np.arange(n))[None], scores)
    observed, values, n_unconverged = float(first.values[0]), [], int(first.n_unconverged)
    counts = [np.zeros(len(view.terms.factor), int) for view in measures]
    for repeats in batched(range(scheme.count), statistic.batch * (1 + KEPT_SCORES // (n * statistic.batch))):
        batches = batched(repeats, statistic.batch)
        outcomes = bar.map(lambda batch: statistic(scheme.orders(batch), scores), batches, statistic.work)
        values += [o.values + (observed - o.rival.values if o.rival else 0) for o in outcomes]
        n_unconverged += sum(o.n_unconverged + (o.rival.n_unconverged if o.rival else 0) for o in outcomes)
        for k, view in enumerate(measures):
            counts[k] += _n_as_strong(view, nuisance, _partners(outcomes, k), _rivals(outcomes, first, k))
    null = np.concatenate(values)
    p_value = float(_p_values((null >= observed - TIE * abs(observed)).sum(), scheme))
    return Verdict(
        p_value, observed, null, statistic.name, n_unconverged, [_p_values(c, scheme) for c in counts]
    )
