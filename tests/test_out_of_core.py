import os
import signal
from collections import Counter
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
import zarr
from numpy.testing import assert_allclose
from zoo import linked, rotations, tensors

import riemcca
from riemcca import RiemannianCCA, arrays, encoder

CONFOUNDS = np.random.default_rng(0).normal(size=(200, 2))


def assert_same_fit(views, lazy, atol, confounds=None, **parameters):
    expected, model = (RiemannianCCA(**parameters).fit(*data, confounds=confounds) for data in (views, lazy))
    for name in (
        "correlations_",
        "objective_",
        "shrinkage_",
        "x_mean_",
        "y_directions_",
        "x_directions_",
        "y_patterns_",
    ):
        assert_allclose(getattr(model, name), getattr(expected, name), atol=atol, err_msg=name)
    assert_allclose(
        model.transform(*lazy, confounds=confounds),
        expected.transform(*views, confounds=confounds),
        atol=10 * atol,
    )
    assert_allclose(
        model.predict(lazy[0], confounds=confounds),
        expected.predict(views[0], confounds=confounds),
        atol=10 * atol,
    )


@pytest.mark.parametrize("n", [20, 200])
@pytest.mark.parametrize("chunks", [(-1, 3, 3, 3), (-1, (1, 6), 2, 1), (7, -1, -1, -1), (64, 2, 3, 3)])
@pytest.mark.parametrize("confounded", [False, True])
def test_the_single_pass_is_the_same_for_any_chunks(n, chunks, confounded):
    views = tensors(n=n, field=(7,))[0], rotations(n=n, joints=7)[1]
    chunks = (max(chunks[0], n // 3), *chunks[1:]) if chunks[0] > 0 else chunks
    lazy = [da.from_array(Z, chunks) for Z in views]
    assert_same_fit(views, lazy, 1e-8, CONFOUNDS[:n] if confounded else None, n_components=2)


@pytest.mark.parametrize("method", ["alm", "icca"])
@pytest.mark.parametrize(("n", "chunks"), [(20, (-1, 2, 3, 3)), (90, (50, 4, 3, 3))])
def test_exact_methods_are_the_same(method, n, chunks):
    views = tensors(n=n, field=(4,), spread=0.2)
    lazy = [da.from_array(views[0], chunks), views[1]]
    assert_same_fit(views, lazy, 2e-6, CONFOUNDS[:n], method=method, n_components=2)


@pytest.mark.parametrize(("n", "chunks"), [(12, (-1, 5)), (150, (40, -1))])
@pytest.mark.parametrize("kind", ["table", "angle", "mixed", "sparse", "gaps"])
def test_tables_angles_and_products(kind, n, chunks):
    X, Y = linked(0, n, (14,), 1.5 if kind == "angle" else 0.3)
    parameters = {
        "angle": {"x_space": "angle"},
        "sparse": {"sparsity": 0.5},
        "gaps": {"missing": "median"},
    }.get(kind, {})
    if kind == "mixed":
        X, parameters["x_space"] = riemcca.combine([("angle", X[:, :2]), ("spd", tensors(n=n)[0])], [2, 1])
    if kind == "gaps":
        X[3, 4] = np.nan
    assert_same_fit((X, Y), [da.from_array(Z, chunks) for Z in (X, Y)], 1e-8, **parameters)


def test_zarr_arrays_and_memory_maps(tmp_path, monkeypatch):
    monkeypatch.setattr("riemcca.chunks.CHUNK", 1000)
    monkeypatch.setattr(arrays, "LARGEST_MAP_IN_MEMORY", 0)
    X, Y = tensors(n=24, field=(4, 3))
    np.save(tmp_path / "x.npy", X)
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")[3:, ::-1]
    stored = zarr.create_array(tmp_path / "y.zarr", data=Y[3:], chunks=(5, 2, 3, 3, 3))
    assert arrays.as_array(mapped, "X").npartitions == 4
    assert_same_fit((X[3:, ::-1], Y[3:]), (mapped, stored), 1e-8)


class Counted:
    def __init__(self, array):
        self.array, self.reads = array, Counter()
        self.shape, self.dtype, self.ndim = array.shape, array.dtype, array.ndim

    def __getitem__(self, index):
        self.reads[index[1].start] += self.array[index].size > 0
        return self.array[index]

    def lazy(self):
        return da.from_array(self, (-1, 20, *self.shape[2:]), name=False, meta=self.array[:0])


@pytest.mark.parametrize("confounds", [None, CONFOUNDS[:30]])
def test_the_single_pass_reads_each_chunk_twice_and_permutations_no_more(confounds):
    X, Y = Counted(tensors(n=30, field=(60,))[0]), Counted(linked(0, 30, (60,))[1])
    RiemannianCCA(3).fit(X.lazy(), Y.lazy(), confounds=confounds)
    assert max(X.reads.values()) == max(Y.reads.values()) == 2
    test = riemcca.permutation_test(RiemannianCCA(3), X.lazy(), Y.lazy(), 99, confounds, random_state=0)
    assert max(X.reads.values()) == max(Y.reads.values()) == 4
    assert_allclose(
        test.null,
        riemcca.permutation_test(RiemannianCCA(3), X.array, Y.array, 99, confounds, random_state=0).null,
    )


def test_compare_and_large_predictions(monkeypatch):
    X, Y = tensors(n=24, field=(6,), spread=0.2)
    lazy = [da.from_array(Z, (-1, 3, 3, 3)) for Z in (X, Y)]
    expected, model = riemcca.compare(X, Y, ["log_euclidean", "euclidean"], cv=2), RiemannianCCA().fit(X, Y)
    points = model.predict(X)
    monkeypatch.setattr(encoder, "LARGEST_RESULT", 0)
    monkeypatch.setattr("riemcca.chunks.CHUNK", 500)
    columns = ["test_correlation", "test_error", "icca_objective", "x_angle"]
    assert_allclose(
        riemcca.compare(*lazy, ["log_euclidean", "euclidean"], cv=2)[columns], expected[columns], atol=1e-7
    )
    assert model.predict(X).npartitions == 3
    assert_allclose(model.predict(X), points)


@pytest.mark.parametrize(("n", "chunks"), [(20, (-1, 2, 3, 3, 3)), (200, (9, -1, -1, -1, -1))])
def test_a_bad_voxel_is_named_by_its_place_in_the_whole_image(n, chunks):
    X, Y = tensors(n=n, field=(4, 3))
    model = RiemannianCCA().fit(X, Y)
    X[n - 2, 3, 1] *= -1
    message = rf"X\[{n - 2}\] \(sample {n - 2}, factor 10, at \[3, 1\]\) is not positive definite"
    with pytest.raises(ValueError, match=message):
        RiemannianCCA().fit(da.from_array(X, chunks), Y)
    with pytest.raises(ValueError, match=message):
        model.transform(da.from_array(X, chunks))


def test_a_job_too_large_for_memory_says_what_it_needs(monkeypatch):
    monkeypatch.setattr(riemcca.memory, "limit", lambda: 10**9)
    with pytest.raises(MemoryError, match="needs about 4.8 GB, but there are 1 GB"):
        RiemannianCCA().fit(da.ones((10_000, 10**6)), np.arange(10_000.0))


def test_a_cluster_that_loses_a_worker_gives_the_same_answer(tmp_path):
    from distributed import Client, LocalCluster

    def fatal(block, block_id=None, folder=str(tmp_path), parent=os.getpid()):  # noqa: B008
        assert os.getpid() != parent
        if block_id[1] == 2 and not (marker := Path(folder, "killed")).exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return block

    X, Y = tensors(n=20, field=(8,))
    lazy = da.from_array(X, (-1, 2, 3, 3)).map_blocks(fatal, meta=X[:0])
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(**options, silence_logs=50, local_directory=str(tmp_path)) as cluster, Client(cluster):
        assert_same_fit((X, Y), (lazy, Y), 1e-8, CONFOUNDS[:20])
    assert (tmp_path / "killed").exists()
