import numpy as np
import pandas as pd
import pytest
import scipy.linalg
from scipy.spatial.transform import Rotation
from sklearn.model_selection import KFold, TimeSeriesSplit, cross_val_score

from riemcca import RiemannianCCA, combine, compare, held_out, lagged, split
from riemcca.inference.folds import folds

TRAIN, TEST = np.arange(40), np.arange(40, 60)


def test_held_out_correlations_are_scikit_learns(fields):
    (X, Y), model = fields(60, 3), RiemannianCCA(2)
    result = held_out(model, X, Y, KFold(4))
    expected = cross_val_score(model, X, Y, cv=KFold(4))
    np.testing.assert_allclose(result.fold_correlations.mean(axis=1), expected)
    np.testing.assert_array_equal(result.folds, np.arange(60) // 15)


def test_out_of_fold_scores_follow_the_whole_fit(rng):
    shared = rng.normal(size=(500, 2)) * [4, 1.5]
    X, Y = rng.normal(size=(2, 500, 3)) + shared @ np.eye(2, 3)
    X[:2, 0], model = (14, -14), RiemannianCCA(2)  # The sign of a fit follows its most extreme sample.
    result = held_out(model, X, Y, 10)
    for ours, whole in zip((result.x_scores, result.y_scores), model.fit(X, Y).transform(X, Y), strict=True):
        assert np.corrcoef(ours.T, whole.T).diagonal(2).min() > 0.97
        np.testing.assert_allclose(ours.std(axis=0), 1, atol=0.05)


def test_scores_are_given_for_the_rows_that_a_splitter_tests(tables):
    result = held_out(RiemannianCCA(), *tables, TimeSeriesSplit(2))
    np.testing.assert_array_equal(result.rows, np.arange(20, 60))
    assert result.x_scores.shape == (40, 1)


def test_confounds_are_learnt_in_each_fold_and_new_levels_are_counted(tables, rng):
    (X, Y), age = tables, rng.normal(size=60) + tables[0][:, 0]
    model = RiemannianCCA().fit(X[TRAIN], Y[TRAIN], confounds=age[TRAIN])
    result = held_out(model, X, Y, [(TRAIN, TEST)], confounds={"age": age})
    assert result.correlations[0] == pytest.approx(model.score(X[TEST], Y[TEST], confounds=age[TEST]))
    site = pd.Series(["rare"] * 3 + ["a", "b", "c"] * 19, index=range(100, 160))
    assert held_out(model, X, Y, KFold(3), confounds=site).n_unseen == 3
    assert compare(X, Y, "alm", KFold(3), site).loc["alm", "n_unseen"] == 3


def test_folds_keep_groups_whole_and_gaps_empty():
    groups = np.arange(60) % 13
    for train, test in folds(4, 60, groups, None, 0):
        assert not set(groups[train]) & set(groups[test])
        assert len(train) + len(test) == 60
    train, test = folds(3, 60, None, 5, 0)[1]
    assert test.tolist() == [*range(20, 40)]
    assert train.tolist() == [*range(15), *range(45, 60)]


def test_each_paper_wins_by_its_own_objective(fields):
    X, Y = fields(60, 2, noise=0.5, anisotropy=2)
    table = compare(X, Y, cv=[(TRAIN, TEST)])
    assert table.index.tolist() == ["log_euclidean", "alm", "icca", "icca_alternating", "euclidean"]
    assert table["alm_objective"].idxmax() == "alm" and table["icca_objective"].idxmin() == "icca"
    assert table.notna().all(axis=None)
    first = RiemannianCCA().fit(X[TRAIN], Y[TRAIN])
    for method in ("alm", "icca"):
        model, row = RiemannianCCA(method=method).fit(X[TRAIN], Y[TRAIN]), table.loc[method]
        assert row[f"{method}_objective"] == pytest.approx(model.objective_[0])
        assert row["train_correlation"] == pytest.approx(model.correlations_[0])
        assert row["test_correlation"] == pytest.approx(model.score(X[TEST], Y[TEST]))
        a, b = (np.linalg.solve(m.y_mean_, m.y_directions_[0]) for m in (first, model))
        assert row["y_angle"] == pytest.approx(np.degrees(np.arccos(abs(np.einsum("fij,fji", a, b)))))


def spd_error(A, B):
    pairs = zip(*(side.reshape(-1, *side.shape[-2:]) for side in np.broadcast_arrays(A, B)), strict=True)
    return sum((np.log(scipy.linalg.eigvalsh(a, b)) ** 2).sum() for a, b in pairs)


@pytest.mark.parametrize("method", ["log_euclidean", "icca", "euclidean"])
def test_the_error_is_geodesic_and_relative_to_the_mean(fields, method):
    X, Y = fields(60, 2)
    mean = RiemannianCCA().fit(X[TRAIN], Y[TRAIN]).y_mean_
    predicted = RiemannianCCA(method=method).fit(X[TRAIN], Y[TRAIN]).predict(X[TEST])
    expected = spd_error(predicted, Y[TEST]) / spd_error(mean, Y[TEST])
    assert compare(X, Y, method, [(TRAIN, TEST)]).loc[method, "test_error"] == pytest.approx(expected)


def test_the_error_of_singular_matrices_is_taken_on_their_range(fields, tables):
    Y, basis = fields(60, 1)[1][:, 0], scipy.linalg.null_space(np.ones((1, 4)))
    small, large = (compare(tables[0], view, "alm", 3) for view in (Y, basis @ Y @ basis.T))
    assert large.loc["alm", "test_error"] == pytest.approx(small.loc["alm", "test_error"])


def test_the_error_of_a_product_follows_its_weights(tables):
    X, moves = tables
    joint = Rotation.from_rotvec(0.3 * moves[:, :3])
    Y, space = combine([("rotation", joint), ("euclidean", moves[:, 3:])], [1, 4])
    model = RiemannianCCA(y_space=space).fit(X[TRAIN], Y[TRAIN])

    def error(points):
        turns, numbers = split(points, space)
        angles = (Rotation.from_matrix(turns).inv() * joint[TEST]).magnitude()
        return (angles**2).sum() + 4 * ((numbers - moves[TEST, 3:]) ** 2).sum()

    expected = error(model.predict(X[TEST])) / error(np.tile(model.y_mean_, (20, 1)))
    table = compare(X, Y, cv=[(TRAIN, TEST)], y_space=space)
    assert table.loc["log_euclidean", "test_error"] == pytest.approx(expected)
    assert table.index.tolist() == ["log_euclidean", "alm", "euclidean"]


def test_a_list_of_components_adds_a_level_and_the_table_exports(tables):
    table = compare(*tables, n_components=[1, 3], methods=["log_euclidean", "euclidean"], cv=KFold(3))
    expected = cross_val_score(RiemannianCCA(3), *tables, cv=KFold(3))
    row = table.loc["euclidean", 3]
    assert (row["test_correlation"], row["test_correlation_std"]) == pytest.approx(
        (expected.mean(), expected.std())
    )
    for text in (table.to_csv(), table.to_markdown(), table.to_latex()):
        assert "euclidean" in text


def test_lagged_pairs_stay_within_a_recording():
    past, future = lagged(np.arange(9), 2, list("aaaabbbcc"))
    assert (past.tolist(), future.tolist()) == ([0, 1, 4], [2, 3, 6])
    past, future = lagged(pd.DataFrame({"a": range(6)}), 1, [0, 1] * 3)
    assert (future["a"].to_numpy() - past["a"].to_numpy()).tolist() == [2] * 4
    with pytest.raises(ValueError, match="longest recording has 9"):
        lagged(np.arange(9), 9)


def test_lagged_pairs_get_a_row_for_no_motion_and_folds_with_a_gap(rng):
    motion = Rotation.from_rotvec(rng.normal(0, 0.05, (203, 3)).cumsum(axis=0))
    past, future = lagged(motion, 3)
    ratios = []
    for train, test in ((np.arange(103, 200), np.arange(100)), (np.arange(97), np.arange(100, 200))):
        mean = Rotation.from_matrix(RiemannianCCA().fit(past[train], future[train]).y_mean_)
        errors = [((guess.inv() * future[test]).magnitude() ** 2).sum() for guess in (past[test], mean)]
        ratios.append(errors[0] / errors[1])
    table = compare(past, future, "log_euclidean", 2)
    assert table.loc["no_motion", "test_error"] == pytest.approx(np.mean(ratios))
    tested = held_out(RiemannianCCA(), past, future, 2).correlations[0]
    assert table.loc["log_euclidean", "test_correlation"] == pytest.approx(tested)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": ["icca"]}, "need the same space"),
        ({"methods": ["pls"]}, "methods must be one of"),
        ({"methods": []}, "methods is empty"),
        ({"method": "alm"}, "takes methods="),
        ({"cv": 1}, "from 2 to the 60 samples"),
        ({"cv": 5, "groups": np.arange(60) % 3}, "from 2 to the 3 groups"),
        ({"cv": 30}, "tests on 2"),
        ({"gap": 40}, "smaller gap"),
        ({"lag": 2}, "X's future"),
        ({"confounds": np.zeros(59)}, "59 rows"),
    ],
)
def test_bad_options_are_refused(tables, options, message):
    with pytest.raises(ValueError, match=message):
        compare(*tables, **options)
