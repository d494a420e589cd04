"""Model files: an ``.npz`` archive of plain arrays and one JSON header. docs/format.md describes it."""

import json
import os
import uuid
import zipfile
import zlib
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from . import __version__
from .confounds import Design
from .encoder import Encoder
from .estimator import RiemannianCCA
from .fitted import Fitted
from .geometry.chart import Chart
from .geometry.space import Space

FORMAT_VERSION = 1
_RESULTS = ("correlations_", "objective_", "n_iter_", "converged_", "history_", "metadata_")


def _describe(space: Space) -> dict[str, Any]:
    if space.kind == "generic":
        raise ValueError(
            f"A model on {space.label} can't be saved, since a file could not rebuild that space. "
            "Use pickle or joblib.dump for it."
        )
    plain = {f.name: getattr(space, f.name) for f in fields(space) if f.name not in ("source", "label")}
    return plain | {"weights": np.array(space.weights), "children": list(map(_describe, space.children))}


def _space(entry: dict[str, Any]) -> Space:
    tuples: dict[str, Any] = {
        "shape": tuple(entry["shape"]),
        "spelt": tuple(entry["spelt"]),
        "weights": tuple(entry["weights"]),
    }
    tuples["children"] = tuple(map(_space, entry["children"]))
    return Space(**entry | tuples)


def _parameter(name: str, value: Any) -> Any:
    if name.endswith("_space") and not isinstance(value, str):
        from .geometry.bridge import from_geomstats

        sources = [_describe(space) for space in getattr(value, "combined_from", [])]
        return _describe(from_geomstats(value)) | {"combined_from": sources}
    return None if isinstance(value, np.random.Generator | np.random.RandomState) else value


def _restore_parameter(value: Any) -> Any:
    if not isinstance(value, dict):
        return tuple(value) if isinstance(value, list) else value
    from .geometry.bridge import to_geomstats

    sources = list(map(_space, value.pop("combined_from")))
    space = to_geomstats(_space(value), as_spelt=True)
    if sources:
        space.combined_from = sources
    return space


def save(model: RiemannianCCA, path: str | os.PathLike[str]) -> None:
    state = model._state
    arrays: dict[str, Any] = {}

    def set_aside(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray) or value.dtype.hasobject:
            raise ValueError(
                f"A model file holds only numbers, text, lists, dicts and arrays, not {value!r}."
            )
        arrays[key := f"array_{len(arrays)}"] = value
        return {"$array": key}

    views = [
        {
            "space": _describe(encoder.chart.space),
            "engine": encoder.chart.engine,
            "raw": encoder.chart.raw,
            "frames": [reader.frame for reader in encoder.chart.readers],
            "ranges": encoder.chart.ranges,
            "dims": [reader.dim for reader in encoder.chart.readers],
            **{
                name: getattr(encoder, name)
                for name in ("exact", "columns", "as_rotation", "medians", "slopes")
            },
            "directions": directions,
            "patterns": patterns,
        }
        for encoder, directions, patterns in zip(
            state.encoders, state.directions, state.patterns, strict=True
        )
    ]
    header = {
        "format_version": FORMAT_VERSION,
        "written_by": f"riemcca {__version__}",
        "parameters": {name: _parameter(name, value) for name, value in model.get_params(deep=False).items()},
        "results": {name: getattr(model, name) for name in (*_RESULTS, "shrinkage_")},
        "method": state.method,
        "views": views,
        "confounds": state.design and vars(state.design),
        "regression": state.regression,
    }
    text, target = json.dumps(header, default=set_aside), Path(path)
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with open(draft, "xb") as file:
            np.savez(file, header=np.frombuffer(text.encode(), np.uint8), **arrays)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(target)) from None
    finally:
        draft.unlink(missing_ok=True)


def load(path: str | os.PathLike[str]) -> RiemannianCCA:
    """Read a model that `RiemannianCCA.save` wrote. Nothing in the file is run."""
    with open(path, "rb") as file:
        try:
            archive = np.load(file, allow_pickle=False)
            text = archive["header"].tobytes()
            if (version := json.loads(text)["format_version"]) <= FORMAT_VERSION:
                return _model(
                    json.loads(text, object_hook=lambda d: archive[d["$array"]] if "$array" in d else d)
                )
        except (
            ValueError,
            LookupError,
            TypeError,
            EOFError,
            OSError,
            zipfile.BadZipFile,
            zlib.error,
        ) as error:
            raise ValueError(
                f"{path} is not a riemcca model, or it is cut off or damaged. Copy it again, or refit."
            ) from error
    raise ValueError(
        f"{path} has format version {version}, from a newer riemcca; this one reads up to {FORMAT_VERSION}. "
        "Upgrade riemcca."
    )


def _chart(name: str, entry: dict[str, Any]) -> Chart:
    chart = Chart(name, _space(entry["space"]), entry["engine"], entry["raw"])
    fitted = zip(chart.readers, entry["ranges"], entry["frames"], entry["dims"], strict=True)
    chart.readers = [
        replace(reader, basis=basis, frame=frame, dim=dim) for reader, basis, frame, dim in fitted
    ]
    return chart


def _model(header: dict[str, Any]) -> RiemannianCCA:
    model = RiemannianCCA(**{name: _restore_parameter(value) for name, value in header["parameters"].items()})
    x, y = views = header["views"]
    first, second = (
        Encoder(
            _chart(name, v),
            *(v[key] for key in ("exact", "columns", "as_rotation", "medians", "slopes")),
        )
        for name, v in zip("XY", views, strict=True)
    )
    model._fitted = Fitted(
        header["method"],
        (first, second),
        header["confounds"] and Design(**header["confounds"]),
        (x["directions"], y["directions"]),
        (x["patterns"], y["patterns"]),
        header["regression"],
    )
    for name in _RESULTS:
        setattr(model, name, header["results"][name])
    model.shrinkage_ = tuple(header["results"]["shrinkage_"])
    return model
