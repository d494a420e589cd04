"""A view of tensor or warp images, with its notes and its recipe."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from .conversion import Survey, convert, matrices
from .messages import listing
from .options import Options
from .samples import Grid, Samples
from .scans import Images
from .store import Store
from .tensors import ORDERS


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
    images = Images(files, source, options)
    kind, layout, space = images.first.kind, images.first.layout, options.space or "spd"
    if options.preview:
        note = f"Found {len(images.paths)} images of {kind} ({layout}) in {source}, and read only the first."
        return Samples(np.empty((len(files), 0, 3, 3)), space, kind, source, notes=(note,), unread=images)
    if options.store is None:
        packed = np.empty((*images.shape, 6))
        survey = convert(images, packed, len(files))
        data = matrices(packed, survey.kept)
    else:
        data, survey = Store(images, options.store).read()
    grid = Grid(images.grid.affine, np.zeros(images.grid.shape, dtype=bool))
    grid.mask.flat[np.flatnonzero(images.grid.mask)[images.first.present]] = survey.kept
    recipe = {"kind": kind, "voxels": grid.mask, "affine": grid.affine, "floor_values": survey.floors}
    recipe |= {"warp": layout} if kind == "warps" else {"order": layout} if layout in ORDERS else {}
    recipe["space"] = space
    return Samples(data, space, kind, source, notes=_notes(images, survey), grid=grid, recipe=recipe)


def _notes(images: Images, survey: Survey) -> tuple[str, ...]:
    paths, options, first, count = images.paths, images.options, images.first, survey.kept.sum()
    notes = [
        f"Read {len(paths)} images of {first.kind} ({first.layout}) from {images.source}, at {count} voxels."
    ]
    if options.axes in ("fsl", "ants") and first.kind == "tensors":
        notes.append(f"Turned the tensors from {options.axes} axes to RAS.")
    partial = [path for path, complete in zip(paths, survey.complete, strict=True) if not complete]
    if partial and options.mask is not None:
        dropped = first.present.size - count
        notes.append(f"Dropped {dropped} voxels of the mask that are empty in {listing(partial, 3)}.")
    elif options.mask is None and options.voxels is None:
        notes.append("With no mask, the voxels are those that every subject has.")
    lifted, not_positive = np.array(survey.lifted), sum(survey.not_positive)
    if lifted.any():
        notes.append(
            f"Raised eigenvalues to {listing(f'{floor:.3g}' for floor in survey.floors)} in {lifted.sum()} "
            f"tensors, {not_positive} of them not positive definite; "
            f"most in {paths[lifted.argmax()]} ({lifted.max()})."
        )
    elif not_positive:
        notes.append(f"{not_positive} tensors are not positive definite; see the option `floor`.")
    notes += [f"{path} {line}" for path, lines in zip(paths, survey.remarks, strict=True) for line in lines]
    return tuple(notes)
