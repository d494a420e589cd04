"""How far each sample lies from the mean."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from .style import BLUE, LITERAL, ORANGE, canvas, dots, labels

MOST_NAMED = 5


def distances(
    values: ArrayLike, names: Sequence[str] | None = None, *, limit: float = np.inf, ax: Axes | None = None
) -> Axes:
    """Each sample's distance, in order. Those above ``limit`` are marked, and the farthest are named."""
    sizes, ax = np.ravel(values), canvas(ax)
    far, places = sizes > limit, np.arange(1, len(sizes) + 1)
    ax.scatter(places, sizes, c=np.where(far, ORANGE, BLUE), **dots(len(sizes)))
    if far.any():
        ax.axhline(limit, color=ORANGE, linestyle=":", linewidth=1)
    for k in np.argsort(-sizes)[: 0 if names is None else min(far.sum(), MOST_NAMED)]:
        left = 2 * k > len(sizes)
        ax.annotate(
            labels([(names or ())[k]])[0],
            (places[k], sizes[k]),
            (-5 if left else 5, 0),
            textcoords="offset points",
            ha="right" if left else "left",
            va="center",
            fontsize="small",
            **LITERAL,
        )
    ax.set(xlabel="sample", ylabel="distance from the mean", ylim=(0, 1.08 * sizes.max() or 1))
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    return ax
