"""Canonical correlation analysis of data on curved spaces."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from .estimator import RiemannianCCA as RiemannianCCA
    from .geodesics import PrincipalGeodesicAnalysis as PrincipalGeodesicAnalysis
    from .geometry.bridge import pose_space as pose_space
    from .geometry.definite import regularize as regularize
    from .geometry.products import combine as combine
    from .geometry.products import split as split
    from .inference.comparison import compare as compare
    from .inference.intervals import bootstrap as bootstrap
    from .inference.lags import lagged as lagged
    from .inference.loadings import loadings as loadings
    from .inference.permutation import permutation_test as permutation_test
    from .inference.validation import held_out as held_out
    from .storage import load as load

# Names load on first use, so that the command line starts at once.
_HOMES = {
    "RiemannianCCA": "estimator",
    "PrincipalGeodesicAnalysis": "geodesics",
    "combine": "geometry.products",
    "split": "geometry.products",
    "regularize": "geometry.definite",
    "pose_space": "geometry.bridge",
    "load": "storage",
    "compare": "inference.comparison",
    "bootstrap": "inference.intervals",
    "lagged": "inference.lags",
    "loadings": "inference.loadings",
    "permutation_test": "inference.permutation",
    "held_out": "inference.validation",
}
_MODULES = ("datasets", "io", "plotting")
__all__ = [*_HOMES]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f".{name}", __name__)
    if name in _HOMES:
        return getattr(import_module(f".{_HOMES[name]}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_MODULES]
