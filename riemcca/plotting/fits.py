"""Scores, their permutation null, a solver's progress, and methods side by side."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from .style import BLUE, GREY, LITERAL, ORANGE, PALETTE, canvas, dots, labels


def scores(
    x_scores: ArrayLike,
    y_scores: ArrayLike,
    component: int = 0,
    *,
    groups: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Y's scores against X's, coloured by ``groups`` if there are at most six.

    Give scores of samples that the fit did not see: training scores of wide data line up even for noise.
    """
    t, u = (np.reshape(side, (np.shape(side)[0], -1))[:, component] for side in (x_scores, y_scores))
    ax, style = canvas(ax), dots(len(t))
    names, codes = np.unique(np.zeros(len(t)) if groups is None else groups, return_inverse=True)
    if 1 < len(names) <= len(PALETTE):
        order = np.random.default_rng(0).permutation(len(t))  # So that no group hides the others.
        ax.scatter(t[order], u[order], c=np.array(PALETTE)[codes[order]], **style)
        keys = [ax.scatter([], [], c=colour, s=20) for colour in PALETTE[: len(names)]]
        legend = ax.legend(keys, labels(names), frameon=False, fontsize="small", handletextpad=0)
        for text in legend.get_texts():
            text.set(**LITERAL)
    else:
        ax.scatter(t, u, c=BLUE, **style)
    ax.set(xlabel=f"X score {component + 1}", ylabel=f"Y score {component + 1}")
    ax.locator_params(nbins=6)
    return ax


def null(test: Any, component: int = 0, *, ax: Axes | None = None) -> Axes:
    """The statistic of a `riemcca.permutation_test`, against its values with the pairing broken."""
    ax, values = canvas(ax), test.null[:, component]
    ax.hist(values, bins=min(40, max(10, len(values) // 10)), color=GREY, label="pairing broken")
    ax.axvline(test.observed[component], color=ORANGE, label=f"observed, p = {test.p_values[component]:.3g}")
    ax.set(xlabel=f"{test.statistic}, pair {component + 1}", ylabel="count")
    ax.locator_params(nbins=6)
    ax.legend(frameon=False, fontsize="small", loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    return ax


def convergence(model: Any, *, ax: Axes | None = None) -> Axes:
    """How far a fitted model's objective has moved from its start, at each iteration of each pair."""
    ax = canvas(ax)
    for k, (history, converged) in enumerate(zip(model.history_, model.converged_, strict=True)):
        ax.plot(
            history - history[:1],
            marker="." if len(history) < 60 else "",
            color=PALETTE[k % len(PALETTE)],
            label=f"pair {k + 1}: {model.objective_[k]:.5g}" + ("" if converged else ", not converged"),
        )
    ax.set(xlabel="iteration", ylabel="change in the objective")
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    ax.legend(frameon=False, fontsize="small")
    return ax


def methods(table: Any, *, ax: Axes | None = None) -> Axes:
    """Training and held-out correlation in each row of a `riemcca.compare` table, with the folds' spread."""
    ax, table = canvas(ax), table.dropna(subset="test_correlation")
    rows = np.arange(len(table))
    for column, shift, colour, label in ("train", -0.2, GREY, "training"), ("test", 0.2, BLUE, "held out"):
        spread = table.get(f"{column}_correlation_std")
        ax.barh(rows + shift, table[f"{column}_correlation"], 0.38, xerr=spread, color=colour, label=label)
    names = (", ".join(map(str, name)) if isinstance(name, tuple) else name for name in table.index)
    ax.set_yticks(rows, labels(names), **LITERAL)
    ax.set(xlabel="correlation", ylim=(len(table) - 0.5, -0.5))
    ax.legend(frameon=False, fontsize="small", loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    return ax
