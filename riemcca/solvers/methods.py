"""The table of methods. A new one is a solver and a row here."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

from ..geometry.projection import deflated_times, projection_times, tangent_scores
from ..geometry.view import View
from .base import Array, Pair, Settings
from .principal import Principal


@dataclass(frozen=True)
class Method:
    solver: str  # As "module.function", so that Pymanopt is imported only by the fits that use it.
    scores: Callable[[View, Array], Array]
    exact: bool = True  # Needs the points, not only their log coordinates.
    raw: bool = False  # Sees the numbers as the user spelt them.
    distances: bool = False  # Minimises distances within one space; takes no shrinkage.
    max_iter: int = 200
    stalled: str = (  # Why it may stop before max_iter.
        "The objective jumps there, as it does where a sample has two nearest points on a geodesic, more "
        "than 90° from the mean. Drop such samples or joints, or use method='log_euclidean'."
    )

    def solve(self, x: Principal, y: Principal, settings: Settings) -> list[Pair]:
        module, function = self.solver.split(".")
        return getattr(import_module(f".{module}", __package__), function)(x, y, settings)


METHODS = {
    "log_euclidean": Method("single_pass.single_pass", tangent_scores, exact=False),
    "alm": Method("alm.alm", projection_times),
    "icca": Method("icca.icca", deflated_times, distances=True),
    "icca_alternating": Method(
        "alternating.icca_alternating",
        deflated_times,
        distances=True,
        max_iter=20_000,
        stalled="The algorithm circles on this data; method='icca' minimises the same distances.",
    ),
    "euclidean": Method("single_pass.single_pass", tangent_scores, exact=False, raw=True),
}
