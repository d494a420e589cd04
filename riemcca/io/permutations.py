"""Ready-made permutations, as PALM saves them."""

from os import PathLike
from pathlib import Path

import numpy as np

from .messages import reading


def read_permutations(path: str | PathLike[str]) -> np.ndarray:
    """Return a table of sample numbers that has no headings, with commas or spaces between."""
    path = Path(path).expanduser()
    with reading(path, "a table of sample numbers without headings"):
        lines = path.read_text(encoding="utf-8-sig").replace(",", " ").splitlines()
        return np.array([line.split() for line in lines if line.strip()], dtype=float)
