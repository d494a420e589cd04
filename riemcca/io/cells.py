"""A text file or a worksheet as a grid of strings."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from .extras import require
from .messages import listing, reading
from .options import Options

# In order of preference: a file with decimal commas splits evenly at commas too.
SEPARATORS = "\t;|,"
SAMPLED_LINES = 200
SPACED_NUMBERS = re.compile(r"[-+\d.,eE]*\d( +[-+\d.,eE]*\d)+")

Rows = dict[int, list[str]]


@dataclass(frozen=True, eq=False)
class Cells:
    """The body of a file, without titles, comments, empty rows and empty columns."""

    path: Path
    text: np.ndarray  # (rows, columns) of str
    rows: np.ndarray  # The number of each row in the file, from 1.
    separator: str
    titles: Rows
    comments: list[list[str]]  # Without their "#".


def read_cells(path: Path, options: Options) -> Cells:
    """Read a CSV, TSV, space-separated or xlsx file."""
    if path.suffix.lower() == ".xlsx":
        separator, raw = "", _worksheet(path, options.sheet)
    else:
        separator, raw = _text_file(path, options)
    rows = {number: row for number, row in raw.items() if any(row) and not _is_comment(row, separator)}
    if not rows:
        raise ValueError(f"{path} is empty. Check that it was saved in full.")
    start = _first_row(rows)
    titles = {number: row for number, row in rows.items() if number < start}
    body = {number: row for number, row in rows.items() if number >= start}
    _align(body, separator, path)
    width = max(map(len, body.values()))
    text = np.array([row + [""] * (width - len(row)) for row in body.values()], dtype=object)
    comments = [
        [cell for cell in (row[0].lstrip("# "), *row[1:]) if cell]
        for number, row in raw.items()
        if number < start and any(row) and number not in rows
    ]
    return Cells(path, text[:, (text != "").any(axis=0)], np.array(list(body)), separator, titles, comments)


def _worksheet(path: Path, sheet: str | None) -> Rows:
    require("openpyxl", path)
    with reading(path, "an Excel workbook"):
        sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=str, na_filter=False)
    filled = [name for name, frame in sheets.items() if frame.size]
    if sheet not in sheets and (sheet is not None or len(filled) > 1):
        raise ValueError(f"{path} has the sheets {listing(filled)}. Name one with the option `sheet`.")
    frame = sheets[sheet or next(iter(filled or sheets))].fillna("")
    return {number: list(map(str.strip, row)) for number, row in enumerate(frame.to_numpy(), 1)}


def _text_file(path: Path, options: Options) -> tuple[str, Rows]:
    with reading(path, f"{options.encoding} text; save it as UTF-8, or set the option `encoding`"):
        lines = io.StringIO(path.read_text(encoding=options.encoding)).readlines()
    with reading(path, "a table"):
        separator = options.separator or _separator(lines)
        return separator, _split(lines, separator)


def _split(lines: list[str], separator: str) -> Rows:
    if separator == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return dict((reader.line_num, list(map(str.strip, row))) for row in reader)


def _separator(lines: list[str]) -> str:
    """Return the separator that gives the most rows one width."""
    sample = [line for line in lines[:SAMPLED_LINES] if line.strip() and not line.startswith("# ")]

    def even_rows(separator: str) -> int:
        widths = Counter(len(row) for row in _split(sample, separator).values() if len(row) > 1)
        return max(widths.values(), default=0)

    best = max(SEPARATORS, key=even_rows)
    if not sample or even_rows(" ") <= len(sample) / 2:
        return best
    return " " if even_rows(best) < len(sample) / 2 or SPACED_NUMBERS.fullmatch(sample[-1].strip()) else best


def _is_comment(row: list[str], separator: str) -> bool:
    # Not every "#": an id may be "#7", and EuRoC's header starts with "#timestamp".
    alone = row[0].startswith("#") and not any(row[1:])
    return alone or row[0].startswith("# ") or (row[0] == "#" and separator == " ")


def _first_row(rows: Rows) -> int:
    """Skip titles: rows that fill at most half as many cells as most rows do, the first cell aside."""
    filled = {number: sum(map(bool, row[1:])) for number, row in rows.items()}
    usual = np.median(list(filled.values()))
    return next(number for number, count in filled.items() if count > usual / 2 or usual == 0)


def _align(body: Rows, separator: str, path: Path) -> None:
    """Make sure that each cell lies under its heading."""
    (first, header), *rest = body.items()
    # R's write.table puts no heading over the row names. Unquoted decimal commas would look the same.
    longer = all(len(row) == len(header) + 1 for _, row in rest) and any(row[-1] for _, row in rest)
    if longer and (separator != "," or any(re.fullmatch(r"-?\d+\.\d+", cell) for cell in rest[0][1])):
        header.insert(0, "")
    for number, row in rest:
        if any(row[len(header) :]):
            raise ValueError(
                f"{path}, row {number}: {len(row)} cells, but row {first} has {len(header)}. "
                "Quote any cell that holds the separator, or set the option `separator`."
            )
