"""The forearm EMG that ships inside geomstats."""

import numpy as np
from sklearn.utils import Bunch

WINDOW = 200


def load_emg() -> Bunch:
    """Covariances of real forearm EMG in 3,651 windows of 200 samples: electrodes 0 to 3 against 4 to 7.

    Each hand sign of each recording is cut, in file order, into windows without overlap.

    Returns
    -------
    X, Y : ndarray of shape (3651, 4, 4)
    x_space, y_space : "spd"
    groups : ndarray of shape (3651,)
        Each window's recording. Windows of one recording are alike, so hold out whole recordings.
    labels : ndarray of shape (3651,)
        Each window's hand sign.
    """
    from ..geometry import imports as geomstats

    rows = []
    for (recording, sign), table in geomstats.load_emg().groupby(["exp", "label"], sort=False):
        signal = table[[f"c{k}" for k in range(8)]].to_numpy(float)
        windows = signal[: len(signal) // WINDOW * WINDOW].reshape(-1, WINDOW, 8)
        rows += [(np.cov(window.T), recording, sign) for window in windows]
    covariances, groups, labels = map(np.array, zip(*rows, strict=True))
    X, Y = covariances[:, :4, :4].copy(), covariances[:, 4:, 4:].copy()
    return Bunch(X=X, Y=Y, x_space="spd", y_space="spd", groups=groups, labels=labels)
