"""Telling positive definite matrices from the rest, and making them so."""

from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import as_array
from .base import REPAIRABLE, Array, BadPoint, epsilon, largest, refuse, refuse_gaps

_REMEDY = (
    "riemcca.regularize(C, shrinkage=0.01) shrinks each towards its scaled identity, and "
    "riemcca.regularize(C, rank={}) projects all onto their mean's leading eigenvectors."
)
COARSEST_ROUNDING = 1e-5


class SharedNullSpace(BadPoint):
    """Every sample vanishes in the same directions; ``basis``, ``(F, n, rank)``, spans the others."""

    basis: Array


def rounding(raw: Array) -> float:
    """The eigenvalue, relative to the largest, that the input's precision cannot tell from zero."""
    return 4 * epsilon(raw) + 4 * raw.shape[-1] * float(np.finfo(float).eps)


def symmetrised(raw: Array) -> Array:
    refuse_gaps(raw)
    raw = raw.astype(float, copy=False)
    error = largest(raw - raw.mT) / np.maximum(largest(raw), 1e-300)
    remedy = "Check the order of its entries, or use (C + C.T) / 2 if that is what you mean."
    refuse(error > REPAIRABLE, "is not symmetric: it is off by {:.2g} of its size. " + remedy, error)
    return (raw + raw.mT) / 2


def _balanced(matrices: Array) -> tuple[Array, Array]:
    """Scale to a unit diagonal, so that channels in different units don't look like lost rank."""
    diagonal = np.abs(np.diagonal(matrices, axis1=-2, axis2=-1))
    scales = np.sqrt(np.where(diagonal > 0, diagonal, 1))[..., None]
    return matrices / scales / scales.mT, scales


def check_definite(raw: Array) -> Array:
    matrices, n = symmetrised(raw), raw.shape[-1]
    values = np.linalg.eigvalsh(_balanced(matrices)[0])
    sizes, tolerance = np.abs(values).max(axis=-1, keepdims=True), rounding(raw)
    # Matrices from a text file have fewer digits than their dtype, and then a null direction that they share
    # scatters about zero in all of them.
    lowest = values[..., :1] / np.where(sizes > 0, sizes, 1)
    if lowest.min() < -tolerance and np.abs(lowest).max() < COARSEST_ROUNDING:
        tolerance = 4 * np.abs(lowest).max()
    zero = tolerance * sizes
    if (indefinite := values[..., 0] < -zero[..., 0]).any():
        remedy = "Give noisy tensors an eigenvalue floor. For covariances, " + _REMEDY.format("...")
        problem = "is not positive definite: its smallest eigenvalue is {:.2g}. " + remedy
        refuse(indefinite, problem, np.linalg.eigvalsh(matrices)[..., 0])
    ranks = (values > zero).sum(axis=-1)
    low, high = ranks.min(), ranks.max()
    if low == n:
        return matrices
    refuse(ranks == 0, "is all zeros, so it is not positive definite. Mask such voxels or drop the sample.")

    mean, scales = _balanced((matrices / largest(matrices)[..., None, None]).mean(axis=0))
    values, vectors = np.linalg.eigh(mean)
    shared = (values > tolerance * values[:, -1:]).sum(axis=-1)
    sample, factor = map(int, np.unravel_index(ranks.argmin(), ranks.shape))
    if low == high and (shared == low).all():
        error = SharedNullSpace(sample, factor, f"has rank {low}, but the model was fitted to rank {n}.")
        error.basis = np.linalg.qr(scales * vectors[..., -low:])[0]
        raise error
    problem = (
        f"is singular, not positive definite: it has rank {low} of {n}. Ranks run from {low} to {high}, and "
        f"the matrices do not share one null space (their mean has rank {shared[factor]}). "
    )
    raise BadPoint(sample, factor, problem + _REMEDY.format(low))


def regularize(C: ArrayLike, shrinkage: float | None = None, rank: int | None = None) -> Array:
    """Make singular covariance matrices positive definite.

    Parameters
    ----------
    C : array of shape (n_samples, ..., n, n)
    shrinkage : float from 0 to 1, optional
        Replace each matrix by ``(1 - shrinkage) C + shrinkage (trace C / n) I``.
    rank : int, optional
        First project all samples onto the leading eigenvectors of their arithmetic mean. The result is
        ``rank`` by ``rank``, in a basis that depends on all of them: regularise new samples in the same call.
    """
    raw = np.asarray(as_array(C, "C"))
    if raw.ndim < 3 or raw.shape[-1] != raw.shape[-2]:
        raise ValueError(f"C must be a stack of square matrices, samples first; its shape is {raw.shape}.")
    if shrinkage is None and rank is None:
        raise ValueError("Give shrinkage= (such as 0.01), rank=, or both.")
    if shrinkage is not None and not (isinstance(shrinkage, Real) and 0 <= shrinkage <= 1):
        raise ValueError(f"shrinkage must be a number from 0 to 1, not {shrinkage!r}.")
    if rank is not None and rank not in range(1, raw.shape[-1] + 1):
        raise ValueError(f"rank must be a whole number from 1 to {raw.shape[-1]}, not {rank}.")
    try:
        matrices = symmetrised(raw.reshape(len(raw), -1, *raw.shape[-2:]))
    except BadPoint as error:
        raise ValueError(f"C: sample {error.sample}, factor {error.factor} {error.problem}") from None
    if rank is not None:
        basis = np.linalg.eigh(matrices.mean(axis=0))[1][..., ::-1][..., : int(rank)]
        matrices = basis.mT @ matrices @ basis
        matrices = (matrices + matrices.mT) / 2
    if shrinkage is not None:
        n = matrices.shape[-1]
        levels = np.trace(matrices, axis1=-2, axis2=-1)[..., None, None] / n
        matrices = (1 - shrinkage) * matrices + shrinkage * levels * np.eye(n)
    return matrices.reshape(*raw.shape[:-2], *matrices.shape[-2:])
