"""Compiling kernels, and running one over every factor and sample of a field."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.extending import register_jitable

from ..threads import pieces, spread
from .lanes import WIDTH

# A float or a vector of lanes; the type checker can follow neither through Numba.
Number = Any

# Numba's cache overlooks changes to a callee in another file, so cache entries are named after all of them.
_SOURCES = hashlib.sha256(b"".join(p.read_bytes() for p in sorted(Path(__file__).parent.glob("*.py"))))

inline = register_jitable(error_model="numpy", forceinline=True)
subroutine = register_jitable(error_model="numpy")


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, without the GIL, and keep the result on disk where that is possible."""
    function.__qualname__ += f"_{_SOURCES.hexdigest()[:8]}"
    try:
        return numba.njit(function, nogil=True, error_model="numpy", cache=True)
    except RuntimeError:  # Neither the package nor the user's cache folder is writable.
        return numba.njit(function, nogil=True, error_model="numpy")


def sweep(
    function: Any, shape: tuple[int, int], cost: float, sums: tuple[int, int], *arguments: Any
) -> tuple[np.ndarray, np.ndarray]:
    """Run a kernel on ``shape = (factors, samples)`` points that each cost about ``cost`` multiplications.

    The kernel is called as ``function(span, by_sample, by_factor, *arguments)`` for ``span = (first factor,
    end, first sample, end)``, and adds to ``by_sample`` of shape ``(sums[0], samples)`` and ``by_factor`` of
    shape ``(factors, sums[1])``. Their totals are returned.
    """
    n_factors, n_samples = shape
    work = n_factors * n_samples * cost
    # No piece should run for more than about a second, so that Ctrl-C is heard.
    most, width = 32 + int(work / 1e10), WIDTH if cost < 1e7 else 4
    if n_factors * WIDTH > n_samples and n_factors > 7:
        spans = [(s.start, s.stop, 0, n_samples) for s in pieces(n_factors, work, most=most)]
        copies = len(spans), 1
    else:
        spans = [(0, n_factors, s.start, s.stop) for s in pieces(n_samples, work, width, most)]
        copies = 1, len(spans)
    by_sample = np.zeros((copies[0], sums[0], n_samples))
    by_factor = np.zeros((copies[1], n_factors, sums[1]))

    def run(k: int) -> None:
        function(spans[k], by_sample[k % copies[0]], by_factor[k % copies[1]], *arguments)

    spread(run, range(len(spans)), work=work)
    return _added(by_sample), _added(by_factor)


def _added(copies: np.ndarray) -> np.ndarray:
    return copies[0] if len(copies) == 1 else copies.sum(axis=0)


def frozen(array: np.ndarray) -> np.ndarray:
    """A user's array as C-ordered, read-only float64, so that one compiled version serves every input."""
    array = np.ascontiguousarray(array, dtype=float).view()
    array.flags.writeable = False
    return array
