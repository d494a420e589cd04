"""What every reader returns."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from .scans import Images


@dataclass(frozen=True, eq=False)
class Grid:
    """Where voxels lie: ``affine`` maps an index to RAS millimetres, and ``volume[mask]`` lists them."""

    affine: np.ndarray
    mask: np.ndarray

    @property
    def shape(self) -> tuple[int, ...]:
        return self.mask.shape


@dataclass(frozen=True, eq=False)
class Samples:
    """One view, or its confounds or groups, as read from files.

    Attributes
    ----------
    data : ndarray, Dask array, list of (space, ndarray), or DataFrame
        Samples first. A list holds the parts for ``riemcca.combine``; a DataFrame holds confounds.
    space : str or None
        The name of the space; None for parts, confounds and groups.
    kind : {"tensors", "warps", "matrices", "table", "trajectory", "motion"}
    source : str
        What was read, for messages.
    ids, times : tuple of str, ndarray of seconds, or None
        What pairs these samples with those of another file.
    names : tuple of str
        Columns, regions or joints.
    fields : tuple of str
        The columns of paths that the files came from. Images follow one another along the voxel axis;
        matrices from several columns get an axis after the first.
    notes : tuple of str
        What was read, dropped or repaired, a sentence each.
    grid : Grid or None
    recipe : dict
        Arrays and JSON values with which ``read_view(new_spec, **recipe)`` reads new samples the same way.
    files : tuple of tuple of Path, or None
        ``files[sample][field]``, where each subject has files of its own.
    unread : Images, memory map or None
        In a preview, whose ``data`` is empty: what is still to be read.
    """

    data: Any
    space: str | None
    kind: str
    source: str
    ids: tuple[str, ...] | None = None
    times: np.ndarray | None = None
    names: tuple[str, ...] = ()
    fields: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    grid: Grid | None = None
    recipe: dict[str, Any] = field(default_factory=dict)
    files: tuple[tuple[Path, ...], ...] | None = None
    unread: "Images | np.ndarray | None" = None

    def __len__(self) -> int:
        return len(self.data[0][1] if isinstance(self.data, list) else self.data)

    def take(self, rows: np.ndarray) -> Self:
        """Return the samples at these indices, without a copy if that is all of them in order."""
        if np.array_equal(rows, np.arange(len(self))):
            return self
        if isinstance(self.data, list):
            data = [(space, part[rows]) for space, part in self.data]
        elif isinstance(self.data, pd.DataFrame):
            data = self.data.iloc[rows].reset_index(drop=True)
        else:
            data = self.data[rows]
        ids = None if self.ids is None else tuple(self.ids[row] for row in rows)
        files = None if self.files is None else tuple(self.files[row] for row in rows)
        times = None if self.times is None else self.times[rows]
        return replace(self, data=data, ids=ids, times=times, files=files)
