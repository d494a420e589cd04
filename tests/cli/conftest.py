import json
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.spatial.transform import Rotation

from riemcca.cli.commands import RIEMCCA
from riemcca.datasets import make_spd_fields


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(monkeypatch):
    """Run a command. Drawing is most of the time of a small fit, so it is skipped unless it is asked for."""

    def run(*arguments, code=0, report=False):
        with monkeypatch.context() as patch:
            if not report:
                patch.setattr("riemcca.cli.fit.write_report", lambda *_: None)
            result = CliRunner().invoke(RIEMCCA, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return run


@pytest.fixture
def fit(run):
    """Run a fit, and return its summary."""

    def fit(*arguments, **options):
        run("fit", *arguments, **options)
        return json.loads(Path("riemcca-fit/summary.json").read_text())

    return fit


@pytest.fixture
def refused(run):
    """Run a mistaken command, and return its one line of complaint."""

    def refused(*arguments):
        (line,) = run(*arguments, code=2).stderr.splitlines()
        return line

    return refused


@pytest.fixture
def table():
    """Forty subjects, in whom a and b go with c and d."""
    rng = np.random.default_rng(0)
    values = (rng.normal(size=(40, 5)) + rng.normal(size=(40, 1))).round(3)
    table = pd.DataFrame(values, columns=["a", "b", "c", "d", "age"])
    table.insert(0, "id", [f"{k:03}" for k in range(40)])
    table = table.assign(site=list("AB" * 20), family=np.arange(40) // 2)
    table.to_csv("study.csv", index=False)
    return table


@pytest.fixture
def cancor():
    """Classical canonical correlations, as the cosines of principal angles."""

    def cancor(x, y):
        a, b = (np.linalg.qr(np.asarray(v) - np.mean(np.asarray(v), axis=0))[0] for v in (x, y))
        return np.linalg.svd(a.T @ b, compute_uv=False)

    return cancor


class Scans:
    """Twenty-four subjects' tensors on an oblique grid. Only the voxel ACTIVE goes with their score."""

    SHAPE, ACTIVE = (2, 3, 4), (1, 0, 2)
    UPPER = ([0, 0, 0, 1, 1, 2], [0, 1, 2, 1, 2, 2])

    def __init__(self):
        self.axes = Rotation.from_rotvec([0.1, -0.2, 0.3]).as_matrix() * [-1, 1, 1]
        self.affine = nibabel.affines.from_matvec(self.axes * [2, 3, 4], [10, -20, 30])
        self.tensors = 1e-3 * make_spd_fields(24, 24, effect=0, random_state=0).X.reshape(
            24, *self.SHAPE, 3, 3
        )
        self.score = np.random.default_rng(1).normal(size=24)
        self.tensors[:, *self.ACTIVE] *= np.exp(self.score)[:, None, None]
        self.ids = [f"{k:02}" for k in range(24)]
        self.table = pd.DataFrame({"id": self.ids, "score": self.score})
        self.table.to_csv("scores.csv", index=False)

    def save(self, path, array, intent=0, affine=None):
        Path(path).parent.mkdir(exist_ok=True)
        image = nibabel.Nifti1Image(array, self.affine if affine is None else affine)
        image.header["intent_code"] = intent
        nibabel.save(image, path)

    def write(self, folder="dti", arrays=None, name="tensor", **header):
        """By default as FSL does. Returns the glob."""
        arrays = self.tensors[..., *self.UPPER] if arrays is None else arrays
        for subject, array in zip(self.ids, arrays, strict=True):
            self.save(f"{folder}/sub-{subject}_{name}.nii.gz", array, **header)
        return f"{folder}/sub-*_{name}.nii.gz"


@pytest.fixture
def scans():
    return Scans()
