import runpy
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from riemcca.datasets import make_banana

SALSA = [Path(__file__).parents[3] / "shared" / "data" / "motion" / f"salsa_12_{k}.bvh" for k in "ab"]
INTRINSIC = ["log_euclidean", "alm", "icca", "icca_alternating"]


def by_model(table, index, column):
    return table.pivot_table(column, index, "model")


def test_the_concentrated_gaussian_fits_the_banana_better(run_example):
    tables, pictures = run_example("banana")
    table = tables["banana_log_likelihood"].set_index("steering_noise")
    # With little noise both are the Gaussian of a Brownian heading and its integral, whose entropy is known.
    # A mean of 1,000 log densities has a standard error of √(1.5 / 1000).
    covariance = 0.02**2 * np.array([[1, 0, 0], [0, 1 / 3, 1 / 2], [0, 1 / 2, 1]])
    entropy = np.linalg.slogdet(2 * np.pi * np.e * covariance)[1] / 2
    assert_allclose(table.loc[0.02], -entropy, atol=4 * (1.5 / 1000) ** 0.5)
    assert (table.concentrated > table.ordinary)[[0.25, 0.5, 0.75]].all()
    assert pictures == {"banana"}


def test_the_concentrated_density_integrates_to_one(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    model = runpy.run_module("banana")["Concentrated"](make_banana(steering_noise=0.6, random_state=0).Y)
    x, y, turn = np.mgrid[-0.3:1.5:0.03, -1.3:1.3:0.05, -3:3:0.15].reshape(3, -1)
    cos, sin, zero = np.cos(turn), np.sin(turn), np.zeros_like(x)
    poses = np.column_stack([cos, -sin, x, sin, cos, y, zero, zero, zero + 1]).reshape(-1, 3, 3)
    assert_allclose(np.exp(model.log_density(poses)).sum() * 0.03 * 0.05 * 0.15, 1, atol=1e-3)


def test_every_method_finds_the_link_between_tensor_fields(run_example):
    tables, pictures = run_example("tensor_fields")
    table, place = tables["fields_recovery"], ["sweep", "value"]
    assert (by_model(table, place, "voxels_found").loc[("effect", 2), INTRINSIC] == 1).all()
    # Seven voxels at an effect of 2 allow a correlation of 28 / 29.
    assert_allclose(by_model(table, place, "correlation").loc[("effect", 2), INTRINSIC], 28 / 29, atol=0.02)
    cosines = by_model(table, place, "cosine")
    assert (cosines.loc[("effect", 2)] > cosines.loc[("noise", 0.05)]).all()
    assert (cosines.loc[("n_samples", 30)] < cosines.loc[("noise", 0.05)]).all()
    objectives = by_model(table, place, "objective")
    assert (objectives.icca <= objectives.icca_alternating).all()

    gaps = tables["fields_gap"].set_index(place)
    assert (gaps["shortfall_%"] >= 0).all()
    # Curvature enters at second order, so ten times the spread turns the direction 100 times as far.
    assert_allclose(gaps.degrees["noise", 0.5] / gaps.degrees["noise", 0.05], 100, rtol=0.2)
    assert pictures == {"fields_recovery", "fields_maps"}


def test_icca_misses_what_the_cca_patterns_recover(run_example):
    tables, pictures = run_example("icca_limits")
    degrees = by_model(tables["icca_limits"], ["sweep", "value"], "degrees")
    patterns = ["log_euclidean, patterns", "alm, patterns"]
    directions = ["icca, directions", "icca_alternating, directions"]
    alike, apart = degrees.loc["angle"].iloc
    # Sampling error alone is √(5 / 300) / 5 radians, or 1.5 degrees.
    assert (alike[patterns + directions] < 3).all()
    assert (apart[patterns] < 3).all()
    # cos(a) cos(b) cos(60° - a - b) peaks at a = b = 20°.
    assert_allclose(apart["icca, directions"], 20, atol=1.5)
    stretched = degrees.loc["anisotropy", 30]
    assert 2 * stretched[patterns].max() < stretched[directions].min()
    # Independent noise leaves the cross-covariance alone, and on nearly flat data Eq. 20 sees nothing else.
    flat = degrees.loc["noise", 0.002]
    assert flat["icca, directions"] < 10 < 45 < flat["icca_alternating, directions"]
    assert pictures == {"icca_limits"}


def test_connectomes_are_linked_on_held_out_subjects(run_example, capsys):
    tables, pictures = run_example("real_data")
    test = tables["connectomes"].groupby("model").test.mean()
    chance = 2 / 86**0.5
    assert (test[["log_euclidean", "alm", "icca"]] > chance).all()
    assert abs(test["wrong pairs"]) < chance
    assert "Skipped the dancers" in capsys.readouterr().out
    assert (set(tables), pictures) == ({"connectomes"}, {"real_data"})


@pytest.mark.skipif(
    not all(path.exists() for path in SALSA), reason="the salsa files are not beside this checkout"
)
def test_dancers_are_judged_on_held_out_stretches(run_example, capsys):
    pytest.importorskip("pybvh")
    means = run_example("real_data", "--dancers", *SALSA)[0]["dancers"].groupby("model").mean()
    assert "dancers: X (169, 17, 3, 3), Y (169, 17, 3, 3)" in capsys.readouterr().out
    # Smooth series fit even the wrong partner. Folds that leaked would carry that over to the test frames.
    assert means.test["wrong pairs"] < 0.5 < means.train["wrong pairs"]


def test_a_missing_take_is_a_plain_error(run_example, capsys):
    with pytest.raises(SystemExit, match="2"):
        run_example("real_data", "--dancers", "absent.bvh", "absent.bvh")
    assert "absent.bvh" in capsys.readouterr().err
