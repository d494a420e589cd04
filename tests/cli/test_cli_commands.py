import dataclasses
import json
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

import riemcca
from riemcca.cli import flags
from riemcca.cli.commands import FIT
from riemcca.geometry.space import NAMES
from riemcca.io.options import Options
from riemcca.solvers.methods import METHODS


@pytest.mark.parametrize("command", [[], ["fit"]])
def test_help_imports_no_numerical_library(command):
    arguments = [sys.executable, "-X", "importtime", "-m", "riemcca", *command, "--help"]
    result = subprocess.run(arguments, capture_output=True, text=True, check=True)
    assert result.stdout.startswith(" ".join(["Usage: riemcca", *command]))
    assert "click" in result.stderr and "numpy" not in result.stderr


def test_every_parameter_has_a_flag_and_every_choice_is_in_the_help(run):
    offered = {name for parameter in FIT.params for name in parameter.opts}
    estimator = set(riemcca.RiemannianCCA().get_params()) - {"verbose"}
    readers = {field.name for field in dataclasses.fields(Options)}
    readers -= {"voxels", "affine", "floor_values", "shape"}  # Only a model's recipe sets these.
    readers -= {"preview", "verbose"}  # The command sets these.
    assert set(map(flags.spelt, estimator | readers)) <= offered
    words = set(run("fit", "--help").stdout.replace(",", " ").replace(".", " ").replace(";", " ").split())
    assert {*METHODS, *NAMES} <= words


def rows_of(output):
    return {words[0]: words[1:] for words in map(str.split, output.splitlines()) if words}


def test_the_plain_demo_runs_every_method_without_any_extra():
    extras = ["nibabel", "h5py", "openpyxl", "pybvh", "mujoco"]
    code = (
        f"import sys; sys.modules.update(dict.fromkeys({extras})); import riemcca.cli as c; c.main(['demo'])"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    rows = rows_of(result.stdout)
    assert all(len(rows[method]) == 4 for method in METHODS) and "Warning" not in result.stderr
    assert rows["log_euclidean"][0] == "0.9235"
    assert imread("riemcca-demo-emg/scores.png").std() > 0.05


def test_the_hand_demo_says_when_a_method_stops_early(run, monkeypatch):
    monkeypatch.setattr("riemcca.cli.demo.MAX_ITER", 20)
    result = run("demo", "hand")
    assert result.stderr == "Warning: 5 of 5 fits of icca_alternating did not converge.\n"
    assert all(float(rows_of(result.stdout)[method][1]) > 0.8 for method in METHODS)


def test_the_tensor_demo_prints_a_command_that_repeats_it(run):
    out = Path("it's $HOME; a demo")
    output = run("demo", "tensors", "--out", out).stdout
    first = json.loads((out / "summary.json").read_text())
    assert first["held_out_correlations"][0] > 0.9 and first["p_values"] == [0.001]
    assert [outlier["sample"] for outlier in first["views"]["X"]["outliers"]] == ["sub-17"]
    (command,) = (line.strip() for line in output.splitlines() if line.startswith("  riemcca fit"))
    (out / "summary.json").unlink()
    run(*shlex.split(command)[1:])
    assert json.loads((out / "summary.json").read_text()) == first


def test_compare_has_a_row_for_each_method_and_number_of_pairs(table, run):
    flags = "--methods", "log_euclidean,alm,icca", "--components", "1,2"
    run("compare", "study.csv:a,b", "study.csv:c,d", *flags)
    rows = pd.read_csv("riemcca-compare/comparison.csv", index_col=["method", "n_components"])
    assert len(rows) == 6 and (rows["train_correlation"] != rows["test_correlation"]).all()
    tested = rows["test_correlation"]
    assert tested["alm"].tolist() == pytest.approx(tested["log_euclidean"].tolist(), abs=1e-6)  # Flat data.
    assert f"<td>{tested['icca', 2]:.4f} (" in Path("riemcca-compare/report.html").read_text(encoding="utf-8")


def test_compare_judges_a_lag_against_no_motion(run):
    np.save("flips.npy", (-1.0) ** np.arange(101) + np.random.default_rng(0).normal(0, 1e-4, 101))
    result = run("compare", "flips.npy", "--lag", 1, "--methods", "log_euclidean")
    errors = pd.read_csv("riemcca-compare/comparison.csv", index_col="method")["test_error"]
    # Each step is twice the distance from the mean.
    assert errors.to_dict() == pytest.approx({"log_euclidean": 0, "no_motion": 4}, abs=1e-2)
    assert "unshuffled folds" in result.stdout
