"""Mixed products, such as a hand's ball joints and hinges."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from ..arrays import as_array, space_for
from .base import Array, BadPoint
from .catalogue import geometry_of
from .chart import resolve
from .definite import SharedNullSpace, check_definite
from .space import Space


def _respell(array: Array, space: Space, back: bool) -> Array:
    """Between the user's spelling of a field of rotations and matrices."""
    if space.shape == space.spelt or prod(space.shape) == 1:
        return array.reshape(len(array), *(space.spelt if back else space.shape))
    (part,) = space.parts()
    geometry = geometry_of(part.point)
    if back:
        return geometry.spell(array.reshape(len(array), -1, *part.point.shape)).reshape(
            len(array), *space.spelt
        )
    return geometry.check(array.reshape(len(array), -1, *part.point.spelt)).reshape(len(array), *space.shape)


def _widened(array: Array, space: Space) -> Array:
    """As float64. A null space that is one only to float32's precision is made exact first."""
    if array.itemsize < 8 and [part.point.kind[:3] for part in space.parts()] == ["spd"]:
        matrices = array.reshape(len(array), -1, *array.shape[-2:])
        try:
            check_definite(matrices)
        except SharedNullSpace as shared:
            onto = shared.basis @ shared.basis.mT
            return (onto @ matrices @ onto).reshape(array.shape)
    return array.astype(float, copy=False)


def combine(parts: Sequence[tuple[Any, Any]], weights: Sequence[float] | None = None) -> tuple[Array, Any]:
    """Join measurements on different spaces into one view.

    Parameters
    ----------
    parts : sequence of (space, array)
        Each space is a name or a geomstats space, and each array has the same samples first.
    weights : sequence of float, optional
        One for each part. As in geomstats it multiplies the metric: a weight of 4 doubles distances.

    Returns
    -------
    X : ndarray
        The samples as geomstats' `ProductManifold` holds them, with rotations as matrices.
    space : geomstats space
        Pass it as ``x_space`` or ``y_space``, and to `split`.
    """
    from .bridge import to_geomstats

    if not len(parts) or any(not isinstance(part, tuple | list) or len(part) != 2 for part in parts):
        raise ValueError(
            "combine takes a list of (space, array) pairs, such as [('rotation', R), ('angle', a)]."
        )
    scales = np.ones(len(parts)) if weights is None else np.asarray(weights, dtype=float)
    if scales.shape != (len(parts),) or not ((scales > 0) & (scales < np.inf)).all():
        raise ValueError(f"weights must be {len(parts)} positive numbers, one for each part, not {weights}.")
    arrays = [as_array(array, f"Part {k}") for k, (_, array) in enumerate(parts)]
    if len({len(array) for array in arrays}) > 1:
        raise ValueError(f"The parts need the same samples, but have {[len(array) for array in arrays]}.")
    spaces = [resolve(space_for(*part), arrays[k], f"part {k}") for k, part in enumerate(parts)]
    for k, space in enumerate(spaces):
        try:
            arrays[k] = _respell(_widened(arrays[k], space), space, back=False).reshape(len(arrays[k]), -1)
        except BadPoint as error:
            raise ValueError(
                f"Part {k} (sample {error.sample}, factor {error.factor}) {error.problem}"
            ) from None

    # A field's weights pickle, whereas geomstats' scaled metrics don't.
    factors = [
        space
        if scale == 1
        else replace(field, weights=tuple(scale * np.array(field.weights or [1] * field.shape[0])))
        for space, scale in zip(spaces, scales, strict=True)
        for field in [space if space.kind == "field" else space.repeated((1,))]
    ]
    alike = len({factor.shape for factor in factors}) == 1
    shape = (len(factors), *factors[0].shape) if alike else (sum(prod(factor.shape) for factor in factors),)
    product = to_geomstats(Space("product", shape, shape, tuple(factors)))
    product.combined_from = spaces
    return np.hstack(arrays).reshape(-1, *shape), product


def split(X: Any, space: Any) -> list[Array]:
    """Undo `combine`: one array for each part, spelt as it was given. Works on predictions too."""
    from .bridge import from_geomstats

    array, whole = as_array(X, "X"), from_geomstats(space)
    if whole.kind != "product" or array.shape[1:] != whole.spelt:
        raise ValueError(
            f"split needs a product space and samples of its shape, {whole.spelt}; got {array.shape}."
        )
    spaces = getattr(space, "combined_from", None) or [replace(s, shape=s.spelt) for s in whole.children]
    columns = np.split(array.reshape(len(array), -1), np.cumsum([prod(s.shape) for s in spaces])[:-1], axis=1)
    return [_respell(some.copy(), part, back=True) for some, part in zip(columns, spaces, strict=True)]
