"""Checking the simulations' arguments."""

from numbers import Real
from typing import Any

import numpy as np


def check_sizes(**sizes: Any) -> None:
    for name, value in sizes.items():
        if not isinstance(value, Real) or not 0 <= float(value) < np.inf:
            raise ValueError(f"{name} must be a finite number of at least 0, not {value!r}.")
