"""Answers from independent programs: a slow NumPy one that follows the definitions, R, and SciPy."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.linalg
from numpy.testing import assert_allclose
from scipy.optimize import minimize, minimize_scalar
from scipy.spatial.transform import Rotation
from sklearn.covariance import ledoit_wolf_shrinkage
from sklearn.decomposition import PCA
from zoo import centred, linked, rotations, tensors

from riemcca import PrincipalGeodesicAnalysis, RiemannianCCA
from riemcca.geometry.projection import project

FOLDER = Path(__file__).parent / "reference"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
SAVINGS = Path(__file__).parents[2] / "shared/data/tables/LifeCycleSavings.csv"


def views(case):
    with np.load(FOLDER / f"{case}.npz") as data:
        return data["X"], data["Y"]


@pytest.mark.parametrize("case", EXPECTED)
@pytest.mark.parametrize("engine", ["auto", "geomstats"])
def test_single_pass(case, engine):
    expected = EXPECTED[case]["log_euclidean_correlations"]
    model = RiemannianCCA(len(expected), shrinkage=0, engine=engine).fit(*views(case))
    assert_allclose(model.correlations_, expected, rtol=0, atol=1e-7)


@pytest.mark.parametrize("case", EXPECTED)
def test_alm_starts_at_the_single_pass_and_reaches_the_optimum(case):
    model, expected = RiemannianCCA(3, method="alm", shrinkage=0).fit(*views(case)), EXPECTED[case]
    assert model.history_[0][0] == pytest.approx(
        expected["exact_correlation_at_log_euclidean_directions"], abs=1e-7
    )
    assert model.correlations_[0] == pytest.approx(expected["alm_first_correlation"], abs=1e-6)
    for scores in model.transform(*views(case)):
        assert_allclose(np.corrcoef(scores.T), np.eye(3), atol=1e-6)


def test_icca():
    X, Y = views("so3_joints")
    model, expected = RiemannianCCA(method="icca").fit(X, Y), EXPECTED["so3_joints"]
    assert model.objective_[0] == pytest.approx(expected["icca_first_mean_loss_rad2"], abs=1e-6)
    assert model.correlations_[0] == pytest.approx(expected["icca_first_correlation"], abs=1e-4)
    turns = [
        Rotation.from_matrix((mean.mT @ R).reshape(-1, 3, 3))
        for mean, R in ((model.x_mean_, X), (model.y_mean_, Y))
    ]
    assert max(turn.magnitude().max() for turn in turns) == pytest.approx(
        expected["largest_angle_from_mean"], abs=1e-7
    )


@pytest.mark.parametrize("case", EXPECTED)
def test_icca_ends_no_higher_than_the_alternating_algorithm(case):
    direct, alternating = (RiemannianCCA(method=m).fit(*views(case)) for m in ("icca", "icca_alternating"))
    assert direct.objective_[0] <= alternating.objective_[0]


@pytest.mark.skipif(not SAVINGS.exists(), reason="needs the shared data")
@pytest.mark.parametrize("method", ["log_euclidean", "alm", "euclidean"])
def test_r_cancor(method):
    table = pd.read_csv(SAVINGS)
    model = RiemannianCCA(2, method=method).fit(table[["pop15", "pop75"]], table[["sr", "dpi", "ddpi"]])
    assert_allclose(model.correlations_, [0.8247966112, 0.3652761515], rtol=0, atol=1e-10)


def ridge_cca(X, Y, alphas):
    """The generalised eigenproblem, written out."""
    X, Y = X - X.mean(axis=0), Y - Y.mean(axis=0)
    A, B = (
        (1 - a) * Z.T @ Z / len(Z) + a * Z.var(axis=0).mean() * np.eye(Z.shape[1])
        for Z, a in zip((X, Y), alphas, strict=True)
    )
    C = X.T @ Y / len(X)
    values, vectors = scipy.linalg.eigh(C @ np.linalg.solve(B, C.T), A)
    return np.sqrt(values[:-4:-1]), vectors[:, :-4:-1]


@pytest.mark.parametrize(("columns", "alphas"), [(4, (0, 0)), (4, (0, 1)), (6, (0.3, 0.7)), (70, (0.2, 1))])
@pytest.mark.parametrize(("method", "space"), [("log_euclidean", "angle"), ("alm", "angle"), ("alm", "auto")])
def test_flat_data_gives_classical_ridge_cca(columns, alphas, method, space):
    """Small angles are flat, but they take ALM through its whole machinery."""
    X, Y = (Z * np.linspace(1, 2, columns) for Z in linked(0, 50, (columns,), 0.1))
    units = X.std(axis=0) if space == "auto" else np.ones(columns)
    values, weights = ridge_cca(X / units, Y / (Y.std(axis=0) if space == "auto" else 1), alphas)
    model = RiemannianCCA(3, method=method, shrinkage=alphas, x_space=space, y_space=space).fit(X, Y)
    assert_allclose(model.objective_, values, atol=1e-9)
    assert_allclose(abs(np.corrcoef(model.transform(X).T, (X / units @ weights).T).diagonal(3)), 1, atol=1e-9)


@pytest.mark.parametrize("columns", [12, 90])
def test_auto_shrinkage_is_ledoit_and_wolfs(columns):
    X, Y = linked(1, 40, (columns,))
    expected = [ledoit_wolf_shrinkage(Z / Z.std(axis=0)) for Z in (X, Y)]
    assert_allclose(RiemannianCCA().fit(X, Y).shrinkage_, expected, rtol=1e-9)
    assert RiemannianCCA().fit(X[:, :6], Y[:, :7]).shrinkage_ == (0, 0)


def test_alm_with_shrinkage_and_a_second_pair_matches_a_general_optimiser():
    (X, Y), alpha = tensors(3, n=25, field=(), size=2, spread=0.8), 0.4
    model = RiemannianCCA(2, method="alm", shrinkage=alpha).fit(X, Y)
    sides = [centred(Z)[1] for Z in (X, Y)]

    def parts(p):
        for view, w in zip(sides, p.reshape(2, 3), strict=True):
            t = project(view, w := w / np.linalg.norm(w)).times
            ridge = alpha * view.squared_norms().mean() / 3
            stacked = np.concatenate([(t - t.mean()) * ((1 - alpha) / 25) ** 0.5, ridge**0.5 * w])
            yield (t - t.mean()) / np.linalg.norm(stacked), stacked / np.linalg.norm(stacked)

    def cost(p):
        (t, _), (u, _) = parts(p)
        return -t @ u / 25

    def best(constraints):
        starts = np.random.default_rng(0).normal(size=(3, 6))
        runs = [minimize(cost, p, method="SLSQP", constraints=constraints, tol=1e-14) for p in starts]
        return min(runs, key=lambda run: run.fun)

    first = best(())
    earlier = [stacked for _, stacked in parts(first.x)]
    second = best(
        {"type": "eq", "fun": lambda p: [s @ e for (_, s), e in zip(parts(p), earlier, strict=True)]}
    )
    assert_allclose(model.objective_, [-first.fun, -second.fun], atol=1e-6)


def test_flat_icca_maximises_alignment_times_covariance_and_algorithm_1_has_its_own_fixed_point():
    X, Y = (Z - Z.mean(axis=0) for Z in linked(2, 80, (3,)))
    C = X.T @ Y / 80

    def cost(p):
        v, u = p.reshape(2, 3) / np.linalg.norm(p.reshape(2, 3), axis=1, keepdims=True)
        return ((X**2).sum() + (Y**2).sum()) / 80 - 2 * (v @ u) * (v @ C @ u)

    lowest = min(minimize(cost, p, tol=1e-12).fun for p in np.random.default_rng(0).normal(size=(5, 6)))
    assert RiemannianCCA(method="icca").fit(X, Y).objective_[0] == pytest.approx(lowest, abs=1e-9)

    model = RiemannianCCA(method="icca_alternating").fit(X, Y)
    v, u = model.x_directions_[0], model.y_directions_[0]
    pulled = X.T @ X @ v / 80 + (v @ C @ u) * u
    assert_allclose(pulled / np.linalg.norm(pulled), v, atol=1e-6)


def test_icca_deflates_and_predicts_by_the_thesis_equations():
    X, Y = (Rotation.from_matrix(R[:, 0]) for R in rotations(4, n=20, joints=1))
    model = RiemannianCCA(2, method="icca").fit(X, Y)

    def times(samples, mean, directions):
        left, axes = (
            Rotation.from_matrix(mean).inv() * samples,
            (mean.T @ directions)[:, [2, 0, 1], [1, 2, 0]],
        )
        found = []
        for v in axes:

            def distance(t, x, v=v):
                return (Rotation.from_rotvec(-t * v) * x).magnitude() ** 2

            found.append([minimize_scalar(distance, (-0.1, 0.1), args=(x,), tol=1e-12).x for x in left])
            left = Rotation.from_rotvec(-np.outer(found[-1], v)) * left
        return np.array(found).T, axes

    (t, _), (s, u) = (
        times(X, model.x_mean_, model.x_directions_),
        times(Y, model.y_mean_, model.y_directions_),
    )
    assert_allclose(model.transform(X, Y), [t, s], atol=1e-6)
    fitted = np.transpose([np.polyval(np.polyfit(t[:, k], s[:, k], 1), t[:, k]) for k in range(2)])
    expected = Rotation.from_matrix(model.y_mean_) * Rotation.from_rotvec(fitted @ u)
    assert (model.predict(X).inv() * expected).magnitude().max() < 1e-6


@pytest.mark.parametrize("method", ["exact", "tangent"])
@pytest.mark.parametrize("space", ["auto", "angle"])
def test_flat_principal_geodesics_are_principal_components(method, space):
    X = linked(5, 40, (4,), 0.2)[0]
    ours, theirs = PrincipalGeodesicAnalysis(3, method=method, space=space).fit(X), PCA(3).fit(X)
    assert_allclose(ours.explained_variance_ratio_, theirs.explained_variance_ratio_, atol=1e-10)
    assert_allclose(abs(ours.transform(X)), abs(theirs.transform(X)), atol=1e-7)
