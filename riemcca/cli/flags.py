"""The flags that commands share, and the parameters that they stand for.

Values are checked where they are used, so nothing here imports NumPy.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import click

Flags = Mapping[str, Any]
METHODS = "log_euclidean, alm, icca, icca_alternating or euclidean"
# The library's names for the flags that are called something else.
RENAMED = {
    "n_components": "components",
    "n_permutations": "permutations",
    "n_resamples": "bootstrap",
    "n_jobs": "jobs",
    "random_state": "seed",
    "cv": "folds",
    "by": "pair_by",
}


class Flag(click.Option):
    """An option with the heading under which the help lists it."""

    heading = "Options"


class Values(click.ParamType):
    """One value, or several with commas between. ``auto`` stands for itself where it is allowed."""

    name = "values"

    def __init__(self, each: click.ParamType, auto: bool = False) -> None:
        self.each, self.auto = each, auto

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        words = [word.strip() for word in str(value).split(",")]
        values = [w if self.auto and w == "auto" else self.each.convert(w, param, ctx) for w in words]
        return values if len(values) > 1 else values[0]


def spelt(name: str) -> str:
    """The flag for one of the library's parameters."""
    return "--" + RENAMED.get(name, name).replace("_", "-")


def flag(usage: str, help: str, default: Any = None, type: Any = None, **more: Any) -> Flag:
    """``usage`` is as the help shows it: ``--lag K``, or ``--dry-run`` for a switch."""
    name, _, metavar = usage.partition(" ")
    aliases = [f"--{old.replace('_', '-')}" for old in RENAMED if spelt(old) == name and "_" in old]
    more |= {"metavar": metavar, "type": type, "show_default": True} if metavar else {"is_flag": True}
    return Flag([name, *aliases], help=help, default=default, **more)


def under(heading: str, flags: Iterable[Flag]) -> list[Flag]:
    for each in (flags := list(flags)):
        each.heading = heading
    return flags


def by_view(usage: str, help: str, type: Any = None) -> list[Flag]:
    """A flag for both views, and unlisted ``--x-`` and ``--y-`` forms of it."""
    own = (flag(f"--{view}-{usage[2:]}", help, None, type, hidden=True) for view in "xy")
    return [flag(usage, help, None, type), *own]


def for_view(flags: Flags, view: str, names: Iterable[str]) -> dict[str, Any]:
    """What was given for one view, whose own flags outrank those for both."""
    keys = [(name, key) for name in names for key in (name, f"{view.lower()}_{name}")]
    return {name: flags[key] for name, key in keys if flags.get(key) is not None}


def at_least(low: int) -> click.IntRange:
    return click.IntRange(min=low)


_SPACES = (
    "euclidean, spd, spd_log_euclidean, rotation, angle, rotvec, quaternion_wxyz, quaternion_xyzw, pose "
    "or sphere"
)
_IMAGES = ("tensors", "warps")
# Each option of the readers: what it takes, its help, and the only kinds of view that it applies to.
READERS: dict[str, tuple[str, str, tuple[str, ...]]] = {
    "space": ("NAME", f"{_SPACES}. By default, from the content.", ()),
    "kind": ("KIND", "tensors, warps, matrices, table, trajectory or motion.", ()),
    "id": ("COLUMN", "The column or variable of ids, or '' for none.", ()),
    "time": ("COLUMN", "The column of seconds, or '' for none.", ()),
    "columns": ("A,B", "The same as names after a table's colon.", ()),
    "separator": ("CHAR", "Between a table's cells.", ()),
    "decimal": ("CHAR", "A table's decimal mark.", ()),
    "encoding": ("NAME", "Of a table; by default UTF-8.", ()),
    "sheet": ("NAME", "Of a workbook.", ()),
    "mask": ("FILE", "The voxels to use; by default those that all subjects have.", _IMAGES),
    "order": (
        "ORDER",
        "Of a tensor's components: upper (FSL), lower (ANTs) or diagonal (MRtrix).",
        ("tensors",),
    ),
    "axes": ("AXES", "fsl or ants: turn tensors from that program's axes to RAS.", ("tensors",)),
    "warp": ("KIND", "ants, displacement, deformation, fnirt_relative or fnirt_absolute.", ("warps",)),
    "floor": ("SHARE", "Raise eigenvalues to this share of their median; by default 0.01.", _IMAGES),
    "variable": ("NAME", "The same as the name after the colon of a .mat or .npz file.", ()),
    "regions": ("A,B", "The regions of labelled matrices to keep.", ("matrices",)),
    "values": ("KIND", "correlation (with a blank diagonal) or fisher_z.", ("matrices",)),
    "regularize": ("SHARE", "Shrink singular matrices towards their scaled identity.", ("matrices",)),
    "quaternion": ("ORDER", "wxyz or xyzw, where a trajectory's file does not say.", ("trajectory",)),
    "part": ("PART", "Of a trajectory: pose (the default), rotation or position.", ("trajectory",)),
    "frames": ("A:B:STEP", "Of a BVH file, from 0; 6: skips an opening T-pose.", ("motion",)),
    "joints": ("A,B", "The joints to keep; by default all that move.", ("motion",)),
    "root_position": ("", "Add the position of a BVH file's root.", ("motion",)),
}
# These also say how to read the tables of confounds, groups and blocks.
TABLE_OPTIONS = ("id", "time", "separator", "decimal", "encoding", "sheet")
# These describe files rather than what is measured, so new files may need their own.
FILE_OPTIONS = (
    *TABLE_OPTIONS,
    "space",
    "variable",
    "order",
    "axes",
    "warp",
    "values",
    "quaternion",
    "frames",
)


