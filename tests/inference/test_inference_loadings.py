import numpy as np
import pandas as pd
import pytest
from scipy.spatial.transform import Rotation

from riemcca import RiemannianCCA, combine, loadings
from riemcca.inference import measures


def correlations(scores, values):
    """``(n_scores, *one sample's shape)``."""
    k = scores.shape[1]
    return np.corrcoef(scores.T, values.reshape(len(values), -1).T)[:k, k:].reshape(k, *values.shape[1:])


def test_a_tables_loadings_are_partial_correlations_by_name(tables, rng):
    X, Y = pd.DataFrame(tables[0] * [1, 100, 1, 1, 1e-6], columns=list("abcde")), tables[1]
    age = rng.normal(size=(60, 1)) + X[["a"]].to_numpy()
    model = RiemannianCCA(2).fit(X, Y, confounds=age)
    t, u = model.transform(X, Y, confounds=age)
    design = np.column_stack([np.ones(60), age])
    residuals = X.to_numpy() - design @ np.linalg.lstsq(design, X)[0]
    x = loadings(model, X[list("edcba")], Y, age).x
    np.testing.assert_allclose(x.own, correlations(t, residuals))
    np.testing.assert_allclose(x.cross, correlations(u, residuals))
    np.testing.assert_allclose(x.weights, model.x_directions_)
    np.testing.assert_allclose(x.explained, (x.own**2).mean(axis=1))
    np.testing.assert_allclose(x.redundancy, x.explained * model.correlations_**2)
    assert x.to_frame()["factor"].tolist() == list("abcde") * 2


@pytest.mark.parametrize("method", ["log_euclidean", "alm", "euclidean"])
def test_tensors_load_by_their_diffusion_measures(fields, monkeypatch, method):
    monkeypatch.setattr(measures, "CHUNK", 40 * 9 * 2)
    X, Y = (1e-9 * view for view in fields(40, 5))
    model = RiemannianCCA(method=method)
    x = loadings(model, X, Y).x
    assert not hasattr(model, "correlations_")
    c, b, a = np.moveaxis(np.linalg.eigvalsh(X), -1, 0)
    expected = {
        "FA": np.sqrt(((a - b) ** 2 + (b - c) ** 2 + (a - c) ** 2) / (2 * (a * a + b * b + c * c))),
        "MD": np.trace(X, axis1=2, axis2=3),
        "AD": a,
        "RD": b + c,
        "log_det": np.linalg.slogdet(X)[1],
    }
    assert x.terms.measures == list(expected)
    t = model.fit_transform(X, Y)
    for name, values in expected.items():
        np.testing.assert_allclose(x.map(name), correlations(t, values), atol=1e-9)


def test_a_voxels_weight_is_its_riemannian_length(fields):
    X, Y = fields(40, 5)
    model = RiemannianCCA(sparsity=0.4).fit(X, Y)
    whitened = np.linalg.solve(model.x_mean_, model.x_directions_[0])
    weights = loadings(model, X, Y).x.weights[0]
    np.testing.assert_allclose(weights**2, np.trace(whitened @ whitened, axis1=1, axis2=2), atol=1e-12)
    assert (weights == 0).sum() == 2


@pytest.mark.parametrize("referenced", [False, True])
def test_a_covariance_loads_by_its_edges(tables, rng, referenced):
    signals = rng.normal(size=(60, 4, 30))
    signals -= referenced * signals.mean(axis=1, keepdims=True)
    X, model = signals @ signals.mT, RiemannianCCA()
    t, x = model.fit_transform(X, tables[1]), loadings(model, X, tables[1]).x
    variances = np.einsum("nii->ni", X)
    edges = X / np.sqrt(variances[:, :, None] * variances[:, None])
    edges[:, range(4), range(4)] = np.log(variances)
    np.testing.assert_allclose(x.map("edges"), correlations(t, edges))
    volumes = np.linalg.slogdet(X + referenced * np.ones(4) / 4)[1]
    np.testing.assert_allclose(x.map("log_det"), correlations(t, volumes[:, None]))


def test_joints_load_by_their_axes_and_frozen_ones_by_zero(tables, rng):
    vectors, hinge = 0.3 * tables[0][:30, :3], 0.2 * rng.normal(size=60)
    vectors = np.vstack([vectors, -vectors])  # So that the mean is the rotation in front of them.
    joint = (Rotation.from_rotvec([1, 2, 0]) * Rotation.from_rotvec(vectors)).as_matrix()
    X, space = combine([("rotation", joint), ("angle", np.column_stack([hinge + np.pi, 0 * hinge + 1]))])
    model = RiemannianCCA(x_space=space).fit(X, tables[1])
    t, x = model.transform(X), loadings(model, X, tables[1]).x
    assert x.terms.measure.tolist() == ["rotation_x", "rotation_y", "rotation_z", "angle", "angle"]
    assert x.terms.factor.tolist() == [0, 0, 0, 1, 2]
    coordinates = np.column_stack([vectors, hinge])
    expected, variances = correlations(t, coordinates)[0], coordinates.var(axis=0)
    np.testing.assert_allclose(x.own[0], [*expected, 0], atol=1e-8)
    assert x.explained[0] == pytest.approx(expected**2 @ variances / variances.sum())


def test_gaps_are_filled_as_in_the_fit(tables):
    X, Y = tables
    gaps = np.where(np.eye(60, 5), np.nan, X)
    filled = np.where(np.eye(60, 5), np.nanmedian(gaps, axis=0), X)
    result = loadings(RiemannianCCA(missing="median"), gaps, Y)
    pd.testing.assert_frame_equal(result.to_frame(), loadings(RiemannianCCA(), filled, Y).to_frame())
    with pytest.raises(ValueError, match="missing='median'"):
        loadings(RiemannianCCA(), gaps, Y)


def test_a_map_that_is_not_there_names_what_is(tables):
    x = loadings(RiemannianCCA(), *tables).x
    with pytest.raises(ValueError, match=r"\['value'\], not 'FA'"):
        x.map("FA")
    with pytest.raises(ValueError, match="loadings=True"):
        x.map("value", "p_values")
