"""Tensors as ellipsoids, along a canonical geodesic."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from .style import LITERAL, canvas, labels

STEPS = (-2, -1, 0, 1, 2)  # In standard deviations of the score.
PIXELS = 128
LIGHT = np.array([-0.36, 0.48, 0.8])


def ellipsoids(
    model: Any,
    scores: ArrayLike,
    component: int = 0,
    *,
    view: str = "X",
    voxels: Sequence[int] = (0,),
    names: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """How a view's 3 x 3 tensors change with one score: a row for each of ``voxels``.

    ``scores`` are the view's, (n_samples, n_components), and set the length of a step. Semi-axes are
    eigenvalues, to one scale in each row. The ellipsoids are seen down the third axis, and are red, green
    or blue as they lie along the first, second or third.
    """
    spreads = np.reshape(scores, (np.shape(scores)[0], -1)).std(axis=0)
    path = np.outer(STEPS, spreads * (np.arange(len(spreads)) == component))
    points = model.inverse_transform(path) if view == "X" else model.inverse_transform(0 * path, path)[1]
    if np.shape(points)[-2:] != (3, 3) or not np.allclose(points, points.mT):
        raise ValueError(f"ellipsoids draws symmetric 3 x 3 matrices, which {view} does not hold.")
    rows = points.reshape(len(STEPS), -1, 3, 3).swapaxes(0, 1)[list(voxels)]
    rows = rows / (1.04 * np.linalg.eigvalsh(rows).max(axis=(1, 2)))[:, None, None, None]
    ax = canvas(ax)
    picture = np.vstack([np.hstack([_render(tensor) for tensor in row]) for row in rows])
    ax.imshow(picture, extent=(STEPS[0] - 0.5, STEPS[-1] + 0.5, len(rows) - 0.5, -0.5))
    ax.set_xticks(STEPS, [f"{step:+}".replace("-", "−") if step else "mean" for step in STEPS])
    ax.set_yticks(range(len(rows)), labels(voxels if names is None else names), **LITERAL)
    ax.set_xlabel(f"{view} score {component + 1}, in standard deviations")
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    return ax


def _render(tensor: np.ndarray) -> np.ndarray:
    """An RGBA picture of the points p with |tensor⁻¹ p| = 1, by a ray down the third axis for each pixel."""
    values, axes = np.linalg.eigh(tensor)
    form = (axes / np.maximum(values, 2 / PIXELS) ** 2) @ axes.T  # At least a pixel thick.
    x, y = np.meshgrid(np.linspace(-1, 1, PIXELS), np.linspace(1, -1, PIXELS))
    foot = np.dstack([x, y, np.zeros_like(x)])
    half = foot @ form[2]
    reach = half**2 - form[2, 2] * (np.vecdot(foot @ form, foot) - 1)
    normals = np.dstack([x, y, (np.sqrt(reach.clip(0)) - half) / form[2, 2]]) @ form
    light = (normals @ LIGHT / np.linalg.norm(normals, axis=-1)).clip(0)[..., None]
    anisotropy = 1 - values[1] / values[2]
    colour = 0.8 + (np.abs(axes[:, 2]) - 0.8) * min(1, 2.5 * anisotropy)
    return np.dstack([(colour * (0.45 + 0.55 * light) + 0.3 * light**20).clip(0, 1), reach > 0])
