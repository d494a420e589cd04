"""Name the space that an array from a file lives on."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

TOLERANCE = 1e-3  # What the estimator repairs, relative to size.
QUATERNION_HEADING = re.compile(r"(?:.*[._ ])?(?:q|quat|orientation|rot)(?:\w*[._ ])?(?:ernion)?([wxyz])")


def is_symmetric(matrices: np.ndarray) -> bool:
    """Say whether the last two axes are symmetric, but for gaps."""
    matrices = np.nan_to_num(matrices, posinf=0, neginf=0)
    error = np.abs(matrices - matrices.mT).max(axis=(-2, -1))
    return bool((error <= TOLERANCE * np.abs(matrices).max(axis=(-2, -1))).all())


def is_orthogonal(matrices: np.ndarray) -> np.ndarray:
    """Say, for each matrix, whether it is orthogonal."""
    return np.abs(matrices @ matrices.mT - np.eye(matrices.shape[-1])).max(axis=(-2, -1)) <= TOLERANCE


def matrix_space(array: np.ndarray) -> str | None:
    """Return the space of the matrices on the last two axes, if most of them lie on one."""
    if array.ndim < 3 or array.shape[-1] != array.shape[-2]:
        return None
    array = np.nan_to_num(array[:: max(1, len(array) // 50)], posinf=0, neginf=0)
    size = array.shape[-1]
    if np.mean([is_symmetric(sample) for sample in array]) > 0.5:
        return "spd"
    if size in (2, 3) and is_orthogonal(array).mean() > 0.5:
        return "rotation"
    homogeneous = np.allclose(array[..., -1, :], np.eye(size)[-1], atol=TOLERANCE)
    return "pose" if size in (3, 4) and homogeneous else None


def quaternion_part(heading: str) -> str:
    """Return the letter of a heading such as qx or ``q_RS_x []``, or "" for any other."""
    match = QUATERNION_HEADING.fullmatch(heading.partition("[")[0].strip().casefold())
    return match[1] if match else ""


def quaternion_order(headings: Iterable[str]) -> str | None:
    """Return "wxyz" or "xyzw" if exactly four headings spell it."""
    order = "".join(quaternion_part(heading) or "?" for heading in headings)
    return order if order in ("wxyz", "xyzw") else None


def find_space(array: np.ndarray, source: object, names: Sequence[str] = ()) -> str:
    """Return the space of samples, or ask for it where the numbers can't tell."""
    if space := matrix_space(array):
        return space
    if array.ndim > 2 and array.shape[-1] == array.shape[-2]:
        raise ValueError(
            f"{source} holds square matrices that are not symmetric, rotations or poses. "
            "To treat them as plain numbers, set the option `space` to euclidean."
        )
    if array.shape[-1] == 1:
        return "euclidean"
    lengths = np.linalg.norm(array, axis=-1)
    lengths = lengths[np.isfinite(lengths)]
    if not lengths.size or (np.abs(lengths - 1) > TOLERANCE).any() or np.isin(array, (-1, 0, 1)).all():
        return "euclidean"
    if order := quaternion_order(names):
        return f"quaternion_{order}"
    raise ValueError(
        f"Every row of {source} has unit length: these could be directions, or quaternions in either order. "
        "Set the option `space` to sphere, quaternion_wxyz, quaternion_xyzw or euclidean."
    )
