"""A car that tries to drive straight (Chung 2024, Section 3.2)."""

from typing import Any

import numpy as np
from sklearn.utils import Bunch

from ..geometry.circle import planar
from ..geometry.pose import homogeneous
from ..parameters import count, generator
from .arguments import check_sizes

STEPS = 100


def make_banana(
    n_samples: int = 1000, *, steering_noise: float = 0.5, speed_noise: float = 0.02, random_state: Any = None
) -> Bunch:
    """Poses of cars that set out to drive one unit along the x axis, halfway there and at the end.

    Parameters
    ----------
    n_samples : int
    steering_noise, speed_noise : float
        Standard deviations of the final heading, in radians, and of the distance driven. Both errors are
        random walks.
    random_state : int or numpy.random.Generator, optional

    Returns
    -------
    X, Y : ndarray of shape (n_samples, 3, 3)
        Homogeneous matrices of SE(2).
    x_space, y_space : "pose"
    paths : ndarray of shape (n_samples, 101, 2)
        Each car's positions.
    """
    check_sizes(steering_noise=steering_noise, speed_noise=speed_noise)
    errors = generator(random_state).normal(0, STEPS**-0.5, (2, count("n_samples", n_samples), STEPS))
    turns, lengths = steering_noise * errors[0], 1 / STEPS + speed_noise * errors[1]
    headings = turns.cumsum(axis=1)
    # Each step is an arc, whose chord points halfway through the turn.
    chords = lengths * np.sinc(turns / (2 * np.pi)) * np.exp(1j * (headings - turns / 2))
    paths = np.pad(np.stack([chords.real, chords.imag], axis=-1).cumsum(axis=1), [(0, 0), (1, 0), (0, 0)])

    def poses(step: int) -> np.ndarray:
        return homogeneous(planar(headings[:, step - 1]), paths[:, step])

    return Bunch(X=poses(STEPS // 2), Y=poses(STEPS), x_space="pose", y_space="pose", paths=paths)
