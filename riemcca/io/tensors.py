"""Diffusion tensors as FSL, DIPY, ANTs and MRtrix store them."""

import re
from pathlib import Path

import numpy as np

from .nifti import Volume, fsl_axes, read_volume
from .options import Options
from .samples import Grid
from .symmetric import is_positive, pack, unpack

# Where each order keeps xx, xy, xz, yy, yz and zz.
ORDERS = {"upper": [0, 1, 2, 3, 4, 5], "lower": [0, 1, 3, 2, 4, 5], "diagonal": [0, 3, 4, 1, 5, 2]}
SYMMETRIC_MATRIX_INTENT = 1005
EIGEN_FILE = re.compile(r"(.*[_-]|)[LV]1(\.nii(?:\.gz)?)")


def read_tensors(volume: Volume, mask: np.ndarray, options: Options) -> tuple[np.ndarray, np.ndarray, str]:
    """Return packed tensors, which of the mask's voxels have one, and the order that they were stored in."""
    from_eigenvectors = EIGEN_FILE.fullmatch(volume.path.name)
    stored = _compose(volume, mask, *from_eigenvectors.groups()) if from_eigenvectors else volume.at(mask)
    present = np.isfinite(stored).all(axis=0) & stored.any(axis=0)
    if not present.any():
        raise ValueError(f"{volume.path} is zero or NaN in every voxel to be read. Check it and the mask.")
    stored = stored[:, present]
    order = "eigenvectors" if from_eigenvectors else _order(volume, stored, options.order)
    packed = stored if from_eigenvectors else stored[ORDERS[order]]
    if options.axes in ("fsl", "ants"):
        axes = fsl_axes(volume.affine, flip=options.axes == "fsl")
        packed = pack(axes @ unpack(packed) @ axes.T)
    return packed, present, order


def companions(path: Path) -> list[Path]:
    """Return every file that reading this one opens."""
    match = EIGEN_FILE.fullmatch(path.name)
    return (
        [path.with_name(f"{match[1]}{part}{k}{match[2]}") for part in "LV" for k in "123"]
        if match
        else [path]
    )


def _order(volume: Volume, stored: np.ndarray, named: str | None) -> str:
    # On real scans the right order makes over 97% of tensors positive definite, and a wrong one under 12%.
    shares = {order: is_positive(stored[rows]).mean() for order, rows in ORDERS.items()}
    _, runner_up, best = sorted(shares, key=shares.__getitem__)
    winner = best if shares[best] > max(0.5, 2 * shares[runner_up]) else None
    # Converters leave the intent on 4-D files in other orders, so it counts only with five axes.
    standard = volume.intent == SYMMETRIC_MATRIX_INTENT and volume.array.ndim == 5
    order = named or winner or ("lower" if standard else None)
    if order is None or (winner and order != winner):
        evidence = ", ".join(f"{share:.0%} in {name} order" for name, share in shares.items())
        problem = f"is not in {order} order" if order else "shows no clear order of components"
        raise ValueError(
            f"{volume.path} {problem}: of its tensors, {evidence} are positive definite. "
            "Check the file and the mask, and set the option `order` to upper, lower or diagonal."
        )
    return order


def _compose(volume: Volume, mask: np.ndarray, prefix: str, suffix: str) -> np.ndarray:
    """Sum L V V^T over FSL's six files."""

    def part(name: str, components: int) -> np.ndarray:
        other = read_volume(volume.path.with_name(prefix + name + suffix))
        other.check_grid(Grid(volume.affine, mask), volume.path)
        if len(values := other.at(mask)) != components:
            raise ValueError(f"{other.path} has {len(values)} volumes, not {components}. Check the file.")
        return values

    rows, columns = np.triu_indices(3)
    packed = np.zeros((6, mask.sum()))
    for k in "123":
        vector = part(f"V{k}", 3)
        packed += part(f"L{k}", 1) * vector[rows] * vector[columns]
    return packed
