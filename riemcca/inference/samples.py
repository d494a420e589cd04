"""Labels for the samples, and taking some of them from whatever the user passed."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.transform import Rotation

from ..arrays import as_array, stays_outside

Array = np.ndarray


def take(data: Any, rows: Array) -> Any:
    """Those rows of a view or of the confounds, which keep their type."""
    if data is None:
        return None
    if stays_outside(data):
        return as_array(data, "A view")[rows]
    if hasattr(data, "iloc"):
        return data.iloc[rows]
    if isinstance(data, dict):
        return pd.DataFrame(data).iloc[rows]
    return data[rows] if hasattr(data, "shape") or isinstance(data, Rotation) else [data[i] for i in rows]


def codes(labels: Any, name: str, n_samples: int) -> Array:
    """Labels of any type as numbers from 0, in order of appearance."""
    column = np.asarray(labels, dtype=object)
    column = column[:, 0] if column.shape[1:] == (1,) else column
    if column.shape != (n_samples,):
        raise ValueError(
            f"{name} has shape {column.shape}, but there are {n_samples} samples. Give one label for each."
        )
    numbers = pd.factorize(column)[0]
    if (gaps := numbers < 0).any():
        raise ValueError(
            f"{name} is missing in {gaps.sum()} rows, first {gaps.argmax()}. Give each of them a label."
        )
    return numbers
