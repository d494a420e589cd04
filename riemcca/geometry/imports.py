"""What we use of geomstats, imported without the changes that it makes to the root logger.

It takes seconds to import, so only modules that are themselves imported on demand may import this one.
"""

import logging

_level, _handlers = logging.root.level, logging.root.handlers[:]
try:
    from geomstats.datasets.utils import load_emg
    from geomstats.geometry.euclidean import Euclidean
    from geomstats.geometry.hypersphere import Hypersphere
    from geomstats.geometry.lie_group import MatrixLieGroup
    from geomstats.geometry.nfold_manifold import NFoldManifold, NFoldMetric
    from geomstats.geometry.product_manifold import ProductManifold
    from geomstats.geometry.riemannian_metric import RiemannianMetric
    from geomstats.geometry.scalar_product_metric import ScalarProductMetric
    from geomstats.geometry.spd_matrices import SPDLogEuclideanMetric, SPDMatrices
    from geomstats.geometry.special_euclidean import SpecialEuclidean
    from geomstats.geometry.special_orthogonal import SpecialOrthogonal
finally:
    logging.root.setLevel(_level)
    logging.root.handlers[:] = _handlers

__all__ = [
    "Euclidean",
    "Hypersphere",
    "MatrixLieGroup",
    "NFoldManifold",
    "NFoldMetric",
    "ProductManifold",
    "RiemannianMetric",
    "SPDLogEuclideanMetric",
    "SPDMatrices",
    "ScalarProductMetric",
    "SpecialEuclidean",
    "SpecialOrthogonal",
    "load_emg",
]
