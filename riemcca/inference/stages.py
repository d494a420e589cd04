"""What is left to test of two views once their earlier pairs are taken out."""

from dataclasses import dataclass

import numpy as np

from ..geometry.view import View
from ..solvers.base import Array
from .refit import Both, span, without


@dataclass(frozen=True)
class Stage:
    """Two views whose first pair is tested. Both are orthogonal to ``nuisance``."""

    views: tuple[View, View]
    nuisance: Array


def check_depth(view: View, n_components: int) -> None:
    if n_components > (most := (view.n_samples - view.lost + 1) // 2):
        raise ValueError(
            f"n_components={n_components}, but each pair takes two degrees of freedom from the test of the "
            f"next, and {view.n_samples} samples leave none after pair {most}. Use n_components={most} or "
            "fewer."
        )


def stages(views: tuple[View, View], design: Array | None, earlier: Both, canonical: bool) -> list[Stage]:
    """The stages that must all reject for the pair after the linear scores ``earlier`` to count.

    Regressing the earlier scores out of both views is right if they are ``canonical`` variates. Other scores
    carry noise that the view could have cancelled, and regression on them leaves some of their link behind,
    which a large sample detects. Removing each score in proportion to the view's covariance with its partner
    leaves none, but misjudges the degrees of freedom of wide data. Each covers the other's fault.
    """
    (x, y), n = views, views[0].n_samples
    if not earlier[0].size:
        return [Stage(views, span(n, design))]
    t, u = earlier
    both = span(n, t, u)
    regressed = Stage((without(x, both), without(y, both)), span(n, design, both))
    if canonical:
        return [regressed]
    inverse = np.linalg.pinv(t.T @ u)
    unlinked = x.minus(x.tdot(u) @ inverse, t), y.minus(y.tdot(t) @ inverse.T, u)
    return [regressed, Stage(unlinked, span(n, design))]
