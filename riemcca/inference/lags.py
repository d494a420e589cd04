"""Pairing a recording with its own future."""

from typing import Any

import numpy as np

from .. import parameters
from .samples import Array, codes, take


def lagged(X: Any, lag: int, groups: Any = None) -> tuple[Any, Any]:
    """Each sample, and the one ``lag`` steps later in the same recording.

    ``groups`` names each sample's recording. Anything with a row for each sample can be lagged, so
    ``lagged(groups, lag, groups)[0]`` gives the recordings of the pairs, and likewise their confounds.
    """
    lag, n = parameters.count("lag", lag), len(X)
    recordings = np.zeros(n, int) if groups is None else codes(groups, "groups", n)
    order = np.argsort(recordings, kind="stable")
    past, future = order[:-lag], order[lag:]
    if not (within := recordings[past] == recordings[future]).any():
        longest = np.bincount(recordings, minlength=1).max()
        raise ValueError(f"lag={lag} leaves no pairs: the longest recording has {longest} samples. Lower it.")
    return take(X, past[within]), take(X, future[within])


def lag_between(x: Array, y: Array) -> int | None:
    """The lag, if a tenth or more of Y's samples are X's, all that many rows on."""
    if x.shape != y.shape:
        return None
    step = max(1, x[0].size // 64)
    prints = [np.asarray(view.reshape(len(x), -1)[:, ::step], float).cumsum(axis=1)[:, -1] for view in (x, y)]
    _, in_x, in_y = np.intersect1d(*prints, return_indices=True)  # type: ignore[call-overload]
    votes = np.bincount((in_x - in_y)[in_x > in_y], minlength=1)
    return int(votes.argmax()) if votes.max() >= max(8, len(x) / 10) else None
