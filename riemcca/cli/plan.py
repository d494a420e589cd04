"""How a study's samples may be split, permuted and resampled."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..estimator import RiemannianCCA
from ..inference.shuffles import FEWEST, Given
from ..io import read_permutations
from ..solvers.base import correlation
from .flags import Flags
from .study import Study

FOLDS = 5
GAP = 0.02  # Of a time series' length, as is the next.
REACH = 0.2
RUNS = 20  # That the bootstrap cuts a time series into.
# Rows sorted by a variable that both views follow give at most 0.18 here; see `_has_memory`.
MEMORY = 0.3


@dataclass(frozen=True, eq=False)
class Plan:
    """``gap`` is None for independent samples."""

    n_samples: int
    folds: int
    gap: int | None
    groups: Any
    notes: tuple[str, ...]

    @property
    def time_series(self) -> bool:
        return self.gap is not None

    @property
    def validation(self) -> dict[str, Any]:
        return {"cv": self.folds, "groups": self.groups, "gap": self.gap}

    @property
    def units(self) -> Any:
        """What the bootstrap keeps whole."""
        runs = np.arange(self.n_samples) * RUNS // self.n_samples
        return runs if self.time_series and self.groups is None else self.groups

    def rearrangement(self, flags: Flags, blocks: Any) -> dict[str, Any]:
        """The arguments of `permutation_test` that keep the samples' dependence."""
        if flags["permutation_file"]:
            return {"permutations": _ready_made(flags, self.n_samples)}
        if not self.time_series:
            return {"n_permutations": flags["permutations"], "groups": self.groups, "blocks": blocks}
        if blocks is not None:
            raise ValueError(
                "A time series is shifted, so --blocks can't apply. Drop it, or add --independent."
            )
        lengths = np.array([self.n_samples] if self.groups is None else list(Counter(self.groups).values()))
        if not (testable := lengths[lengths > 2 * FEWEST]).size:
            raise ValueError(
                f"A time series needs more than {2 * FEWEST} samples to be tested, and "
                f"{'this' if self.groups is None else 'the longest recording'} has {lengths.max()}. "
                "Add --permutations 0 to fit without a test."
            )
        reach = max(FEWEST - 1, min(int(REACH * testable.min()), flags["permutations"] // 2))
        return {
            "max_shift": reach if flags["max_shift"] is None else flags["max_shift"],
            "groups": self.groups,
        }

    def describe(self) -> str:
        if self.groups is not None:
            return f"{self.folds} folds of whole groups"
        return (
            f"{self.folds} unshuffled folds with a gap of {self.gap}"
            if self.time_series
            else f"{self.folds} folds"
        )


def plan_for(study: Study, flags: Flags) -> Plan:
    n, groups, serial, notes = len(study), study.data("groups"), flags["time_series"], []
    asked = flags.get("max_shift") is not None or flags["gap"] is not None
    if serial is False and asked:
        raise ValueError(
            "--max-shift and --gap are for time series. Leave them out, or leave out --independent."
        )
    if serial is None:
        recorded = any(view.samples.kind in ("motion", "trajectory") for view in study.sides.values())
        serial = bool(asked or recorded or study.lag or study.by == "time")
        unknown = study.by == "row" and groups is None and "blocks" not in study.views
        if not serial and unknown and (serial := _has_memory(study, flags)):
            notes.append(
                "Neighbouring rows are alike, so they count as a time series; --independent overrides this."
            )
    gap = flags["gap"] if flags["gap"] is not None else max(study.lag or 1, round(GAP * n))
    most = n // 3 if groups is None else len(set(groups))
    return Plan(n, flags["folds"] or max(2, min(FOLDS, most)), gap if serial else None, groups, tuple(notes))


def _ready_made(flags: Flags, n_samples: int) -> np.ndarray:
    path = flags["permutation_file"]
    if flags["blocks"] or flags["max_shift"] is not None or not flags["permutations"]:
        raise ValueError(
            "--permutation-file is the whole design of the test. Leave out --blocks, --max-shift and "
            "--permutations."
        )
    table = read_permutations(path)
    try:
        Given.of(table, n_samples)
    except ValueError as error:
        raise ValueError(
            f"{path}: {error} The numbers count the {n_samples} paired samples, as --dry-run lists them."
        ) from error
    return table


def _has_memory(study: Study, flags: Flags) -> bool:
    """Whether what each view's first score leaves of the other's is autocorrelated, beyond doubt.

    Autocorrelated scores would not tell a time series from a table that is merely sorted.
    """
    if len(study) < 3 * FEWEST:
        return False
    missing = "median" if flags["missing"] == "median" else "raise"
    model, (X, Y) = RiemannianCCA(missing=missing, n_jobs=flags["jobs"], **study.spaces), study.arrays
    scores = np.hstack(model.fit(X, Y, study.data("confounds")).transform(X, Y, study.data("confounds")))
    scores /= scores.std(axis=0)
    left = scores - model.correlations_[0] * scores[:, ::-1]
    return bool(correlation(left[1:], left[:-1]).min() > max(MEMORY, 3 / len(study) ** 0.5))
