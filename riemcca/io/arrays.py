"""The variables of NumPy and MATLAB files."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from .extras import require
from .messages import listing, reading

SUFFIXES = (".npy", ".npz", ".mat")


def read_variables(path: Path) -> dict[str, np.ndarray]:
    """Return a file's arrays by name. A struct's fields are ``struct.field``; a cell array is a stack."""
    if path.suffix.lower() == ".mat":
        return dict(_flatten("", _read_matlab(path)))
    with reading(path, "NumPy arrays of numbers"), path.open("rb") as file:
        content = np.load(file, allow_pickle=False)
        return {"array": content} if isinstance(content, np.ndarray) else dict(content)


def mapped(path: Path) -> np.ndarray:
    """Return a ``.npy`` file's array, unread."""
    with reading(path, "NumPy arrays of numbers"):
        return np.load(path.absolute(), mmap_mode="r", allow_pickle=False)


def pick(variables: dict[str, np.ndarray], name: str | None, path: Path) -> tuple[str, np.ndarray]:
    """Return the named variable, or the only array of numbers, as float64."""
    arrays = [key for key, value in variables.items() if value.dtype.kind in "biuf" and value.size > 1]
    if path.suffix.lower() == ".npy" or (name is None and len(arrays) == 1):
        name = next(iter(arrays), None)
    if name is None or name not in arrays:
        found = listing(f"{key} ({value.dtype}, {value.shape})" for key, value in variables.items())
        problem = (
            f"has no array of real numbers named {name!r}" if name else "has no single array of real numbers"
        )
        raise ValueError(
            f"{path} {problem}. It holds {found or 'nothing'}. Name one, as in {path.name}:name."
        )
    return name, variables[name].astype(float, copy=False)


def _read_matlab(path: Path) -> dict[str, Any]:
    from scipy.io import loadmat, matlab  # A quarter of a second, which other files should not cost.

    with reading(path, "a MATLAB file"):
        if matlab.matfile_version(str(path))[0] < 2:
            return loadmat(str(path), simplify_cells=True)
        with require("h5py", path).File(path, "r") as file:
            return _from_hdf5(file)


def _from_hdf5(node: Any) -> Any:
    """Return a v7.3 variable as ``loadmat`` would."""
    if hasattr(node, "keys"):
        return {name: _from_hdf5(node[name]) for name in node if not name.startswith("#")}
    if node.attrs.get("MATLAB_empty"):
        return np.empty(0)
    array = np.asarray(node).T.squeeze()  # HDF5 lists MATLAB's axes in reverse.
    if array.dtype == object:
        return [_from_hdf5(node.file[reference]) for reference in array.flat]
    if node.attrs.get("MATLAB_class") == b"char":
        return np.array(["".join(map(chr, row)) for row in np.atleast_2d(array)]).squeeze()
    return array


def _flatten(name: str, value: Any) -> Iterator[tuple[str, np.ndarray]]:
    if isinstance(value, dict):
        for key, item in value.items():
            if not key.startswith("__"):
                yield from _flatten(f"{name}.{key}" if name else key, item)
    elif isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object):
        items = list(value if isinstance(value, list) else value.flat)
        if items and all(isinstance(item, dict) for item in items):
            yield from _flatten(name, {key: [item.get(key) for item in items] for key in items[0]})
        elif len({np.shape(item) for item in items if not isinstance(item, list)}) == 1:
            # Matrices go on the last axis, where MATLAB's own stacks have their samples.
            yield name, np.stack(items, axis=-1 if np.ndim(items[0]) > 1 else 0)
        else:
            yield name, np.empty(len(items), dtype=object)  # Cells of unequal sizes: listed, never picked.
    else:
        yield name, np.asarray(value)
