import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation
from zoo import centred, linked, matrices, rotations, tensors

from riemcca import RiemannianCCA
from riemcca.geometry.view import View
from riemcca.solvers.base import Settings
from riemcca.solvers.methods import METHODS
from riemcca.solvers.principal import Principal

seeds = st.integers(0, 10_000)
geometric = pytest.mark.parametrize("method", ["log_euclidean", "alm", "icca"])
few = settings(max_examples=8)


def scores(X, Y, method, **parameters):
    return np.array(RiemannianCCA(2, method=method, **parameters).fit(X, Y).transform(X, Y))


@geometric
@few
@given(
    seed=seeds,
    unit=st.sampled_from([1e-12, 1, 1e12]),
    condition=st.sampled_from([10, 1e5]),
    n=st.sampled_from([15, 90]),
)
def test_congruence_and_units(method, seed, unit, condition, n):
    rng, (X, Y) = np.random.default_rng(seed), tensors(seed, n)
    A, B = np.linalg.qr(rng.normal(size=(2, 2, 3, 3)))[0] * np.geomspace(1, condition**0.5, 3) * unit**0.5
    B = A if method == "icca" else B / unit
    assert_allclose(scores(A @ X @ A.mT, B @ Y @ B.mT, method), scores(X, Y, method), atol=2e-5)


@geometric
@few
@given(seed=seeds)
def test_fixed_rotations(method, seed):
    (X, Y), (A, B, C, D) = rotations(seed), Rotation.random(4, random_state=seed).as_matrix()
    D = B if method == "icca" else D
    assert_allclose(scores(A @ X @ B, C @ Y @ D, method), scores(X, Y, method), atol=2e-5)


@geometric
@few
@given(seed=seeds)
def test_spellings_and_quaternion_signs(method, seed):
    X, Y = (matrices(np.array([0, 0, 3.0])) @ R for R in rotations(seed))
    turns, expected = Rotation.from_matrix(X.reshape(-1, 3, 3)), scores(X, Y, method)
    flips = np.random.default_rng(seed).choice([-1, 1], (len(turns), 1))
    for space, spelt in {
        "rotvec": turns.as_rotvec(),
        "quaternion_xyzw": flips * turns.as_quat(),
        "quaternion_wxyz": flips * turns.as_quat(scalar_first=True),
    }.items():
        assert_allclose(scores(spelt.reshape(60, 2, -1), Y, method, x_space=space), expected, atol=1e-6)


@geometric
@few
@given(seed=seeds, offset=st.sampled_from([np.pi, -np.pi, 40.0]))
def test_angles_that_straddle_pi(method, seed, offset):
    X, Y = linked(seed, 50, (3,), 0.2)
    wrapped, spaces = (X + offset + np.pi) % (2 * np.pi) - np.pi, {"x_space": "angle", "y_space": "angle"}
    assert_allclose(scores(wrapped, Y, method, **spaces), scores(X, Y, method), atol=1e-6)


@few
@given(seed=seeds, columns=st.sampled_from([4, 60]), sparsity=st.sampled_from([0, 0.5]))
def test_a_tables_units_do_not_matter(seed, columns, sparsity):
    (X, Y), units = linked(seed, 40, (columns,)), np.geomspace(1e-12, 1e12, columns)
    ours, plain = (RiemannianCCA(2, sparsity=sparsity).fit(Z, Y) for Z in (X * units, X))
    assert_allclose(ours.correlations_, plain.correlations_, atol=1e-9)
    assert_allclose(ours.transform(X * units), (X * units - ours.x_mean_) @ ours.x_directions_.T, rtol=1e-6)


@geometric
@pytest.mark.parametrize("n", [15, 90])
def test_frozen_factors_and_duplicated_samples_change_nothing(method, n):
    X, Y = rotations(n=n)
    jitter = 1e-8 * np.random.default_rng(0).normal(size=(2, n, 1, 3))
    frozen = [
        np.concatenate([Z, matrices(1 + noise)], axis=1) for Z, noise in zip((X, Y), jitter, strict=True)
    ]
    assert_allclose(scores(*frozen, method), scores(X, Y, method), atol=1e-6)
    twice = scores(*(np.concatenate([Z, Z]) for Z in (X, Y)), method, shrinkage=0.3)
    assert_allclose(twice[:, :n], scores(X, Y, method, shrinkage=0.3), atol=1e-5)


class Operations:
    """A view's named operations and nothing else."""

    def __init__(self, view):
        self._view = view

    def __getattr__(self, name):
        assert name != "blocks"
        return getattr(self._view, name)

    def gram(self, other=None):
        return self._view.gram(getattr(other, "_view", other))

    def cross(self, other):
        return self._view.cross(getattr(other, "_view", other))


@pytest.mark.parametrize("method", ["log_euclidean", "alm", "icca", "icca_alternating"])
@pytest.mark.parametrize("n", [20, 120])
def test_solvers_give_the_same_answers_on_two_blocks(method, n):
    whole = [centred(Z)[1] for Z in tensors(n=n, field=(5,))]
    first = np.arange(5) < 2
    halves = [Operations(View([*view.factors(first).blocks, *view.factors(~first).blocks])) for view in whole]
    one, two = (
        METHODS[method].solve(*map(Principal.of, views), Settings(2, (0.2, 0.2), max_iter=5000))
        for views in (whole, halves)
    )
    for a, b in zip(one, two, strict=True):
        assert a.objective == pytest.approx(b.objective, abs=1e-7)
        assert_allclose(abs(a.x_scores), abs(b.x_scores), atol=1e-5)


@geometric
def test_threads_and_memory_layout_change_no_bit(method):
    X, Y = tensors(n=40, field=(400,))
    expected = scores(X, Y, method, n_jobs=1)
    assert_array_equal(scores(X, Y, method, n_jobs=3), expected)
    assert_array_equal(scores(np.asfortranarray(X), np.repeat(Y, 2, axis=0)[::2], method), expected)
