"""Each input gives the right answer, or a message that names the cause."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import null_space
from scipy.spatial.transform import Rotation
from zoo import cloud, linked, matrices, rotations, setting, tensors

import riemcca
from riemcca import RiemannianCCA
from riemcca.geometry import imports as gs
from riemcca.solvers.methods import METHODS

every_method = pytest.mark.parametrize("method", METHODS)


def spoilt(make, value):
    X, Y = make()
    Y[17, 1] = value(Y[17, 1])
    return X, Y


@pytest.mark.parametrize(
    ("make", "value", "message"),
    [
        (tensors, lambda C: C * np.nan, "is NaN or infinite"),
        (tensors, lambda C: C + np.diag([np.inf, 0, 0]), "is NaN or infinite"),
        (tensors, lambda C: np.diag([1, 1, -1e-3]), "is not positive definite.*-0.001.*regularize"),
        (tensors, lambda C: np.ones((3, 3)), "rank 1 of 3.*regularize"),
        (tensors, lambda C: 0 * C, "all zeros"),
        (tensors, lambda C: C + np.triu(C + 1, 1), "is not symmetric"),
        (rotations, lambda R: -R, "is a reflection"),
        (rotations, lambda R: 1.01 * R, "is not a rotation"),
        (rotations, lambda R: R * np.nan, "is NaN"),
    ],
)
@pytest.mark.parametrize(
    ("method", "engine"), [("alm", "auto"), ("euclidean", "auto"), ("icca", "geomstats")]
)
def test_a_bad_point_is_named(make, value, message, method, engine):
    with pytest.raises(ValueError, match=rf"Y\[17\] \(sample 17, factor 1\) .*{message}"):
        RiemannianCCA(method=method, engine=engine).fit(*spoilt(make, value))


def test_new_samples_are_checked_too():
    model = RiemannianCCA().fit(*tensors())
    with pytest.raises(ValueError, match=r"X\[17\].*not positive definite"):
        model.predict(spoilt(tensors, np.negative)[1])
    with pytest.raises(ValueError, match=r"X\[None\]"):
        model.transform(tensors()[0][0])


X, Y = tensors()
TABLE = linked(0, 60, (4,))[0]
UNIT = TABLE / np.linalg.norm(TABLE, axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("parameters", "views", "message"),
    [
        ({}, (X, Y[1:]), "X has 60 samples and Y has 59"),
        ({}, (X[:2], Y[:2]), "at least 3 samples"),
        ({}, (X, 0 * Y + Y[0]), "Y is constant"),
        ({}, (np.full((60, 2), 0.1), Y), "X is constant"),
        ({"n_components": 5}, (X, TABLE), "Y has rank 4.*n_components=4"),
        ({"n_components": 3}, (X, TABLE[:, :2] @ TABLE[:2]), "Y has rank 2"),
        ({"method": "icca"}, (X, rotations()[0]), r"same space.*SPD\(3\)\^2.*SO\(3\)\^2"),
        ({"shrinkage": 0}, (X[:20], Y[:20]), "would be 1 for any data"),
        ({"shrinkage": (0, 1)}, (X[:13], Y[:13]), "would be 1 for any data"),
        ({}, (UNIT, Y), "unit length.*x_space='sphere'"),
        ({}, (np.moveaxis(X[:, 0], 0, -1), Y[:3]), "samples must come first"),
        ({"x_space": "rotvec"}, (TABLE, Y), r"point of 'rotvec' is \(3,\)"),
        ({"x_space": "sphere"}, (TABLE, Y), r"X\[0\].*has length"),
        ({"x_space": "tensor"}, (X, Y), "Unknown space 'tensor'"),
        ({"x_space": gs.SPDMatrices(4)}, (X, Y), r"SPD\(4\) has shape \(4, 4\)"),
        ({"x_space": gs.Hypersphere(1, intrinsic=True)}, (TABLE, Y), "intrinsic"),
        ({"method": "ALM"}, (X, Y), "method must be one of"),
        ({"shrinkage": 2}, (X, Y), "shrinkage must be"),
        ({"sparsity": 1}, (X, Y), "sparsity must be"),
        ({"n_components": 0}, (X, Y), "n_components must be"),
        ({}, (X, pd.DataFrame({"age": TABLE[:, 0], "sex": "f"})), r"\['sex'\] hold text"),
        (
            {},
            (X, pd.DataFrame({"a": TABLE[:, 0], "b": [None, *range(59)]})),
            "sample 0, column 'b'.*missing='median'",
        ),
    ],
)
def test_bad_problems_are_refused(parameters, views, message):
    with pytest.raises(ValueError, match=message):
        RiemannianCCA(**parameters).fit(*views)


def test_a_space_without_a_logarithm_is_refused_by_name():
    space = type(setting("correlations")[0])(3)
    with pytest.raises(ValueError, match="FullRankCorrelationMatrices.*lacks log.*OffLogMetric"):
        RiemannianCCA(x_space=space).fit(cloud("correlations", 60, 0.1), Y)


def test_a_point_off_a_generic_space_is_named():
    points = cloud("hyperboloid", 60, 0.2)
    points[7] *= 2
    with pytest.raises(ValueError, match=r"X\[7\].*not a point of Hyperboloid"):
        RiemannianCCA(x_space=setting("hyperboloid")[0]).fit(points, Y)


def test_indicator_columns_are_a_table():
    assert RiemannianCCA().fit(np.eye(3)[np.arange(60) % 3], Y).x_directions_.shape == (1, 3)


@every_method
@pytest.mark.parametrize("make", [tensors, rotations])
def test_float32_lists_and_small_errors_are_forgiven(method, make):
    X, Y = make()
    expected = RiemannianCCA(method=method, shrinkage=0.1).fit(X, Y).correlations_
    noisy = Y + 1e-4 * np.random.default_rng(0).normal(size=Y.shape)
    assert_allclose(
        RiemannianCCA(method=method, shrinkage=0.1).fit(X.astype("f4"), noisy.tolist()).correlations_,
        expected,
        atol=2e-4,
    )


@pytest.mark.parametrize("method", ["log_euclidean", "alm", "icca"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_average_referenced_covariances_are_analysed_on_their_range(method, dtype):
    (X, Y), basis = tensors(field=(), size=4), null_space(np.ones((1, 5)))
    full = [(1e-10 * basis @ C @ basis.T).astype(dtype) for C in (X, Y)]
    model, expected = (RiemannianCCA(2, method=method).fit(*views) for views in (full, (X, Y)))
    assert_allclose(model.transform(*full), expected.transform(X, Y), atol=1e-4)
    assert_allclose(1e10 * model.predict(full[0]), basis @ expected.predict(X) @ basis.T, atol=1e-4)
    assert model.x_directions_.shape == (2, 5, 5)
    with pytest.raises(ValueError, match="same reference"):
        model.transform(full[0] + 1e-10 * np.eye(5))


@pytest.mark.parametrize("digits", [7, 12])
def test_average_referenced_covariances_from_a_text_file(digits):
    (X, Y), basis = tensors(field=(), size=4), null_space(np.ones((1, 5)))
    model = RiemannianCCA().fit((basis @ X @ basis.T).round(digits), Y)
    assert_allclose(model.correlations_, RiemannianCCA().fit(X, Y).correlations_, atol=1e-6)


@pytest.mark.parametrize("space", ["angle", "rotvec"])
def test_degrees_are_refused_but_whole_turns_are_not(space):
    radians, turns = TABLE[:, :3], np.random.default_rng(0).integers(-5, 5, (60, 1))
    with pytest.raises(ValueError, match="degrees"):
        RiemannianCCA(x_space=space).fit(np.degrees(radians), Y)
    axes = 1 if space == "angle" else radians / np.linalg.norm(radians, axis=1, keepdims=True)
    fits = (RiemannianCCA(x_space=space).fit(Z, Y) for Z in (radians, radians + 2 * np.pi * turns * axes))
    assert_allclose(*(fit.correlations_ for fit in fits))


def test_the_baseline_ignores_entries_that_are_only_rounding():
    angles, other = linked(0, 200, ())
    hinge = matrices(np.outer(angles, [0, 0, 1]))
    noisy = hinge + 1e-16 * np.random.default_rng(0).normal(size=hinge.shape)
    assert_allclose(
        *(RiemannianCCA(method="euclidean").fit(Z, other).x_directions_ for Z in (hinge, noisy)), atol=1e-9
    )


def test_short_scans_are_refused_until_regularised():
    series = np.random.default_rng(0).normal(size=(60, 6, 4))
    C = series @ series.mT
    with pytest.raises(ValueError, match="rank 4 of 6.*regularize"):
        RiemannianCCA().fit(C, Y)
    shrunk = riemcca.regularize(C, shrinkage=0.1)
    assert_allclose(np.linalg.eigvalsh(shrunk)[:, 0], 0.1 * np.trace(C, axis1=1, axis2=2) / 6)
    projected = riemcca.regularize(C, rank=3)
    assert_allclose(np.diag(projected.mean(axis=0)), np.linalg.eigvalsh(C.mean(axis=0))[:2:-1])
    assert RiemannianCCA().fit(shrunk, projected).converged_.all()


@pytest.mark.parametrize("method", ["log_euclidean", "alm", "icca"])
@pytest.mark.parametrize("size", [3, 8])
@pytest.mark.parametrize("graded", [False, True])
def test_condition_numbers_of_1e10(method, size, graded):
    X, Y = tensors(field=(), size=size, spread=0.2)
    turn = np.eye(size) if graded else np.linalg.qr(np.random.default_rng(0).normal(size=(size, size)))[0]
    A = turn * np.geomspace(1, 1e5, size)
    expected = RiemannianCCA(method=method).fit(X, Y).correlations_
    assert_allclose(
        RiemannianCCA(method=method).fit(A @ X @ A.T, A @ Y @ A.T).correlations_, expected, atol=1e-5
    )


@every_method
@pytest.mark.parametrize("make", [tensors, rotations])
def test_identical_views_correlate_perfectly(method, make):
    X = make(n=120)[0]
    assert_allclose(RiemannianCCA(2, method=method).fit(X, X).correlations_, 1, atol=1e-9)


@pytest.mark.parametrize("method", ["log_euclidean", "alm"])
def test_tied_correlations(method):
    basis = np.linalg.qr(np.random.default_rng(0).normal(size=(60, 7)) + 1e9 * np.eye(1, 7))[0][:, 1:]
    X, Y = basis[:, :3], 0.6 * basis[:, :3] + 0.8 * basis[:, 3:]
    model = RiemannianCCA(3, method=method, x_space="angle", y_space="angle").fit(X, Y)
    assert_allclose(model.correlations_, 0.6, atol=1e-9)
    assert_allclose(np.corrcoef(model.transform(X).T), np.eye(3), atol=1e-7)


@every_method
def test_three_samples_and_one_dimension(method):
    x, y = np.array([0.1, 0.5, 0.2]), np.array([0.3, -0.4, 0.4])
    model = RiemannianCCA(method=method, x_space="angle", y_space="angle").fit(x, y)
    assert model.correlations_[0] == pytest.approx(abs(np.corrcoef(x, y)[0, 1]))
    assert model.predict(x).shape == (3,)
    assert 0 <= RiemannianCCA(method=method).fit(X[:3], Y[:3]).correlations_[0] <= 1


@pytest.mark.parametrize("method", ["log_euclidean", "alm", "icca"])
def test_hinges_inside_so3_equal_their_angles(method):
    angles = linked(0, 80, (3,), 0.4)
    hinges = [matrices(a[..., None] * np.array([1, 2, 2]) / 3) for a in angles]
    assert_allclose(
        RiemannianCCA(2, method=method).fit(*hinges).correlations_,
        RiemannianCCA(2, method=method).fit(*angles).correlations_,
        atol=1e-7,
    )


def test_a_part_in_huge_units_does_not_hide_the_others():
    correlations = []
    for unit in (1, 1e9):
        mixed, space = riemcca.combine(
            [("rotation", rotations()[0][:, 0]), ("euclidean", unit * TABLE[:, :2])]
        )
        correlations.append(RiemannianCCA(3, x_space=space).fit(mixed, Y).correlations_)
    assert_allclose(*correlations, atol=1e-9)


def poses(numbers, unit):
    built = np.tile(np.eye(4), (len(numbers), 1, 1))
    built[:, :3, :3], built[:, :3, 3] = matrices(numbers[:, :3]), unit * numbers[:, 3:]
    return built


@pytest.mark.parametrize("unit", [1e-12, 1e-7, 1e6, 1e12])
def test_no_coordinate_is_lost_to_its_units(unit):
    A, B = linked(0, 200, (6,))
    for spelt in (poses, lambda numbers, unit: numbers * np.repeat([1, unit], 3)):
        ours, plain = (RiemannianCCA(6).fit(spelt(A, u), B).correlations_ for u in (unit, 1))
        assert_allclose(ours, plain, atol=1e-8)


def test_principal_axes_of_very_unequal_columns():
    table = TABLE * [1e7, 1, 1, 1]
    expected = np.linalg.svd(table - table.mean(axis=0), compute_uv=False) ** 2 / 60
    assert_allclose(riemcca.PrincipalGeodesicAnalysis(4).fit(table).explained_variance_, expected, rtol=1e-6)


@pytest.mark.parametrize("decimals", [4, 6])
@pytest.mark.parametrize("space", ["rotation", "quaternion_xyzw"])
def test_the_rounding_of_a_text_file_is_no_direction(decimals, space):
    angles, other = linked(0, 200, (3,))
    turns = Rotation.from_rotvec(np.outer(angles, [1, 2, 2]) / 3) * Rotation.from_rotvec([0.3, 0.5, 0.1])
    spelt = turns.as_matrix() if space == "rotation" else turns.as_quat()
    scores = RiemannianCCA(x_space=space).fit_transform(
        spelt.reshape(200, 3, *spelt.shape[1:]).round(decimals), other
    )
    assert_allclose(scores, RiemannianCCA().fit_transform(angles, other), atol=1e-3)


def test_float32_rounding_is_no_direction():
    A, B = linked(0, 200, (3,))
    table = np.column_stack([A + 100, (A + 100).sum(axis=1), (A[:, 0] + 7) - A[:, 0]])
    single = np.column_stack([table[:, :4].astype("f4"), (A[:, 0].astype("f4") + 7) - A[:, 0].astype("f4")])
    assert_allclose(*(RiemannianCCA().fit(Z, B).x_directions_ for Z in (table, single)), atol=1e-3)


@pytest.mark.parametrize("seed", range(30))
def test_the_mean_of_directions_round_a_great_circle_is_a_pole(seed):
    angles = np.random.default_rng(seed).uniform(-3.1, 3.1, 60)
    directions = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    mean = RiemannianCCA(x_space="sphere").fit(directions, TABLE).x_mean_
    assert (np.arccos(directions @ mean) ** 2).mean() <= np.pi**2 / 4 + 1e-9


def test_the_mean_of_antipodes_is_on_their_equator():
    poles = np.outer((-1) ** np.arange(60), [0, 0, 1.0])
    assert RiemannianCCA(x_space="sphere").fit(poles, TABLE).x_mean_[2] == pytest.approx(0, abs=1e-9)


def test_a_space_keeps_its_metric_and_a_spelling_its_meaning():
    from geomstats.geometry.positive_reals import PositiveReals

    x, y = TABLE[:, 0], TABLE[:, 1]
    model = RiemannianCCA(x_space=PositiveReals()).fit(np.exp(2 * x), y)
    assert model.correlations_[0] == pytest.approx(abs(np.corrcoef(x, y)[0, 1]))
    model = RiemannianCCA(x_space="rotvec").fit(TABLE[:, :3], Y)
    for space, spelt in (("rotvec", Rotation.from_rotvec(TABLE[:, :3])), (model.x_space_, TABLE[:, :3])):
        assert_allclose(
            RiemannianCCA(x_space=space).fit(spelt, Y).x_directions_, model.x_directions_, atol=1e-9
        )


def test_tables_whose_labels_are_out_of_step_are_refused():
    table = pd.DataFrame(TABLE, columns=list("abcd"))
    with pytest.raises(ValueError, match="same row labels in different orders"):
        RiemannianCCA().fit(table, table[::-1])
    with pytest.raises(ValueError, match="another order"):
        RiemannianCCA(method="icca").fit(table, table[list("dcba")])


def test_generic_spaces_forgive_rounding_and_refuse_what_has_no_distances():
    from geomstats.geometry.minkowski import Minkowski

    space, points = setting("hyperboloid")[0], cloud("hyperboloid", 60, 1.0)
    fits = (RiemannianCCA(x_space=space).fit(Z, TABLE).correlations_ for Z in (points, points.round(6)))
    assert_allclose(*fits, atol=1e-4)
    with pytest.raises(ValueError, match="lacks a positive definite metric"):
        RiemannianCCA(x_space=Minkowski(4)).fit(TABLE, Y)


def test_singular_float32_matrices_can_be_combined():
    basis, C = null_space(np.ones((1, 4))), X[:, 0]
    views = [
        riemcca.combine([("spd", Z), ("euclidean", TABLE)]) for Z in (C, (basis @ C @ basis.T).astype("f4"))
    ]
    assert_allclose(*(RiemannianCCA(x_space=space).fit(Z, Y).correlations_ for Z, space in views), atol=1e-5)


def test_a_problem_past_the_limit_is_refused_before_any_work():
    huge = np.broadcast_to(np.float64(1), (60_000, 60_000))
    with pytest.raises(ValueError, match="at most 50,000"):
        RiemannianCCA(x_space="euclidean").fit(huge, np.arange(60_000.0))
