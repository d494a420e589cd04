"""Which geometry serves which space."""

from collections.abc import Callable
from dataclasses import replace
from typing import cast

from .base import Array, Geometry
from .circle import Circle
from .flat import Flat, Raw
from .log_euclidean import LogEuclidean
from .pose import Pose
from .reduced import Reduced
from .rotation import Rotation
from .space import Space
from .spd import SPD
from .sphere import Sphere

GEOMETRIES: dict[str, Callable[[Space], Geometry]] = {
    "euclidean": lambda point: Flat(),
    "spd": lambda point: SPD(point.shape[0]),
    "spd_log_euclidean": lambda point: LogEuclidean(point.shape[0]),
    "rotation": lambda point: (Circle if point.shape[0] == 2 else Rotation)(point.spelling),
    "pose": lambda point: Pose(point.shape[0] - 1, point.length),
    "sphere": lambda point: Sphere(),
}


def geometry_of(
    point: Space, engine: str = "auto", raw: bool = False, basis: Array | None = None
) -> Geometry:
    """``raw`` ignores the curvature, and ``basis`` spans the common range of singular matrices."""
    if raw and point.kind != "euclidean":
        return Raw(geometry_of(point, engine, basis=basis), point.spelt, point.kind.startswith("spd"))
    if basis is not None:
        shape = (basis.shape[-1],) * 2
        return cast(Geometry, Reduced(geometry_of(replace(point, shape=shape, spelt=shape), engine), basis))
    own = GEOMETRIES[point.kind](point) if point.kind in GEOMETRIES else None
    if own is not None and (engine == "auto" or point.kind == "euclidean"):
        return own
    from .bridge import to_geomstats
    from .generic import Generic

    definite = type(point.source).__name__ == "SPDMatrices"
    return Generic(to_geomstats(point), SPD(point.shape[0]) if definite else own, incomplete=definite)
