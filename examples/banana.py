"""The ordinary and the concentrated Gaussian of a car with noisy steering: Figures 1 and 2 of the thesis.

Chung, MS thesis, San José State University, 2024, doi:10.31979/etd.fet6-n7nx, Section 3.2.
"""

import numpy as np
import pandas as pd
from harness import Results, command_line, panels
from scipy.ndimage import gaussian_filter
from scipy.stats import multivariate_normal, norm

from riemcca import PrincipalGeodesicAnalysis
from riemcca.datasets import make_banana

MASSES = 0.99, 0.9, 0.5


def coordinates(poses):
    """x, y and the heading."""
    return np.column_stack([poses[:, :2, 2], np.arctan2(poses[:, 1, 0], poses[:, 0, 0])])


class Ordinary:
    """A Gaussian in x, y and the heading (Eq. 4)."""

    colour = "tab:red"

    def __init__(self, poses):
        table = coordinates(poses)
        self.gaussian = multivariate_normal(table.mean(axis=0), np.cov(table.T, bias=True))

    def positions(self, count, rng):
        return self.gaussian.rvs(count, rng)[:, :2]

    def log_density(self, poses):
        return self.gaussian.logpdf(coordinates(poses))


class Concentrated:
    """The mean times Exp of a Gaussian (Eq. 5), whose axes are the tangent principal geodesics."""

    colour = "tab:blue"

    def __init__(self, poses):
        self.axes = PrincipalGeodesicAnalysis(3, method="tangent", space="pose").fit(poses)
        self.gaussian = norm(0, np.sqrt(self.axes.explained_variance_))

    def positions(self, count, rng):
        return self.axes.inverse_transform(self.gaussian.rvs((count, 3), rng))[:, :2, 2]

    def log_density(self, poses):
        """Per unit of x, y and heading, like the ordinary one: Exp scales volumes by sinc²(turn / 2)."""
        turns = coordinates(np.linalg.solve(self.axes.mean_, poses))[:, 2]
        volumes = np.sinc(turns / (2 * np.pi)) ** 2
        return self.gaussian.logpdf(self.axes.transform(poses)).sum(axis=1) - np.log(volumes)


def contours(ax, positions, colour, label):
    """Around the smallest regions that hold each of `MASSES`."""
    counts, x, y = np.histogram2d(*positions.T, bins=200)
    density = gaussian_filter(counts, 1.5)
    heights = np.sort(density, axis=None)[::-1]
    levels = heights[np.searchsorted(heights.cumsum() / heights.sum(), MASSES)]
    ax.contour((x[1:] + x[:-1]) / 2, (y[1:] + y[:-1]) / 2, density.T, levels, colors=colour, linewidths=1)
    ax.plot([], color=colour, label=label)


def draw(data, n_draws):
    figure, (road, ends, tangent) = panels(1, 3, (3.3, 3.8))
    models = Ordinary(data.Y), Concentrated(data.Y)
    road.plot(*data.paths[:80].T, color="0.5", linewidth=0.4)
    road.set(title="paths", xlabel="x", ylabel="y", aspect="equal")
    ends.scatter(*data.Y[:, :2, 2].T, 2, "0.4")
    for model in models:
        contours(ends, model.positions(n_draws, np.random.default_rng(0)), model.colour, type(model).__name__)
    ends.set(title="final positions", xlabel="x", ylabel="y")
    ends.legend(fontsize=8, loc="center left")
    axes = models[1].axes
    logs = np.tensordot(axes.transform(data.Y), np.linalg.solve(axes.mean_, axes.components_), 1)
    tangent.scatter(*logs[:, :2, 2].T, 2, "0.4")
    tangent.set(title="log coordinates", xlabel="forward", ylabel="sideways")
    tangent.set(xlim=np.subtract(ends.get_xlim(), axes.mean_[0, 2]), ylim=ends.get_ylim())
    return figure


def main():
    arguments = command_line(__doc__, "banana").parse_args()
    results, n_samples = Results(arguments.out), 1000 if arguments.quick else 10_000
    rows = []
    for steering in 0.02, 0.1, 0.25, 0.5, 0.75:
        train, test = np.split(make_banana(2 * n_samples, steering_noise=steering, random_state=0).Y, 2)
        fits = {
            kind.__name__.lower(): kind(train).log_density(test).mean() for kind in (Ordinary, Concentrated)
        }
        rows.append({"steering_noise": steering, **fits})
    table = pd.DataFrame(rows)
    results.table("banana_log_likelihood", table, table.set_index("steering_noise"))
    results.picture("banana", draw(make_banana(random_state=0), 100 * n_samples))


if __name__ == "__main__":
    main()
