"""Cells as numbers, with either decimal mark."""

import re
from contextlib import suppress

import numpy as np

from .cells import Cells

MISSING = frozenset({"", ".", "na", "n/a", "nan", "null", "#n/a", "<na>"})
# These can be categories (medication: None), so they are gaps only among numbers.
MISSING_NUMBER = MISSING | {"none", "-", "–", "—", "?"}


def _grouped(mark: str) -> str:
    return rf"[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+"


THOUSANDS = {".": ",'’ \u00a0\u202f", ",": ".'’ \u00a0\u202f"}
NUMBER = {
    mark: re.compile(
        rf"[-+−]?(?:(?:(?:{_grouped(others)}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[-+]?\d+)?|inf|infinity)",
        re.IGNORECASE,
    )
    for mark, others in THOUSANDS.items()
}
TO_PYTHON = {
    mark: str.maketrans({mark: ".", "−": "-", **dict.fromkeys(others)}) for mark, others in THOUSANDS.items()
}


def is_number(cell: str) -> bool:
    """Say whether a cell is a number under either decimal mark."""
    return any(pattern.fullmatch(cell) for pattern in NUMBER.values())


def is_text(cell: str) -> bool:
    """Say whether a cell is neither a number nor a gap."""
    return not is_number(cell) and cell.casefold() not in MISSING_NUMBER


def to_numbers(cells: Cells, rows: slice | np.ndarray, columns: list[int], decimal: str | None) -> np.ndarray:
    """Return a block of cells as float64, with NaN for gaps."""
    block, lines = cells.text[rows][:, columns], cells.rows[rows]
    mark = decimal or _decimal_mark(cells, block, lines)
    if mark == "." and "_" not in "".join(block.flat):  # Python reads 1_2 as 12.
        with suppress(ValueError):
            return block.astype(float)
    values = np.full(block.shape, np.nan)
    for (row, column), cell in np.ndenumerate(block):
        if NUMBER[mark].fullmatch(cell):
            values[row, column] = float(cell.translate(TO_PYTHON[mark]))
        elif cell.casefold() not in MISSING_NUMBER:
            heading = cells.text[0, columns[column]]
            name = repr(heading) if is_text(heading) and lines[row] > cells.rows[0] else columns[column] + 1
            raise ValueError(
                f"{cells.path}, row {lines[row]}, column {name}: {cell!r} is not a number. "
                f"Correct or empty the cell, or choose other columns, as in {cells.path.name}:a,b."
            )
    return values


def _decimal_mark(cells: Cells, block: np.ndarray, lines: np.ndarray) -> str:
    """Find the mark from numbers that only one mark explains: 0,5 but not 1,234."""
    if "," not in "".join(cells.text.flat):
        return "."
    readings = {
        cell: {mark for mark in NUMBER if NUMBER[mark].fullmatch(cell)} for cell in set(cells.text.flat)
    }
    for scope in (block, cells.text):
        proven = {mark for cell in scope.flat if len(readings[cell]) == 1 for mark in readings[cell]}
        if len(proven) == 1:
            return proven.pop()
    for (row, _), cell in np.ndenumerate(block):
        if "," in cell and readings[cell]:
            raise ValueError(
                f"{cells.path}, row {lines[row]}: the comma in {cell!r} could mark decimals or thousands, "
                "and the other cells don't settle it. Use one mark throughout, and set the option `decimal`."
            )
    return "."
