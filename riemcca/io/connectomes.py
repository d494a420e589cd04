"""One square matrix a subject, with or without the names of its regions."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .cells import Cells
from .messages import listing
from .numbers import is_number, is_text, to_numbers
from .options import Options
from .samples import Samples
from .spaces import TOLERANCE, is_symmetric


@dataclass(frozen=True, eq=False)
class Connectome:
    path: Path
    matrix: np.ndarray
    labels: Sequence[str] | None = None

    def regions(self) -> dict[str, int]:
        """Return the index of each region that has data; pipelines fill the others with NaN or zero."""
        filled = np.isfinite(self.matrix) & (self.matrix != 0)
        connected = (filled & ~np.eye(len(filled), dtype=bool)).any(axis=1)
        has_data = connected | (filled.diagonal() & np.isfinite(self.matrix[:, connected]).all(axis=1))
        return {name: index for index, name in enumerate(self.names()) if has_data[index]}

    def names(self) -> Sequence[str]:
        return self.labels or [str(index + 1) for index in range(len(self.matrix))]


def parse_connectome(cells: Cells, options: Options) -> Connectome:
    """Read a matrix with names above it, beside it, both or neither."""
    text, path = cells.text, cells.path
    n_rows, n_columns = text.shape
    headed = any(map(is_text, text[0, 1:]))
    names = headed or all(map(str.isdigit, text[0, 1:]))
    both = n_rows == n_columns and names and not is_number(text[0, 0])
    top, left = int(both or n_rows == n_columns + 1), int(both or n_columns == n_rows + 1)
    if n_rows - top != n_columns - left or n_rows - top < 2 or (top and not names) or headed > top:
        raise ValueError(
            f"{path} has {n_rows} rows and {n_columns} columns, which is not a square matrix. "
            "Give one whole matrix a subject, with or without region names."
        )
    matrix = to_numbers(cells, slice(top, None), list(range(left, n_columns)), options.decimal)
    labels = list(text[0, left:]) if top else list(text[:, 0]) if left else None
    for label, count in Counter(label.casefold() for label in labels or ()).most_common(1):
        if count > 1:
            raise ValueError(f"{path} names the region {label!r} {count} times. Give each its own name.")
    if both and labels:
        rows = {label.casefold(): index for index, label in enumerate(text[1:, 0])}
        if all(label.casefold() in rows for label in labels):
            matrix = matrix[[rows[label.casefold()] for label in labels]]
        elif not all(map(str.isdigit, rows)):  # Rows may be merely numbered.
            odd = [label for label in labels if label.casefold() not in rows]
            raise ValueError(f"{path} has a column but no row for {listing(odd)}. Name both alike.")
    return Connectome(path, matrix, labels)


def align_connectomes(subjects: Sequence[Connectome], source: str, options: Options) -> Samples:
    """Stack the regions that every subject has, in the first subject's order."""
    first = subjects[0]
    for subject in subjects:
        if not is_symmetric(subject.matrix):
            raise ValueError(f"{subject.path} is not symmetric. Save the whole matrix, with both triangles.")
        if not (subject.labels and first.labels) and (
            subject.labels or first.labels or subject.matrix.shape != first.matrix.shape
        ):
            raise ValueError(
                f"The regions of {subject.path} ({len(subject.matrix)}) can't be matched to those of "
                f"{first.path} ({len(first.matrix)}). Give every file a header of region names."
            )
    if options.shape is not None and not first.labels and len(first.matrix) != options.shape[-1]:
        raise ValueError(
            f"{first.path} has {len(first.matrix)} unnamed regions, but the model's files had "
            f"{options.shape[-1]}. Use the same atlas as in the fit."
        )
    found = [{name.casefold(): index for name, index in each.regions().items()} for each in subjects]
    spellings: dict[str, str] = {}
    for name in options.regions or [name for subject in subjects for name in subject.names()]:
        spellings.setdefault(name.casefold(), name)
    kept, dropped = [], []
    for key, name in spellings.items():
        lacking = [
            subject.path for subject, regions in zip(subjects, found, strict=True) if key not in regions
        ]
        if lacking and options.regions:
            raise ValueError(f"{lacking[0]} lacks the region {name!r}. Leave out the subject or the region.")
        if lacking:
            dropped.append(f"{name} (not in {listing(lacking, 2)})")
        else:
            kept.append(key)
    if len(kept) < 2:
        raise ValueError(
            f"The files of {source} share fewer than two regions. Check that they use one atlas."
        )

    indices = [[regions[key] for key in kept] for regions in found]
    data = np.stack([each.matrix[np.ix_(rows, rows)] for each, rows in zip(subjects, indices, strict=True)])
    space = options.space or "spd"
    if space.startswith("spd") or options.values:
        data = restore_diagonal(data, [subject.path for subject in subjects], options.values)
    names = [spellings[key] for key in kept]
    for index, row, column in np.argwhere(~np.isfinite(data))[:1]:
        raise ValueError(
            f"{subjects[index].path} has no finite value for {names[row]} with {names[column]}. "
            "Correct it, or choose other regions with the option `regions`."
        )
    notes = [f"Read {len(data)} matrices of {len(kept)} regions from {source}."]
    notes += [f"Dropped {len(dropped)} regions: {', '.join(dropped)}."] if dropped else []
    notes += [f"Restored correlations from {options.values} values."] if options.values else []
    recipe = {"kind": "matrices", "space": space, "regions": names, "shape": list(first.matrix.shape)}
    return Samples(data, space, "matrices", source, names=tuple(names), notes=tuple(notes), recipe=recipe)


def restore_diagonal(stack: np.ndarray, places: Sequence[object], values: str | None) -> np.ndarray:
    """Undo what pipelines do to correlations if the user says what it was; otherwise name it."""
    diagonal = np.eye(stack.shape[-1], dtype=bool)
    if values == "fisher_z":
        return np.where(diagonal, 1.0, np.tanh(stack))
    own = stack.diagonal(axis1=-2, axis2=-1).reshape(len(stack), -1)
    others = np.where(diagonal | np.isnan(stack), 0, np.abs(stack))
    largest = others.reshape(len(stack), -1).max(axis=1)
    blank = (np.isnan(own) | (own == 0)).all(axis=1) & (largest > 0)
    unit = (np.abs(own - 1) < TOLERANCE).all(axis=1)
    # No correlation exceeds 1, and the z of a region with itself is infinite.
    fisher = np.isinf(own).all(axis=1) | ((blank | unit | bool(values)) & (largest > 1 + TOLERANCE))
    if fisher.any():
        raise ValueError(
            f"{places[fisher.argmax()]} is not a covariance or correlation matrix: it looks like Fisher z "
            "values. If so, set the option `values` to fisher_z. For counts, set `space` to euclidean."
        )
    if values == "correlation":
        return np.where(diagonal, 1.0, stack)
    if blank.any():
        raise ValueError(
            f"{places[blank.argmax()]} has a zero or empty diagonal, so it is not positive definite. Set the "
            "option `values` to correlation to put back the ones, or to fisher_z if it holds Fisher z values."
        )
    return stack
