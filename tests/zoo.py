"""Every space that the laws run over, and data on them drawn with geomstats or SciPy alone."""

from functools import cache

import numpy as np
from scipy.linalg import expm
from scipy.spatial.transform import Rotation

import riemcca
from riemcca.geometry import imports as gs
from riemcca.geometry.chart import Chart, resolve


def _kendall():
    from geomstats.geometry.pre_shape import PreShapeSpace

    space = PreShapeSpace(4, 2)
    space.equip_with_group_action("rotations")
    return space.equip_with_quotient()


def _hyperboloid():
    from geomstats.geometry.hyperboloid import Hyperboloid

    return Hyperboloid(2)


def _poincare():
    from geomstats.geometry.poincare_ball import PoincareBall

    return PoincareBall(2)


def _grassmannian():
    from geomstats.geometry.grassmannian import Grassmannian

    return Grassmannian(3, 1)


def _bures():
    from geomstats.geometry.spd_matrices import SPDBuresWassersteinMetric

    return gs.SPDMatrices(2, equip=False).equip_with_metric(SPDBuresWassersteinMetric)


def _correlations():
    from geomstats.geometry.full_rank_correlation_matrices import FullRankCorrelationMatrices, OffLogMetric

    return FullRankCorrelationMatrices(3, equip=False).equip_with_metric(OffLogMetric)


def _skew(n, seed=0):
    A = np.random.default_rng(seed).normal(size=(n, n))
    return A - A.T


def _definite(n):
    A = np.random.default_rng(n).normal(size=(n, 3 * n))
    return A @ A.T / n


def _rigid(n):
    pose = np.eye(n + 1)
    pose[:n, :n], pose[:n, n] = expm(_skew(n)), np.arange(1, n + 1)
    return pose


def _shape():
    landmarks = np.array([[0.0, 0], [2, 0], [1, 3], [-1, 1]])
    landmarks -= landmarks.mean(axis=0)
    return landmarks / np.linalg.norm(landmarks)


def _log_euclidean():
    return gs.SPDMatrices(3, equip=False).equip_with_metric(gs.SPDLogEuclideanMetric)


# A space joins the laws by one entry: how to build it, and a point of it.
COMPILED = {
    "flat": (lambda: gs.Euclidean(3), np.array([1.0, -2, 3])),
    "spd2": (lambda: gs.SPDMatrices(2), _definite(2)),
    "spd3": (lambda: gs.SPDMatrices(3), _definite(3)),
    "spd6": (lambda: gs.SPDMatrices(6), _definite(6)),
    "log_euclidean": (_log_euclidean, _definite(3)),
    "so2": (lambda: gs.SpecialOrthogonal(2), expm(np.array([[0, -3.0], [3, 0]]))),
    "so3": (lambda: gs.SpecialOrthogonal(3), expm(_skew(3))),
    "sphere": (lambda: gs.Hypersphere(3), np.array([-1, 2, 2, 4]) / 5),
    "pose2": (lambda: riemcca.pose_space(2), _rigid(2)),
    "pose3": (lambda: riemcca.pose_space(3, length=0.5), _rigid(3)),
}
GENERIC = {
    "hyperboloid": (_hyperboloid, np.array([3.0, 2, 2])),
    "poincare": (_poincare, np.array([0.3, -0.2])),
    "grassmannian": (_grassmannian, np.outer([1, 2, 2], [1, 2, 2]) / 9),
    "kendall": (_kendall, _shape()),
    "bures": (_bures, 4 * _definite(2)),
    "correlations": (_correlations, np.array([[1, 0.3, -0.2], [0.3, 1, 0.1], [-0.2, 0.1, 1]])),
    "so4": (lambda: gs.SpecialOrthogonal(4), expm(_skew(4))),
    "se2": (lambda: gs.SpecialEuclidean(2), _rigid(2)),
}
SPACES = COMPILED | GENERIC


@cache
def setting(name):
    """The space, its base point, and an orthonormal basis there."""
    build, base = SPACES[name]
    space, rng, basis = build(), np.random.default_rng(1), []
    while len(basis) < (4 if name == "kendall" else space.dim):
        v = space.to_tangent(rng.normal(size=base.shape), base)
        if name == "kendall":
            v = space.metric.log(space.metric.exp(0.1 * v, base), base)
        for _ in range(2):
            v = v - sum(space.metric.inner_product(v, b, base) * b for b in basis)
        basis.append(v / space.metric.norm(v, base))
    return space, base, np.array(basis)


def points(name, coordinates):
    space, base, basis = setting(name)
    vectors = np.tensordot(coordinates, basis, 1)
    return space.metric.exp(vectors, np.broadcast_to(base, vectors.shape).copy())


def cloud(name, n, spread, seed=0):
    return points(name, spread * np.random.default_rng(seed).normal(size=(n, len(setting(name)[2]))))


def planted(name, n=40, signal=0.25, noise=0.02, seed=0):
    """Two views that move along the first basis vector together."""
    rng, dim = np.random.default_rng(seed), len(setting(name)[2])
    shared = rng.normal(size=n)
    along = signal * np.outer(shared - shared.mean(), np.eye(dim)[0])
    return [points(name, along + noise * rng.normal(size=(n, dim))) for _ in range(2)]


def centred(X, space="auto", engine="auto"):
    chart = Chart("X", resolve(space, X, "X"), engine)
    return chart, chart.fit(X, exact=True)


def linked(seed, n, shape, spread=0.3):
    """Two arrays of numbers that share two variables."""
    rng = np.random.default_rng(seed)
    shared = rng.normal(size=(n, 2)) * [1.0, 0.6]
    directions = rng.normal(size=(2, *shape)) / np.prod(shape) ** 0.25
    return [spread * (rng.normal(size=(n, *shape)) + np.tensordot(shared, directions, 1)) for _ in range(2)]


def tensors(seed=0, n=60, field=(2,), size=3, spread=0.3):
    spectra = [np.linalg.eigh((A + A.mT) / 2) for A in linked(seed, n, (*field, size, size), spread)]
    return [(vectors * np.exp(values)[..., None, :]) @ vectors.mT for values, vectors in spectra]


def rotations(seed=0, n=60, joints=2, spread=0.3):
    return [matrices(v) for v in linked(seed, n, (joints, 3), spread)]


def matrices(rotvecs):
    return Rotation.from_rotvec(rotvecs.reshape(-1, 3)).as_matrix().reshape(*rotvecs.shape, 3)
