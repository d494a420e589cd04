from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

from riemcca import RiemannianCCA, plotting


@pytest.fixture
def ax():
    return Figure().add_subplot()


def words(texts):
    return [text.get_text() for text in texts]


def test_scores_shows_the_chosen_pair_and_the_groups_as_text(ax):
    t = np.arange(12.0).reshape(6, 2)
    assert plotting.scores(t, -t, 1, groups=["$a^$", "_b"] * 3, ax=ax) is ax
    assert sorted(ax.collections[0].get_offsets().tolist()) == [[k, -k] for k in range(1, 12, 2)]
    assert words(ax.get_legend().get_texts()) == ["$a^$", "_b"]
    ax.figure.draw_without_rendering()  # Mathtext would refuse that name.


def test_without_axes_a_plot_makes_its_own():
    ax = plotting.scores([1, 2, 3], [2, 4, 5])
    assert ax.figure.number in pyplot.get_fignums()
    pyplot.close(ax.figure)


def test_the_null_counts_every_permutation(ax):
    test = SimpleNamespace(
        null=np.arange(100.0).reshape(50, 2), observed=[3, 120], p_values=[1, 0.02], statistic="s"
    )
    plotting.null(test, 1, ax=ax)
    assert sum(bar.get_height() for bar in ax.patches) == 50 and ax.patches[0].get_x() == pytest.approx(1)
    assert ax.lines[0].get_xdata()[0] == 120 and ax.lines[0].get_label().endswith("p = 0.02")


def test_convergence_marks_a_pair_that_stopped(ax):
    model = SimpleNamespace(history_=[np.array([1.0, 3, 4])], converged_=[False], objective_=[4])
    (line,) = plotting.convergence(model, ax=ax).lines
    assert line.get_ydata().tolist() == [0, 2, 3] and line.get_label() == "pair 1: 4, not converged"


def test_weights_keeps_the_largest_with_their_names_and_intervals(ax):
    values = np.array([0.1, -0.9, 0.5])
    plotting.weights(values, list("abc"), intervals=[values - 1, values + 2], limit=2, ax=ax)
    assert words(ax.get_yticklabels()) == ["b", "c"]
    assert [bar.get_width() for bar in ax.patches] == [-0.9, 0.5]
    assert ax.collections[0].get_segments()[1].tolist() == [[-0.5, 1], [2.5, 1]]


def test_methods_puts_held_out_beside_training(ax):
    columns = {"train_correlation": [0.9, 0.8, np.nan], "test_correlation": [0.1, 0.7, np.nan]}
    plotting.methods(pd.DataFrame(columns, ["alm", "icca", "no_motion"]), ax=ax)
    assert words(ax.get_yticklabels()) == ["alm", "icca"]
    assert [bar.get_width() for bar in ax.patches] == [0.9, 0.8, 0.1, 0.7]


def test_edges_centres_its_colours_on_zero(ax):
    (image,) = plotting.edges([[0, -0.5], [-0.5, 0.2]], ["p", "q"], ax=ax).images
    assert image.get_clim() == (-0.5, 0.5) and words(ax.get_xticklabels()) == ["p", "q"]


def test_distances_names_only_the_outliers(ax):
    assert words(plotting.distances([1, 9, 2, 5], list("abcd"), limit=4, ax=ax).texts) == ["b", "d"]


@pytest.mark.parametrize(
    "order, signs", [((0, 1, 2), (1, 1, 1)), ((0, 1, 2), (-1, 1, 1)), ((2, 0, 1), (1, -1, -1))]
)
def test_slices_put_the_front_up_and_the_right_on_the_right_however_the_grid_is_stored(ax, order, signs):
    affine = np.eye(4)
    affine[:3, :3] = np.diag([1, 2, 3.0])[:, order] * signs
    mask = np.ones(np.array([3, 4, 20])[list(order)], bool)
    world = np.argwhere(mask) @ affine[:3, :3].T
    x, y, z = (world - world.min(axis=0)).T
    plotting.slices((z == 6) * (1 + x + 10 * y), mask, affine, n_slices=1, ax=ax)
    expected = 1 + np.arange(3) + 10 * np.arange(6, -1, -2)[:, None]
    assert np.array_equal(ax.images[0].get_array()[:4, :3], expected) and ax.get_aspect() == 2
    assert words(ax.texts)[0] == f"z = {world[:, 2].min() + 6:g}"


@pytest.mark.parametrize("view", ["X", "Y"])
def test_ellipsoids_follow_the_geodesic(ax, view):
    times = np.tile([-0.25, 0.25], 5)
    tensors = np.array([np.diag([2 * np.exp(t), 1, 1]) for t in times])
    views = (tensors, times) if view == "X" else (times, tensors)
    model = RiemannianCCA().fit(*views)
    scores = model.transform(*views)["XY".index(view)]
    inside = plotting.ellipsoids(model, scores, view=view, ax=ax).images[0].get_array()[..., 3]
    tiles = np.split(inside, 5, axis=1)
    shapes = sorted(tile.any(axis=0).sum() / tile.any(axis=1).sum() for tile in tiles)
    assert shapes == pytest.approx(2 * np.exp(0.25 * np.arange(-2, 3)), rel=0.05)  # A pixel in 38, twice.


def test_the_wrong_shape_is_explained(ax):
    with pytest.raises(ValueError, match="one square matrix"):
        plotting.edges(np.ones((2, 3)), ax=ax)
    with pytest.raises(ValueError, match="a value for each of its voxels"):
        plotting.slices(np.ones(3), np.ones((2, 2, 2)), ax=ax)
    with pytest.raises(ValueError, match="one name for each"):
        plotting.weights([1, 2], ["a"], ax=ax)
    with pytest.raises(ValueError, match="symmetric 3 x 3"):
        plotting.ellipsoids(RiemannianCCA().fit([1, 2, 4], [1, 3, 4]), [1, 2, 4], ax=ax)
