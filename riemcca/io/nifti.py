"""NIfTI files and their grids."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from .extras import require
from .messages import reading
from .samples import Grid

AFFINE_TOLERANCE = 1e-3  # Millimetres; headers store float32, and tools round them differently.


@dataclass(frozen=True, eq=False)
class Volume:
    """A file's numbers in their stored precision, with what its header says of them."""

    path: Path
    array: np.ndarray
    affine: np.ndarray
    intent: int

    def at(self, mask: np.ndarray) -> np.ndarray:
        """Return the values in a mask as float64, shaped (components, voxels)."""
        # NIfTI stores one component after another, so this reshape is free and each gather stays local.
        flat = self.array.reshape(mask.size, -1, order="F").T
        return flat.take(np.ravel_multi_index(mask.nonzero(), mask.shape, order="F"), axis=1).astype(float)

    def check_grid(self, grid: Grid, owner: object) -> None:
        """Refuse a volume that does not lie on the grid."""
        if self.array.shape[:3] != grid.shape:
            difference = f"its shape is {self.array.shape[:3]}, not {grid.shape}"
        elif (gap := np.abs(self.affine - grid.affine).max()) > AFFINE_TOLERANCE:
            difference = f"the affines differ by up to {gap:.3g} mm"
        else:
            return
        raise ValueError(
            f"{self.path} is not on the grid of {owner}: {difference}. "
            "Register and resample every image, and the mask, to one template."
        )


def is_nifti(path: Path) -> bool:
    return path.name.lower().endswith((".nii", ".nii.gz"))


def read_volume(path: Path) -> Volume:
    nibabel = require("nibabel", path)
    with reading(path, "a NIfTI image"):
        image = nibabel.load(path, mmap=False)
        return Volume(path, np.asarray(image.dataobj), image.affine, int(image.header["intent_code"]))


def read_mask(path: Path) -> Grid:
    """Return the grid of an image, with its voxels above zero as the mask."""
    volume = read_volume(path)
    shape = volume.array.shape
    if len(shape) < 3 or np.prod(shape[3:]) != 1:
        raise ValueError(f"The mask {path} has the shape {shape}. Give a 3-D image.")
    mask = volume.array.reshape(shape[:3]) > 0
    if not mask.any():
        raise ValueError(f"The mask {path} is empty. Give one with values above zero in the voxels to use.")
    return Grid(volume.affine, mask)


def fsl_axes(affine: np.ndarray, flip: bool = True) -> np.ndarray:
    """Return FSL's axes as columns in RAS: the voxel axes, the first reversed if they are right-handed."""
    axes = affine[:3, :3] / np.linalg.norm(affine[:3, :3], axis=0)
    return axes * [-1, 1, 1] if flip and np.linalg.det(axes) > 0 else axes


def write_map(path: str | PathLike[str], values: np.ndarray, grid: Grid) -> None:
    """Write values by voxel as a float32 image on the grid, with zero outside its mask.

    ``values`` is (voxels,), (voxels, volumes), or (voxels, 3, 3) for symmetric matrices, which are stored
    as the NIfTI standard asks: lower order, five axes, intent 1005.
    """
    nibabel = require("nibabel", path)
    values = np.asarray(values)
    tensors = values.shape[1:] == (3, 3)
    if values.shape[:1] != (grid.mask.sum(),) or (values.ndim > 2 and not tensors):
        raise ValueError(
            f"{path}: values of shape {values.shape} don't fit a mask of {grid.mask.sum()} voxels. "
            "Give a number, a row or a 3 x 3 matrix for each voxel."
        )
    if tensors:
        values = values[:, None, *np.tril_indices(3)]
    array = np.zeros(grid.shape + values.shape[1:], dtype=np.float32)
    array[grid.mask] = values
    image = nibabel.Nifti1Image(array, grid.affine)
    image.header.set_xyzt_units("mm")
    if tensors:
        image.header.set_intent("symmetric matrix", (3,))
    nibabel.save(image, path)
