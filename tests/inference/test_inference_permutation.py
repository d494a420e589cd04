import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.linalg

from riemcca import RiemannianCCA, permutation_test
from riemcca.inference import linear, permutation, refitted, shuffles, verdicts


def orders(rng, n, count=20):
    return np.array([rng.permutation(n) for _ in range(count)])


def wilks(X, Y, centre=True):
    X, Y = (view - centre * view.mean(axis=0) for view in (X, Y))
    return -np.log(np.sin(scipy.linalg.subspace_angles(X, Y)) ** 2).sum()


@pytest.mark.parametrize("swap", [False, True])
def test_the_null_is_wilks_lambda_of_each_permutation(tables, rng, swap):
    X, Y = tables[::-1] if swap else tables
    given = orders(rng, 60)
    test = permutation_test(RiemannianCCA(), X, Y, permutations=given)
    assert test.observed[0] == pytest.approx(wilks(X, Y))
    np.testing.assert_allclose(test.null[:, 0], [wilks(X, Y[order]) for order in given])
    assert test.p_values[0] == 1 / 21


def test_with_confounds_a_permutation_becomes_the_nearest_rotation_of_the_residuals(tables, rng, monkeypatch):
    (X, Y), given, confounds = tables, orders(rng, 60), rng.normal(size=(60, 7))
    monkeypatch.setattr(shuffles.Random, "orders", lambda *_: given)
    basis = scipy.linalg.null_space(np.column_stack([np.ones(60), confounds]).T)
    rotations = [scipy.linalg.polar(basis.T @ basis[order])[0] for order in given]
    expected = [wilks(basis.T @ X, rotation @ basis.T @ Y, centre=False) for rotation in rotations]
    test = permutation_test(RiemannianCCA(), X, Y, 20, confounds)
    np.testing.assert_allclose(test.null[:, 0], expected)


def residuals(view, *confounds):
    design = np.column_stack([np.ones(len(view)), *confounds])
    return view - design @ np.linalg.lstsq(design, view)[0]


def test_other_designs_regress_out_the_permuted_confounds_too(tables, rng):
    (X, Y), given, confounds = tables, orders(rng, 60), rng.normal(size=(60, 7))
    x, gains = residuals(X, confounds), []
    for inverse in given.argsort(axis=1):
        y = residuals(Y, confounds, confounds[inverse])
        gains.append(wilks(x[inverse], y) - wilks(x, y))
    test = permutation_test(RiemannianCCA(), X, Y, confounds=confounds, permutations=given)
    assert test.observed[0] == pytest.approx(wilks(x, residuals(Y, confounds)))
    np.testing.assert_allclose(test.null[:, 0] - test.observed, gains)


def test_a_shrunk_view_is_whitened_again_with_the_same_ridge(tables, rng):
    confounds, given = rng.normal(size=(60, 7)), orders(rng, 60)
    x, y = (view / view.std(axis=0) for view in (residuals(table, confounds) for table in tables))

    def strength(x, y):
        a, b = (
            v @ np.linalg.inv(scipy.linalg.sqrtm(0.7 * v.T @ v + 0.3 * 60 * np.eye(v.shape[1])))
            for v in (x, y)
        )
        return np.linalg.norm(a.T @ b, 2)

    inverse = given[0].argsort()
    y = residuals(y, confounds, confounds[inverse])
    test = permutation_test(RiemannianCCA(shrinkage=0.3), *tables, confounds=confounds, permutations=given)
    assert test.null[0, 0] - test.observed[0] == pytest.approx(strength(x[inverse], y) - strength(x, y))


def test_confounds_that_leave_no_freedom_are_refused_unless_they_are_blocks(tables):
    subject = np.arange(60) // 2
    options = {"confounds": subject.astype(str), "random_state": 0}
    with pytest.raises(ValueError, match="degrees of freedom.*blocks="):
        permutation_test(RiemannianCCA(shrinkage=0.5), *tables, **options)
    assert permutation_test(RiemannianCCA(shrinkage=0.5), *tables, blocks=subject, **options).p_values <= 0.05


def test_shifts_regress_out_the_shifted_confounds_too(rng):
    X, Y, drift = rng.normal(size=(3, 120, 2)).cumsum(axis=1)
    middle, moved = slice(20, 100), slice(0, 80)
    x, y, shifted = (residuals(v, drift[middle], drift[moved]) for v in (X[middle], Y[middle], Y[moved]))
    test = permutation_test(RiemannianCCA(), X, Y, confounds=drift, max_shift=20)
    assert test.null[0, 0] - test.observed[0] == pytest.approx(wilks(x, shifted) - wilks(x, y))


