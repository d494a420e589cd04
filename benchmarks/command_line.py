"""Time `riemcca --help`, and the whole of `riemcca fit` on 100 subjects x 20,000 voxels in both views.

X is diffusion tensors and Y is warps, as .nii.gz files. Needs riemcca[images], on Linux or macOS.
"""

import json
import os
import subprocess
import sys
from argparse import ArgumentParser
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

SHAPE, N_VOXELS = (40, 48, 40), 20_000
HELP_SECONDS, FIT_SECONDS, FIT_BYTES = 0.3, 60, 2e9


def write_study(folder, n_subjects):
    """The tensors near the centre change with one variable, and so does the volume there."""
    import nibabel
    import numpy as np

    from riemcca import datasets, io

    offsets = np.moveaxis(np.indices(SHAPE), 0, -1) - (np.array(SHAPE) - 1) / 2
    squares = np.vecdot(offsets, offsets)
    mask = squares.ravel().argsort(kind="stable").argsort().reshape(SHAPE) < N_VOXELS
    grid, rng = io.Grid(np.eye(4), mask), np.random.default_rng(0)
    data = datasets.make_spd_fields(n_subjects, N_VOXELS, random_state=0)
    swelling = 0.1 * offsets * np.exp(-squares / 200)[..., None]
    io.write_map(folder / "mask.nii.gz", np.ones(N_VOXELS), grid)
    for k, (tensors, latent) in enumerate(zip(data.X, data.latent, strict=True)):
        io.write_map(folder / f"sub-{k}_tensor.nii.gz", 1e-3 * tensors, grid)
        field = latent * swelling + rng.normal(0, 0.05, swelling.shape)
        warp = nibabel.Nifti1Image(field[..., None, :].astype(np.float32), grid.affine)
        warp.header.set_intent("vector")
        nibabel.save(warp, folder / f"sub-{k}_warp.nii.gz")


def measure(*arguments, folder=None):
    """The seconds and the peak bytes of a new process."""
    start = perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "riemcca", *arguments], cwd=folder, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"riemcca {' '.join(arguments)} failed.")
    return perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--subjects", type=int, default=100)
    n_subjects = parser.parse_args().subjects
    help_seconds = median(measure("--help")[0] for _ in range(9))
    print(f"riemcca --help: {help_seconds:.3f} s (median of 9; target {HELP_SECONDS} s)")
    with TemporaryDirectory() as name:
        # In a process of its own: a child's peak memory starts from its parent's.
        with get_context("spawn").Pool(1) as pool:
            pool.apply(write_study, (Path(name), n_subjects))
        measure("demo", "tensors", folder=name)  # Compiles the kernels, if they are not cached yet.
        seconds, peak = measure(
            "fit", "*_tensor.nii.gz", "*_warp.nii.gz", "--mask", "mask.nii.gz", folder=name
        )
        summary = json.loads(Path(name, "riemcca-fit", "summary.json").read_text())
        size = Path(name, "riemcca-fit", "report.html").stat().st_size
    print(
        f"riemcca fit, {summary['n_samples']} subjects on {summary['views']['X']['space']}, "
        f"{summary['test']['count']} permutations: {seconds:.1f} s (target {FIT_SECONDS} s), "
        f"{peak / 1e9:.2f} GB (target {FIT_BYTES / 1e9:g} GB)\n"
        f"held-out correlation {summary['held_out_correlations'][0]:.3f}, p {summary['p_values'][0]:g}, "
        f"report {size / 1e3:.0f} kB"
    )
    sys.exit(help_seconds > HELP_SECONDS or seconds > FIT_SECONDS or peak > FIT_BYTES)


if __name__ == "__main__":
    main()
