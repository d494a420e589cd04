import errno
import os
import shutil
import subprocess
import sys
import tracemalloc
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
import pytest
import zarr

from riemcca import io
from riemcca.datasets import make_spd_fields
from riemcca.io import scans

SHAPE, GLOB = (3, 4, 5), "sub-*.nii"


def save(path, array):
    nibabel.save(nibabel.Nifti1Image(array, np.eye(4)), path)


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    """Seven subjects with empty voxels and bad tensors, stored in chunks of 3 by about 8 voxels."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("riemcca.io.store.BATCH", 3 * 48 * 60)
    monkeypatch.setattr("riemcca.chunks.CHUNK", 7 * 9 * 8)
    tensors = make_spd_fields(7, 60, random_state=0).X.reshape(7, *SHAPE, 3, 3)[..., *np.triu_indices(3)]
    tensors[0, 0, 0, 1] = tensors[4, 1] = 0  # The second empties whole blocks.
    tensors[2, 2, 3, 4] = np.nan
    tensors[5, 2, 1, :2] *= -1
    tensors[6, 1, 1, 1] *= -1  # Dropped, so not counted.
    for k, array in enumerate(tensors):
        save(f"sub-{k}.nii", array)
    save("mask.nii", (np.indices(SHAPE)[1] > 0).astype(float))
    paths = [f"sub-{k}.nii" for k in range(7)]
    pd.DataFrame({"id": range(7), "a": paths, "b": paths[::-1]}).to_csv("table.csv", index=False)


@pytest.fixture
def opened(monkeypatch):
    """The images that have been read."""
    paths, read = [], scans.read_volume
    monkeypatch.setattr(scans, "read_volume", lambda path: paths.append(path.name) or read(path))
    return paths


def assert_as_in_memory(spec=GLOB, **options):
    found, expected = io.read_view(spec, store="store", **options), io.read_view(spec, **options)
    assert found.data.numblocks[0] == 1 < found.data.numblocks[1]
    assert np.array_equal(found.data.compute(), expected.data)
    assert found.notes == expected.notes
    np.testing.assert_equal(found.recipe, expected.recipe)
    return found


@pytest.mark.parametrize("spec", [GLOB, "table.csv:a,b"])
@pytest.mark.parametrize("options", [{}, {"mask": "mask.nii", "floor": 0.5, "axes": "fsl"}, {"floor": 0}])
def test_a_store_gives_what_memory_does(spec, options):
    recipe = assert_as_in_memory(spec, **options).recipe
    assert_as_in_memory(spec, **options)
    assert_as_in_memory(spec, **recipe)


def test_a_second_read_opens_only_the_first_image(opened):
    io.read_view(GLOB, store="store")
    assert len(set(opened)) == 7
    opened.clear()
    samples = io.read_view(Path(GLOB).absolute(), store="store", n_jobs=1)
    assert set(opened) == {"sub-0.nii"}
    assert str(Path("sub-5.nii").absolute()) in samples.notes[-1]


@pytest.mark.parametrize("change", ["image", "mask", "subjects", "chunk"])
def test_a_store_is_replaced_when_anything_changes(change):
    io.read_view(GLOB, store="store", mask="mask.nii")
    if change == "image":  # Of the same size.
        save("sub-3.nii", 2 * nibabel.load("sub-3.nii", mmap=False).get_fdata())
        os.utime("sub-3.nii", (1, 1))
    elif change == "mask":  # With as many voxels.
        save("mask.nii", np.roll(nibabel.load("mask.nii", mmap=False).get_fdata(), 2, axis=0)[:, ::-1])
    elif change == "subjects":
        Path("sub-4.nii").unlink()
    else:
        next(Path("store").glob("*/c/1/0/0/0")).unlink()
    assert_as_in_memory(mask="mask.nii")
    assert len(os.listdir("store")) == 1


def test_other_options_get_another_store():
    for options in {}, {"floor": 0.5}, {"axes": "fsl"}:
        assert_as_in_memory(**options)


def test_fsl_eigen_files_beside_the_named_one_count():
    for subject in "ab":
        for k in range(3):
            save(f"{subject}_L{k + 1}.nii", np.full(SHAPE, 3.0 - k))
            save(f"{subject}_V{k + 1}.nii", np.tile(np.eye(3)[k], (*SHAPE, 1)))
    io.read_view("*_V1.nii", store="store")
    save("b_L2.nii", np.full(SHAPE, 2.5))
    os.utime("b_L2.nii", (1, 1))
    assert io.read_view("*_V1.nii", store="store").data[1, 0, 1, 1].compute() == 2.5


def test_a_killed_conversion_is_done_again(opened):
    script = (
        "import os, riemcca.io.conversion as c; c.lift = lambda *_: os._exit(9); "
        f"from riemcca import io; io.read_view({GLOB!r}, store='store')"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    assert list(Path("store").glob("*/c/0"))  # It had written every tensor, but not the floor.
    assert_as_in_memory()
    assert opened.count("sub-6.nii") == 2 and [path.suffix for path in Path("store").iterdir()] == [".zarr"]


def test_a_disk_that_fills_up_leaves_nothing(monkeypatch):
    write = zarr.Array.__setitem__

    def filling(array, rows, values):
        if rows.start:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(array, rows, values)

    monkeypatch.setattr(zarr.Array, "__setitem__", filling)
    with pytest.raises(OSError, match=r"store filled up .* needs [\d.e-]+ GB"):
        io.read_view(GLOB, store="store")
    assert not os.listdir("store")


def test_a_deleted_store_is_not_read_as_blank():
    data = io.read_view(GLOB, store="store").data
    shutil.rmtree("store")
    with pytest.raises(OSError, match="is gone, or a worker can't see it"):
        data.compute()


def test_converting_holds_a_few_subjects(monkeypatch):
    io.read_view(GLOB, store="store")  # Imports what it needs.
    tensors = np.tile([1.0, 0, 0, 1, 0, 1], (20, 20, 10, 1))
    for k in range(60):
        save(f"large-{k}.nii", tensors)
    monkeypatch.setattr("riemcca.io.store.BATCH", 3 * tensors.nbytes)
    monkeypatch.setattr("riemcca.chunks.CHUNK", 10**6)
    tracemalloc.start()
    try:
        io.read_view("large-*.nii", store="store", n_jobs=1)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 20 * tensors.nbytes


def test_a_npy_stack_is_checked_in_blocks_and_stays_in_its_file(monkeypatch):
    monkeypatch.setattr("riemcca.io.stacks.BLOCK", 2 * 60 * 9)
    stack = make_spd_fields(7, 60, random_state=0).X.astype(np.float32)
    np.save("stack.npy", stack)
    assert assert_as_in_memory("stack.npy").data.dtype == float and not Path("store").exists()
    stack[5, 40] = np.nan
    np.save("stack.npy", stack)
    with pytest.raises(ValueError, match="stack.npy, sample 5 holds NaN"):
        io.read_view("stack.npy", store="store")
