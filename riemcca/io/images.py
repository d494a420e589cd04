"""A view of tensor or warp images: one subject at a time, then the study."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from .messages import listing
from .nifti import Volume, read_mask, read_volume
from .options import Options
from .samples import Grid, Samples
from .symmetric import eigenvalues, is_positive, lift, unpack
from .tensors import EIGEN_FILE, ORDERS, read_tensors
from .warps import COEFFICIENTS, read_warp

MAX_THREADS = 8  # Each holds a whole volume.
# Mistaking positions for displacements makes volumes 8 times too large, and the reverse makes them vanish.
PLAUSIBLE_VOLUME_RATIO = 4


@dataclass(frozen=True, eq=False)
class Scan:
    """One file's tensors before any floor, packed as (6, voxels that are present)."""

    path: Path
    packed: np.ndarray
    present: np.ndarray
    kind: str
    layout: str
    median_eigenvalue: float
    notes: tuple[str, ...]


def read_image(path: str | PathLike[str], field: int = 0, **recipe: Any) -> np.ndarray:
    """Return one subject's (voxels, 3, 3) tensors, exactly as the view with this recipe holds them.

    ``field`` is the index of the file's column, in a view with several columns of paths.
    """
    options = Options.parse(recipe)
    if options.floor_values is not None:
        options = Options.parse({**recipe, "floor_values": [options.floor_values[field]]})
    return read_images([[Path(path)]], str(path), options).data[0]


def read_images(files: Sequence[Sequence[Path]], source: str, options: Options) -> Samples:
    """Read ``files[subject][field]`` into (subjects, fields * voxels, 3, 3)."""
    n_fields = len(files[0])
    paths = [path for subject in files for path in subject]
    grid, owner = _grid(paths[0], options)
    with ThreadPoolExecutor(_threads(options.n_jobs)) as pool:
        scans = list(pool.map(lambda path: read_scan(path, grid, owner, options), paths))
        kind, layout = _common_layout(scans)
        kept = _common_voxels(scans, options)
        medians = np.reshape([scan.median_eigenvalue for scan in scans], (len(files), n_fields))
        floors = list(options.floor_values or (options.floor * np.median(medians, axis=0)).tolist())
        if len(floors) != n_fields:
            raise ValueError(
                f"{source} gives {n_fields} images a subject. Give {len(floors)}, as in the fit."
            )
        data = np.empty((len(paths), kept.sum(), 3, 3))

        def fill(index: int) -> tuple[int, int]:
            packed = scans[index].packed.compress(kept[scans[index].present], axis=1)
            floor = floors[index % n_fields]
            counts = int((~is_positive(packed)).sum()), lift(packed, floor) if floor > 0 else 0
            data[index] = unpack(packed)
            return counts

        not_positive, lifted = np.transpose(list(pool.map(fill, range(len(paths)))))

    notes = [f"Read {len(paths)} images of {kind} ({layout}) from {source}, at {kept.sum()} voxels."]
    if options.axes in ("fsl", "ants") and kind == "tensors":
        notes.append(f"Turned the tensors from {options.axes} axes to RAS.")
    partial = [scan.path for scan in scans if not scan.present.all()]
    if partial and options.mask is not None:
        notes.append(f"Dropped {(~kept).sum()} voxels of the mask that are empty in {listing(partial, 3)}.")
    elif options.mask is None and options.voxels is None:
        notes.append("With no mask, the voxels are those that every subject has.")
    if lifted.any():
        notes.append(
            f"Raised eigenvalues to {listing(f'{floor:.3g}' for floor in floors)} in {lifted.sum()} tensors, "
            f"{not_positive.sum()} of them not positive definite; "
            f"most in {paths[lifted.argmax()]} ({lifted.max()})."
        )
    elif not_positive.any():
        notes.append(f"{not_positive.sum()} tensors are not positive definite; see the option `floor`.")
    notes += [note for scan in scans for note in scan.notes]

    mask = np.zeros(grid.shape, dtype=bool)
    mask[grid.mask] = kept
    recipe = {"kind": kind, "voxels": mask, "affine": grid.affine, "floor_values": floors}
    recipe |= {"warp": layout} if kind == "warps" else {"order": layout} if layout in ORDERS else {}
    recipe["space"] = space = options.space or "spd"
    data = data.reshape(len(files), -1, 3, 3)
    return Samples(data, space, kind, source, notes=tuple(notes), grid=Grid(grid.affine, mask), recipe=recipe)


def read_scan(path: Path, grid: Grid, owner: object, options: Options) -> Scan:
    """Read one file at the voxels of a grid's mask."""
    volume = read_volume(path)
    kind = _kind(volume, options.kind)
    if volume.intent not in COEFFICIENTS:  # These have a grid of their own, and get a better message.
        volume.check_grid(grid, owner)
    notes = []
    if kind == "tensors":
        packed, present, layout = read_tensors(volume, grid.mask, options)
    else:
        packed, present, layout, ratios = read_warp(volume, grid.mask, options)
        if folded := (ratios < 0).sum():
            notes.append(f"{path} folds (det J < 0) in {folded} voxels; check its registration.")
        if not 1 / PLAUSIBLE_VOLUME_RATIO < (ratio := np.median(ratios)) < PLAUSIBLE_VOLUME_RATIO:
            notes.append(f"{path} scales volumes by {ratio:.3g}; check that it is of the kind {layout}.")
    return Scan(path, packed, present, kind, layout, float(np.median(eigenvalues(packed))), tuple(notes))


def _threads(n_jobs: int | None) -> int:
    return n_jobs if n_jobs and n_jobs > 0 else min(os.cpu_count() or 1, MAX_THREADS)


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


def _common_layout(scans: list[Scan]) -> tuple[str, str]:
    first = scans[0]
    for scan in scans:
        if scan.layout != first.layout:
            raise ValueError(
                f"{scan.path} holds {scan.kind} ({scan.layout}), but {first.path} holds {first.kind} "
                f"({first.layout}). Programs differ in their axes too, so make a view's files with one."
            )
    return first.kind, first.layout


def _common_voxels(scans: list[Scan], options: Options) -> np.ndarray:
    kept = np.ones_like(scans[0].present)
    for scan in scans:
        kept &= scan.present
        if options.voxels is not None and not kept.all():
            raise ValueError(
                f"{scan.path} is zero or NaN in {(~kept).sum()} of the model's {kept.size} voxels. "
                "Check its registration, or fit again with a mask that every subject covers."
            )
        if not kept.any():
            raise ValueError(f"{scan.path} shares no voxel with the files before it. Check its registration.")
    return kept
