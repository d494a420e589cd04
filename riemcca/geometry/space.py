"""A small, storable description of a sample's space, and how arrays map onto it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from math import prod
from typing import Any

import numpy as np

from .base import Array

# Each name's kind and spelling, and the shapes that one of its points may have.
NAMES: dict[str, tuple[str, str, str]] = {
    "euclidean": ("euclidean", "matrix", "numbers"),
    "spd": ("spd", "matrix", "(n, n)"),
    "spd_log_euclidean": ("spd_log_euclidean", "matrix", "(n, n)"),
    "rotation": ("rotation", "matrix", "(2, 2) or (3, 3)"),
    "angle": ("rotation", "angle", "one number"),
    "rotvec": ("rotation", "rotvec", "(3,)"),
    "quaternion_wxyz": ("rotation", "quaternion_wxyz", "(4,)"),
    "quaternion_xyzw": ("rotation", "quaternion_xyzw", "(4,)"),
    "pose": ("pose", "matrix", "(3, 3) or (4, 4)"),
    "sphere": ("sphere", "matrix", "(n,) with n > 1"),
}


@dataclass(frozen=True)
class Space:
    """A tree: a ``"field"`` of copies of one child, a ``"product"`` of children, or a single space."""

    kind: str
    shape: tuple[int, ...]  # Of a sample as geomstats writes it.
    spelt: tuple[int, ...]  # Of a sample as the user does.
    children: tuple[Space, ...] = ()
    spelling: str = "matrix"
    scale: float = 1.0  # Multiplies the metric, as in geomstats.
    weights: tuple[float, ...] = ()  # The same for each copy in a field.
    length: float = 1.0  # For poses: the distance that counts as one radian.
    source: Any = field(default=None, compare=False)  # The geomstats object behind a "generic" space.
    label: str = ""  # And its name.

    def repeated(self, counts: tuple[int, ...], weights: tuple[float, ...] = ()) -> Space:
        if not counts:
            return self
        inner = self.repeated(counts[1:])
        return Space("field", (counts[0], *inner.shape), (counts[0], *inner.spelt), (inner,), weights=weights)

    def most_coordinates(self, raw: bool) -> int:
        """Of a single space: its dimension, or a bound on it."""
        if raw or self.kind not in ("spd", "spd_log_euclidean", "rotation", "pose"):
            return prod(self.spelt)
        n = self.shape[0]
        return n * (n + 1 if self.kind.startswith("spd") else n - 1) // 2

    def parts(self) -> list[Part]:
        """The runs of like factors, in the order in which a flattened sample holds them."""
        if self.kind == "product":
            parts = [part for child in self.children for part in child.parts()]
        elif self.kind == "field":
            inner, weights = self.children[0].parts(), np.array(self.weights or np.ones(self.shape[0]))
            if len(inner) == 1:
                parts = [Part(inner[0].point, np.outer(weights, inner[0].weights).ravel())]
            else:
                parts = [Part(part.point, weight * part.weights) for weight in weights for part in inner]
        elif self.kind == "euclidean":
            parts = [Part(Space("euclidean", (), ()), np.ones(prod(self.shape)))]
        else:
            parts = [Part(replace(self, scale=1.0), np.ones(1))]
        merged: list[Part] = []
        for point, weights in ((part.point, self.scale * part.weights) for part in parts):
            if merged and merged[-1].point == point and merged[-1].point.source is point.source:
                weights = np.concatenate([merged.pop().weights, weights])
            merged.append(Part(point, weights))
        return merged

    def __str__(self) -> str:
        return " × ".join(map(str, self.parts()))


@dataclass(frozen=True)
class Part:
    """Copies of one space, with the weight of each in the metric."""

    point: Space
    weights: Array

    def __str__(self) -> str:
        point, count = self.point, len(self.weights)
        if point.kind == "euclidean":
            return f"R^{count}"
        n = point.shape[0]
        names = {"spd": f"SPD({n})", "rotation": f"SO({n})", "pose": f"SE({n - 1})", "sphere": f"S({n - 1})"}
        name = point.label or names.get(point.kind, f"log-Euclidean SPD({n})")
        name += f" with length {point.length:g}" * (point.length != 1)
        name = name if count == 1 else f"{name}^{count}"
        return name + f" weighted {np.array2string(self.weights, threshold=6)}" * bool(
            (self.weights != 1).any()
        )

    def matches(self, other: Part) -> bool:
        """Whether the two have one geometry, however they are spelt."""
        mine, theirs = ((p.kind, p.shape, p.length, p.label) for p in (self.point, other.point))
        return mine == theirs and np.array_equal(self.weights, other.weights)


def named(name: str, shape: tuple[int, ...], view: str) -> Space:
    """The space that ``name`` stands for, on samples of this shape."""
    if name not in NAMES:
        raise ValueError(f"Unknown space {name!r} for {view}. Use a geomstats space or one of {list(NAMES)}.")
    kind, spelling, expected = NAMES[name]
    if kind == "euclidean":
        return Space(kind, shape[-1:] or (1,), shape[-1:]).repeated(shape[:-1])
    spelt = () if name == "angle" else shape[-2:] if spelling == "matrix" and kind != "sphere" else shape[-1:]
    n = spelt[0] if spelt else 0
    shapes: dict[str, list[tuple[int, ...]]] = {
        "rotation": [(2, 2), (3, 3)],
        "pose": [(3, 3), (4, 4)],
        "angle": [()],
        "rotvec": [(3,)],
        "sphere": [(max(n, 2),)],
    }
    if spelt not in shapes.get(name, [(n, n)] if spelling == "matrix" else [(4,)]):
        raise ValueError(
            f"A sample of {view} has shape {shape}, but a point of {name!r} is {expected}. The first axis "
            "must count samples, and a point's own axes come last."
        )
    written = spelt if spelling == "matrix" else (2, 2) if name == "angle" else (3, 3)
    return Space(kind, written, spelt, spelling=spelling).repeated(shape[: len(shape) - len(spelt)])


def guess(array: Array, view: str) -> str:
    """The name that ``"auto"`` stands for. Most samples decide, so that a bad one gets its own error."""
    some = np.nan_to_num(array[:: max(1, len(array) // 16)].astype(float), posinf=0, neginf=0)
    ask = f"Name its space: {view.lower()}_space="
    if array.ndim < 3:
        unit = array.ndim == 2 and array.shape[1] > 1 and _all_unit(some) and _all_unit(array)
        if unit and not np.isin(array, (-1, 0, 1)).all():
            raise ValueError(
                f"Every row of {view} has unit length, so it could hold directions, quaternions or a "
                f"table. {ask}'sphere', 'quaternion_wxyz', 'quaternion_xyzw' or 'euclidean'."
            )
        return "euclidean"
    n = array.shape[-1]
    if array.shape[-2] == n:
        some = some.reshape(-1, n, n)
        some = some[:: max(1, len(some) // 61)]
        size, eye = np.abs(some).max(axis=(1, 2)), np.eye(n)
        some, size = some[size > 0], size[size > 0]

        def share(error: Array, size: Array | float = 1.0) -> float:
            return float((np.abs(error).max(axis=(1, 2)) < 0.01 * size).mean()) if len(error) else 1.0

        votes = {"spd": share(some - some.mT, size)}
        if votes["spd"] < 1 and n < 5:
            block = some[:, :-1, :-1]
            if n < 4:
                votes["rotation"] = share(some @ some.mT - eye)
            if n > 2:
                votes["pose"] = min(share(some[:, -1:] - eye[-1]), share(block @ block.mT - eye[1:, 1:]))
        best = max(votes, key=votes.__getitem__)
        if best == "spd" and n in (2, 3) and share(some @ some.mT - eye) == 1 and share(some - eye) < 1:
            return "rotation"  # Half turns are symmetric too.
        if votes[best] >= 0.5:
            return best
    raise ValueError(
        f"{view} has shape {array.shape} and holds neither symmetric matrices, rotations nor poses in its "
        f"last two axes (samples must come first). {ask}one of {list(NAMES)}, or a geomstats space."
    )


def _all_unit(rows: Array) -> bool:
    return bool((np.abs(np.einsum("ij,ij->i", rows, rows, dtype=float) - 1) < 2e-3).all())
