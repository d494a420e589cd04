import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from numpy.testing import assert_allclose

pytest.importorskip("mujoco")
SCRIPT = Path(__file__).parents[2] / "examples" / "hand.py"


def run(out, **environment):
    """In a process of its own, because MuJoCo chooses its OpenGL backend once."""
    command = [sys.executable, SCRIPT, "--quick", "--out", out]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hand")
    (folder / "printed").write_text(run(folder))
    return folder


def errors(out, column):
    return pd.read_csv(out / "hand_errors.csv").pivot(index="experiment", columns="model", values=column)


def test_icca_predicts_held_out_hands_better_than_the_mean(out):
    test = errors(out, "test")
    assert (test["icca"] < test["the mean"]).all()
    assert (test["icca_alternating"] < test["the mean"]).all()


def test_icca_ends_no_higher_than_algorithm_1(out):
    objective = errors(out, "objective")
    assert (objective["icca"] <= objective["icca_alternating"]).all()


def test_reduced_rank_regression_is_the_best_single_pair_on_training_data(out):
    train = errors(out, "train")
    for name in "flat CCA", "euclidean", "log_euclidean", "alm", "icca", "icca_alternating":
        assert (train["reduced-rank regression"] < train[name]).all()
    assert (train["Y's own first geodesic"] < train["reduced-rank regression"]).all()


def test_only_flat_rotation_vectors_suffer_near_a_half_turn(out):
    table = pd.read_csv(out / "hand_sweep.csv").query("sweep == 'offset'")
    near, far = table.pivot(index="radians", columns="model", values="correlation").iloc
    assert_allclose(far[["log_euclidean", "alm", "icca"]], near[["log_euclidean", "alm", "icca"]], atol=1e-6)
    assert far["flat CCA"] < 0.9 < near["flat CCA"]


def test_the_rendered_hand_moves(out):
    if "OpenGL is not available" in (out / "printed").read_text():
        pytest.skip("OpenGL is not available")
    picture = imread(out / "hand_poses.png")[40:, :, :3].mean(axis=2)
    hands = [panel < 0.9 for panel in np.array_split(picture, 5, axis=1)]
    assert all(0.05 < hand.mean() < 0.6 for hand in hands)
    opened, _, closed, *_ = (hand.any(axis=1).argmax() for hand in hands)
    assert opened < closed  # The fingertips come down.


def test_without_opengl_only_the_rendering_is_skipped(tmp_path):
    assert "OpenGL is not available" in run(tmp_path, MUJOCO_GL="disable")
    pictures = {path.stem for path in tmp_path.glob("*.png")}
    assert pictures == {"hand_errors", "hand_times", "hand_loss", "hand_sweep"}