def readers(names: Iterable[str] = READERS) -> list[Flag]:
    flags = []
    for name in names:
        metavar, help, _ = READERS[name]
        flags += by_view(f"{spelt(name)} {metavar}", help, float if metavar == "SHARE" else None)
    return under("Reading (for one view, write --x-mask, --y-space and so on)", flags)


def study(*more: Flag) -> list[Flag]:
    flags = [
        flag("--confounds TABLE:A,B", "Columns to regress out of both views, such as age and sex."),
        flag("--groups TABLE:A", "Families, subjects or recordings, which resampling keeps whole."),
        *more,
        flag(
            "--pair-by HOW", "id, time or row; by default, what the files have.", type=_choice("id time row")
        ),
        flag("--max-gap SECONDS", "Between the times of partners.", 0.01, click.FloatRange(min=0)),
        flag("--dry-run", "Read the files, print the pairing, and stop."),
    ]
    return under("Study", flags)


def learning() -> list[Flag]:
    """The flags of a study that a model is fitted to."""
    return [
        flag("--text-columns A,B", "Confounds that are categories although they look like numbers."),
        flag("--lag K", "Pair X with Y K samples later. Without Y, with its own future.", type=at_least(1)),
        flag(
            "--missing HOW",
            "drop, median or raise, for gaps in tables.",
            "drop",
            _choice("drop median raise"),
        ),
    ]


def model(*first: Flag) -> list[Flag]:
    shares = click.FloatRange(0, 1)
    flags = [
        *first,
        *by_view(
            "--shrinkage S[,S]",
            "From 0 (CCA) to 1 (PLS), or for X and Y; by default auto.",
            Values(shares, True),
        ),
        *by_view(
            "--sparsity S[,S]", "The share of voxels, joints or columns given no weight.", Values(shares)
        ),
        flag("--tol T", "The gradient at which iterative methods stop; by default 1e-7.", type=float),
        flag(
            "--max-iter N", "For each pair; by default 200 steps, or 20,000 alternations.", type=at_least(1)
        ),
        flag("--engine NAME", "geomstats bypasses the compiled kernels.", type=_choice("auto geomstats")),
    ]
    return under("Model", flags)


def resampling(*first: Flag) -> list[Flag]:
    flags = [
        *first,
        flag("--folds K", "For held-out correlations; by default 5, or as many as fit.", type=at_least(2)),
        flag(
            "--time-series/--independent",
            "Whether neighbouring samples are alike; by default, from the files.",
        ),
        flag(
            "--gap N",
            "Samples left out on each side of a time series' fold; by default 2%.",
            type=at_least(0),
        ),
        flag("--seed N", "Of the folds, the permutations and the bootstrap.", 0, at_least(0)),
    ]
    return under("Inference", flags)


def running(out: str) -> list[Flag]:
    large = [
        flag(
            "--out-of-core/--in-memory",
            "Whether to work from disk; by default, if the study would not fit in memory.",
        ),
        flag("--store DIR", "Where images are converted for that, and found by later runs.", "riemcca-store"),
        flag("--scheduler ADDRESS", "Work from disk on a Dask cluster, whose workers can see the store."),
    ]
    return [
        *under("Large studies", large),
        flag("--out DIR", "The folder for the results.", out),
        flag("--jobs N", "Threads; by default all cores.", type=int),
        flag("--progress/--no-progress", "Show progress bars; by default, on a terminal."),
    ]


def model_parameters(flags: Flags) -> dict[str, Any]:
    """The estimator's parameters, but for the method, the number of pairs and the spaces."""
    names = ("tol", "max_iter", "engine", "n_jobs", "random_state")
    parameters = {name: flags[RENAMED.get(name, name)] for name in names}
    for name, default in ("shrinkage", "auto"), ("sparsity", 0):
        both = default if flags[name] is None else flags[name]
        pair = list(both) if isinstance(both, list) else [both, both]
        for side, view in enumerate("xy"):
            pair[side] = pair[side] if (own := flags[f"{view}_{name}"]) is None else own
        parameters[name] = pair[0] if pair == [pair[0]] * 2 else tuple(pair)
    parameters["missing"] = "median" if flags["missing"] == "median" else "raise"
    return {name: value for name, value in parameters.items() if value is not None}


def _choice(words: str) -> click.Choice:
    return click.Choice(words.split())
