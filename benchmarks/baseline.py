"""The fastest chain of public packages: pyRiemann or SciPy for tangent vectors, then ridge CCA in NumPy."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from pyriemann.geometry.mean import mean_riemann
from pyriemann.geometry.tangentspace import tangent_space
from scipy.spatial.transform import Rotation
from threadpoolctl import ThreadpoolController

TOLERANCE = 1e-8
BLAS = ThreadpoolController()


def spd_coordinates(X):
    by_factor = X.reshape(len(X), -1, *X.shape[-2:]).swapaxes(0, 1)
    means = mean_riemann(by_factor, tol=TOLERANCE, maxiter=500)
    return tangent_space(by_factor, means[:, None]).swapaxes(0, 1).reshape(len(X), -1)


def rotation_coordinates(X):
    columns = []
    for matrices in X.reshape(len(X), -1, 3, 3).swapaxes(0, 1):
        rotations = Rotation.from_matrix(matrices)
        mean = rotations.mean()
        while True:
            vectors = (mean.inv() * rotations).as_rotvec()
            step = vectors.mean(axis=0)
            if np.linalg.norm(step) < TOLERANCE:
                break
            mean = mean * Rotation.from_rotvec(step)
        columns.append(vectors)
    return np.hstack(columns)


def coordinates(X):
    if X.ndim < 3:
        return (X - X.mean(axis=0)) / X.std(axis=0)
    first = X.reshape(-1, *X.shape[-2:])[0]
    return spd_coordinates(X) if np.allclose(first, first.T) else rotation_coordinates(X)


def whitened(Z, shrinkage):
    """Scores whose shrunk variance is 1, through the smaller of the covariance and the Gram matrix."""
    n, dim = Z.shape
    variances, vectors = np.linalg.eigh((Z @ Z.T if dim >= n else Z.T @ Z) / n)
    kept = variances > 1e-12 * variances[-1]
    variances, vectors = variances[kept], vectors[:, kept]
    gains = 1 / np.sqrt((1 - shrinkage) * variances + shrinkage * variances.sum() / dim)
    return vectors * (np.sqrt(n * variances) * gains) if dim >= n else Z @ (vectors * gains)


def fit(X, Y, shrinkage=(0.5, 0.5), threads=False):
    """The first pair's correlation. With ``threads``, each view gets a core instead of BLAS getting both."""
    if threads:
        with BLAS.limit(limits=1), ThreadPoolExecutor(2) as pool:
            views = list(pool.map(coordinates, (X, Y)))
    else:
        views = [coordinates(X), coordinates(Y)]
    A, B = map(whitened, views, shrinkage)
    left, _, right = np.linalg.svd(A.T @ B, full_matrices=False)
    return np.corrcoef(A @ left[:, 0], B @ right[0])[0, 1]
