"""Tensor fields with a planted, local link: the setting of Kim et al. (2014)."""

from math import prod
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from ..geometry.base import Array
from ..geometry.spd import SPD
from ..geometry.symmetric import apply, to_matrices
from ..parameters import count, generator
from .arguments import check_sizes

# Of the log coordinates of the voxels' means. It gives a fractional anisotropy of about 0.4.
MEAN_SPREAD = 0.3


def make_spd_fields(
    n_samples: int = 200,
    n_voxels: int | tuple[int, ...] = 100,
    *,
    n_active: int | None = None,
    effect: float = 2.0,
    noise: float = 0.2,
    anisotropy: float = 1.0,
    angle: float = 0.0,
    random_state: Any = None,
) -> Bunch:
    """Two fields of 3 x 3 tensors, in which the voxels around the centre move with one shared variable.

    Each voxel of each view has its own mean. A tensor's orthonormal log coordinates there are
    ``noise * (effect * latent * direction + error)``, with ``effect`` at 0 outside the active voxels.

    Parameters
    ----------
    n_samples : int
    n_voxels : int, or the shape of a grid
        On a grid the active voxels form a ball, and voxels are listed in C order.
    n_active : int, optional
        By default a tenth of the voxels.
    effect : float
        How far an active voxel moves per standard deviation of the shared variable, in units of ``noise``.
    noise : float
        The errors' standard deviation in each of a voxel's six coordinates. With ``effect`` fixed, it sets
        the spread of the data, and so how much curvature matters.
    anisotropy : float
        Along six random axes, the errors' standard deviations run geometrically from 1 to this.
    angle : float
        Radians between the directions of X and Y, after parallel transport from one mean to the other.
    random_state : int or numpy.random.Generator, optional

    Returns
    -------
    X, Y : ndarray of shape (n_samples, n_voxels, 3, 3)
    x_space, y_space : "spd"
    latent : ndarray of shape (n_samples,)
        The shared variable, standard normal.
    active : boolean ndarray of shape (n_voxels,)
    grid : tuple of int
    x_mean, y_mean, x_direction, y_direction : ndarray of shape (n_voxels, 3, 3)
        The true means, and the unit tangent vectors there that a fit's patterns estimate.
    """
    grid = tuple(
        count("n_voxels", n) for n in (n_voxels if isinstance(n_voxels, tuple | list) else [n_voxels])
    )
    n_voxels, n_samples = prod(grid), count("n_samples", n_samples)
    n_active = max(1, n_voxels // 10) if n_active is None else count("n_active", n_active)
    if n_active > n_voxels:
        raise ValueError(
            f"n_active={n_active}, but there are only {n_voxels} voxels. Lower it, or add voxels."
        )
    check_sizes(effect=effect, noise=noise, anisotropy=anisotropy, angle=angle)

    rng, spd, active = generator(random_state), SPD(3), _ball(grid, n_active)
    latent = rng.standard_normal(n_samples)
    (along, across, *_), axes = np.linalg.qr(rng.standard_normal((2, 6, 6)))[0]
    mixing = noise * axes * anisotropy ** np.linspace(0, 1, 6)
    data = Bunch(x_space="spd", y_space="spd", latent=latent, active=active, grid=grid)
    frame = np.eye(3)
    for name, direction in ("x", along), ("y", np.cos(angle) * along + np.sin(angle) * across):
        # A symmetric step from X's frame is parallel transport, so Y's coordinates compare with X's.
        frame = apply(np.exp, to_matrices(rng.normal(0, MEAN_SPREAD / 2, (n_voxels, 6)))) @ frame
        link = active[:, None, None] * direction[:, None]
        z = mixing @ rng.standard_normal((n_voxels, 6, n_samples))
        z[active] += noise * effect * link[active] * latent
        data[name.upper()] = spd.unpack(spd.exp(z, frame))
        data[f"{name}_mean"] = np.linalg.inv(frame.mT @ frame)
        data[f"{name}_direction"] = spd.tangent(link / n_active**0.5, frame)[0]
    return data


def _ball(grid: tuple[int, ...], size: int) -> Array:
    """A mask of the ``size`` voxels nearest to the centre."""
    offsets = np.indices(grid).reshape(len(grid), -1).T - (np.array(grid) - 1) / 2
    return np.vecdot(offsets, offsets).argsort(kind="stable").argsort() < size
