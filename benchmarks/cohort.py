"""A cohort on disk: ``python benchmarks/cohort.py FOLDER [voxels]``. The default writes 8.6 GB there."""

import os
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import dask.array as da
import numpy as np
import problems
import zarr

from riemcca import RiemannianCCA

SUBJECTS, WIDTH = 400, 1000


def write(folder, voxels):
    """Each chunk is one of three drawn ones under its own congruence: quick to make, and as hard to fit."""
    rng = np.random.default_rng(0)
    shared = rng.normal(size=SUBJECTS)
    for name in "xy":
        drawn = [problems.spd(rng, shared, (WIDTH,), link=0.5) for _ in range(3)]
        shape, chunks = (SUBJECTS, voxels, 3, 3), (SUBJECTS, WIDTH, 3, 3)
        store = zarr.create_array(
            folder / f"{name}.zarr", shape=shape, chunks=chunks, dtype=float, compressors=None, overwrite=True
        )
        for k, start in enumerate(range(0, voxels, WIDTH)):
            scales = rng.uniform(0.5, 2, 3)
            store[:, start : start + WIDTH] = drawn[k % 3] * np.outer(scales, scales)


def forget(folder):
    """Drop the files from the page cache, so that reads come from the disk."""
    os.sync()
    for path in filter(Path.is_file, folder.rglob("*")):
        with open(path) as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def timed(function, *arguments):
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


def stored(folder, voxels):
    return [da.from_zarr(folder / f"{name}.zarr")[:, :voxels] for name in "xy"]


def fit(folder, voxels):
    RiemannianCCA().fit(*stored(folder, 40))
    forget(folder)
    seconds = timed(RiemannianCCA().fit, *stored(folder, voxels))[0]
    with open("/proc/self/status") as status:
        peak = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
    return seconds, peak * 1024 / 1e9


def alone(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def reads(method):
    counts = Counter()

    def counted(block, name, block_id=None):
        counts[name, block_id] += 1
        return block

    views = problems.pair(problems.spd, 100, (600,))
    lazy = [da.from_array(Z, (-1, 300, 3, 3)).map_blocks(counted, k, meta=Z[:0]) for k, Z in enumerate(views)]
    model, expected = (RiemannianCCA(method=method).fit(*data) for data in (lazy, views))
    error = abs(model.x_directions_ - expected.x_directions_).max()
    print(
        f"{method}: {max(counts.values())} reads in {model.n_iter_[0]} iterations; directions differ by "
        f"{error:.0e}"
    )


def main(folder, voxels=150_000):
    folder, voxels = Path(folder), int(voxels)
    for method in ("log_euclidean", "alm", "icca"):
        reads(method)
    write(folder, voxels)
    forget(folder)
    reading = timed(lambda: [view[..., 0, 0].sum().compute() for view in stored(folder, voxels)])[0]
    small = [view.compute() for view in stored(folder, voxels // 10)]
    in_memory = 10 * min(timed(RiemannianCCA().fit, *small)[0] for _ in range(2))
    del small
    print(f"One read: {reading:.1f} s. In memory, scaled from a tenth of the voxels: {in_memory:.1f} s.")
    for count in (voxels // 10, voxels):
        print("{} × {:,}: {:.1f} s, peak {:.2f} GB".format(SUBJECTS, count, *alone(fit, folder, count)))

    rng = np.random.default_rng(0)
    Z = rng.normal(size=(4000, 4000))
    product, gram = timed(np.matmul, Z, Z.T)
    print(f"Gram: {product / 4000**3:.2g} s per subject² × coordinate.")
    print(f"Its decomposition: {timed(np.linalg.eigh, gram)[0] / 4000**3:.2g} s per subject³.")


if __name__ == "__main__":
    main(*sys.argv[1:])
