"""Confounds, gaps and sparsity on the estimator."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from zoo import centred, linked, tensors

from riemcca import RiemannianCCA
from riemcca.solvers.methods import METHODS

rng = np.random.default_rng(0)
CONFOUNDS = pd.DataFrame({"age": rng.uniform(20, 80, 60), "site": rng.choice(["a", "b", "c"], 60)})
DUMMIES = pd.get_dummies(CONFOUNDS).to_numpy(float)


@pytest.mark.parametrize("method", ["log_euclidean", "alm", "icca"])
def test_confounds_are_regressed_out_of_the_log_coordinates(method):
    views, cleaned = tensors(), []
    for Z in views:
        chart, view = centred(Z)
        z = view.dot(np.eye(view.dim))
        cleaned.append(chart.points(z - LinearRegression().fit(DUMMIES, z).predict(DUMMIES)))
    model = RiemannianCCA(2, method=method, shrinkage=0).fit(*views, confounds=CONFOUNDS)
    expected = RiemannianCCA(2, method=method, shrinkage=0).fit(*cleaned).transform(*cleaned)
    assert_allclose(model.transform(*views, confounds=CONFOUNDS), expected, atol=1e-5)


def test_new_samples_get_the_training_regression_and_predictions_get_its_effect_back():
    (X, Y), train, new = linked(0, 60, (3,)), slice(45), slice(45, None)
    model = RiemannianCCA(3).fit(X[train], Y[train], confounds=CONFOUNDS[train])
    both = np.hstack([X, DUMMIES])
    expected = LinearRegression().fit(both[train], Y[train]).predict(both[new])
    assert_allclose(model.predict(X[new], confounds=CONFOUNDS[new][["site", "age"]]), expected, atol=1e-10)


@pytest.mark.parametrize(
    "spelt",
    [
        np.hstack([DUMMIES, 1e9 * DUMMIES]),
        CONFOUNDS.to_numpy(),
        CONFOUNDS.to_numpy().astype(str),
        CONFOUNDS.values.tolist(),
    ],
)
def test_spellings_of_confounds_agree(spelt):
    expected = RiemannianCCA().fit(*tensors(), confounds=CONFOUNDS).correlations_
    assert_allclose(RiemannianCCA().fit(*tensors(), confounds=spelt).correlations_, expected)


@pytest.mark.parametrize(
    ("confounds", "message"),
    [
        (None, "enable_metadata_routing"),
        (CONFOUNDS[:5], "5 rows, but there are 60"),
        (CONFOUNDS.assign(site="z"), "'site' is 'z' in row 0"),
        (CONFOUNDS.assign(age=np.nan), "'age' is missing.*missing='median'"),
        (CONFOUNDS.rename(columns={"age": "iq"}), "fitted with the confounds"),
    ],
)
def test_bad_confounds(confounds, message):
    X, Y = tensors()
    with pytest.raises(ValueError, match=message):
        RiemannianCCA().fit(X, Y, confounds=CONFOUNDS).transform(X, confounds=confounds)


def test_a_view_that_the_confounds_explain_is_refused():
    with pytest.raises(ValueError, match="Y is constant, once the confounds are removed"):
        RiemannianCCA().fit(tensors()[0], 3 * CONFOUNDS[["age"]], confounds=CONFOUNDS)


def test_grid_searches_route_confounds():
    X, Y = tensors()
    with sklearn.config_context(enable_metadata_routing=True):
        search = GridSearchCV(RiemannianCCA(), {"shrinkage": [0.5]}, cv=[(np.arange(40), np.arange(40, 60))])
        search.fit(X, Y, confounds=CONFOUNDS)
    model = RiemannianCCA(shrinkage=0.5).fit(X[:40], Y[:40], confounds=CONFOUNDS[:40])
    assert search.best_score_ == pytest.approx(model.score(X[40:], Y[40:], confounds=CONFOUNDS[40:]))


def test_gaps_are_filled_from_the_training_rows():
    X, Y = linked(0, 60, (3,))
    X[[3, 50], 1], gappy = np.nan, CONFOUNDS.assign(age=CONFOUNDS.age.mask(CONFOUNDS.index % 9 == 0))
    filled = np.where(np.isnan(X), np.nanmedian(X[:40, 1]), X), gappy.fillna({"age": gappy.age[:40].median()})
    ours = RiemannianCCA(missing="median").fit(X[:40], Y[:40], confounds=gappy[:40])
    plain = RiemannianCCA().fit(filled[0][:40], Y[:40], confounds=filled[1][:40])
    assert_allclose(ours.transform(X, confounds=gappy), plain.transform(filled[0], confounds=filled[1]))


@pytest.mark.parametrize("method", METHODS)
def test_sparsity_keeps_the_linked_factors_and_then_is_a_fit_to_them(method):
    X, Y = (tensors(seed, n=150, field=(12,), spread=0.1)[0] for seed in (1, 2))
    linked_views, swelling = (X[:, 9:], Y[:, 9:]), np.exp(0.2 * np.random.default_rng(0).normal(size=150))
    for view in linked_views:
        view *= swelling[:, None, None, None]
    model = RiemannianCCA(method=method, sparsity=0.75, shrinkage=0.5).fit(X, Y)
    for directions in (model.x_directions_, model.y_directions_):
        assert list(np.flatnonzero(abs(directions[0]).sum(axis=(1, 2)))) == [9, 10, 11]
    expected = RiemannianCCA(method=method, shrinkage=0.5).fit(*linked_views).transform(*linked_views)
    assert_allclose(model.transform(X, Y), expected, atol=1e-5)
