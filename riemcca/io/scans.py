"""The image files of a view, read one at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .nifti import Volume, read_mask, read_volume
from .options import Options
from .samples import Grid
from .symmetric import eigenvalues
from .tensors import EIGEN_FILE, read_tensors
from .warps import COEFFICIENTS, read_warp

# Mistaking positions for displacements makes volumes 8 times too large, and the reverse makes them vanish.
PLAUSIBLE_VOLUME_RATIO = 4


@dataclass(frozen=True, eq=False)
class Scan:
    """One file's tensors before any floor, packed as (6, voxels that are present).

    ``remarks`` are sentences about the file, less its name.
    """

    path: Path
    packed: np.ndarray
    present: np.ndarray
    kind: str
    layout: str
    median_eigenvalue: float
    remarks: list[str]


class Images:
    """``files[subject][field]``, of which only the first has been read."""

    def __init__(self, files: Sequence[Sequence[Path]], source: str, options: Options) -> None:
        self.paths, self.source, self.options = [path for each in files for path in each], source, options
        self.grid, self.owner = _grid(self.paths[0], options)
        self.first = self._read(self.paths[0])
        # A voxel that the first file lacks can't be common to all.
        self.shape = len(files), len(files[0]), int(self.first.present.sum())
        if options.floor_values and len(options.floor_values) != len(files[0]):
            raise ValueError(
                f"{source} gives {len(files[0])} images a subject. Give {len(options.floor_values)}, as in "
                "the fit."
            )

    @property
    def size(self) -> int:
        """The most numbers that they can make as matrices."""
        return 9 * len(self.paths) * self.shape[2]

    def scan(self, index: int) -> Scan:
        scan, first = self._read(self.paths[index]) if index else self.first, self.first
        if scan.layout != first.layout:
            raise ValueError(
                f"{scan.path} holds {scan.kind} ({scan.layout}), but {first.path} holds {first.kind} "
                f"({first.layout}). Programs differ in their axes too, so make a view's files with one."
            )
        if self.options.voxels is not None and (empty := (~scan.present).sum()):
            raise ValueError(
                f"{scan.path} is zero or NaN in {empty} of the model's {scan.present.size} voxels. "
                "Check its registration, or fit again with a mask that every subject covers."
            )
        return scan

    def _read(self, path: Path) -> Scan:
        volume, mask, remarks = read_volume(path), self.grid.mask, []
        kind = _kind(volume, self.options.kind)
        if volume.intent not in COEFFICIENTS:  # These have a grid of their own, and get a better message.
            volume.check_grid(self.grid, self.owner)
        if kind == "tensors":
            packed, present, layout = read_tensors(volume, mask, self.options)
        else:
            packed, present, layout, ratios = read_warp(volume, mask, self.options)
            if folded := (ratios < 0).sum():
                remarks.append(f"folds (det J < 0) in {folded} voxels; check its registration.")
            if not 1 / PLAUSIBLE_VOLUME_RATIO < (ratio := np.median(ratios)) < PLAUSIBLE_VOLUME_RATIO:
                remarks.append(f"scales volumes by {ratio:.3g}; check that it is of the kind {layout}.")
        return Scan(path, packed, present, kind, layout, float(np.median(eigenvalues(packed))), remarks)


def _grid(first: Path, options: Options) -> tuple[Grid, object]:
    """Return the grid that every file must lie on, and where it came from."""
    if options.voxels is not None and options.affine is not None:
        return Grid(options.affine, options.voxels), "the fitted model"
    if options.mask is not None:
        return read_mask(Path(options.mask).expanduser()), f"the mask {options.mask}"
    volume = read_volume(first)
    return Grid(volume.affine, np.ones(volume.array.shape[:3], dtype=bool)), first


def _kind(volume: Volume, expected: str | None) -> str:
    shape = volume.array.shape
    if shape[3:] in ((6,), (1, 6)) or EIGEN_FILE.fullmatch(volume.path.name):
        kind = "tensors"
    elif shape[3:] in ((3,), (1, 3)):
        kind = "warps"
    else:
        remedy = "Give one image a subject, with six tensor components or three of a warp in each voxel."
        if shape[3:] == (3, 4):
            remedy = "If it is MRtrix's warpfull, run warpconvert first."
        raise ValueError(f"{volume.path} has the shape {shape}: neither tensors nor a warp. {remedy}")
    if expected not in (None, kind):
        raise ValueError(f"{volume.path} holds {kind}, not {expected}. Check the order of the views.")
    return kind
