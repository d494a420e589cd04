"""Between geomstats' spaces and our descriptions of them."""

import copy
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from . import imports as geomstats
from .logarithms import ScrewMetric
from .space import Space

# A space has a kernel only if both its class and its metric's class are these.
KINDS = {
    ("Euclidean", "CanonicalEuclideanMetric"): "euclidean",
    ("SPDMatrices", "SPDAffineMetric"): "spd",
    ("SPDMatrices", "SPDLogEuclideanMetric"): "spd_log_euclidean",
    ("_SpecialOrthogonalMatrices", "BiInvariantMetric"): "rotation",
    ("_SpecialOrthogonal2Vectors", "_InvariantMetricVector"): "angle",
    ("_SpecialOrthogonal3Vectors", "BiInvariantMetric"): "rotvec",
    ("_SpecialEuclideanMatrices", "ScrewMetric"): "pose",
    ("Hypersphere", "HypersphereMetric"): "sphere",
}


def from_geomstats(space: Any) -> Space:
    name = type(space).__name__
    if not hasattr(space, "shape") or not hasattr(space, "belongs"):
        raise ValueError(f"A space must be a name such as 'spd' or a geomstats space, not {space!r}.")
    if not hasattr(space, "metric"):
        raise ValueError(f"This {name} has no metric. Call its equip_with_metric() first.")
    if isinstance(space.metric, geomstats.ScalarProductMetric):
        unscaled = copy.copy(space)
        unscaled.metric = space.metric.underlying_metric
        return replace(from_geomstats(unscaled), scale=float(space.metric.scale))
    metric, shape = type(space.metric).__name__, tuple(space.shape)
    if metric == "NFoldMetric":
        scales = () if space.metric.scales is None else tuple(map(float, space.metric.scales))
        return from_geomstats(space.base_manifold).repeated((space.n_copies,), scales)
    if metric == "ProductRiemannianMetric":
        factors = tuple(map(from_geomstats, space.factors))
        alike = len(shape) > 1 and len({factor.shape for factor in factors}) == 1
        written = (len(factors), *factors[0].shape) if alike else (sum(prod(f.shape) for f in factors),)
        return Space("product", written, shape, factors)
    kind = KINDS.get((name, metric))
    if kind == "sphere" and space.intrinsic:
        raise ValueError(
            "geomstats has no correct distance on a Hypersphere with intrinsic=True. Use unit vectors."
        )
    if kind in ("angle", "rotvec"):
        return Space("rotation", (space.n, space.n), shape, spelling=kind)
    if kind is None or (kind == "rotation" and space.n > 3):
        sizes = ", ".join(str(value) for value in vars(space).values() if type(value) is int and value > 1)
        settings = [value for value in vars(space.metric).values() if isinstance(value, float | np.ndarray)]
        label = (
            f"{name.lstrip('_')}[{sizes}; {metric.lstrip('_')}{''.join(f' {value}' for value in settings)}]"
        )
        return Space("generic", shape, shape, source=space, label=" ".join(label.split()))
    return Space(kind, shape, shape, length=getattr(space.metric, "length", 1.0))


def to_geomstats(space: Space, as_spelt: bool = False) -> Any:
    """Rotations come out as matrices, unless ``as_spelt`` asks for the exact reverse of `from_geomstats`."""
    n = space.shape[0]
    if space.kind == "field":
        built = geomstats.NFoldManifold(to_geomstats(space.children[0], as_spelt), n, equip=False)
        built.equip_with_metric(
            geomstats.NFoldMetric, scales=np.array(space.weights) if space.weights else None
        )
    elif space.kind == "product":
        built = _product([to_geomstats(child, as_spelt) for child in space.children], len(space.spelt) == 1)
    elif as_spelt and space.spelling != "matrix":
        built = geomstats.SpecialOrthogonal(n, "vector")
    elif space.kind == "generic":
        built = copy.deepcopy(space.source)
    elif space.kind == "pose":
        built = pose_space(n - 1, space.length)
    elif space.kind == "spd_log_euclidean":
        built = geomstats.SPDMatrices(n, equip=False).equip_with_metric(geomstats.SPDLogEuclideanMetric)
    elif space.kind == "sphere":
        built = geomstats.Hypersphere(n - 1)
    else:
        classes = {"euclidean": geomstats.Euclidean, "spd": geomstats.SPDMatrices}
        built = classes.get(space.kind, geomstats.SpecialOrthogonal)(n)
    if space.scale != 1:
        built.metric = geomstats.ScalarProductMetric(built, space.scale)
    return built


def _product(factors: list[Any], flatten: bool) -> Any:
    """A `ProductManifold`, which as it comes recurses forever on fields and splits SPD matrices wrongly."""
    for factor in factors:
        if not factor.intrinsic and not hasattr(factor, "embedding_space"):
            factor.embedding_space = geomstats.Euclidean(prod(factor.shape), equip=False)
    product = geomstats.ProductManifold(factors, point_ndim=1 if flatten else None, equip=False)
    product._cum_index = np.cumsum([prod(factor.shape) for factor in factors])[:-1]
    return product.equip_with_metric()


def pose_space(n: int = 3, length: float = 1.0) -> Any:
    """The geomstats space behind ``"pose"``, where a translation of ``length`` counts as much as a radian."""
    if n not in (2, 3) or not 0 < length < np.inf:
        raise ValueError(f"Poses need n = 2 or 3 and a positive length, not n={n} and length={length}.")
    return geomstats.SpecialEuclidean(n, equip=False).equip_with_metric(ScrewMetric, length=float(length))
