"""Reading the files of a study, and pairing their samples."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from .. import io
from ..geometry.definite import regularize
from ..geometry.products import combine
from ..inference.lags import lagged
from .flags import READERS, TABLE_OPTIONS, Flags, for_view, spelt
from .storing import choose_store

Recipes = Mapping[str, Mapping[str, Any]]
_LABELS: dict[str, Callable[..., io.Samples]] = {
    "confounds": io.read_confounds,
    "groups": io.read_groups,
    "blocks": io.read_groups,
}


@dataclass(frozen=True, eq=False)
class View:
    """Paired samples, with the names by which a person knows them and their factors."""

    samples: io.Samples
    by: str
    labels: tuple[str, ...]  # Each sample's id, time or row.

    @property
    def source(self) -> str:
        return self.samples.source

    @cached_property
    def given(self) -> tuple[Any, Any]:
        """The data and its space, as the estimator takes them."""
        data, space, names = self.samples.data, self.samples.space, self.samples.names
        if isinstance(data, list):
            return combine(data)
        named = names and space == "euclidean" and self.samples.kind == "table"
        return pd.DataFrame(data, columns=list(names)) if named else data, space

    @cached_property
    def voxels(self) -> np.ndarray:
        return np.empty((0, 3)) if self.samples.grid is None else np.argwhere(self.samples.grid.mask)

    def factor_name(self, factor: int) -> str:
        samples, fields = self.samples, self.samples.fields
        if samples.grid is not None:
            field, index = divmod(factor, len(self.voxels))
            voxel = f"voxel {tuple(self.voxels[index].tolist())}"
            return f"{fields[field]} {voxel}" if len(fields) > 1 else voxel
        if samples.kind == "matrices":  # Whose names are regions.
            one_each = samples.space != "euclidean" and samples.data.shape[1:-2] == (len(fields),)
            names = fields if one_each else ()
        else:
            names = (
                samples.names if samples.kind == "motion" or samples.space in ("euclidean", "angle") else ()
            )
        return names[factor] if names else f"factor {factor}"

    def place(self, sample: int | None, factor: int | None = None) -> str:
        """Where a point came from: its subject, its file, and its voxel or joint."""
        source = self.source
        if sample is not None and self.samples.files:
            files = self.samples.files[sample]
            field = (factor or 0) // (len(self.voxels) or 1)
            source = str(files[min(field, len(files) - 1)])
        where = source if sample is None else f"{self.by} {self.labels[sample]} of {source}"
        return where if factor is None else f"{where}, {self.factor_name(factor)}"

    def take(self, rows: np.ndarray) -> "View":
        return View(self.samples.take(rows), self.by, tuple(self.labels[row] for row in rows))


@dataclass(frozen=True, eq=False)
class Study:
    """``views`` holds X, and any of Y, confounds, groups and blocks, with their rows in step."""

    views: dict[str, View]
    lag: int | None
    notes: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def by(self) -> str:
        return self.views["X"].by

    @property
    def labels(self) -> tuple[str, ...]:
        return self.views["X"].labels

    @property
    def sides(self) -> dict[str, View]:
        return {name: view for name, view in self.views.items() if name in ("X", "Y")}

    @property
    def arrays(self) -> list[Any]:
        return [view.given[0] for view in self.sides.values()]

    @property
    def spaces(self) -> dict[str, Any]:
        return {f"{name.lower()}_space": view.given[1] for name, view in self.sides.items()}

    def data(self, name: str) -> Any:
        """The confounds, groups or blocks, or None."""
        return self.views[name].samples.data if name in self.views else None

    @property
    def recipes(self) -> Recipes:
        """What a model keeps, so that `read_study` reads new samples in the same way."""
        return {
            name: view.samples.recipe for name, view in self.views.items() if name not in ("groups", "blocks")
        }


def is_own_future(flags: Flags) -> bool:
    """Whether Y is X itself, read in the same way, some samples later."""
    alike = for_view(flags, "X", READERS) == for_view(flags, "Y", READERS)
    return bool(flags["lag"] and alike and flags["y"] in (None, flags["x"]))


def read_pair(flags: Flags) -> Study:
    """A study to fit to, which needs both views."""
    if flags["y"] is None and not flags["lag"]:
        raise ValueError("Give a second view, Y, or pair X with its own future by --lag.")
    return read_study({**flags, "y": flags["y"] or flags["x"]}, {})


def read_study(flags: Flags, recipes: Recipes) -> Study:
    """Read what the flags name, by the ``recipes`` of a fitted model if there is one."""
    names = [name for name in "XY" if flags[name.lower()]]
    given = {name: _read_view(name, flags, recipes, preview=True) for name in names}
    _refuse_idle_flags(given, flags)
    for name, read in _LABELS.items():
        if flags.get(name):
            options = for_view(flags, name, (*TABLE_OPTIONS, "text_columns"))
            given[name] = read(flags[name], **{**recipes.get(name, {}), **options})
    for name, recipe in recipes.items():
        if name in given and given[name].kind == "table" and given[name].names and "columns" in recipe:
            given[name] = _renamed(given[name], recipe["columns"])
    pair = partial(io.pair, by=flags["pair_by"], max_gap=flags["max_gap"], missing=flags["missing"])
    if unread := [name for name in names if given[name].unread is not None]:
        pair(given)  # A mistake in the ids should not wait for the images.
    store = choose_store([given[name] for name in names], flags)
    if not (store and flags["dry_run"]):
        given |= {name: _read_view(name, flags, recipes, store=store) for name in unread}
    pairing = pair(given)
    notes = [note for samples in given.values() for note in samples.notes] + list(pairing.notes)
    views = {name: View(samples, pairing.by, pairing.labels) for name, samples in pairing.views.items()}
    if lag := flags["lag"]:
        past, future = _lagged_rows(pairing, lag)
        views = {name: view.take(future if name == "Y" else past) for name, view in views.items()}
        notes.append(f"Paired X with Y {lag} samples later, which leaves {len(past)} pairs.")
    return Study(views, lag, tuple(dict.fromkeys(notes)))


def _read_view(name: str, flags: Flags, recipes: Recipes, **how: Any) -> io.Samples:
    options = {**recipes.get(name, {}), **for_view(flags, name, READERS), **how}
    share = options.pop("regularize", None)
    if share is not None:  # It works on matrices in memory.
        options |= {"preview": False, "store": None}
    samples = io.read_view(flags[name.lower()], n_jobs=flags["jobs"], verbose=flags["progress"], **options)
    if share is None or samples.kind != "matrices":
        return samples
    return replace(
        samples,
        data=regularize(samples.data, share),
        notes=(
            *samples.notes,
            f"Shrank each matrix of {samples.source} by {share:g} towards its scaled identity.",
        ),
        recipe=samples.recipe | {"regularize": share},
    )


def _refuse_idle_flags(views: dict[str, io.Samples], flags: Flags) -> None:
    """A flag that no reader would look at is a mistake, which must not pass in silence."""
    for option, (*_, kinds) in READERS.items():
        for key, names in (option, "XY"), (f"x_{option}", "X"), (f"y_{option}", "Y"):
            meant = [views[name] for name in names if name in views]
            if kinds and meant and flags.get(key) is not None and all(v.kind not in kinds for v in meant):
                raise ValueError(
                    f"{spelt(key)} is for {' or '.join(kinds)}, but {meant[0].source} was read as "
                    f"{meant[0].kind}. Leave it out."
                )


def _renamed(table: io.Samples, names: list[str]) -> io.Samples:
    """With the model's names for columns that the reader has put in the model's order."""
    data = table.data.set_axis(names, axis=1) if isinstance(table.data, pd.DataFrame) else table.data
    return replace(table, data=data, names=tuple(names))


def _lagged_rows(pairing: io.Pairing, lag: int) -> tuple[np.ndarray, np.ndarray]:
    groups = pairing.views["groups"].data if "groups" in pairing.views else None
    past, future = lagged(np.arange(len(pairing.labels)), lag, groups)
    # Where samples were dropped between two, they are more than the lag apart in every file.
    dropped = np.min([rows[future] - rows[past] for rows in pairing.rows.values()], axis=0) > future - past
    return past[~dropped], future[~dropped]
