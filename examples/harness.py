"""What the experiments share: their command line, their fits, and where their tables and pictures go."""

import warnings
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.exceptions import ConvergenceWarning

from riemcca import RiemannianCCA

COLOURS = {
    "euclidean": "#D55E00",
    "log_euclidean": "#0072B2",
    "alm": "#56B4E9",
    "icca": "#009E73",
    "icca_alternating": "#CC79A7",
}
METHODS = list(COLOURS)


def command_line(description, name):
    parser = ArgumentParser(description=description, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("--quick", action="store_true", help="a small version that takes seconds")
    parser.add_argument("--out", type=Path, default=f"riemcca-{name}", metavar="DIR", help="%(default)s")
    return parser


def fit(X, Y, **parameters):
    """Fit without a warning for stopping early: every table has a column for that."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return RiemannianCCA(**parameters).fit(X, Y)


def cosine(a, b, mean):
    """Between two tangent vectors at a field of tensors, whatever their signs."""
    a, b = np.linalg.solve(mean, a), np.linalg.solve(mean, b)
    return abs(np.vdot(a, b.mT)) / np.sqrt(np.vdot(a, a.mT) * np.vdot(b, b.mT))


def panels(rows, columns, size=(3.3, 2.9), **options):
    figure = Figure((size[0] * columns, size[1] * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, **options)


def lines(ax, table, x, y, log=False):
    """The mean of ``y`` against ``x``, for each model in the table."""
    for k, (name, rows) in enumerate(table.groupby("model", sort=False)):
        means, style = rows.groupby(x)[y].mean(), "--" if k % 2 else "-"
        ax.plot(means, marker=".", linestyle=style, color=colour(name), label=name)
    if log:
        ax.set_xscale("log")
        ax.set_xticks(means.index, [f"{value:g}" for value in means.index])
        ax.minorticks_off()


def bars(ax, table, value):
    """The mean and standard deviation of ``value``, for each model in the table."""
    groups = table.groupby("model", sort=False)[value]
    means = groups.mean()
    ax.barh(means.index, means, xerr=groups.std().fillna(0), color=[colour(name) for name in means.index])
    ax.set_ylim(len(means) - 0.4, -0.6)


def colour(name):
    return COLOURS.get(name.split(",")[0], "0.55")


class Results:
    """A folder that gets every row as CSV, and the pictures."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def table(self, name, rows, summary):
        rows.to_csv(self.folder / f"{name}.csv", index=False)
        print(f"\n{self.folder / name}.csv\n{summary.to_string(float_format='{:.4g}'.format)}")

    def picture(self, name, figure):
        figure.savefig(self.folder / f"{name}.png", dpi=90)
        print(f"Saved {self.folder / name}.png")
