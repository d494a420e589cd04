"""The leading eigenpair of many positive semidefinite operators at once."""

from collections.abc import Callable

import numpy as np

Array = np.ndarray

# The count is fixed, so the result is one function of the data, converged or not, and a test stays exact.
STEPS = 32


def leading_pairs(apply: Callable[[Array], Array], batch: int, size: int) -> tuple[Array, Array]:
    """``apply`` multiplies each row of a ``(batch, size)`` array by that row's operator."""
    basis, projected = np.zeros((batch, STEPS, size)), np.zeros((batch, STEPS, STEPS))
    vectors = np.full((batch, size), size**-0.5)
    for step in range(STEPS):
        basis[:, step], known = vectors, basis[:, : step + 1]
        images = apply(vectors)
        products = (known @ images[..., None]).mT
        projected[:, step, : step + 1] = products[:, 0]
        vectors = images - (products @ known)[:, 0]
        # Once more, since the eigenvalues of wide data crowd together and the first pass cancels most digits.
        vectors -= ((known @ vectors[..., None]).mT @ known)[:, 0]
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        vectors /= np.where(lengths > 1e-12 * np.linalg.norm(images, axis=1, keepdims=True), lengths, np.inf)
    values, axes = np.linalg.eigh(projected)
    return values[:, -1], (axes[:, None, :, -1] @ basis)[:, 0]
