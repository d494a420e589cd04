"""The small imaging study of ``riemcca demo tensors``, as files."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.transform import Rotation

from .. import io
from ..datasets import make_spd_fields

IDS = [f"sub-{k + 1:02}" for k in range(60)]
SHAPE, VOXEL_SIZE = (12, 14, 8), 2.0
DIFFUSIVITY = 8e-4  # mm²/s, as in the brain.
MISREGISTERED, DEGREES = 16, 12
STORY = (
    f"Each of {len(IDS)} subjects has two tensor images, which change together around the centre.",
    f"The first tensors of {IDS[MISREGISTERED]} were not reoriented, and are off by {DEGREES} degrees.",
)


def write_study(folder: Path) -> None:
    """Write the images, ``mask.nii.gz`` and ``subjects.csv``."""
    rng, grid = np.random.default_rng(4), _ellipsoid()
    data = make_spd_fields(len(IDS), SHAPE, n_active=100, effect=1.1, noise=0.1, random_state=rng)
    turn = Rotation.from_euler("z", DEGREES, degrees=True).as_matrix()
    data.X[MISREGISTERED] = turn @ data.X[MISREGISTERED] @ turn.T
    ages = rng.integers(20, 80, len(IDS))
    sizes = DIFFUSIVITY * np.exp(0.002 * (ages - 50))  # So that age is worth removing.
    table = pd.DataFrame({"id": IDS, "age": ages, "sex": rng.choice(["F", "M"], len(IDS))})
    for scan, tensors in ("baseline", data.X), ("followup", data.Y):
        table[scan] = [f"{subject}_{scan}.nii.gz" for subject in IDS]
        for file, size, field in zip(table[scan], sizes, tensors, strict=True):
            io.write_map(folder / file, size * field[grid.mask.ravel()], grid)
    io.write_map(folder / "mask.nii.gz", np.ones(grid.mask.sum()), grid)
    io.write_csv(folder / "subjects.csv", table)


def _ellipsoid() -> io.Grid:
    centre = (np.array(SHAPE) - 1) / 2
    offsets = (np.moveaxis(np.indices(SHAPE), 0, -1) - centre) / (centre + 0.5)
    affine = np.diag([VOXEL_SIZE] * 3 + [1.0])
    affine[:3, 3] = -VOXEL_SIZE * centre
    return io.Grid(affine, np.vecdot(offsets, offsets) < 1)
