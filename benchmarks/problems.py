"""Pairs of views that share one variable, on each space."""

import numpy as np
from scipy.spatial.transform import Rotation


def tangents(rng, shared, shape, spread, link):
    """Noise of ``spread`` in each coordinate, plus the shared variable along a fixed direction."""
    direction = np.random.default_rng(np.prod(shape)).normal(size=shape)
    direction *= link * max(1, direction.size / len(shared)) ** 0.5 / np.linalg.norm(direction)
    return spread * (rng.normal(size=(len(shared), *shape)) + np.multiply.outer(shared, direction))


def spd(rng, shared, field, n=3, spread=0.3, link=3.0, condition=5.0):
    """The spread of the log eigenvalues is about the same at every size."""
    A = tangents(rng, shared, (*field, n, n), spread * (3 / n) ** 0.5, link)
    values, vectors = np.linalg.eigh((A + A.mT) / 2)
    axes = np.linalg.qr(np.random.default_rng(0).normal(size=(*field, n, n)))[0]
    root = axes * np.geomspace(1, condition**0.5, n) @ vectors * np.exp(values / 2)[..., None, :]
    return root @ root.mT


def rotvec(rng, shared, field, spread=0.3, link=3.0):
    turns = Rotation.from_rotvec(tangents(rng, shared, (*field, 3), spread, link).reshape(-1, 3))
    return (Rotation.from_rotvec([0.5, -1.0, 2.0]) * turns).as_rotvec().reshape(len(shared), *field, 3)


def rotation(rng, shared, field, spread=0.3, link=3.0):
    vectors = rotvec(rng, shared, field, spread, link)
    return Rotation.from_rotvec(vectors.reshape(-1, 3)).as_matrix().reshape(*vectors.shape, 3)


def quaternion_xyzw(rng, shared, field, spread=0.3, link=3.0):
    vectors = rotvec(rng, shared, field, spread, link)
    return Rotation.from_rotvec(vectors.reshape(-1, 3)).as_quat().reshape(len(shared), *field, 4)


def angle(rng, shared, field, spread=0.3, link=3.0):
    return (tangents(rng, shared, field, spread, link) + 6) % (2 * np.pi) - np.pi


def sphere(rng, shared, field, spread=0.3, link=3.0):
    return rotation(rng, shared, field, spread, link)[..., 0].copy()


def pose(rng, shared, field, spread=0.3, link=3.0):
    poses = np.zeros((len(shared), *field, 4, 4))
    poses[..., :3, :3], poses[..., 3, 3] = rotation(rng, shared, field, spread, link), 1
    poses[..., :3, 3] = 2 + tangents(rng, shared, (*field, 3), spread, link)
    return poses


def euclidean(rng, shared, field, spread=0.3, link=3.0):
    return tangents(rng, shared, field, spread, link)


def pair(make, n_samples, field=(), seed=0, **options):
    rng = np.random.default_rng(seed)
    shared = rng.normal(size=n_samples)
    return make(rng, shared, field, **options), make(rng, shared, field, **options)
