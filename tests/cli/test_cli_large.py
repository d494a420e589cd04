import json
import os
import shutil
import sys
from pathlib import Path

import dask
import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster

from riemcca.cli.storing import WORKING_COPIES
from riemcca.io import scans as reader
from riemcca.io import store

QUICK = "--permutations", 0, "--folds", 2
VIEW = 24 * 24 * 72  # Bytes.


@pytest.fixture(autouse=True)
def three_chunks(monkeypatch):
    monkeypatch.setattr("riemcca.chunks.CHUNK", 24 * 9 * 8)


@pytest.fixture
def study(scans):
    """Two views of images, of which the second lists its subjects backwards and lacks one."""
    scans.tensors[3, 0, 0, 0] = 0
    scans.tensors[7, 1, 2, 3] *= -1
    x = scans.write()
    scans.write("later", scans.tensors[:, :, ::-1][..., *scans.UPPER] * np.linspace(1, 2, 24)[:, *[None] * 4])
    table = scans.table.assign(
        path=[f"later/sub-{k}_tensor.nii.gz" for k in scans.ids], age=np.arange(24) % 5
    )
    table.drop(index=10)[::-1].to_csv("later.csv", index=False)
    return x, "later.csv:path"


def assert_same(found, expected):
    if isinstance(expected, dict):
        assert found.keys() == expected.keys()
        for key in expected.keys() - {"command", "settings"}:
            assert_same(found[key], expected[key])
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair)
    else:
        assert found == pytest.approx(expected, abs=1e-8)


def assert_same_table(path, other):
    pd.testing.assert_frame_equal(pd.read_csv(path), pd.read_csv(other), rtol=0, atol=1e-8)


def test_a_fit_from_disk_is_the_fit_in_memory_and_never_holds_a_view(study, fit, monkeypatch):
    flags = *study, "--confounds", "later.csv:age", "--permutations", 39, "--folds", 2, "--bootstrap", 20
    expected = fit(*flags)
    assert not Path("riemcca-store").exists()
    Path("riemcca-fit").rename("memory")
    sizes, compute = [], dask.array.Array.compute
    monkeypatch.setattr(dask.array.Array, "compute", lambda a, **k: sizes.append(a.nbytes) or compute(a, **k))
    assert_same(fit(*flags, "--out-of-core", report=True), expected)
    assert 0 < max(sizes) < VIEW / 2 and expected["n_samples"] == 23
    for name in "scores.csv", "loadings.csv":
        assert_same_table(f"riemcca-fit/{name}", f"memory/{name}")


def test_compare_and_apply_work_from_disk(study, run):
    run("fit", *study, *QUICK)
    for out, how in ("memory", "--in-memory"), ("disk", "--out-of-core"):
        run("apply", "riemcca-fit", *study, how, "--out", out)
        run("compare", *study, "--methods", "log_euclidean", "--folds", 2, how, "--out", f"{out}/compared")
    assert_same_table("disk/scores.csv", "memory/scores.csv")
    found, expected = (
        json.loads(Path(f"{out}/compared/summary.json").read_text())["methods"][0]
        for out in ("disk", "memory")
    )
    assert_same(*({k: v for k, v in row.items() if "time" not in k} for row in (found, expected)))
    assert len(os.listdir("riemcca-store")) == 4


def test_a_npy_stack_is_fitted_from_its_file(scans, fit):
    np.save("x.npy", scans.tensors.reshape(24, -1, 3, 3))
    flags = "x.npy", "scores.csv", "--pair-by", "row", *QUICK
    assert_same(fit(*flags, "--out-of-core"), fit(*flags))


def test_both_views_and_their_copies_decide(study, run, monkeypatch):
    monkeypatch.setattr("riemcca.memory.limit", lambda: int(1.5 * WORKING_COPIES * VIEW))
    run("fit", study[0], "scores.csv", *QUICK)
    run("fit", *study, *QUICK, "--in-memory")
    assert not Path("kept").exists() and not Path("riemcca-store").exists()
    first = run("fit", *study, *QUICK, "--store", "kept", "--progress")
    assert "so it stays on disk" in first.stdout and first.stdout.count("Writing kept") == 2
    assert "Reading images" in first.stderr and " chunks" in first.stderr
    assert run("fit", *study, *QUICK, "--store", "kept").stdout.count("Reusing kept") == 2


def test_a_dry_run_converts_nothing(study, run):
    output = run("fit", *study, "--out-of-core", "--dry-run").stdout
    assert "Would write" in output and "Listed 23 of 23" in output and not Path("riemcca-store").exists()


def test_a_small_disk_and_wrong_ids_are_refused_before_the_work(study, scans, refused, monkeypatch):
    opened, read, usage = [], reader.read_volume, shutil.disk_usage(".")
    monkeypatch.setattr(reader, "read_volume", lambda path: opened.append(path) or read(path))
    monkeypatch.setattr(
        store.shutil, "disk_usage", lambda _: usage._replace(free=40_000)
    )  # One view's worth.
    line = refused("fit", *study, "--out-of-core")
    assert "needs 5.41e-05 GB" in line and "4e-05 GB free" in line and "--store" in line
    scans.table.assign(id=[f"other{k}" for k in scans.ids]).to_csv("other.csv", index=False)
    assert "No id is common" in refused("fit", study[0], "other.csv", "--out-of-core")
    assert len(set(opened)) == 2 and not Path("riemcca-store").exists()


def test_a_bad_voxel_is_named_in_the_whole_image(study, refused):
    line = refused("fit", study[1], "scores.csv", "--floor", 0, "--out-of-core")
    assert "id 07 of later/sub-07_tensor.nii.gz, voxel (1, 0, 3)" in line.replace(f"{os.getcwd()}/", "")


def test_flags_that_cannot_work_are_refused(study, refused, monkeypatch):
    assert "is for images" in refused("fit", "scores.csv", "later.csv:age", "--out-of-core")
    assert "writable folder" in refused("fit", *study, "--out-of-core", "--store", "scores.csv/store")
    monkeypatch.setitem(sys.modules, "zarr", None)
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "riemcca[zarr]" in refused("fit", *study, "--out-of-core")
    assert "riemcca[cluster]" in refused("fit", *study, "--scheduler", "unused")


def test_a_cluster_gives_the_same_fit(study, fit, refused):
    flags = study[0], "scores.csv", *QUICK
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        address = cluster.scheduler_address
        assert_same(fit(*flags, "--scheduler", address), fit(*flags))
        assert cluster.scheduler.n_tasks
        assert "--in-memory" in refused("fit", *flags, "--scheduler", address, "--in-memory")
    with dask.config.set({"distributed.comm.timeouts.connect": "0.1s"}):
        assert f"No Dask scheduler answers at {address}" in refused("fit", *flags, "--scheduler", address)
