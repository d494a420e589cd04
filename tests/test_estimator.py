import logging
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import get_context
from threading import Event
from time import sleep

import numpy as np
import pandas as pd
import pytest
import sklearn
from joblib import Parallel, delayed
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import expm, logm
from scipy.spatial.transform import Rotation
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_info
from zoo import linked, matrices, rotations, tensors

import riemcca
from riemcca import PrincipalGeodesicAnalysis, RiemannianCCA, threads
from riemcca.geometry import imports as gs
from riemcca.solvers.methods import METHODS

every_method = pytest.mark.parametrize("method", METHODS)


def inapplicable(estimator):
    return {"check_fit1d": "A 1-D array is a view of one number, such as an angle."}


@parametrize_with_checks(
    [RiemannianCCA(), RiemannianCCA(method="alm"), PrincipalGeodesicAnalysis()],
    expected_failed_checks=inapplicable,
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@every_method
def test_every_method_sets_the_same_attributes(method, capsys):
    X, Y = tensors()
    copies = X.copy(), Y.copy()
    model = RiemannianCCA(2, method=method).fit(X, Y)
    t, u = model.transform(X, Y)
    assert model.x_mean_.shape == model.y_space_.shape == (2, 3, 3)
    assert model.x_directions_.shape == model.y_patterns_.shape == (2, 2, 3, 3)
    assert len(model.history_) == len(model.n_iter_) == len(model.objective_) == model.converged_.sum() == 2
    assert [history[-1] for history in model.history_] == list(model.objective_)
    assert_allclose(model.correlations_, np.corrcoef(t.T, u.T).diagonal(2))
    assert (model.correlations_ > 0).all()
    assert model.score(X, Y) == pytest.approx(model.correlations_.mean())
    assert_array_equal(clone(model).fit_transform(X, Y), t)
    assert list(model.get_feature_names_out()) == ["riemanniancca0", "riemanniancca1"]
    assert (np.linalg.eigvalsh(model.predict(X)) > 0).all()
    assert_allclose(model.inverse_transform(np.zeros((1, 2)))[0], model.x_mean_, atol=1e-12)
    assert_array_equal((X, Y), copies)
    assert capsys.readouterr() == ("", "")


def test_scores_patterns_and_predictions_follow_their_definitions():
    X, Y = tensors(field=())
    model = RiemannianCCA(2).fit(X, Y)
    logs = [
        np.array([m @ logm(np.linalg.solve(m, z)) for z in Z])
        for m, Z in ((model.x_mean_, X), (model.y_mean_, Y))
    ]
    t = np.transpose(
        [model.x_space_.metric.inner_product(v, logs[0], model.x_mean_) for v in model.x_directions_]
    )
    assert_allclose(model.transform(X), t, atol=1e-9)
    patterns, to_y = (LinearRegression().fit(t, vectors.reshape(-1, 9)) for vectors in logs)
    assert_allclose(model.x_patterns_.reshape(2, 9), patterns.coef_.T, atol=1e-9)
    expected = model.y_mean_ @ expm(np.linalg.solve(model.y_mean_, to_y.predict(t).reshape(-1, 3, 3)))
    assert_allclose(model.predict(X), expected, atol=1e-9)
    assert_allclose(model.transform(model.inverse_transform(t)), t, atol=1e-9)


def test_the_baseline_sees_raw_numbers():
    X, Y = linked(0, 60, (2, 3))
    model = RiemannianCCA(2, method="euclidean", x_space="rotvec", y_space="rotvec").fit(X, Y)
    assert_allclose(model.x_mean_, X.mean(axis=0))
    assert_allclose(
        model.transform(X), np.einsum("nij,kij->nk", X - X.mean(axis=0), model.x_directions_), atol=1e-12
    )
    assert_allclose(
        model.correlations_, RiemannianCCA(2).fit(X.reshape(60, 6), Y.reshape(60, 6)).correlations_
    )


@pytest.mark.parametrize("method", ["log_euclidean", "alm"])
def test_wide_data_finds_a_planted_link_and_not_noise(method):
    X, Y = tensors(n=360, field=(300,), spread=0.2)
    assert RiemannianCCA(method=method).fit(X[:60], Y[:60]).score(X[60:], Y[60:]) > 0.8
    noise = tensors(seed=1, n=360, field=(300,))[1]
    assert abs(RiemannianCCA(method=method).fit(X[:60], noise[:60]).score(X[60:], noise[60:])) < 0.15


def test_pipelines_and_grid_searches_take_fields():
    X, Y = tensors()
    pipeline = make_pipeline(FunctionTransformer(np.linalg.inv), RiemannianCCA())
    assert_allclose(pipeline.fit(X, Y).score(X, Y), RiemannianCCA().fit(X, Y).correlations_[0])
    search = GridSearchCV(RiemannianCCA(), {"method": ["log_euclidean", "icca"], "shrinkage": [0, 1]}, cv=3)
    best = RiemannianCCA(**search.fit(X, Y).best_params_).fit(X[20:], Y[20:])
    assert search.cv_results_["split0_test_score"][search.best_index_] == best.score(X[:20], Y[:20])
    with sklearn.config_context(transform_output="pandas"):
        model = RiemannianCCA().fit(X, Y)
        assert list(model.transform(X)) == ["riemanniancca0"]
        assert model.score(X, Y) == pytest.approx(model.correlations_[0])


@pytest.mark.parametrize(("space", "tail"), [("rotvec", 3), ("quaternion_xyzw", 4), ("quaternion_wxyz", 4)])
def test_predictions_come_back_in_the_same_spelling(space, tail):
    X, Y = (R[:, 0] for R in rotations(joints=1))
    first = {"scalar_first": space.endswith("wxyz")}
    spell = (lambda r: r.as_rotvec()) if tail == 3 else (lambda r: r.as_quat(canonical=True, **first))
    expected = Rotation.from_matrix(RiemannianCCA().fit(X, Y).predict(X))
    model = RiemannianCCA(y_space=space).fit(X, spell(Rotation.from_matrix(Y)))
    assert_allclose(model.predict(X), spell(expected), atol=1e-9)
    assert model.y_directions_.shape == (1, 3, 3)
    assert RiemannianCCA().fit(X, Rotation.from_matrix(Y)).predict(X).approx_equal(expected).all()


def test_combine_weighs_parts_as_geomstats_does_and_split_undoes_it():
    (R, _), (C, _), (angles, table) = rotations(), tensors(field=()), linked(1, 60, (2,))
    parts = [("spd", C), ("rotation", R), ("angle", angles), ("euclidean", table[:, 0])]
    X, space = riemcca.combine(parts, weights=[1, 4, 0.5, 9])
    for given, back in zip(parts, riemcca.split(X, space), strict=True):
        assert_allclose(back, given[1], atol=1e-12)
    model = pickle.loads(pickle.dumps(RiemannianCCA(x_space=pickle.loads(pickle.dumps(space))).fit(X, table)))
    logs = np.array([space.metric.log(x, model.x_mean_) for x in X[:3]]).real
    expected = [space.metric.inner_product(v, model.x_directions_[0], model.x_mean_) for v in logs]
    assert_allclose(model.transform(X[:3])[:, 0], expected, atol=1e-8)
    again = RiemannianCCA(x_space=model.x_space_).fit(X, table)
    assert_allclose(again.transform(X), model.transform(X))


def test_a_scaled_metric_stretches_the_scores_and_pickles():
    X, Y = tensors(field=())
    space = gs.SPDMatrices(3)
    space.equip_with_metric(4.0 * space.metric)
    model = pickle.loads(pickle.dumps(RiemannianCCA(method="alm", x_space=space).fit(X, Y)))
    assert_allclose(model.transform(X), 2 * RiemannianCCA(method="alm").fit(X, Y).transform(X), atol=1e-6)


def test_a_poses_length_is_a_change_of_units():
    poses = np.tile(np.eye(4), (2, 60, 1, 1))
    poses[..., :3, :3], poses[..., :3, 3] = np.array(rotations(joints=1))[:, :, 0], linked(0, 60, (3,))
    millimetres, space = poses.copy(), riemcca.pose_space(3, length=1000)
    millimetres[..., :3, 3] *= 1000
    model = RiemannianCCA(method="icca", x_space=space, y_space=space).fit(*millimetres)
    assert_allclose(
        model.transform(millimetres[0]),
        RiemannianCCA(method="icca").fit(*poses).transform(poses[0]),
        atol=1e-6,
    )
    assert model.x_space_.metric.length == 1000


def test_a_tables_columns_are_matched_by_name():
    X, Y = linked(0, 30, (3,))
    table = pd.DataFrame(X, columns=list("abc"))
    model = RiemannianCCA().fit(table, Y)
    assert_allclose(model.transform(table[list("cab")]), model.transform(X))
    with pytest.raises(ValueError, match="columns"):
        model.transform(table.rename(columns={"a": "z"}))


@pytest.mark.parametrize("method", ["alm", "icca", "icca_alternating"])
def test_stopping_early_warns_and_is_no_worse_than_the_start(method):
    with pytest.warns(ConvergenceWarning, match="after 1 of at most 1"):
        model = RiemannianCCA(method=method, max_iter=1).fit(*tensors(spread=1.0))
    assert not model.converged_[0]
    assert (model.objective_[0] - model.history_[0][0]) * (1 if method == "alm" else -1) >= 0


def test_an_unfitted_model_says_so():
    with pytest.raises(NotFittedError):
        RiemannianCCA().predict(matrices(np.ones((2, 3))))
    assert not hasattr(RiemannianCCA(), "x_mean_")


def correlation(seed):
    return RiemannianCCA(method="alm").fit(*tensors(seed, n=40, field=(300,))).correlations_[0]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_fits_are_safe_in_threads_after_a_fork_and_inside_joblib():
    expected, blas = list(map(correlation, range(3))), threadpool_info()
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(correlation, range(3))) == expected
    with get_context("fork").Pool(1) as pool:
        assert pool.map_async(correlation, range(3)).get(60) == expected
    model, (X, Y) = RiemannianCCA(method="alm"), tensors(0, n=40, field=(300,))
    assert Parallel(2)([delayed(model.fit)(X, Y)])[0].correlations_[0] == expected[0]
    assert threadpool_info() == blas


def test_threads_stop_once_their_caller_is_interrupted():
    started, finished, pieces = Event(), Event(), []

    def view(k):
        if not k:
            started.wait(10)
            raise KeyboardInterrupt
        try:
            threads.spread(lambda _: (started.set(), pieces.append(sleep(0.01))), range(1000))
        finally:
            finished.set()

    with threads.cores(2), pytest.raises(KeyboardInterrupt):
        threads.spread(view, range(2))
    assert finished.wait(60)
    assert len(pieces) < 1000


def test_no_global_state_changes():
    script = """
import logging, os, numpy as np, sklearn, riemcca
before = dict(os.environ), np.random.get_state()[1].sum()
X = np.random.default_rng(0).normal(size=(2, 30, 3)) / 3
riemcca.RiemannianCCA(method="icca", x_space="rotvec", y_space="rotvec").fit(*X).x_space_
assert before == (dict(os.environ), np.random.get_state()[1].sum()), set(os.environ) - set(before[0])
print(logging.root.level, logging.root.handlers)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (result.stdout.strip(), result.stderr) == (f"{logging.WARNING} []", "")
