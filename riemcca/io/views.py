"""From what a user types to the reader that it needs."""

import csv
import re
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike, fspath
from os.path import expanduser
from pathlib import Path
from typing import Any

from . import arrays, tables
from .cells import read_cells
from .connectomes import Connectome, align_connectomes, parse_connectome
from .images import read_images
from .messages import listing
from .motion import read_motion
from .nifti import is_nifti
from .options import Options
from .samples import Samples
from .spaces import matrix_space
from .stacks import read_stack, stack_subjects
from .subjects import WILDCARDS, file_id, find_subjects
from .trajectories import is_trajectory, read_trajectory

SELECTION = re.compile(r"(.+?\.\w{2,5}):(?![\\/])(.+)")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".tab", ".dat", ".xlsx", ".tum", ".kitti", "")


def read_view(spec: str | PathLike[str], **options: Any) -> Samples:
    """Read one view.

    Parameters
    ----------
    spec : str or path
        A file of samples, ``file.mat:variable``, a glob with one file a subject, or ``table.csv:a,b``,
        whose columns hold numbers or paths.
    **options
        The fields of :class:`Options`. Pass the ``recipe`` of earlier samples to read new ones alike.
    """
    path, settings = _parse(spec, options)
    if not path.exists() and WILDCARDS.search(str(path)):
        ids, paths = find_subjects(str(path))
        samples = replace(_read_subjects([[each] for each in paths], str(path), settings), ids=tuple(ids))
    else:
        samples = _read_file(path, settings)
    if settings.kind not in (None, samples.kind):
        raise ValueError(
            f"{path} was read as {samples.kind}, not {settings.kind}. Check the order of the views."
        )
    return _remember(samples, settings)


def read_confounds(spec: str | PathLike[str], **options: Any) -> Samples:
    """Read ``table:a,b`` as samples whose data is a DataFrame; columns of words stay text."""
    path, settings = _parse(spec, options)
    return _remember(tables.confounds(tables.open_table(read_cells(path, settings), settings)), settings)


def read_groups(spec: str | PathLike[str], **options: Any) -> Samples:
    """Read ``table:a,b`` as samples whose data is one text label a row."""
    path, settings = _parse(spec, options)
    return _remember(tables.groups(tables.open_table(read_cells(path, settings), settings)), settings)


def _remember(samples: Samples, options: Options) -> Samples:
    """Add to the recipe the user's choices that new files can't be trusted to reveal."""
    chosen = {
        name: getattr(options, name) for name in ("id", "time", "variable", "axes", "values", "quaternion")
    }
    return replace(samples, recipe=samples.recipe | {k: v for k, v in chosen.items() if v is not None})


def _parse(spec: str | PathLike[str], given: dict[str, Any]) -> tuple[Path, Options]:
    """Move what follows the colon into the options."""
    text, options = expanduser(fspath(spec)), Options.parse(given)
    match = SELECTION.fullmatch(text)
    if not match or Path(text).exists():
        return Path(text), options
    path = Path(match[1])
    if path.suffix.lower() in arrays.SUFFIXES:
        return path, replace(options, variable=match[2])
    if is_nifti(path) or path.suffix.lower() == ".bvh":
        raise ValueError(f"{text}: only tables and arrays take names after a colon. See `mask` and `joints`.")
    columns = [name.strip() for name in next(csv.reader([match[2]], skipinitialspace=True))]
    fitted = options.columns
    if fitted is not None and len(fitted) != len(columns):
        raise ValueError(f"{text} names {len(columns)} columns. Name {len(fitted)}, for {listing(fitted)}.")
    if fitted is not None and set(map(str.casefold, fitted)) == set(map(str.casefold, columns)):
        return path, options  # The model's order, however they were typed.
    return path, replace(options, columns=columns)


