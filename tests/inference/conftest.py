from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

from riemcca import datasets


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def tables(rng):
    """Two tables with one strong link and one weaker."""
    shared = rng.normal(size=(60, 2)) * [2, 1]
    return [rng.normal(size=(60, p)) + shared @ np.eye(2, p) for p in (5, 4)]


@pytest.fixture
def fields():
    def make(n_samples, n_voxels, **options):
        data = datasets.make_spd_fields(n_samples, n_voxels, random_state=0, **options)
        return data.X, data.Y

    return make


@pytest.fixture
def script(monkeypatch):
    """Imports a simulation from benchmarks/."""
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return import_module
