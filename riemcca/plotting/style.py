"""The look that the pictures share."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREY = "#0072B2", "#D55E00", "#9AA0A6"
PALETTE = (BLUE, ORANGE, "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
# For text that a user wrote, in which a dollar sign is a dollar sign.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
LONGEST_LABEL = 32
MOST_VECTOR_POINTS = 2000  # More make a vector file large and slow, so they are drawn as pixels.


def canvas(ax: Axes | None) -> Axes:
    """The axes to draw on: those given, or a new pyplot figure's."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def labels(names: Iterable[object]) -> list[str]:
    """Names on one line each, without their middle if they would squeeze the picture."""
    half = LONGEST_LABEL // 2
    lines = ("".join(c if c.isprintable() else " " for c in str(name)) for name in names)
    return [line if len(line) <= LONGEST_LABEL else f"{line[: half - 1]}…{line[-half:]}" for line in lines]


def dots(count: int) -> dict[str, Any]:
    """The size and opacity at which this many points stay readable."""
    return {
        "s": np.clip(2500 / count, 4, 24),
        "alpha": np.clip(20 / count**0.5, 0.25, 0.85),
        "linewidths": 0,
        "rasterized": count > MOST_VECTOR_POINTS,
    }


def colour_scale(values: np.ndarray) -> dict[str, Any]:
    """Diverging about zero for signed values, and rising from zero for sizes. Gaps are left blank."""
    finite = values[np.isfinite(values)]
    top = float(np.abs(finite).max(initial=0)) or 1.0
    signed = bool((finite < 0).any())
    cmap = colormaps["coolwarm" if signed else "viridis"].with_extremes(bad=(0, 0, 0, 0))
    return {"cmap": cmap, "vmin": -top if signed else 0, "vmax": top}


def colour_bar(ax: Axes, image: Any, label: str) -> None:
    bar = ax.figure.colorbar(image, ax=ax, shrink=0.8, aspect=25, pad=0.03)
    bar.set_label(label, **LITERAL)
