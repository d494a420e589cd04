"""Small, seeded versions of the simulations in benchmarks/."""

import pytest
from scipy.stats import binom


def most(n_sets):
    """A test at the 5% level rejects more than this share once in a thousand runs."""
    return binom.isf(0.001, n_sets, 0.05) / n_sets


@pytest.mark.parametrize(
    "name",
    [
        "first pair",
        "second pair, when the first is real",
        "wide, second pair",
        "second pair of PLS, with correlated noise",
        "20 confounds of 60 samples",
        "twins and singletons, with confounds",
        "sites of unequal variance",
        "autocorrelated series",
        "map of voxels, outside a real link",
    ],
)
def test_false_positives_are_rare_and_real_links_are_found(script, name):
    (row,) = (row for row in script("inference_levels").ROWS if row.name == name)
    n_sets = 40 if "series" in name or "wide" in name else 80
    assert row.false_positives(n_sets) <= most(n_sets)
    assert row.power(20) > most(20)


def test_intervals_cover(script):
    called, held = script("inference_coverage").ROWS[0].coverage(25)
    assert called.all()
    assert 0.9 < held[:, :-1].mean() < 0.99


def test_sparsity_finds_the_voxels_that_move(script):
    found, sparse, dense = script("inference_sparsity").recovery(0)
    assert found >= 0.9
    assert sparse > dense
