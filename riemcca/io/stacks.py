"""A view that is one array, or one array a subject."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .arrays import mapped, pick, read_variables
from .connectomes import restore_diagonal
from .messages import listing
from .options import Options
from .samples import Samples
from .spaces import find_space, matrix_space
from .subjects import check_unique

ID_VARIABLES = ("id", "ids", "subjects", "subject_id", "subject_ids", "participant_id")
BLOCK = 2**22  # Numbers of a file that stays on disk that are checked at a time.


def read_stack(path: Path, options: Options) -> Samples:
    """Read the samples of a ``.npy``, ``.npz`` or ``.mat`` file, with the ids that it holds beside them."""
    if (options.preview or options.store is not None) and (space := _space_in_place(path, options)):
        return _read_in_place(path, replace(options, space=options.space or space))
    variables = read_variables(path)
    wanted = ID_VARIABLES if options.id is None else (options.id.casefold(),)
    id_name = next((key for key in variables if key.rpartition(".")[2].casefold() in wanted), None)
    labels = variables.pop(id_name).ravel().tolist() if id_name else None
    name, array = pick(variables, options.variable, path)
    array = _samples_first(array, path.suffix.lower() == ".mat", options)
    samples = _stack(array, str(path), _places(path, len(array)), options)
    if labels is None:
        return samples
    if len(labels) != len(array):
        raise ValueError(
            f"{path} has {len(labels)} ids in {id_name!r}, but {len(array)} samples in {name!r}. "
            "Name another variable with the option `id` (or '' for none)."
        )
    ids = tuple(map(_as_id, labels))
    check_unique(ids, [f"sample {index}" for index in range(len(ids))], path, "Give each sample its own.")
    return replace(samples, ids=ids)


def stack_subjects(
    arrays: Sequence[np.ndarray], paths: Sequence[Path], source: str, options: Options
) -> Samples:
    """Stack one array a subject."""
    for array, path in zip(arrays, paths, strict=True):
        if array.shape != arrays[0].shape:
            raise ValueError(
                f"{path} has the shape {array.shape}, but {paths[0]} has {arrays[0].shape}. "
                "Give every subject the same measurements."
            )
    return _stack(np.stack(arrays), source, paths, options)


def _space_in_place(path: Path, options: Options) -> str | None:
    """Return the space of a ``.npy`` file whose matrices can be used as they lie, with the samples first."""
    if path.suffix.lower() != ".npy" or options.values:
        return None
    array = mapped(path)
    if not isinstance(array, np.memmap) or array.dtype.kind != "f" or array.ndim < 3 or not array.size:
        return None
    one_sample = array.shape == tuple(options.shape or ())
    return None if one_sample else matrix_space(array[:: max(1, len(array) // 5)])


def _read_in_place(path: Path, options: Options) -> Samples:
    array, source = mapped(path), str(path)
    if options.preview:
        note = f"Found {len(array)} samples of shape {array.shape[1:]} in {source}, and read only a few."
        return Samples(
            np.empty((len(array), 0)), options.space, "matrices", source, notes=(note,), unread=array
        )
    from ..chunks import as_dask  # Dask is slow to import, and small studies don't need it.

    places, step = _places(path, len(array)), max(1, BLOCK // array[0].size)
    for start in range(0, len(array), step):
        rows = slice(start, start + step)  # Mapped anew, so that the earlier rows leave memory.
        checked = _stack(np.array(mapped(path)[rows], float), source, places[rows], options)
    return replace(checked, data=as_dask(array).astype(float), notes=(_note(array, source, checked.space),))


def _places(path: Path, count: int) -> list[str]:
    return [f"{path}, sample {index}" for index in range(count)]


def _note(array: np.ndarray, source: str, space: str | None) -> str:
    return f"Read {len(array)} samples of shape {array.shape[1:]} from {source}, as {space}."


def _as_id(label: Any) -> str:
    if isinstance(label, float) and label.is_integer():  # MATLAB's numbers are doubles.
        return str(int(label))
    return (label.decode() if isinstance(label, bytes) else str(label)).strip()


def _samples_first(array: np.ndarray, matlab: bool, options: Options) -> np.ndarray:
    """Turn d x d x N, or d x d x factors x N, if that is where the matrices are."""
    if options.shape is not None and array.shape == tuple(options.shape):
        return array[None]  # MATLAB drops the axis of a single sample.
    if array.ndim < 3:
        return array.reshape(len(array), -1)
    turned = array.transpose(*range(array.ndim - 1, 1, -1), 0, 1)
    candidates = (turned, array) if matlab else (array, turned)
    return np.ascontiguousarray(next((each for each in candidates if matrix_space(each)), array))


def _stack(array: np.ndarray, source: str, places: Sequence[object], options: Options) -> Samples:
    if options.shape is not None and array.shape[1:] != tuple(options.shape):
        raise ValueError(
            f"The samples of {source} have the shape {array.shape[1:]}, but the model's have "
            f"{tuple(options.shape)}. Give the same measurements as in the fit."
        )
    space = options.space or find_space(array, source)
    notes = [_note(array, source, space)]
    if space.startswith("spd") and matrix_space(array) == "spd":
        array = restore_diagonal(array, places, options.values)
        notes += [f"Restored correlations from {options.values} values."] if options.values else []
    table = array.ndim == 2 and space == "euclidean"
    bad = (np.isinf(array) if table else ~np.isfinite(array)).reshape(len(array), -1).any(axis=1)
    if bad.any():
        raise ValueError(
            f"{places[bad.argmax()]} holds NaN or infinite values. Correct or remove the sample."
        )
    if table and (gaps := np.isnan(array).any(axis=1)).any():
        notes.append(f"{source} has missing values in samples {listing(np.flatnonzero(gaps))}.")
    kind = "table" if array.ndim == 2 else "matrices"
    recipe = {"kind": kind, "space": space, "shape": list(array.shape[1:])}
    return Samples(array, space, kind, source, notes=tuple(notes), recipe=recipe)
