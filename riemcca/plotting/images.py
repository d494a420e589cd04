"""Maps on slices."""

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment

from .style import canvas, colour_bar, colour_scale

COLUMNS = 3


def slices(
    values: ArrayLike,
    mask: ArrayLike,
    affine: ArrayLike | None = None,
    *,
    n_slices: int = 6,
    label: str = "weight",
    ax: Axes | None = None,
) -> Axes:
    """A value for each voxel of a 3-D mask, on evenly spaced slices that include the one with the peak.

    ``affine`` maps an index to RAS millimetres. The slices are the grid's nearest to axial, with the front
    up and the subject's left on the left. Each is labelled with the height of its centre.
    """
    values, mask = np.asarray(values, dtype=float), np.asarray(mask, dtype=bool)
    affine = np.eye(4) if affine is None else np.asarray(affine)
    if mask.ndim != 3 or values.shape != (mask.sum(),):
        raise ValueError(
            f"slices needs a 3-D mask and a value for each of its voxels; the mask has shape {mask.shape} "
            f"and {mask.sum()} voxels, and the values have shape {values.shape}."
        )
    voxels, sizes = np.argwhere(mask), np.linalg.norm(affine[:3, :3], axis=0)
    order = linear_sum_assignment(np.abs(affine[:3, :3] / sizes), maximize=True)[1]
    turned = voxels[:, order] * np.where(affine[range(3), order] < 0, -1, 1)
    x, y, z = (turned - turned.min(axis=0)).T
    levels = _levels(np.unique(z), z[np.nan_to_num(np.abs(values)).argmax()], n_slices)

    columns = min(len(levels), COLUMNS)
    width, height = int(x.max() * 1.08) + 2, int(y.max() * 1.22) + 2  # With room for the labels.
    mosaic = np.full((-(-len(levels) // columns) * height, columns * width), np.nan)
    ax = canvas(ax)
    for k, level in enumerate(levels):
        top, left, here = k // columns * height, k % columns * width, z == level
        mosaic[top + y.max() - y[here], left + x[here]] = values[here]
        millimetres = affine[2, :3] @ voxels[here].mean(axis=0) + affine[2, 3]
        place = left + x.max() / 2, top + y.max() + 0.5 + 0.02 * height
        ax.text(*place, f"z = {millimetres:.4g}", ha="center", va="top", fontsize="small")
    aspect = sizes[order[1]] / sizes[order[0]]
    colour_bar(ax, ax.imshow(mosaic, aspect=aspect, interpolation="none", **colour_scale(values)), label)
    ax.text(-0.5, y.max() / 2, "L ", ha="right", va="center", fontsize="small")
    ax.set_axis_off()
    return ax


def _levels(present: np.ndarray, peak: int, count: int) -> np.ndarray:
    count = min(count, len(present))
    levels = present[((np.arange(count) + 0.5) * len(present) / count).astype(int)]
    levels[np.abs(levels - peak).argmin()] = peak
    return levels
