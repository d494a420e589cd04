"""Every setting of the readers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from os import PathLike
from typing import Any, Self

import numpy as np

CHOICES = {
    "kind": ("tensors", "warps", "matrices", "table", "trajectory", "motion"),
    "decimal": (".", ","),
    "order": ("upper", "lower", "diagonal"),
    "axes": ("fsl", "ants", "world"),
    "warp": ("ants", "displacement", "deformation", "fnirt_relative", "fnirt_absolute"),
    "values": ("correlation", "fisher_z"),
    "quaternion": ("wxyz", "xyzw"),
    "part": ("pose", "rotation", "position"),
}


@dataclass(frozen=True, eq=False)
class Options:
    """The keywords of ``read_view``. ``None`` means "find it from the file"; ``docs/files.md`` has each."""

    kind: str | None = None
    space: str | None = None
    # Tables
    id: str | None = None
    time: str | None = None
    columns: Sequence[str] | None = None
    text_columns: Sequence[str] = ()
    separator: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8-sig"
    sheet: str | None = None
    # Images
    mask: str | PathLike[str] | None = None
    order: str | None = None
    axes: str | None = None
    warp: str | None = None
    floor: float = 0.01  # Of the median eigenvalue: lifts failed fits, and lies below any real tissue.
    n_jobs: int | None = None
    verbose: bool = False
    # Views too large for memory
    store: str | PathLike[str] | None = None
    preview: bool = False
    # Matrices
    variable: str | None = None
    regions: Sequence[str] | None = None
    values: str | None = None
    # Trajectories and motion
    quaternion: str | None = None
    part: str = "pose"
    frames: str | None = None
    joints: Sequence[str] | None = None
    root_position: bool = False
    # What a recipe fixes for new subjects
    voxels: np.ndarray | None = None
    affine: np.ndarray | None = None
    floor_values: Sequence[float] | None = None
    shape: Sequence[int] | None = None

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        """Check keywords, which may have been through JSON or an ``.npz``."""
        known = [field.name for field in fields(cls)]
        plain = {}
        for name, value in given.items():
            if name not in known:
                raise ValueError(f"The readers have no option {name!r}. They take: {', '.join(known)}.")
            if value is None or (name == "space" and str(value) == "auto"):
                continue
            if name in ("voxels", "affine"):
                value = np.asarray(value, dtype=bool if name == "voxels" else float)
            elif isinstance(value, np.ndarray | np.generic):
                value = value.tolist()
            if name in ("columns", "text_columns", "regions", "joints") and isinstance(value, str):
                value = [word.strip() for word in value.split(",")]
            if name in CHOICES and value not in CHOICES[name]:
                raise ValueError(f"The option `{name}` takes one of {CHOICES[name]}, not {value!r}.")
            plain[name] = value
        options = cls(**plain)
        if not 0 <= options.floor < 1:
            raise ValueError(f"The option `floor` is a share from 0 to below 1, not {options.floor}.")
        if options.separator is not None and len(options.separator) != 1:
            raise ValueError(f"The option `separator` is one character, not {options.separator!r}.")
        if (options.voxels is None) != (options.affine is None):
            raise ValueError("The options `voxels` and `affine` describe one grid. Give both or neither.")
        return options
