"""Tables with a row a sample: measurements, confounds, groups, or paths to files."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import pandas as pd

from .cells import Cells
from .messages import listing
from .numbers import MISSING, is_number, is_text, to_numbers
from .options import Options
from .samples import Samples
from .spaces import find_space
from .subjects import check_unique

ID_HEADING = re.compile(
    r"(participant|subject|subj|sub|patient|sample|scan|record)[ _.-]?(id)?|id|eid|row\.?names", re.IGNORECASE
)
TIME_HEADING = re.compile(r"(t|time|timestamp|seconds)([ _]*[(\[]?s(ec)?[)\]]?)?", re.IGNORECASE)
SUMMARY_ROW = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)
FILE_NAME = re.compile(r".+\.(nii|nii\.gz|npy|npz|mat|csv|tsv|txt|xlsx)", re.IGNORECASE)
ESCAPED = re.compile(r"^'(?=[=+\-@])")  # As write_csv leaves text that looks like a formula.


@dataclass(frozen=True, eq=False)
class Table:
    """Cells with their header, their ids or times, and the chosen columns."""

    cells: Cells
    body: slice
    columns: dict[str, int]
    ids: tuple[str, ...] | None
    times: np.ndarray | None
    notes: tuple[str, ...]
    options: Options

    def text(self, name: str) -> list[str | None]:
        """Return a column as it was typed, with None for gaps."""
        column = self.cells.text[self.body, self.columns[name]]
        return [None if cell.casefold() in MISSING else cell for cell in column]

    def numbers(self, names: Sequence[str]) -> np.ndarray:
        """Return columns as float64, with NaN for gaps."""
        columns = [self.columns[name] for name in names]
        values = to_numbers(self.cells, self.body, columns, self.options.decimal)
        for row, column in np.argwhere(np.isinf(values))[:1]:
            raise ValueError(
                f"{self.cells.path}, row {self.cells.rows[self.body][row]}: {names[column]!r} is infinite. "
                "Correct or empty the cell."
            )
        return values

    def holds_paths(self, name: str) -> bool:
        """Whether a file is named before any number is."""
        column = self.cells.text[self.body, self.columns[name]]
        return any(map(FILE_NAME.fullmatch, takewhile(lambda cell: not is_number(cell), column)))

    def paths(self, name: str) -> list[Path | None]:
        """Return a column of paths, which count from the table's own folder."""
        folder = self.cells.path.parent
        return [
            folder / Path(PureWindowsPath(cell).as_posix()).expanduser() if cell else None
            for cell in self.text(name)
        ]

    def samples(self, data: Any, space: str | None, **recipe: Any) -> Samples:
        path, notes = self.cells.path, self.notes
        gaps = np.asarray(pd.isna(data)).reshape(len(data), -1).any(axis=1)
        if gaps.any():
            notes += (f"{path} has missing values in rows {listing(self.cells.rows[self.body][gaps])}.",)
        recipe |= {"kind": "table", "columns": list(self.columns)} | ({"space": space} if space else {})
        names = tuple(self.columns)
        return Samples(data, space, "table", str(path), self.ids, self.times, names, (), notes, None, recipe)


def open_table(cells: Cells, options: Options) -> Table:
    """Find the header, the ids or times, and the columns that ``options.columns`` names (or all others)."""
    path = cells.path
    header, start = _header(cells)
    stop = len(cells.text) - bool(SUMMARY_ROW.fullmatch(cells.text[-1, 0]))
    if stop <= start:
        raise ValueError(f"{path} has no rows below its header. Check that it was saved in full.")
    body = slice(start, stop)
    id_column = _id_column(cells, header, body, options)
    time_column = None if id_column is not None else _time_column(cells, header, body, options)
    if options.columns is None:
        chosen = [index for index in range(len(header)) if index not in (id_column, time_column)]
    else:
        chosen = [_find(header, name, path) for name in options.columns]
    columns = {header[index] or f"column {index + 1}": index for index in chosen}
    if not chosen or len(columns) < len(chosen):
        found = listing(header[index] for index in chosen) or "none"
        raise ValueError(
            f"{path} needs columns of data with distinct names; found {found}. Choose or rename them."
        )

    notes = [f"Read {stop - start} rows of {listing(columns)} from {path}."]
    if stop < len(cells.text):
        notes.append(f"Left out the summary in row {cells.rows[-1]} of {path}.")
    ids = times = None
    if id_column is not None:
        ids = _ids(cells, body, id_column)
        notes.append(f"The ids of {path} are in column {header[id_column] or id_column + 1!r}.")
    if time_column is not None:
        times = to_numbers(cells, body, [time_column], options.decimal)[:, 0]
        for row in cells.rows[body][~np.isfinite(times)][:1]:
            raise ValueError(f"{path}, row {row}: the time is missing. Fill it in or delete the row.")
        notes.append(f"The times of {path} are in column {header[time_column]!r}, taken as seconds.")
    return Table(cells, body, columns, ids, times, tuple(notes), options)


def measurements(table: Table) -> Samples:
    """Return the chosen columns as a view."""
    names = list(table.columns)
    values = table.numbers(names)
    space = table.options.space or find_space(values, table.cells.path, names)
    return table.samples(values, space)


