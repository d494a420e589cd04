"""Turning confounds, such as age, sex and site, into orthonormal columns to regress on."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

Array = np.ndarray


def as_frame(confounds: Any, n_samples: int) -> Any:
    """A DataFrame in which every column that holds only numbers is numeric."""
    import pandas as pd

    if not isinstance(confounds, pd.DataFrame | pd.Series | dict):
        confounds = confounds if isinstance(confounds, np.ndarray) else np.array(confounds, dtype=object)
        if confounds.ndim not in (1, 2):
            raise ValueError(
                f"confounds must have a row for each sample, but their shape is {confounds.shape}."
            )
    frame = pd.DataFrame(confounds).reset_index(drop=True).infer_objects()
    if len(frame) != n_samples:
        raise ValueError(
            f"confounds have {len(frame)} rows, but there are {n_samples} samples. Give one row each."
        )
    if frame.columns.has_duplicates:
        raise ValueError(
            f"confounds repeat the column {frame.columns[frame.columns.duplicated()][0]!r}. Rename one."
        )
    if isinstance(confounds, np.ndarray) and confounds.dtype.kind == "U":
        # Stacking numbers beside text has made text of them.
        for name in frame.columns[: frame.shape[1] * (frame.shape[1] > 1)]:
            numbers = pd.to_numeric(frame[name], errors="coerce")
            frame[name] = numbers if (numbers.notna() | (frame[name] == "nan")).all() else frame[name]
    return frame


def _numbers(column: Any, name: str) -> Array:
    try:
        if column.dtype.kind in "Mm":
            return ((column - type(column.dropna().iloc[0])(0)).dt.total_seconds()).to_numpy(float)
        return column.to_numpy(float, na_value=np.nan)
    except (ValueError, TypeError):
        raise ValueError(f"Confound {name!r} held numbers in training, but holds text now.") from None


@dataclass(frozen=True)
class Design:
    """What was learnt from the training confounds. ``levels`` is None for a numeric column."""

    names: list[str]
    levels: list[list[str] | None]
    medians: list[float | None]  # What fills a gap, if gaps are to be filled.
    mean: Array
    whitener: Array

    @classmethod
    def fit(cls, confounds: Any, n_samples: int, fill: bool) -> Design:
        frame = as_frame(confounds, n_samples)
        names, levels, medians = [str(name) for name in frame], [], []
        for name, (_, column) in zip(names, frame.items(), strict=True):
            numeric = column.dtype.kind in "biufMm"
            levels.append(None if numeric else sorted(set(column.dropna().astype(str))))
            usable = fill and numeric and column.notna().any()
            medians.append(float(np.nanmedian(_numbers(column, name))) if usable else None)
        columns = cls(names, levels, medians, np.zeros(0), np.zeros(0))._columns(frame, False)
        mean, spreads = columns.mean(axis=0), columns.std(axis=0)
        scales = 1 / np.where(spreads > 1e-14 * np.abs(mean), spreads, np.inf)
        _, sizes, axes = np.linalg.svd((columns - mean) * scales, full_matrices=False)
        kept = sizes > 1e-7 * sizes.max(initial=0)
        if kept.sum() > n_samples - 3:
            raise ValueError(
                f"The confounds take {kept.sum()} of the {n_samples - 1} degrees of freedom. A text column "
                "takes one for each value: leave out ids, and make sure that numeric columns hold no text."
            )
        return cls(names, levels, medians, mean, scales[:, None] * axes[kept].T / sizes[kept])

    def matrix(self, confounds: Any, n_samples: int, lenient: bool = False) -> Array:
        """Columns that are centred and orthonormal on the training data.

        With ``lenient``, a level that training did not have gets the average adjustment.
        """
        columns = self._columns(as_frame(confounds, n_samples), lenient) - self.mean
        return np.nan_to_num(columns) @ self.whitener

    def unseen(self, confounds: Any, n_samples: int) -> int:
        """How many samples have a level that training did not."""
        return int(np.isnan(self._columns(as_frame(confounds, n_samples), True)).any(axis=1).sum())

    def _columns(self, frame: Any, lenient: bool) -> Array:
        given, positions = [str(name) for name in frame], [str(k) for k in range(len(self.names))]
        if set(given) >= set(self.names) and self.names != positions:
            frame = frame.set_axis(given, axis=1)[self.names]
        elif len(given) != len(self.names) or positions not in (given, self.names):
            raise ValueError(f"The model was fitted with the confounds {self.names}, but got {given}.")
        blocks = [np.zeros((len(frame), 0))]
        for name, levels, median, (_, column) in zip(
            self.names, self.levels, self.medians, frame.items(), strict=True
        ):
            if levels is None:
                values = _numbers(column, name)
                values = values if median is None else np.where(np.isnan(values), median, values)
                gaps, remedy = ~np.isfinite(values), "Drop those samples, or use missing='median'."
            else:
                gaps, remedy = (
                    column.isna().to_numpy(),
                    "Drop those samples, or give them a value of their own.",
                )
                values = (column.astype(str).to_numpy()[:, None] == np.array(levels, dtype=object)).astype(
                    float
                )
            if gaps.any():
                raise ValueError(
                    f"Confound {name!r} is missing or NaN in {gaps.sum()} rows, first {gaps.argmax()}. "
                    f"{remedy}"
                )
            if levels is not None and (unseen := ~values.any(axis=1)).any():
                if not lenient:
                    raise ValueError(
                        f"Confound {name!r} is {column.iloc[unseen.argmax()]!r} in row {unseen.argmax()}, a "
                        f"level that the training data did not have ({levels[:20]}). Refit with samples of "
                        "that level."
                    )
                values[unseen] = np.nan
            blocks.append(values.reshape(len(frame), -1))
        return np.hstack(blocks)
