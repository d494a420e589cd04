import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import null_space
from sklearn.base import clone
from zoo import linked, planted, rotations, setting, tensors

import riemcca
from riemcca import RiemannianCCA
from riemcca.solvers.methods import METHODS

VERSION_1 = Path(__file__).parent / "reference/model_v1.npz"


def study():
    """Singular tensors with rotations, against a table with a gap, with text among the confounds."""
    basis = null_space(np.ones((1, 4)))
    parts = [("spd", basis @ tensors(field=())[0] @ basis.T), ("rotvec", linked(0, 60, (2, 3))[0])]
    X, space = riemcca.combine(parts, weights=[1, 2])
    Y = pd.DataFrame(linked(0, 60, (3,))[1], columns=["speed", "span", "récall"])
    Y.iloc[4, 1] = np.nan
    return X, Y, space, pd.DataFrame({"age": np.arange(60.0) % 17, "site": ["a", "b", "c"] * 20})


@pytest.mark.parametrize("method", METHODS)
def test_a_loaded_model_is_the_same_model(method, tmp_path):
    X, Y, space, confounds = study()
    Y, y_space = (X[::-1], space) if "icca" in method else (Y, "auto")
    model = RiemannianCCA(
        method=method, x_space=space, y_space=y_space, missing="median", shrinkage=(0.1, "auto")
    )
    model.fit(X, Y, confounds=confounds).metadata_["grid"] = {"affine": np.eye(4), "names": ["a"]}
    model.save(tmp_path / "model.npz")
    loaded = riemcca.load(tmp_path / "model.npz")
    assert_array_equal(
        loaded.transform(X, Y, confounds=confounds), model.transform(X, Y, confounds=confounds)
    )
    assert_array_equal(loaded.predict(X, confounds=confounds), model.predict(X, confounds=confounds))
    for name in ("x_mean_", "y_patterns_", "correlations_", "history_", "shrinkage_", "n_iter_"):
        assert_array_equal(getattr(loaded, name), getattr(model, name))
    assert_array_equal(loaded.metadata_["grid"]["affine"], np.eye(4))
    assert_array_equal(clone(loaded).fit(X, Y, confounds=confounds).correlations_, model.correlations_)
    assert riemcca.split(X, loaded.x_space)[1].shape == (60, 2, 3)


def test_a_version_1_file_opens():
    X, Y, space, confounds = study()
    fresh = RiemannianCCA(2, method="alm", x_space=space, missing="median").fit(X, Y, confounds=confounds)
    stored = riemcca.load(VERSION_1)
    assert_allclose(
        stored.transform(X, Y, confounds=confounds), fresh.transform(X, Y, confounds=confounds), atol=1e-5
    )
    assert_allclose(stored.predict(X, confounds=confounds), fresh.predict(X, confounds=confounds), atol=1e-5)
    assert_allclose(stored.x_patterns_, fresh.x_patterns_, atol=1e-5)


@pytest.mark.parametrize("share", [0, 0.001, 0.3, 0.99])
def test_a_cut_off_file_is_refused(share, tmp_path):
    whole = VERSION_1.read_bytes()
    (tmp_path / "cut.npz").write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(ValueError, match="cut.npz.*cut off"):
        riemcca.load(tmp_path / "cut.npz")


def test_a_newer_file_is_refused(tmp_path):
    np.savez(tmp_path / "new.npz", header=np.frombuffer(json.dumps({"format_version": 2}).encode(), np.uint8))
    with pytest.raises(ValueError, match="version 2.*Upgrade"):
        riemcca.load(tmp_path / "new.npz")


def test_a_failed_save_leaves_the_earlier_file_whole(tmp_path, monkeypatch):
    path = tmp_path / "model.npz"
    path.write_bytes(b"earlier")
    space = setting("hyperboloid")[0]
    with pytest.raises(ValueError, match="Hyperboloid.*can't be saved"):
        RiemannianCCA(x_space=space, y_space=space).fit(*planted("hyperboloid")).save(path)

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space left.*model.npz"):
        RiemannianCCA().fit(*rotations()).save(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"earlier"]
