import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import riemcca


def scores(command):
    return pd.read_csv(f"riemcca-{command}/scores.csv", dtype={"id": str}, index_col=0)


def test_one_new_scan_gets_its_training_score_with_the_model_s_mask_floor_and_confounds(scans, run):
    scans.save("mask.nii.gz", np.arange(24.0).reshape(scans.SHAPE) % 5)
    scans.table.assign(age=np.arange(24), site=list("AB" * 12)).to_csv("scores.csv", index=False)
    flags = "--mask", "mask.nii.gz", "--floor", 0.8, "--method", "alm", "--permutations", 0
    result = run("fit", scans.write(), "scores.csv:score", "--confounds", "scores.csv:age,site", *flags)
    assert "Raised eigenvalues" in result.stdout
    Path("mask.nii.gz").unlink()
    shutil.copy("dti/sub-07_tensor.nii.gz", "sub-new.nii.gz")
    Path("new.csv").write_text("id,Site,AGE\nnew,B,7\n")
    run("apply", "riemcca-fit/model.npz", "sub-new.nii.gz", "--confounds", "new.csv:Site,AGE")
    columns = ["x_score_1", "x_distance", "x_outlier"]
    assert scores("apply").loc["sub-new", columns].tolist() == pytest.approx(
        scores("fit").loc["07", columns].tolist(), abs=1e-9
    )


def test_new_rows_of_a_table_are_scored_by_the_weights(table, run):
    table[:30].to_csv("old.csv", index=False)
    table[30:].rename(columns=str.upper).iloc[:, ::-1].to_csv("new.csv", index=False)
    run("fit", "old.csv:a,b", "old.csv:c,d", "--permutations", 0)
    run("apply", "riemcca-fit", "new.csv", "new.csv")
    weights = pd.read_csv("riemcca-fit/loadings.csv")["weight"].to_numpy()
    centred = (table[list("abcd")][30:] - table[list("abcd")][:30].mean()).to_numpy() * weights
    t, u = centred[:, :2].sum(axis=1), centred[:, 2:].sum(axis=1)
    assert scores("apply")[["x_score_1", "y_score_1"]].to_numpy() == pytest.approx(np.c_[t, u], abs=1e-10)
    summary = json.loads(Path("riemcca-apply/summary.json").read_text())
    assert summary["correlations"] == pytest.approx([np.corrcoef(t, u)[0, 1]])


def test_a_lagged_model_of_joints_and_position_scores_as_it_was_fitted(data, run):
    take = data / "motion" / "salsa_12_a.bvh"
    run("fit", take, "--lag", 2, "--frames", "6::5", "--root-position", "--permutations", 0)
    run("apply", "riemcca-fit", take, take, "--frames", "6::5")
    found = scores("apply")
    pd.testing.assert_frame_equal(found, scores("fit")[found.columns], atol=1e-9)


def test_singular_matrices_are_regularised_again(run, refused):
    rng = np.random.default_rng(0)
    short = rng.normal(size=(30, 4, 2))
    np.savez("study.npz", C=short @ short.mT, y=rng.normal(size=30))
    assert "--regularize" in refused("fit", "study.npz:C", "study.npz:y")
    run("fit", "study.npz:C", "study.npz:y", "--regularize", 0.1, "--permutations", 0)
    run("apply", "riemcca-fit", "study.npz:C")
    C = short @ short.mT
    shrunk = 0.9 * C + 0.1 * np.trace(C, axis1=1, axis2=2)[:, None, None] / 4 * np.eye(4)
    expected = riemcca.load("riemcca-fit/model.npz").transform(shrunk)[:, 0]
    assert scores("apply")["x_score_1"].to_numpy() == pytest.approx(expected, abs=1e-10)


def test_a_model_saved_from_python_can_be_applied(table, run):
    model = riemcca.RiemannianCCA().fit(table[["a", "b"]], table[["c", "d"]])
    model.save("mine.npz")
    run("apply", "mine.npz", "study.csv:b,a")
    assert scores("apply")["x_score_1"].to_numpy() == pytest.approx(model.transform(table[["a", "b"]])[:, 0])


def test_confounds_that_do_not_match_the_model_are_explained(table, run, refused):
    run("fit", "study.csv:a", "study.csv:c", "--confounds", "study.csv:age,site", "--permutations", 0)
    assert "--confounds subjects.csv:age,site" in refused("apply", "riemcca-fit", "study.csv")
    table.loc[12, "site"] = "C"
    table.to_csv("new.csv", index=False)
    assert "'C' in id 012 of new.csv" in refused("apply", "riemcca-fit", "new.csv", "--confounds", "new.csv")
