"""Match the samples of several files by id, by time or by row."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .messages import listing
from .samples import Samples
from .subjects import id_key

Rows = dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Pairing:
    """Samples whose rows correspond.

    Attributes
    ----------
    views : dict of Samples
        Under the names that they were given.
    by : {"id", "time", "row"}
    labels : tuple of str
        Each pair's id, time in seconds, or row from 1.
    rows : dict of ndarray
        Each pair's index in each of the samples that were given.
    unpaired, incomplete : dict of tuple of str
        For each view, the labels of its samples that have no partner, and of those dropped for its gaps.
    notes : tuple of str
    """

    views: dict[str, Samples]
    by: str
    labels: tuple[str, ...]
    rows: Rows
    unpaired: dict[str, tuple[str, ...]]
    incomplete: dict[str, tuple[str, ...]]
    notes: tuple[str, ...]


def pair(
    views: Mapping[str, Samples | None], by: str | None = None, max_gap: float = 0.01, missing: str = "drop"
) -> Pairing:
    """Keep the samples that every view has, in the order of the first view's ids, or of time.

    Parameters
    ----------
    views : mapping
        Views, confounds and groups, such as ``{"X": x, "Y": y, "groups": None}``. None is skipped.
    by : {"id", "time", "row"}, optional
        By default, whichever all of the views have; rows only if none has ids or times.
    max_gap : float
        The most, in seconds, by which partners' times may differ.
    missing : {"drop", "median", "raise"}
        What to do with a row that has a gap. "median" leaves NaN in numbers for the estimator to fill,
        and drops rows only for gaps in text.
    """
    given = {name: view for name, view in views.items() if view is not None}
    if (
        by not in (None, *MATCHERS)
        or missing not in ("drop", "median", "raise")
        or not max_gap >= 0
        or not given
    ):
        raise ValueError(
            "pair needs a view, `by` as id, time or row, `missing` as drop, median or raise, and `max_gap` "
            f"of 0 or more. It got {len(given)} views, {by!r}, {missing!r} and {max_gap!r}."
        )
    by = _basis(given, by)
    rows = MATCHERS[by](given, max_gap)
    labels = {name: _labels(view, by) for name, view in given.items()}
    first = next(iter(given))
    if not len(rows[first]):
        examples = "; ".join(f"{view.source} has {listing(labels[name], 3)}" for name, view in given.items())
        remedy = (
            "Check the option `id` and the glob." if by == "id" else "Check the clocks, or raise `max_gap`."
        )
        raise ValueError(f"No {by} is common to all: {examples}. {remedy}")

    notes, unpaired, incomplete = [], {}, {}
    keep = np.ones(len(rows[first]), dtype=bool)
    for name, view in given.items():
        unpaired[name] = alone = tuple(np.delete(labels[name], rows[name]))
        if alone:
            who = f" within {max_gap:g} s" if by == "time" else f": {', '.join(alone)}"
            notes.append(
                f"{len(alone)} of {len(view)} samples of {name} ({view.source}) have no partner{who}."
            )
        gaps = _gaps(view, numbers=missing != "median")[rows[name]]
        incomplete[name] = lacking = tuple(labels[name][rows[name][gaps]])
        if lacking and missing == "raise":
            raise ValueError(f"{view.source} has missing values at {by} {listing(lacking)}. See --missing.")
        if lacking:
            notes.append(
                f"Dropped {len(lacking)} samples for missing values in {name} ({view.source}): "
                f"{by} {listing(lacking, 100)}. With --missing median, gaps in numbers are filled instead."
            )
        keep &= ~gaps
    if not keep.any():
        raise ValueError(f"Every sample has a missing value. {' '.join(notes)}")
    rows = {name: indices[keep] for name, indices in rows.items()}
    paired = {name: view.take(rows[name]) for name, view in given.items()}
    notes.insert(0, f"Paired {keep.sum()} samples by {by}.")
    return Pairing(paired, by, tuple(labels[first][rows[first]]), rows, unpaired, incomplete, tuple(notes))


def _basis(views: dict[str, Samples], by: str | None) -> str:
    offers = {
        name: "id" if view.ids is not None else "row" if view.times is None else "time"
        for name, view in views.items()
    }
    bases = set(offers.values())
    if by == "row" or (len(bases) == 1 and by in (None, *bases)):
        return by or bases.pop()
    words = {"id": "ids", "time": "times", "row": "neither ids nor times"}
    found = "; ".join(f"{views[name].source} has {words[basis]}" for name, basis in offers.items())
    raise ValueError(
        f"The samples can't be paired{f' by {by}' if by else ''}: {found}. Name a column with the "
        "option `id` or `time`, or set the option `by` to row if every file lists the samples in one order."
    )


def _labels(view: Samples, by: str) -> np.ndarray:
    if by == "time" and view.times is not None:
        return np.array([f"{time:.6f}" for time in view.times], dtype=object)
    return np.array(view.ids if by == "id" else [str(row + 1) for row in range(len(view))], dtype=object)


def _gaps(view: Samples, numbers: bool) -> np.ndarray:
    if view.kind != "table":
        return np.zeros(len(view), dtype=bool)
    frame = pd.DataFrame(view.data)
    return (frame if numbers else frame.select_dtypes(exclude="number")).isna().to_numpy(bool).any(axis=1)


def _by_id(views: dict[str, Samples], max_gap: float) -> Rows:
    places = {
        name: {id_key(id): row for row, id in enumerate(view.ids or ())} for name, view in views.items()
    }
    common = [key for key in next(iter(places.values())) if all(key in each for each in places.values())]
    return {name: np.array([each[key] for key in common], dtype=int) for name, each in places.items()}


def _by_row(views: dict[str, Samples], max_gap: float) -> Rows:
    if len({len(view) for view in views.values()}) > 1:
        lengths = "; ".join(f"{view.source} has {len(view)}" for view in views.values())
        raise ValueError(
            f"Samples are paired by row only if their numbers agree: {lengths}. Add ids or times."
        )
    return {name: np.arange(len(view)) for name, view in views.items()}


def _by_time(views: dict[str, Samples], max_gap: float) -> Rows:
    """Give each time of the slowest clock its nearest row in every view, using no row twice."""
    clocks = {name: np.asarray(view.times) for name, view in views.items()}
    if all(np.array_equal(times, next(iter(clocks.values()))) for times in clocks.values()):
        return {name: np.argsort(times, kind="stable") for name, times in clocks.items()}
    ticks = max(map(np.unique, clocks.values()), key=lambda times: np.median(np.diff(times, append=np.inf)))
    rows, keep = {}, np.ones(len(ticks), dtype=bool)
    for name, times in clocks.items():
        distinct, first = np.unique(times, return_index=True)
        nearest = pd.Index(distinct).get_indexer(ticks, method="nearest")
        gaps = np.abs(distinct[nearest] - ticks)
        closest_first = np.argsort(gaps, kind="stable")
        keep[closest_first[pd.Index(nearest[closest_first]).duplicated()]] = False
        keep &= gaps <= max_gap
        rows[name] = first[nearest]
    return {name: indices[keep] for name, indices in rows.items()}


MATCHERS = {"id": _by_id, "time": _by_time, "row": _by_row}