def _read_file(path: Path, options: Options) -> Samples:
    suffix = path.suffix.lower()
    if path.is_dir():
        raise ValueError(
            f"{path} is a folder. Give a quoted glob with one file a subject, like '{path}/*.nii.gz'."
        )
    if suffix == ".bvh":
        return read_motion(path, options)
    if is_nifti(path):
        return _read_one_subject(path, options)
    if suffix in arrays.SUFFIXES:
        return read_stack(path, options) if options.regions is None else _read_one_subject(path, options)
    if suffix not in TABLE_SUFFIXES and path.exists():
        raise ValueError(
            f"{path} is in no format that can be read. Convert it to NIfTI, .npy, .npz, .mat, .csv, .tsv, "
            ".txt, .xlsx or .bvh."
        )
    if (options.kind == "matrices" or options.regions) and options.columns is None:
        return _read_one_subject(path, options)
    cells = read_cells(path, options)
    unspecified = options.kind is None and options.columns is None and options.space != "euclidean"
    if options.kind == "trajectory" or (unspecified and is_trajectory(cells, options)):
        return read_trajectory(cells, options)
    table = tables.open_table(cells, options)
    holds_paths = [table.holds_paths(name) for name in table.columns]
    if any(holds_paths) and not all(holds_paths):
        raise ValueError(
            f"{path}: of the columns {listing(table.columns)}, only some hold paths. "
            f"Choose columns of one sort, as in {path.name}:{list(table.columns)[holds_paths.index(True)]}."
        )
    return _read_listed(table, options) if any(holds_paths) else tables.measurements(table)


def _read_one_subject(path: Path, options: Options) -> Samples:
    return replace(_read_subjects([[path]], str(path), options), ids=(file_id(path),))


def _read_listed(table: tables.Table, options: Options) -> Samples:
    """Read the files that a table's columns name, without the rows that lack one."""
    path, fields = table.cells.path, tuple(table.columns)
    rows = table.cells.rows[table.body]
    listed = [[file for file in row if file] for row in zip(*map(table.paths, fields), strict=True)]
    whole = [index for index, files in enumerate(listed) if len(files) == len(fields)]
    lacking = [index for index, files in enumerate(listed) if len(files) < len(fields)]
    if lacking and (table.ids is None or not whole):
        raise ValueError(f"{path}, row {rows[lacking[0]]}: a path is missing. Fill it in or delete the row.")
    for index in whole:
        for file in listed[index]:
            if not file.is_file():
                raise FileNotFoundError(
                    f"{path}, row {rows[index]}: there is no file {file}. Paths start at the table's folder."
                )
    # The table's separator, sheet and so on say nothing about the files that it lists.
    inner = replace(options, separator=None, sheet=None, columns=None)
    samples = _read_subjects([listed[index] for index in whole], f"{path}:{','.join(fields)}", inner)
    notes = table.notes + samples.notes
    if lacking and table.ids:
        notes += (f"Dropped for want of a path in {path}: {', '.join(table.ids[i] for i in lacking)}.",)
    return replace(
        samples,
        ids=table.ids and tuple(table.ids[index] for index in whole),
        times=None if table.times is None else table.times[whole],
        fields=fields,
        notes=notes,
        recipe=samples.recipe | {"columns": list(fields)},
    )


def _read_subjects(files: Sequence[Sequence[Path]], source: str, options: Options) -> Samples:
    """Read ``files[subject][field]``."""
    return replace(_read_fields(files, source, options), files=tuple(map(tuple, files)))


def _read_fields(files: Sequence[Sequence[Path]], source: str, options: Options) -> Samples:
    paths = [path for subject in files for path in subject]
    if any(map(is_nifti, paths)):
        return read_images(files, source, options)
    if paths[0].suffix.lower() == ".bvh":
        raise ValueError(f"{source}: a BVH file is a view of its own, with a sample a frame. Name one file.")
    if paths[0].suffix.lower() in arrays.SUFFIXES:
        values = [arrays.pick(arrays.read_variables(path), options.variable, path)[1] for path in paths]
        if all(each.ndim == 2 and matrix_space(each[None]) == "spd" for each in values):
            samples = align_connectomes(list(map(Connectome, paths, values)), source, options)
        else:
            samples = stack_subjects(values, paths, source, options)
    else:
        matrices = [parse_connectome(read_cells(path, options), options) for path in paths]
        samples = align_connectomes(matrices, source, options)
    if len(files[0]) == 1:
        return samples
    return replace(samples, data=samples.data.reshape(len(files), -1, *samples.data.shape[1:]))