def test_a_later_pair_is_judged_by_the_correlations_from_its_own_on(tables):
    X, Y = (view - view.mean(axis=0) for view in tables)
    terms = np.sort(-np.log(np.sin(scipy.linalg.subspace_angles(X, Y)) ** 2))
    test = permutation_test(RiemannianCCA(4), X, Y, 99, random_state=0)
    np.testing.assert_allclose(test.observed, terms.cumsum()[::-1])
    counted = (1 + (test.null >= test.observed).sum(axis=0)) / 100
    np.testing.assert_array_equal(test.p_values, np.maximum.accumulate(counted))
    assert test.p_values[1] <= 0.05 < test.p_values[2]


@pytest.mark.parametrize(
    ("size", "parameters", "tolerance"),
    [
        ((30, 8), {}, 1e-9),
        ((90, 20), {}, 1e-6),  # By Lanczos.
        ((30, 8), {"method": "euclidean"}, 1e-9),
        ((30, 8), {"sparsity": 0.5}, 1e-9),
        ((40, 1), {"method": "alm"}, 1e-6),
        ((20, 4), {"method": "alm"}, 1e-6),
        ((40, 1), {"method": "icca"}, 1e-6),
    ],
)
def test_the_null_is_what_fitting_each_permutation_afresh_gives(fields, rng, size, parameters, tolerance):
    (X, Y), model, given = fields(*size), RiemannianCCA(**parameters), orders(rng, size[0], 19)
    test = permutation_test(model, X, Y, permutations=given)
    expected = [model.fit(X, Y[order]).objective_[0] for order in [np.arange(len(X)), *given[:6]]]
    sign = -1 if model.method == "icca" else 1
    np.testing.assert_allclose(sign * np.append(test.observed, test.null[:6]), expected, rtol=tolerance)


@pytest.mark.parametrize(("n", "y_voxels"), [(30, 1), (120, 12)])
def test_refits_and_batched_products_agree_under_confounds(fields, rng, monkeypatch, n, y_voxels):
    X, Y, model = fields(n, 25)[0], fields(n, y_voxels)[1], RiemannianCCA(2, shrinkage=(0.5, 0))
    options = {"confounds": rng.normal(size=(n, 3)), "permutations": orders(rng, n), "loadings": True}
    batched = permutation_test(model, X, Y, **options)
    monkeypatch.setattr(permutation, "Linear", refitted.Refitted)
    again = permutation_test(model, X, Y, **options)
    np.testing.assert_allclose(again.null, batched.null, rtol=1e-6)
    pd.testing.assert_frame_equal(again.loadings.to_frame(), batched.loadings.to_frame())


@pytest.mark.parametrize(("method", "shrinkage"), [("alm", "auto"), ("icca", 1)])
def test_fast_tests_the_single_pass_and_reports_the_models_correlations(fields, method, shrinkage):
    (X, Y), model = fields(40, 1), RiemannianCCA(method=method)
    fast = permutation_test(model, X, Y, 49, random_state=1, fast=True)
    linear = permutation_test(RiemannianCCA(shrinkage=shrinkage), X, Y, 49, random_state=1)
    np.testing.assert_allclose(fast.null, linear.null)
    np.testing.assert_allclose(fast.correlations, model.fit(X, Y).correlations_)


def test_shifts_slide_y_along_the_middle_of_x(rng):
    X, Y = rng.normal(size=(2, 120, 3)).cumsum(axis=1)
    values = np.array([wilks(X[20:100], Y[20 + shift : 100 + shift]) for shift in range(-20, 21)])
    test = permutation_test(RiemannianCCA(), X, Y, max_shift=20)
    np.testing.assert_allclose(test.null[:, 0], np.delete(values, 20))
    assert test.p_values[0] == min(1, (values >= values[20]).sum() / 21)
    assert permutation_test(RiemannianCCA(), X, X + Y / 100, max_shift=20).p_values[0] == 1 / 21


def test_ties_count_against_the_link():
    x = np.tile([0.0, 1.0], 10)  # Every order within these blocks leaves the data as it is.
    assert permutation_test(RiemannianCCA(), x, x, 99, blocks=x, random_state=0).p_values[0] == 1


