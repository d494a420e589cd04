"""Checking the simulations' arguments."""

from numbers import Real
from typing import Any

import numpy as np


def check_sizes(**sizes: Any) -> None:
    for name, value in sizes.items():
        if not isinstance(value, Real) or not 0 <= float(value) < np.inf:
            raise ValueError(f"{name} must be a finite number of at least 0, not {value!r}.")


def generator(random_state: Any) -> np.random.Generator:
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError):
        raise ValueError(
            f"random_state must be None, a whole number from 0 or a NumPy generator, not {random_state!r}."
        ) from None
