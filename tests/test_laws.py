"""One suite of laws over every space."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from zoo import COMPILED, SPACES, centred, cloud, planted, points, setting

from riemcca import PrincipalGeodesicAnalysis, RiemannianCCA
from riemcca.geometry.base import Need
from riemcca.geometry.projection import project

every_space = pytest.mark.parametrize("name", SPACES)


def unit(rng, size):
    w = rng.normal(size=size)
    return w / np.linalg.norm(w)


@every_space
def test_coordinates_are_geomstats_logarithms_at_the_mean(name):
    space, X = setting(name)[0], cloud(name, 12, 0.2)
    chart, view = centred(X, space)
    z, mean = view.dot(np.eye(view.dim)), chart.mean()
    logs = np.array([space.metric.log(x, mean) for x in X]).real
    assert view.dim == len(setting(name)[2])
    assert_allclose(logs.mean(axis=0), 0, atol=1e-8)
    assert_allclose(chart.vectors(z), logs, atol=1e-8)
    assert_allclose(view.squared_norms(), [space.metric.squared_norm(v, mean) for v in logs], atol=1e-8)


@every_space
def test_log_undoes_exp_and_a_batch_equals_a_loop(name):
    chart, view = centred(cloud(name, 10, 0.2), setting(name)[0])
    sizes = np.geomspace(1e-3, 0.8, 35)[:, None]
    z = sizes * [unit(np.random.default_rng(k), view.dim) for k in range(35)]
    X = chart.points(z)
    assert_allclose(chart.view(X, False).dot(np.eye(view.dim)), z, atol=1e-8)
    assert_allclose(chart.view(X[-1:], False).dot(np.eye(view.dim)), z[-1:], atol=1e-8)


def check_primitive(view, w, t, step=1e-4, atol=2e-6):
    at, d = view.evaluate(w, t), unit(np.random.default_rng(0), view.dim)
    later, sooner = (view.evaluate(w, t + e, Need.SCALARS) for e in (step, -step))
    assert_allclose(at.slope, (later.psi - sooner.psi) / (2 * step), atol=atol)
    assert_allclose(at.curvature, (later.slope - sooner.slope) / (2 * step), atol=atol)
    left, right = (view.evaluate(w + e * d, t, Need.SCALARS) for e in (step, -step))
    assert_allclose(at.pull @ d, (left.psi - right.psi).sum() / (2 * step), atol=atol)
    assert_allclose(at.jacobian.dot(d), (left.slope - right.slope) / (2 * step), atol=atol)


@every_space
def test_psi_is_half_the_squared_distance_and_its_derivatives_are_right(name):
    space, X, rng = setting(name)[0], cloud(name, 6, 0.2), np.random.default_rng(2)
    chart, view = centred(X, space)
    w, t = unit(rng, view.dim), 0.3 * rng.normal(size=6)
    moving = chart.points(np.outer(t, w))
    distances = [
        space.metric.squared_norm(space.metric.log(x, p).real, p) for x, p in zip(X, moving, strict=True)
    ]
    assert_allclose(2 * view.evaluate(w, t).psi, distances, atol=1e-9)
    check_primitive(view, w, t)


@pytest.mark.parametrize("name", COMPILED)
@settings(max_examples=12)
@given(
    seed=st.integers(0, 10_000),
    spread=st.sampled_from([1e-7, 1e-2, 0.4]),
    reach=st.sampled_from([0, 1e-6, 0.02, 0.5]),
)
def test_derivatives_hold_at_the_mean_and_far_from_it_on_weighted_fields(name, seed, spread, reach):
    from riemcca.geometry import imports as gs

    rng, space = np.random.default_rng(seed), setting(name)[0]
    field = gs.NFoldManifold(space, 3, equip=False).equip_with_metric(
        gs.NFoldMetric, scales=np.array([1, 4, 0.5])
    )
    view = centred(cloud(name, 15, spread, seed).reshape(5, 3, *space.shape), field)[1]
    w = unit(rng, view.dim) * np.repeat([1, 1, 0], view.dim // 3)
    check_primitive(view, w, reach * rng.uniform(-2, 2, 5))


@pytest.mark.parametrize("diagonal", [(1, 1, 1), (2, 2, 0.5)])
def test_derivatives_hold_at_repeated_eigenvalues(diagonal):
    X = np.array([np.diag(diagonal), np.diag(1 / np.array(diagonal)), np.eye(3)], dtype=float)
    chart, view = centred(X, "spd")
    w = chart.view(np.diag(np.exp([0.5, 0.5, -0.5]))[None], False).dot(np.eye(6))[0]
    check_primitive(view, w, np.array([0.7, 0, 0]))


@pytest.mark.parametrize("name", ["so3", "pose3"])
def test_derivatives_hold_near_a_half_turn(name):
    chart, view = centred(cloud(name, 9, 0.1), setting(name)[0])
    turn = np.eye(view.dim)[0]
    view = chart.view(chart.points(np.outer([np.pi - 1e-2, 0.1], turn) + 1e-3 * np.eye(view.dim)[-1]), True)
    check_primitive(view, unit(np.random.default_rng(3), view.dim), np.array([1e-3, 2.0]))
    check_primitive(view, turn, np.array([np.pi, np.pi]))


@every_space
def test_points_of_a_geodesic_project_to_their_times_and_deflate_to_the_mean(name):
    chart, view = centred(cloud(name, 10, 0.2), setting(name)[0])
    w, t = unit(np.random.default_rng(4), view.dim), np.linspace(-0.5, 0.6, 5)
    on = chart.view(chart.points(np.outer(t, w)), True)
    assert_allclose(project(on, w, t + 0.1).times, t, atol=1e-7)
    assert_allclose(on.deflated(w, t).squared_norms(), 0, atol=1e-12)


@every_space
def test_deflation_keeps_the_distance_from_the_projection(name):
    view = centred(cloud(name, 8, 0.15), setting(name)[0])[1]
    w = unit(np.random.default_rng(5), view.dim)
    found = project(view, w)
    # Bures-Wasserstein's transport is integrated numerically.
    assert_allclose(
        view.deflated(w, found.times).squared_norms(),
        2 * found.psi,
        rtol=1e-3 if name == "bures" else 1e-6,
        atol=1e-12,
    )


@every_space
@pytest.mark.parametrize("method", ["log_euclidean", "alm", "icca", "icca_alternating", "euclidean"])
def test_a_planted_direction_is_recovered_and_predictions_lie_on_the_space(name, method):
    (space, _, basis), (X, Y) = setting(name), planted(name, n=60 if name != "spd6" else 400)
    model = RiemannianCCA(method=method, x_space=space, y_space=space).fit(X, Y)
    assert np.all(space.belongs(model.predict(X[:5]), atol=1e-8))
    assert_allclose(pickle.loads(pickle.dumps(model)).transform(X[:5]), model.transform(X[:5]), atol=1e-12)
    assert model.correlations_[0] > 0.95
    if method != "euclidean":
        for pattern, direction, mean in zip(
            (model.x_patterns_[0], model.y_patterns_[0]),
            (model.x_directions_[0], model.y_directions_[0]),
            (model.x_mean_, model.y_mean_),
            strict=True,
        ):
            truth = space.metric.log(points(name, 0.5 * np.eye(1, len(basis)))[0], mean).real
            cosine = space.metric.inner_product(pattern, truth, mean) / space.metric.norm(pattern, mean)
            assert abs(cosine) / space.metric.norm(truth, mean) > 0.99
            assert space.metric.norm(direction, mean) == pytest.approx(1, abs=1e-8)


@every_space
def test_exact_principal_geodesics_explain_at_least_as_much_as_the_tangent_ones(name):
    space, X = setting(name)[0], planted(name, n=20, signal=0.3, noise=0.1)[0]
    exact = PrincipalGeodesicAnalysis(space=space).fit(X)
    tangent = PrincipalGeodesicAnalysis(space=space, method="tangent").fit(X)
    view = centred(X, space)[1]
    left = 2 * project(view, tangent._directions[:, 0]).psi.mean()
    assert exact.explained_variance_[0] >= view.squared_norms().mean() - left - 1e-12
    nearest = exact.inverse_transform(exact.transform(X))
    residual = np.mean(
        [space.metric.squared_norm(space.metric.log(x, p).real, p) for x, p in zip(X, nearest, strict=True)]
    )
    assert residual == pytest.approx(view.squared_norms().mean() - exact.explained_variance_[0], abs=1e-8)


@pytest.mark.parametrize("name", [name for name in COMPILED if name not in ("spd6", "so2")])
@pytest.mark.parametrize("method", ["log_euclidean", "alm", "icca"])
def test_the_geomstats_engine_gives_the_same_answers(name, method):
    space, (X, Y) = setting(name)[0], planted(name, n=36, signal=0.3, noise=0.15)
    ours, theirs = (
        RiemannianCCA(2, method=method, x_space=space, y_space=space, engine=engine).fit(X, Y)
        for engine in ("auto", "geomstats")
    )
    for attribute in ("correlations_", "objective_", "x_mean_", "y_directions_", "x_patterns_"):
        assert_allclose(getattr(ours, attribute), getattr(theirs, attribute), atol=1e-5, err_msg=attribute)