@pytest.mark.parametrize(("n", "columns"), [(40, (6, 3)), (40, (3, 6)), (80, (100, 90))])
def test_corrected_p_values_come_from_the_largest_loading_of_each_refit(rng, monkeypatch, n, columns):
    monkeypatch.setattr(verdicts, "KEPT_SCORES", 1)
    shared, model, given = rng.normal(size=(n, 1)), RiemannianCCA(), orders(rng, n, 70)
    X, Y = (rng.normal(size=(n, p)) + shared * np.eye(1, p) for p in columns)

    def sizes(Y):
        t, u = model.fit(X, Y).transform(X, Y)
        return [np.abs(np.corrcoef(score.T, view.T)[0, 1:]) for score, view in ((u, X), (t, Y))]

    observed, null = sizes(Y), np.array([[side.max() for side in sizes(Y[order])] for order in given])
    result = permutation_test(model, X, Y, permutations=given, loadings=True).loadings
    for k, side in enumerate((result.x, result.y)):
        expected = (1 + (null[:, k, None] >= observed[k]).sum(axis=0)) / 71
        np.testing.assert_array_equal(side.p_values[0], expected)


def test_shifts_find_the_column_that_is_linked(rng):
    X, Y = rng.normal(size=(2, 400, 4))
    Y[:, 1] += X[:, 2]
    result = permutation_test(RiemannianCCA(), X, Y, max_shift=19, loadings=True).loadings
    assert [np.flatnonzero(side.p_values[0] <= 0.05).tolist() for side in (result.x, result.y)] == [[2], [1]]


def test_memory_does_not_grow_with_permutations_times_voxels(fields):
    X, Y = fields(20, 1500)[0], fields(20, 1)[1]
    tracemalloc.start()
    permutation_test(RiemannianCCA(n_jobs=1), X, Y, 4999, loadings=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4999 * 1500 * 8 / 2


def test_a_seed_fixes_the_result_whatever_the_threads(fields):
    X, Y = fields(90, 20)
    one = permutation_test(RiemannianCCA(2, n_jobs=1, random_state=3), X, Y, 199)
    np.testing.assert_array_equal(
        permutation_test(RiemannianCCA(2), X, Y, 199, random_state=3, n_jobs=3).null, one.null
    )
    assert not np.array_equal(permutation_test(RiemannianCCA(2), X, Y, 199, random_state=4).null, one.null)


def test_unconverged_refits_are_counted_without_warnings(fields, recwarn):
    test = permutation_test(RiemannianCCA(method="alm", max_iter=1), *fields(30, 1, noise=0.6), 19)
    assert test.n_unconverged >= 19
    assert "did not converge" in repr(test)
    assert not recwarn


def test_progress_shows_only_when_asked(tables, capsys):
    permutation_test(RiemannianCCA(), *tables, 99)
    assert capsys.readouterr() == ("", "")
    permutation_test(RiemannianCCA(2, shrinkage=0.5), *tables, 99, verbose=True)
    assert "297/297" in capsys.readouterr().err


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_an_interrupt_starts_no_more_batches(fields, monkeypatch, n_jobs):
    calls, original = [], linear.Linear.__call__

    def interrupted(self, orders, scores):
        calls.append(len(orders))
        if len(calls) in (2, 3):
            raise KeyboardInterrupt
        return original(self, orders, scores)

    monkeypatch.setattr(linear.Linear, "__call__", interrupted)
    with pytest.raises(KeyboardInterrupt):
        permutation_test(RiemannianCCA(), *fields(90, 20), 19_999, n_jobs=n_jobs)
    assert sum(calls) < 10_000


def test_pairs_past_half_the_samples_are_refused(rng):
    X, Y = rng.normal(size=(2, 20, 50))
    assert permutation_test(RiemannianCCA(10), X, Y, 19, random_state=0).p_values[-1] == 1
    with pytest.raises(ValueError, match="n_components=10 or fewer"):
        permutation_test(RiemannianCCA(11), X, Y)


def test_a_model_fitted_with_confounds_needs_them(tables, rng):
    model = RiemannianCCA().fit(*tables, confounds=rng.normal(size=60))
    with pytest.raises(ValueError, match="fitted with confounds"):
        permutation_test(model, *tables)
