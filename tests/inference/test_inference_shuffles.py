import numpy as np
import pytest
from scipy.stats import chisquare

from riemcca import RiemannianCCA, permutation_test
from riemcca.inference.shuffles import Given, Random, scheme_of


def drawn(groups, blocks, count=3000):
    return Random.of(19, 0, groups, blocks, len(blocks if groups is None else groups)).orders(range(count))


def assert_uniform(orders, n_distinct):
    assert (np.sort(orders) == np.arange(orders.shape[1])).all()
    counts = np.unique(orders, axis=0, return_counts=True)[1]
    assert len(counts) == n_distinct
    assert chisquare(counts).pvalue > 0.001


def test_groups_of_one_size_swap_and_are_shuffled():
    groups = np.array(list("abcadbe"))  # Two pairs and three singletons.
    orders = drawn(groups, None)
    assert_uniform(orders, 2 * 2**2 * 6)
    moved = groups[orders]
    assert ((moved[:, :, None] == moved[:, None]) == (groups[:, None] == groups)).all()


def test_no_sample_leaves_its_block():
    blocks = np.array([5, 2, 2, 5, 5, 2, 9])
    orders = drawn(None, blocks)
    assert_uniform(orders, 6 * 6)
    assert (blocks[orders] == blocks).all()


def test_subjects_swap_whole_when_their_visits_are_blocks():
    subjects, visits = np.array([0, 0, 1, 1, 2, 2, 3, 3, 4]), np.array([0, 1, 1, 0, 0, 1, 0, 1, 0])
    orders = drawn(subjects, visits)
    assert_uniform(orders, 24)
    assert (visits[orders] == visits).all()
    assert (subjects[orders[:, 0:8:2]] == subjects[orders[:, 1:8:2]]).all()


@pytest.mark.parametrize("count", [24, 30])
def test_palms_layout_is_recognised(rng, count):
    table = np.array([np.arange(30), *(rng.permutation(30) for _ in range(count - 1))])
    np.testing.assert_array_equal(Given.of(table.T + 1.0, 30).table, table[1:])


def test_shifts_stay_within_each_recording():
    groups = np.array([*"ab" * 40, *"a" * 2, *"c" * 38])
    scheme = scheme_of(120, 999, 0, groups, None, None, 19)
    assert scheme.middle.tolist() == [38, 40, 42, 44, 39, 41]
    orders = scheme.orders(range(scheme.count))
    assert orders[0].tolist() == [0, 2, 4, 6, 1, 3] and orders[-1].tolist() == [76, 78, 80, 81, 77, 79]
    assert (groups[orders] == groups[scheme.middle]).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"blocks": np.arange(60)}, "too few permutations.*only 1 order"),
        ({"blocks": np.maximum(np.arange(60), 4)}, "n_permutations=119 or fewer"),
        ({"groups": np.arange(59)}, r"groups has shape \(59,\), but there are 60"),
        ({"blocks": [None, *range(59)]}, "blocks is missing in 1 rows, first 0"),
        ({"max_shift": 18}, "19 or more"),
        ({"max_shift": 29}, "leaves too few"),
        ({"max_shift": 19, "groups": np.arange(60) // 30}, "leaves too few"),
        ({"max_shift": 19, "blocks": np.arange(60)}, "Give one"),
        ({"permutations": np.zeros((30, 60), int)}, r"permutations\[0\] does not hold"),
        ({"permutations": np.zeros((30, 59), int)}, r"\(n_permutations, 60\)"),
        ({"permutations": np.tile(np.arange(60)[::-1], (30, 1))}, "too few permutations"),
        ({"n_permutations": 0}, "n_permutations must be"),
        ({"confounds": np.zeros(59)}, "59 rows"),
        ({"random_state": "seed"}, "random_state must be"),
    ],
)
def test_a_bad_design_is_refused(tables, options, message):
    with pytest.raises(ValueError, match=message):
        permutation_test(RiemannianCCA(), *tables, **options)
