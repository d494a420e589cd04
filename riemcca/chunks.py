"""Dask arrays, Zarr arrays and memory maps, cut into chunks that hold whole points."""

from __future__ import annotations

from dataclasses import dataclass
from math import prod
from typing import Any

import dask
import dask.array as da
import numpy as np

# Numbers in a chunk of our own choosing: 32 MB, which a task multiplies by about four.
CHUNK = 4_000_000
# A view with more samples than this and than numbers in a sample is cut by sample, whatever its chunks.
MANY_SAMPLES = 4000


@dataclass(frozen=True)
class _Mapped:
    """A memory map that each task opens for itself. Dask would copy a real one whole into its graph."""

    path: str
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: np.dtype

    @classmethod
    def of(cls, array: np.memmap) -> _Mapped:
        root = array
        while isinstance(root.base, np.memmap):
            root = root.base
        offset = root.offset + array.ctypes.data - root.ctypes.data
        return cls(str(array.filename), offset, array.shape, array.strides, array.dtype)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __getitem__(self, index: Any) -> np.ndarray:
        def mapped() -> np.ndarray:
            return np.ndarray(
                self.shape, self.dtype, np.memmap(self.path, mode="r"), self.offset, self.strides
            )[index]

        # Pages around each row count as resident for as long as they are mapped, so map a few rows at a time.
        out = np.empty(mapped().shape, self.dtype)
        step = max(32, len(out) // 32)
        for start in range(0, len(out), step):
            out[start : start + step] = mapped()[start : start + step]
        return out


def cluster_threads() -> int:
    """Of the active `distributed.Client`, or 0 without one."""
    client: Any = getattr(dask.base.get_scheduler(), "__self__", None)
    return sum(client.nthreads().values()) if hasattr(client, "nthreads") else 0


def as_dask(data: Any) -> da.Array:
    if isinstance(data, da.Array):
        array = data.compute_chunk_sizes() if np.isnan(data.size) else data
    else:
        source = _Mapped.of(data) if isinstance(data, np.memmap) else data
        wide = data.ndim > 1 and data.shape[0] <= prod(data.shape[1:]) and not _is_one_matrix(data.shape)
        axis, chunks = int(wide), list(data.shape)
        stored = getattr(data, "chunks", (1,) * data.ndim)[axis]
        chunks[axis] = stored * max(1, CHUNK * data.shape[axis] // (prod(data.shape) * stored))
        meta = np.empty((0,) * data.ndim, data.dtype)
        array = da.from_array(source, tuple(chunks), name=False, fancy=False, meta=meta, inline_array=True)
    return array if array.dtype.kind in "fc" else array.astype(float)


def _is_one_matrix(shape: tuple[int, ...]) -> bool:
    return len(shape) == 3 and shape[1] == shape[2]


def by_factor(array: da.Array, point_ndim: int) -> bool:
    """Whether to cut across the factors, and not across the samples."""
    if array.ndim - point_ndim < 2:
        return False
    return len(array) <= prod(array.shape[1:]) or (len(array) <= MANY_SAMPLES and array.numblocks[0] == 1)


def rechunked(array: da.Array, point_ndim: int) -> da.Array:
    """Cut along one axis only. Chunks that already are so stay as they are."""
    axis = int(by_factor(array, point_ndim))
    # Each chunk of factors yields a whole Gram matrix, so with many samples it must hold enough to pay for
    # it.
    least = len(array) ** 2 // 2 if axis and len(array) > 1000 else 0
    size = max(CHUNK, least)
    if (
        array.npartitions == array.numblocks[axis]
        and min(least / 2, array.size) <= prod(array.chunksize) <= 8 * size
    ):
        return array
    chunks = [-1] * array.ndim
    chunks[axis] = max(1, size * array.shape[axis] // array.size)
    return array.rechunk(tuple(chunks))


def alike(x: Any, y: Any) -> tuple[da.Array, da.Array]:
    """With the same chunks of samples and factors, though their points may be spelt differently."""
    model = x if isinstance(x, da.Array) else y
    x, y = (da.from_array(a, -1, name=False) if isinstance(a, np.ndarray) else a for a in (x, y))
    shared = model.chunks[: 2 if x.shape[:2] == y.shape[:2] else 1]
    return x.rechunk(dict(enumerate(shared))), y.rechunk(dict(enumerate(shared)))


def with_first_chunk(array: da.Array) -> tuple[da.Array, np.ndarray]:
    """A few samples to tell the space by, and the array with that chunk kept, so that it isn't read again."""
    point_ndim = 2 if array.ndim > 2 else int(array.ndim == 2 and array.shape[1] <= 4)
    array, axis = rechunked(array, point_ndim), int(by_factor(array, point_ndim))
    before = (slice(None),) * axis
    first = array.blocks[(*before, 0)]
    if cluster_threads():  # A chunk kept on a worker would be lost with it.
        return array, first[:: max(1, len(first) // 64)].compute()
    first = first.compute()
    rest = [array.blocks[(*before, slice(1, None))]] if array.npartitions > 1 else []
    return da.concatenate([da.from_array(first, -1, name=False), *rest], axis), first
