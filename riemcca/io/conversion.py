"""Copying a view's images into one array, in memory or on disk, a few subjects at a time."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from tqdm.auto import tqdm

from .scans import Images
from .symmetric import FULL, is_positive, lift

MAX_THREADS = 8  # Each holds a whole volume.


@dataclass(frozen=True, eq=False)
class Survey:
    """What only all the files together tell.

    ``kept`` marks the first file's voxels that every file has, and ``floors`` has a value for each field.
    The other lists have an item for each file.
    """

    kept: np.ndarray
    floors: list[float]
    complete: list[bool]
    remarks: list[list[str]]
    not_positive: list[int]
    lifted: list[int]


def convert(images: Images, packed: Any, height: int) -> Survey:
    """Fill ``packed``, a NumPy or Zarr array of shape ``(*images.shape, 6)``, ``height`` subjects at a time.

    The floor depends on every subject, so it takes a second pass.
    """
    options, (_, n_fields, n_voxels), candidates = images.options, images.shape, images.first.present
    each_file = partial(_each_file, images, packed, height)

    def read(index: int, row: np.ndarray) -> tuple[Any, ...]:
        scan = images.scan(index)
        present = scan.present[candidates]
        row[present] = scan.packed.compress(candidates[scan.present], axis=1).T
        return present, scan.median_eigenvalue, bool(scan.present.all()), scan.remarks

    kept, facts = np.ones(n_voxels, dtype=bool), []
    for index, (present, *others) in enumerate(each_file(read, "Reading images")):
        kept &= present
        if not kept.any():
            raise ValueError(
                f"{images.paths[index]} shares no voxel with the files before it. Check its registration."
            )
        facts.append(others)
    medians, complete, remarks = map(list, zip(*facts, strict=True))
    typical = np.median(np.reshape(medians, (-1, n_fields)), axis=0)
    floors = list(options.floor_values or (options.floor * typical).tolist())

    def repair(index: int, row: np.ndarray) -> tuple[int, int]:
        tensors, floor = row.T.compress(kept, axis=1), floors[index % n_fields]
        not_positive, lifted = int((~is_positive(tensors)).sum()), lift(tensors, floor) if floor > 0 else 0
        if lifted:
            row[kept] = tensors.T
        return not_positive, lifted

    not_positive, lifted = map(list, zip(*each_file(repair, "Checking tensors"), strict=True))
    return Survey(kept, floors, complete, remarks, not_positive, lifted)


def matrices(packed: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """(subjects, fields, voxels, 6) to (subjects, fields * kept voxels, 3, 3)."""
    data = np.empty((*packed.shape[:2], kept.sum(), 3, 3))
    for subject, tensors in zip(packed, data, strict=True):
        subject.compress(kept, axis=1).take(FULL, axis=-1, out=tensors, mode="clip")  # "raise" would copy.
    return data.reshape(len(data), -1, 3, 3)


def _each_file(
    images: Images, packed: Any, height: int, edit: Callable[[int, np.ndarray], Any], title: str
) -> Iterator[Any]:
    """Let ``edit`` change each file's (voxels, 6) row, and yield what it returns."""
    n_subjects, n_fields, n_voxels = images.shape
    n_jobs, quiet = images.options.n_jobs, not images.options.verbose
    threads = n_jobs if n_jobs and n_jobs > 0 else min(os.cpu_count() or 1, MAX_THREADS)
    bar = tqdm(total=len(images.paths), desc=title, unit=" files", leave=False, disable=quiet)
    with bar, ThreadPoolExecutor(threads) as pool:
        for start in range(0, n_subjects, height):
            batch = np.ascontiguousarray(packed[start : start + height])
            indices = range(start * n_fields, (start + len(batch)) * n_fields)
            for result in pool.map(edit, indices, batch.reshape(-1, n_voxels, 6)):
                bar.update()
                yield result
            packed[start : start + height] = batch
            del batch  # Before the next is read.
