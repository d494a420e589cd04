import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.linalg import expm, logm
from scipy.spatial.transform import Rotation
from zoo import centred, matrices, tensors

from riemcca.geometry.symmetric import LARGEST_IN_LANES, compose, eigh
from riemcca.kernels import elementary
from riemcca.kernels.lanes import WIDTH, blank, read, write
from riemcca.kernels.sweep import kernel


@kernel
def functions(x, out):
    for i in range(0, x.shape[1], WIDTH):
        count = min(WIDTH, x.shape[1] - i)
        a, b = read(blank(None), x, (0, i), count), read(blank(None), x, (1, i), count)
        sine, cosine, sinc = elementary.sincos(a)
        values = (
            elementary.exp(a),
            elementary.log(b),
            sine,
            cosine,
            sinc,
            elementary.arc(sine * sine, cosine)[0],
        )
        for k in range(6):
            write(values[k], out, (k, i), count)


def test_elementary_functions_match_numpy():
    a = np.concatenate([np.linspace(-40, 40, 2001), np.geomspace(1e-12, 700, 500)])
    b = np.concatenate([np.linspace(0.5, 2, 2001), np.geomspace(1e-290, 1e290, 500)])
    out = np.empty((6, len(a)))
    functions(np.array([a, b]), out)
    assert_allclose(out[:2], [np.exp(a), np.log(b)], rtol=1e-15)
    expected = np.sin(a), np.cos(a), np.sinc(a / np.pi), np.arctan2(abs(np.sin(a)), np.cos(a))
    assert_allclose(out[2:], expected, rtol=0, atol=1e-15)


@given(seed=st.integers(0, 10_000), n=st.integers(1, 9), scale=st.sampled_from([1e-30, 1, 1e30]))
def test_jacobi_matches_lapack_also_with_repeated_and_zero_eigenvalues(seed, n, scale):
    rng = np.random.default_rng(seed)
    values = np.where(rng.random((41, n)) < 0.5, rng.integers(-1, 2, (41, n)), rng.normal(size=(41, n)))
    A = compose(values, np.linalg.qr(rng.normal(size=(41, n, n)))[0])
    found, vectors = eigh(scale * A)
    assert_allclose(np.sort(found / scale), np.sort(values), atol=1e-13)
    assert_allclose(compose(found / scale, vectors), A, atol=1e-13)


@pytest.mark.parametrize("size", [1, 5, 6, LARGEST_IN_LANES + 1])
@pytest.mark.parametrize("spread", [0.01, 1.0])
def test_spd_means_and_logarithms_match_scipy_on_every_path(size, spread):
    X = tensors(n=7, field=(), size=size, spread=spread / size**0.5)[0]
    chart, view = centred(X, "spd")
    mean = chart.mean()
    logs = np.array([mean @ logm(np.linalg.solve(mean, x)) for x in X]).real
    z = view.dot(np.eye(view.dim))
    assert_allclose(logs.mean(axis=0), 0, atol=2e-9)
    assert_allclose(chart.vectors(z), logs, atol=2e-9)
    assert_allclose(chart.points(z), X, atol=1e-8)


def test_the_mean_of_widely_spread_commuting_matrices_is_geometric():
    rng = np.random.default_rng(0)
    logs, A = 4 * rng.normal(size=(50, 3)), rng.normal(size=(3, 3))
    mean = centred(compose(np.exp(logs), A), "spd")[0].mean()
    assert_allclose(mean, compose(np.exp(logs.mean(axis=0)), A), rtol=1e-7)


@given(seed=st.integers(0, 10_000), gap=st.sampled_from([0, 1e-12, 1e-6, 1e-2]))
def test_rotations_at_and_near_a_half_turn_keep_their_angle(seed, gap):
    axis = Rotation.random(random_state=seed).apply([1, 0, 0])
    chart = centred(matrices(np.vstack([0.1 * np.eye(3), -0.1 * np.eye(3)])), "rotation")[0]
    R = matrices((np.pi - gap) * axis[None])
    z = chart.view(R, False).dot(np.eye(3))
    assert np.linalg.norm(z) == pytest.approx(np.pi - gap, abs=1e-12)
    assert_allclose(chart.points(z), R, atol=1e-12)


@given(seed=st.integers(0, 10_000), n=st.integers(2, 12))
def test_the_mean_of_angles_is_the_global_one(seed, n):
    angles = np.random.default_rng(seed).uniform(-7, 7, n)
    grid = np.linspace(-np.pi, np.pi, 5000)[:, None]
    lowest = (np.angle(np.exp(1j * (angles - grid))) ** 2).mean(axis=1).min()
    assert centred(angles, "angle")[1].squared_norms().mean() <= lowest + 1e-12


def test_a_pose_moves_along_a_screw():
    twist = np.array([[0, -2.0, 0, 1], [2, 0, 0, 0], [0, 0, 0, 3], [0, 0, 0, 0]])
    chart, view = centred(expm(np.multiply.outer([-1, 0, 1], twist)))
    assert_allclose(chart.mean(), np.eye(4), atol=1e-12)
    assert_allclose(view.squared_norms(), [14, 0, 14], atol=1e-12)
