"""Checking estimators' parameters, and pickling those that are geomstats spaces."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import cloudpickle
import numpy as np


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {list(choices)}, not {value!r}.")
    return value


def count(name: str, value: Any) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise ValueError(f"{name} must be a whole number of at least 1, not {value!r}.")
    return int(value)


def tolerance(value: Any) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < np.inf:
        raise ValueError(f"tol must be a positive number, not {value!r}.")
    return float(value)


def jobs(value: Any) -> int | None:
    if value is not None and (not isinstance(value, Integral) or not value):
        raise ValueError(f"n_jobs must be None or a whole number other than 0, not {value!r}.")
    return None if value is None else int(value)


def generator(random_state: Any) -> np.random.Generator:
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError):
        raise ValueError(
            f"random_state must be None, a whole number from 0 or a NumPy generator, not {random_state!r}."
        ) from None


def shares(name: str, value: Any, auto: bool) -> tuple[Any, Any]:
    """One value or a pair, from 0 to 1. With ``auto``, 1 is allowed and "auto" becomes None."""

    def share(item: Any) -> float | None:
        if auto and isinstance(item, str) and item == "auto":
            return None
        if not isinstance(item, Real) or not (0 <= float(item) < 1 or (auto and item == 1)):
            allowed = "'auto' or a number from 0 to 1" if auto else "at least 0 and below 1"
            raise ValueError(f"{name} must be {allowed}, or a pair of those for X and Y, not {value!r}.")
        return float(item)

    x, y = value if isinstance(value, tuple | list | np.ndarray) and len(value) == 2 else (value, value)
    return share(x), share(y)


class Cloaked:
    """Pickles as the object inside, which `pickle` alone may not manage: geomstats' scaled metrics."""

    def __init__(self, inside: Any) -> None:
        self.inside = inside

    def __reduce__(self) -> tuple[Any, ...]:
        return cloudpickle.loads, (cloudpickle.dumps(self.inside),)


def cloak_spaces(state: dict[str, Any]) -> dict[str, Any]:
    return {key: Cloaked(value) if hasattr(value, "belongs") else value for key, value in state.items()}