def confounds(table: Table) -> Samples:
    """Return the chosen columns as a DataFrame, in which columns of words stay text."""
    asked = {name.casefold() for name in table.options.text_columns}
    # A column that is mostly numbers has a typing error, which must not turn it into categories.
    text = [name for name in table.columns if name.casefold() in asked or _mostly_text(table.text(name))]
    frame = pd.DataFrame(
        {
            name: _one_spelling(table.text(name)) if name in text else table.numbers([name])[:, 0]
            for name in table.columns
        }
    )
    return table.samples(frame, None, text_columns=text)


def groups(table: Table) -> Samples:
    """Return a label a row, which several columns make together."""
    rows = zip(*(_one_spelling(table.text(name)) for name in table.columns), strict=True)
    labels = [None if None in row else " / ".join(map(str, row)) for row in rows]
    return table.samples(np.array(labels, dtype=object), None)


def _one_spelling(cells: list[str | None]) -> list[str | None]:
    """Make one category of "Male" and "male"."""
    first: dict[str, str] = {}
    return [cell and first.setdefault(cell.casefold(), cell) for cell in cells]


def _mostly_text(cells: Sequence[str | None]) -> bool:
    filled = [cell for cell in cells if cell]
    return any(map(is_text, filled)) and sum(map(is_number, filled)) <= len(filled) / 2


def _header(cells: Cells) -> tuple[list[str], int]:
    """Return the column names, and the index of the first row of data."""
    first = [ESCAPED.sub("", cell) for cell in cells.text[0]]
    numbers = [cell for cell in first if is_number(cell)]
    if not numbers:
        return first, 1
    if cells.comments and len(cells.comments[-1]) == len(first):  # As numpy.savetxt writes a header.
        return cells.comments[-1], 0
    if all(map(str.isdigit, numbers)) and (first[0] == "" or ID_HEADING.fullmatch(first[0])):
        return first, 1
    for number, title in list(cells.titles.items())[-1:]:
        raise ValueError(
            f"{cells.path}, row {cells.rows[0]}: {len(first)} cells of data, but row {number} has "
            f"{sum(map(bool, title))} headings. Give each column a heading, or set the option `separator`."
        )
    counting = first in ([str(index + start) for index in range(len(first))] for start in (0, 1))
    if any(map(is_text, first)) or (counting and len(first) > 1):
        raise ValueError(
            f"{cells.path}, row {cells.rows[0]}: {listing(first, 5)} could be a header or data. "
            "Give the table a header with a word for each column."
        )
    return [str(index + 1) for index in range(len(first))], 0


def _find(header: list[str], name: str, path: Path) -> int:
    def loose(text: str) -> str:
        return re.sub(r"[\s_-]+", " ", text.strip().casefold())

    found = [index for index, heading in enumerate(header) if heading == name] or [
        index for index, heading in enumerate(header) if loose(heading) == loose(name)
    ]
    if len(found) > 1:
        raise ValueError(f"{path} has {len(found)} columns named {name!r}. Rename all but one.")
    if not found:
        raise ValueError(f"{path} has no column {name!r}. Choose from: {listing(header, 40)}.")
    return found[0]


def _id_column(cells: Cells, header: list[str], body: slice, options: Options) -> int | None:
    """Choose without regard to ``options.columns``, so that two views of one table agree."""
    if options.id:
        return _find(header, options.id, cells.path)
    if options.id == "" or options.time:
        return None

    def distinct(index: int) -> bool:
        return len(set(cells.text[body, index])) == body.stop - body.start

    named = [index for index, heading in enumerate(header) if ID_HEADING.fullmatch(heading)]
    if named:
        return next(filter(distinct, named), named[0])
    if header[0] == "":
        return 0
    words = (index for index in range(len(header)) if all(map(is_text, cells.text[body, index])))
    first = next(words, None)
    # A few repeats are mistakes in an id column; many are categories, such as sex.
    varied = first is not None and len(set(cells.text[body, first])) > 0.8 * (body.stop - body.start)
    return first if varied else None


def _time_column(cells: Cells, header: list[str], body: slice, options: Options) -> int | None:
    if options.time is not None:
        return _find(header, options.time, cells.path) if options.time else None
    for index, heading in enumerate(header):
        if TIME_HEADING.fullmatch(heading) and all(map(is_number, cells.text[body, index])):
            steps = np.diff(to_numbers(cells, body, [index], options.decimal)[:, 0])
            if (steps >= 0).all() and np.count_nonzero(steps) > len(steps) / 2:  # A clock, not a measure.
                return index
    return None


def _ids(cells: Cells, body: slice, column: int) -> tuple[str, ...]:
    ids = tuple(ESCAPED.sub("", cell) for cell in cells.text[body, column])
    rows = [f"row {row}" for row in cells.rows[body]]
    if "" in ids:
        raise ValueError(
            f"{cells.path}, {rows[ids.index('')]}: the id is missing. Fill it in or delete the row."
        )
    remedy = "Delete one, or name another column with the option `id` (or '' for none)."
    check_unique(ids, rows, cells.path, remedy)
    return ids
