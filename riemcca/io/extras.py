"""Import an optional library when a file first needs it."""

from importlib import import_module
from types import ModuleType

EXTRAS = {
    "nibabel": "images",
    "h5py": "matlab",
    "openpyxl": "excel",
    "pybvh": "motion",
    "zarr": "zarr",
    "distributed": "cluster",
}


def require(module: str, path: object) -> ModuleType:
    """Return the module, or say which extra provides it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"{path} needs {module}. Install it with: pip install 'riemcca[{EXTRAS[module]}]'"
        ) from error
