"""Whatever a user passes as samples, as an array."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.transform import Rotation

# A smaller memory map, such as joblib makes of ordinary arrays, is simply read.
LARGEST_MAP_IN_MEMORY = 2**27


def as_array(data: Any, name: str) -> np.ndarray:
    """Floats keep their precision, which says how much rounding to forgive, and are not copied.

    Dask arrays, Zarr arrays and large memory maps become Dask arrays, unread.
    """
    if data is None:
        raise ValueError(
            f"riemcca requires y to be passed, but the target y is None: {name} is the second view."
        )
    if sparse.issparse(data):
        raise TypeError(f"{name} is sparse, which is not supported. Pass {name}.toarray().")
    if isinstance(data, Rotation):
        data = data.as_matrix()[None] if data.single else data.as_matrix()
    if stays_outside(data):
        from .chunks import as_dask

        return _checked(as_dask(data), name)
    if np.ma.is_masked(data):
        data = data.astype(float).filled(np.nan)
    try:
        array = np.asarray(data)
        if array.dtype.kind not in "fc":
            array = data.to_numpy(float, na_value=np.nan) if hasattr(data, "iloc") else array.astype(float)
    except ValueError as error:
        text = list(data.select_dtypes(exclude=["number", "bool"])) if hasattr(data, "select_dtypes") else []
        where = (
            f"Its columns {text} hold text: drop them, or pass them as confounds." if text else f"{error}."
        )
        raise ValueError(f"{name} must be an array of numbers with samples of one shape. {where}") from None
    return _checked(array, name)


def stays_outside(data: Any) -> bool:
    if isinstance(data, np.memmap):
        mapped = data.filename is not None and data.mode != "c" and not data.flags.owndata
        return mapped and data.nbytes > LARGEST_MAP_IN_MEMORY
    return type(data).__module__.partition(".")[0] in ("dask", "zarr") and hasattr(data, "chunks")


def _checked(array: Any, name: str) -> Any:
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} must be real.")
    if array.ndim == 0 or not len(array):
        raise ValueError(f"{name} has no samples (shape={array.shape}). Its first axis must count them.")
    if not array.size:
        raise ValueError(f"{name} has 0 feature(s) (shape={array.shape}) while a minimum of 1 is required.")
    return array


def cut_alike(x: Any, y: Any) -> tuple[Any, Any]:
    """Give two arrays on one space the same chunks, if either has any."""
    if isinstance(x, np.ndarray) and isinstance(y, np.ndarray):
        return x, y
    from .chunks import alike

    return alike(x, y)


def space_for(space: Any, data: Any) -> Any:
    """A SciPy Rotation has no spelling to name, and a DataFrame is a table unless it is said not to be."""
    if isinstance(space, str) and isinstance(data, Rotation):
        return "rotation" if space == "auto" or space.startswith(("rotvec", "quaternion")) else space
    return "euclidean" if isinstance(space, str) and space == "auto" and hasattr(data, "columns") else space


def check_labels(**tables: Any) -> None:
    """Samples are paired by position, so refuse tables whose labels say that this would mix them up."""
    labelled = [(name, table.index) for name, table in tables.items() if hasattr(table, "iloc")]
    for (a, first), (b, second) in combinations(labelled, 2):
        if (
            len(first) == len(second)
            and first.is_unique
            and not first.equals(second)
            and first.isin(second).all()
        ):
            raise ValueError(
                f"{a} and {b} have the same row labels in different orders. Use {b}.loc[{a}.index] to pair "
                f"them by label, or reset both indexes to pair them by position."
            )


def paired_length(arrays: Sequence[np.ndarray]) -> int:
    if len(arrays[0]) != len(arrays[-1]):
        raise ValueError(
            f"X has {len(arrays[0])} samples and Y has {len(arrays[-1])}. They must be paired, in the same "
            "order along the first axis."
        )
    return len(arrays[0])


def as_scores(data: Any, n_components: int) -> np.ndarray:
    scores = as_array(data, "scores")
    scores = scores[:, None] if scores.ndim == 1 and n_components == 1 else scores
    if scores.shape[1:] != (n_components,) or not np.isfinite(scores).all():
        raise ValueError(
            f"Scores must be finite, with shape (n_samples, {n_components}); got {scores.shape}."
        )
    return scores
