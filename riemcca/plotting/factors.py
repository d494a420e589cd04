"""A value for each joint, column or edge."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from .style import BLUE, LITERAL, ORANGE, canvas, colour_bar, colour_scale, labels

MOST_NAMED_REGIONS = 32


def weights(
    values: ArrayLike,
    names: Sequence[str] | None = None,
    *,
    intervals: ArrayLike | None = None,
    limit: int = 20,
    label: str = "weight",
    ax: Axes | None = None,
) -> Axes:
    """Bars for the ``limit`` largest weights or loadings. ``intervals`` holds low and high ends, (2, n)."""
    sizes = np.ravel(values)
    shown = np.argsort(-np.abs(sizes), kind="stable")[:limit]
    names = [str(k) for k in range(len(sizes))] if names is None else list(names)
    if len(names) != len(sizes):
        raise ValueError(f"There are {len(sizes)} values and {len(names)} names. Give one name for each.")
    ax, rows = canvas(ax), np.arange(len(shown))
    ax.barh(rows, sizes[shown], 0.7, color=np.where(sizes[shown] < 0, ORANGE, BLUE))
    if intervals is not None:
        low, high = np.asarray(intervals)[:, shown]
        ax.hlines(rows, low, high, color="black", linewidth=1)
    ax.axvline(0, color="black", linewidth=0.8)
    ax.set_yticks(rows, labels(names[k] for k in shown), fontsize="small", **LITERAL)
    ax.set_ylim(len(shown) - 0.4, -0.6)
    ax.set_xlabel(label + (f" (largest {limit} of {len(sizes):,})" if len(sizes) > limit else ""), **LITERAL)
    ax.locator_params("x", nbins=6)
    return ax


def edges(
    matrix: ArrayLike, names: Sequence[str] | None = None, *, label: str = "loading", ax: Axes | None = None
) -> Axes:
    """A square matrix with a value for each pair of regions or channels."""
    matrix = np.asarray(matrix, dtype=float)
    if matrix.ndim != 2 or len(matrix) != len(matrix.T):
        raise ValueError(f"edges draws one square matrix, not an array of shape {matrix.shape}.")
    ax = canvas(ax)
    colour_bar(ax, ax.imshow(matrix, interpolation="none", **colour_scale(matrix)), label)
    ticks = np.arange(0, len(matrix), -(-len(matrix) // MOST_NAMED_REGIONS))
    words = labels(ticks if names is None else (names[k] for k in ticks))
    size = "small" if len(ticks) < 16 else "xx-small"
    ax.set_xticks(ticks, words, rotation=90 if max(map(len, words)) > 2 else 0, fontsize=size, **LITERAL)
    ax.set_yticks(ticks, words, fontsize=size, **LITERAL)
    ax.spines[:].set_visible(False)
    return ax
