"""A view's images as a Zarr array on disk, converted once and then read a block of voxels at a time."""

import json
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from math import ceil, prod
from os import PathLike
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import psutil

from .. import __version__, memory
from .conversion import Survey, convert, matrices
from .extras import require
from .messages import gigabytes, is_full
from .scans import Images
from .tensors import companions

BATCH = 2**28  # Bytes of the subjects that are converted at a time. Fewer would make more, smaller files.
SURVEY = "survey.json"


class Store:
    """The folder ``VIEW-STATE.zarr``, named by digests of what was asked for and of the files as they are.

    It is written under another name, so one that has this name was finished.
    """

    def __init__(self, images: Images, folder: str | PathLike[str]) -> None:
        from ..chunks import CHUNK  # Dask is slow to import, and small studies don't need it.

        self.images, self.zarr = images, require("zarr", f"Keeping {images.source} on disk")
        options, grid = images.options, images.grid
        asked = [getattr(options, name) for name in ("order", "axes", "warp", "floor", "floor_values")]
        where = os.path.abspath(images.source), options.mask and os.path.abspath(options.mask)
        self.view = _digest(where, asked, options.voxels)
        stamps = [_stamp(file) for path in images.paths for file in companions(path)]
        state = _digest(__version__, stamps, images.shape, grid.mask, grid.affine)
        self.path = Path(folder).expanduser().absolute() / f"{self.view}-{state}.zarr"

        n_subjects, n_fields, n_voxels = images.shape
        height = min(BATCH, memory.limit() // 16) // (48 * n_fields * n_voxels)
        self.chunks = _even(n_subjects, height), 1, _even(n_voxels, CHUNK // (9 * n_subjects)), 6

    @property
    def nbytes(self) -> int:
        """On disk, where the chunks at the edges are padded."""
        sizes = zip((*self.images.shape, 6), self.chunks, strict=True)
        return 8 * prod(ceil(size / chunk) * chunk for size, chunk in sizes)

    @property
    def finished(self) -> bool:
        """Not if it has since lost a chunk, for which Zarr would make up values."""
        with suppress(OSError, ValueError):
            return json.loads((self.path / SURVEY).read_bytes())["nbytes"] == _stored_bytes(self.path)
        return False

    def read(self) -> tuple[Any, Survey]:
        """The tensors as a Dask array, after converting them if need be."""
        import dask.array as da

        if not self.finished:
            make_room([self])
            self._write()
        facts = json.loads((self.path / SURVEY).read_bytes())["survey"]
        survey = Survey(**facts | {"kept": np.array(facts["kept"], dtype=bool)})
        (n_subjects, n_fields, n_voxels), name = self.images.shape, f"images-{_digest(str(self.path))}"
        width = self.zarr.open_array(self.path, mode="r").chunks[2]
        blocks = [
            (field, start, kept)
            for field in range(n_fields)
            for start in range(0, n_voxels, width)
            if (kept := survey.kept[start : start + width]).any()
        ]
        graph = {(name, 0, k, 0, 0): (partial(_read_block, self.path, *b),) for k, b in enumerate(blocks)}
        chunks = (n_subjects,), tuple(int(kept.sum()) for *_, kept in blocks), (3,), (3,)
        return da.Array(graph, name, chunks, meta=np.empty((0,) * 4)), survey

    def sweep(self) -> None:
        """Delete this view's outdated stores, and what killed conversions left."""
        for path in self.path.parent.glob(f"{self.view}-*.zarr"):
            if path != self.path or not self.finished:
                shutil.rmtree(path, ignore_errors=True)
        for path in self.path.parent.glob(f"{self.view}-*.unfinished"):
            process = path.stem.rpartition("-")[2]
            if process.isdigit() and (int(process) == os.getpid() or not psutil.pid_exists(int(process))):
                shutil.rmtree(path, ignore_errors=True)

    def _write(self) -> None:
        work = self.path.with_name(f"{self.path.stem}-{os.getpid()}.unfinished")
        try:
            # Noisy doubles barely compress, and without compression the size is known beforehand.
            packed = self.zarr.create_array(
                work,
                shape=(*self.images.shape, 6),
                chunks=self.chunks,
                dtype=float,
                fill_value=np.nan,
                compressors=None,
                config={"write_empty_chunks": True},
            )
            survey = convert(self.images, packed, self.chunks[0])
            facts = vars(survey) | {"kept": survey.kept.astype(int).tolist()}
            (work / SURVEY).write_text(json.dumps({"nbytes": self.nbytes, "survey": facts}))
            if not self.finished:  # Another run may have been quicker.
                work.rename(self.path)
        except OSError as error:
            if not is_full(error):
                raise
            raise OSError(
                f"The disk of {self.path.parent} filled up ({error.strerror}) while {self.images.source} was "
                f"converted, which needs {gigabytes(self.nbytes)}. Free some space, or name another folder "
                "with the option `store`."
            ) from error
        finally:
            shutil.rmtree(work, ignore_errors=True)
        if not self.finished:
            raise OSError(f"Part of {self.path} was deleted while it was written. Run the command again.")


def make_room(stores: Iterable[Store]) -> None:
    """Refuse unless the stores that are still to be written, all in one folder, fit on its disk."""
    wanted = list({store.path: store for store in stores if not store.finished}.values())
    if not wanted:
        return
    folder, needed = wanted[0].path.parent, sum(store.nbytes for store in wanted)
    remedy = "name another folder with the option `store`."
    for store in wanted:
        store.sweep()
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise OSError(
            f"The images can't be stored in {folder}. Make {existing} a writable folder, or {remedy}"
        )
    if needed > (free := shutil.disk_usage(existing).free):
        raise OSError(
            f"Converting the images needs {gigabytes(needed)} in {folder}, but its disk has "
            f"{gigabytes(free)} free. Free some space, use a smaller mask, or {remedy}"
        )


def _read_block(path: Path, field: int, start: int, kept: np.ndarray) -> np.ndarray:
    if not path.is_dir():
        raise OSError(
            f"The store {path} is gone, or a worker can't see it. On a cluster, give the option `store` a "
            "folder that every worker has at the same path."
        )
    packed = require("zarr", path).open_array(path, mode="r")
    return matrices(packed[:, field : field + 1, start : start + len(kept)], kept)


def _digest(*facts: Any) -> str:
    return joblib.hash(facts)[:16]


def _stamp(path: Path) -> tuple[str, int, int]:
    status = path.stat()
    return str(path.resolve()), status.st_size, status.st_mtime_ns


def _even(size: int, most: int) -> int:
    """The length of the fewest equal pieces."""
    return ceil(size / ceil(size / max(1, most)))


def _stored_bytes(path: Path) -> int:
    return sum(file.stat().st_size for file in (path / "c").rglob("*") if file.is_file())
