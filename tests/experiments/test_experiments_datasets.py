import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import inv, sqrtm
from scipy.spatial.transform import Rotation

from riemcca import RiemannianCCA, split
from riemcca.datasets import load_emg, make_banana, make_hand, make_spd_fields
from riemcca.datasets.hand import GRASP, to_qpos


def of_eigenvalues(function, matrices):
    values, vectors = np.linalg.eigh(matrices)
    return (vectors * function(values)[..., None, :]) @ vectors.mT


def whiten(matrices, mean):
    whitener = of_eigenvalues(lambda values: values**-0.5, mean)
    return whitener @ matrices @ whitener


def logs(data, view):
    return of_eigenvalues(np.log, whiten(data[view.upper()], data[f"{view}_mean"]))


def test_emg_gives_the_reference_correlations():
    data = load_emg()
    assert data.X.shape == data.Y.shape == (3651, 4, 4)
    assert data.groups.shape == data.labels.shape == (3651,)
    assert set(data.groups) == {"mg_s1", "mg_s2", "rr_s1", "rr_s2"}
    model = RiemannianCCA(3, shrinkage=0, x_space=data.x_space, y_space=data.y_space).fit(data.X, data.Y)
    assert_allclose(model.correlations_, [0.92352953, 0.82220712, 0.74526203], rtol=0, atol=1e-8)


@pytest.mark.parametrize("view", "xy")
def test_fields_are_the_stated_link_plus_the_stated_noise(view):
    data = make_spd_fields(500, 20, n_active=4, effect=3, noise=0.1, angle=1, random_state=0)
    plain = make_spd_fields(500, 20, n_active=4, effect=0, noise=0.1, angle=1, random_state=0)
    direction = whiten(data[f"{view}_direction"], data[f"{view}_mean"])
    assert_allclose(np.linalg.norm(direction, axis=(1, 2)), data.active / 2, atol=1e-12)
    link = np.multiply.outer(0.1 * 3 * data.latent, 2 * direction)
    assert_allclose(logs(data, view) - logs(plain, view), link, atol=1e-10)
    # Off the diagonal an entry is a coordinate over √2. Of 10,000 draws, a deviation is within 3% at 4 sigma.
    assert_allclose(logs(plain, view).std(axis=(0, 1)), 0.1 * np.sqrt((1 + np.eye(3)) / 2), rtol=0.03)


def test_the_angle_of_the_fields_is_measured_after_parallel_transport():
    data = make_spd_fields(3, 1, angle=1, random_state=0)
    carry = sqrtm(data.y_mean[0] @ inv(data.x_mean[0]))
    carried = whiten(carry @ data.x_direction[0] @ carry.T, data.y_mean[0])
    assert_allclose(np.vdot(carried, whiten(data.y_direction[0], data.y_mean[0])), np.cos(1))


def test_anisotropic_noise_has_a_geometric_spectrum():
    data = make_spd_fields(500, 1, effect=0, noise=0.01, anisotropy=32, random_state=0)
    deviations = np.linalg.svdvals(logs(data, "x").reshape(500, 9))[:6] / 500**0.5
    assert_allclose(deviations, [0.32, 0.16, 0.08, 0.04, 0.02, 0.01], rtol=4 / 1000**0.5)


def test_active_voxels_form_a_ball_on_a_grid():
    data = make_spd_fields(3, (3, 5, 7), n_active=7)
    assert data.X.shape == (3, 105, 3, 3)
    assert_array_equal(
        np.abs(np.argwhere(data.active.reshape(data.grid)) - (1, 2, 3)).sum(axis=1), [1, 1, 1, 0, 1, 1, 1]
    )


def test_banana_has_the_moments_of_a_brownian_heading():
    n, variance = 20_000, 0.8**2
    data = make_banana(n, steering_noise=0.8, random_state=0)
    for poses, time in (data.X, 0.5), (data.Y, 1):
        decay = np.exp(-variance * time / 2)
        expected = [[decay, 0, 2 / variance * (1 - decay)], [0, decay, 0], [0, 0, 1]]
        assert (np.abs(poses.mean(axis=0) - expected) <= 4 * poses.std(axis=0) / n**0.5).all()
    assert_array_equal(data.paths[:, -1], data.Y[:, :2, 2])
    # Sideways drift goes with the heading: for small noise their correlation is √3 / 2.
    slight = make_banana(n, steering_noise=0.01, random_state=0).Y
    assert_allclose(np.corrcoef(slight[:, 1, 0], slight[:, 1, 2])[0, 1], 3**0.5 / 2, atol=1 / n**0.5)


def test_hand_starts_with_the_noise_of_the_thesis():
    pytest.importorskip("mujoco")
    data = make_hand(random_state=0)
    balls, hinges = split(data.X, data.x_space)
    assert (balls.shape, hinges.shape) == ((1500, 5, 3, 3), (1500, 9))
    assert [name.endswith("root") for name in data.joints] == [True] * 5 + [False] * 9
    start = np.hstack([Rotation.from_matrix(balls.reshape(-1, 3, 3)).as_rotvec().reshape(-1, 15), hinges])
    assert_allclose(np.cov(start.T), 0.02 * np.eye(24), atol=4 * 0.02 * (2 / 1500) ** 0.5)


def test_the_batched_hand_equals_mujoco_step_by_step():
    mujoco = pytest.importorskip("mujoco")
    data = make_hand(3, configuration_noise=0.3, action_noise=0, random_state=0)
    starts, ends = split(data.X, data.x_space), split(data.Y, data.y_space)
    for start, balls, hinges in zip(to_qpos(data.model, *starts), *ends, strict=True):
        state = mujoco.MjData(data.model)
        state.qpos = start
        for step in range(1, 21):
            state.ctrl = GRASP * step / 20 * data.model.actuator_gear[:, 0]
            mujoco.mj_step(data.model, state)
        for name, ball in zip(data.joints[:5], balls, strict=True):
            matrix = np.empty(9)
            mujoco.mju_quat2Mat(matrix, state.joint(name).qpos)
            assert_allclose(ball.ravel(), matrix, atol=1e-10)
        assert_allclose(hinges, [state.joint(name).qpos[0] for name in data.joints[5:]], atol=1e-10)


def test_the_hand_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "mujoco", None)
    with pytest.raises(ImportError, match=r"riemcca\[hand\]"):
        make_hand()


@pytest.mark.parametrize("make", [make_banana, make_hand, make_spd_fields])
def test_a_seed_decides_the_data(make):
    if make is make_hand:
        pytest.importorskip("mujoco")
    first, again, other = (make(5, random_state=seed).Y for seed in (1, 1, 2))
    assert_array_equal(first, again)
    assert not np.allclose(first, other)


@pytest.mark.parametrize(
    ("make", "arguments", "message"),
    [
        (make_banana, {"n_samples": 0}, "n_samples must be a whole number"),
        (make_banana, {"steering_noise": -1}, "steering_noise must be a finite number of at least 0"),
        (make_banana, {"random_state": "seed"}, "random_state must be"),
        (make_hand, {"n_steps": 2.5}, "n_steps must be a whole number"),
        (make_hand, {"action_noise": np.nan}, "action_noise must be a finite"),
        (make_spd_fields, {"n_voxels": (4, 0)}, "n_voxels must be a whole number"),
        (make_spd_fields, {"n_voxels": 5, "n_active": 6}, "only 5 voxels"),
        (make_spd_fields, {"noise": "low"}, "noise must be a finite"),
    ],
)
def test_bad_arguments_are_named(make, arguments, message):
    with pytest.raises(ValueError, match=message):
        make(**arguments)
