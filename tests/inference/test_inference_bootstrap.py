import numpy as np
import pandas as pd
import pytest

from riemcca import RiemannianCCA, bootstrap, combine
from riemcca.inference.refit import Fit
from riemcca.inference.resamples import Resampler


@pytest.mark.parametrize(("columns", "shrinkage"), [(4, 0), (4, 0.3), (70, 0.3), (70, 1)])
@pytest.mark.parametrize("confounded", [False, True])
def test_a_resample_of_flat_data_is_a_fresh_fit(rng, columns, shrinkage, confounded):
    # As a field with unequal weights it is no table, whose columns would keep the whole sample's units.
    (X, space), (Y, _) = (
        combine([("euclidean", view[:, :2]), ("euclidean", view[:, 2:])], [1, 2])
        for view in rng.normal(size=(2, 40, columns + 1))
    )
    age, rows = rng.normal(size=40) if confounded else None, rng.integers(40, size=40)
    model = RiemannianCCA(2, shrinkage=shrinkage, x_space=space, y_space=space)
    resampler = Resampler(Fit.of(model, X, Y, age))
    resample = resampler(rows)
    model.fit(X[rows], Y[rows], confounds=None if age is None else age[rows])
    for ours, fresh in zip(resample.scores, model.transform(X, Y, confounds=age), strict=True):
        likeness = np.corrcoef(ours.T, fresh[:, resample.order].T).diagonal(2)
        # A wide view keeps the whole sample's ridge, which a fresh fit takes from the resample.
        np.testing.assert_allclose(np.abs(likeness), 1, atol=1e-4 if columns > 40 else 1e-10)
    if not confounded:
        scores = resampler.fit.centred.views[0].dot(resample.directions[0])
        np.testing.assert_allclose(np.corrcoef(scores.T, resample.scores[0].T).diagonal(2), 1)


def test_the_interval_of_one_correlation_is_fishers(rng):
    x, noise = rng.normal(size=(2, 1000))
    y = 0.6 * x + 0.8 * noise
    cross, r = bootstrap(RiemannianCCA(), x, y, 600, random_state=0).x.cross, np.corrcoef(x, y)[0, 1]
    assert cross.is_interval[0]
    assert abs(cross.estimate[0, 0]) == pytest.approx(r)
    assert (cross.high - cross.low)[0, 0] / 2 == pytest.approx(1.96 * (1 - r**2) / 1000**0.5, rel=0.1)


def test_copies_in_a_group_count_as_one_sample(tables):
    single = bootstrap(RiemannianCCA(), *tables, 40, random_state=0)
    X, Y, groups = (array.repeat(3, axis=0) for array in (*tables, np.arange(60)))
    tripled = bootstrap(RiemannianCCA(), X, Y, 40, groups=groups, random_state=0)
    np.testing.assert_allclose(tripled.x.own.low, single.x.own.low, atol=1e-6)
    np.testing.assert_allclose(tripled.out_of_bag, single.out_of_bag)


def test_pairs_that_change_places_are_matched(rng):
    strengths = np.repeat(
        [[5, 1], [0.5, 2]], [600, 400], axis=0
    )  # The last rows rank the links the other way.
    X, Y = strengths * rng.normal(size=(1000, 2)) + rng.normal(size=(2, 1000, 2))
    model = RiemannianCCA(2).fit(X, Y)
    resample = Resampler(Fit.of(model, X, Y, None))(np.arange(600, 1000))
    assert resample.order.tolist() == [1, 0]
    assert (model.x_directions_ @ resample.directions[0]).diagonal().min() > 0.9


def test_signs_are_matched(rng):
    X, Y = rng.normal(size=(2, 300, 2)) + 2 * rng.normal(size=(300, 1))
    X[:2] = Y[:2] = [[9], [-9]]  # The sign of a fit follows its most extreme sample.
    weights = bootstrap(RiemannianCCA(), X, Y, 40, random_state=0).x.weights
    assert (weights.high - weights.low).max() < 0.5


def test_out_of_bag_correlations_of_wide_noise_are_near_zero(rng):
    X, Y = rng.normal(size=(2, 60, 200))
    model = RiemannianCCA(2)
    result = bootstrap(model, X, Y, 100, random_state=0)
    assert model.fit(X, Y).correlations_.min() > 0.9
    assert np.abs(result.correlations.estimate).max() < 0.25
    assert result.x.split_half.max() < 0.25


def test_only_signed_stable_and_unshrunk_quantities_get_intervals(rng, fields):
    shared = rng.normal(size=(300, 1))
    X, Y = rng.normal(size=(2, 300, 4)) + 2 * shared
    result = bootstrap(RiemannianCCA(2), X, Y, 50, random_state=0)
    assert result.x.weights.kinds == result.y.cross.kinds == ["confidence interval", "stability range"]
    assert result.x.split_half[0] > 0.9
    for parameters in ({"shrinkage": 0.5}, {"sparsity": 0.5}, {"method": "icca"}):
        assert not bootstrap(RiemannianCCA(**parameters), X, Y, 5).x.own.is_interval.any()
    curved = bootstrap(RiemannianCCA(method="alm"), *fields(300, 1), 10, random_state=0).x
    assert curved.own.is_interval[0] and not curved.weights.is_interval[0]


def test_selection_rates_find_the_active_voxels(fields):
    X, Y = fields(80, 20, n_active=2)
    selected = bootstrap(RiemannianCCA(sparsity=0.9), X, Y, 20, random_state=0).x.selected
    np.testing.assert_array_equal(np.flatnonzero(selected), [9, 10])


def test_rare_levels_and_rare_values_are_counted(tables):
    site = ["rare", *["a", "b"] * 29, "a"]
    result = bootstrap(RiemannianCCA(), *tables, 200, confounds=pd.Series(site), random_state=0)
    assert 50 < result.n_unseen < 100  # A resample misses a given sample 36% of the time.
    result = bootstrap(RiemannianCCA(), tables[0], np.eye(60)[0], 200, random_state=0)
    assert 50 < result.n_failed < 100
    assert "had no answer" in repr(result)
    assert result.to_frame().notna().all(axis=None)


def test_a_seed_fixes_the_result_whatever_the_threads(fields):
    X, Y = fields(60, 200)
    model = RiemannianCCA(sparsity=0.5, random_state=0)
    one, two = (bootstrap(model, X, Y, 4, n_jobs=n_jobs).to_frame() for n_jobs in (1, 2))
    pd.testing.assert_frame_equal(one, two, check_exact=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": np.arange(60) % 3}, "at least 8 groups"),
        ({"confidence": 95}, "between 0 and 1"),
        ({"n_resamples": 0}, "n_resamples must be"),
    ],
)
def test_bad_options_are_refused(tables, options, message):
    with pytest.raises(ValueError, match=message):
        bootstrap(RiemannianCCA(), *tables, **options)
