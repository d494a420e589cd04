"""TUM, EuRoC and KITTI trajectories."""

import numpy as np

from .cells import Cells
from .numbers import is_text, to_numbers
from .options import Options
from .samples import Samples
from .spaces import is_orthogonal, quaternion_order, quaternion_part

NORM_TOLERANCE = 0.02  # Quaternions printed with two decimals are off by up to 0.01.
NANOSECONDS = 1e17  # Unix times exceed this in nanoseconds, and in no larger unit.
EUROC_WIDTH = 17


def is_trajectory(cells: Cells, options: Options) -> bool:
    """Say whether most of the first rows are poses."""
    start, width = _start(cells), cells.text.shape[1]
    if _names_a_quaternion(cells.text[0]):
        return width >= 7
    columns = list(range(12 if width == 12 else 8))
    head = slice(start, start + 20)
    if width < 8 or len(cells.text) == start or any(map(is_text, cells.text[head, columns].flat)):
        return False
    values = np.nan_to_num(to_numbers(cells, head, columns, options.decimal))
    unit = np.abs(np.linalg.norm(values[:, 4:8], axis=1) - 1) < NORM_TOLERANCE
    indicators = start and np.isin(values[:, 4:8], (0, 1)).all()
    return _is_kitti(values) or bool(unit.mean() > 0.5 and not indicators)


def read_trajectory(cells: Cells, options: Options) -> Samples:
    """Return (n, 4, 4) poses, or the part of them that ``options.part`` names."""
    from scipy.spatial.transform import Rotation  # Slow to import, and only this reader needs it.

    path, start, width = cells.path, _start(cells), cells.text.shape[1]
    rows = cells.rows[start:]
    if width < 8 or not rows.size or _is_out_of_order(cells.text[0]):
        raise ValueError(
            f"{path} is not laid out as a trajectory. Each row needs a time, x, y, z and a quaternion, in "
            "that order (TUM, EuRoC), or a 3 x 4 matrix (KITTI). For a plain table, name its columns."
        )
    values = to_numbers(cells, slice(start, None), list(range(12 if width == 12 else 8)), options.decimal)
    kitti = _is_kitti(np.nan_to_num(values))
    values = values if kitti else values[:, :8]
    _check(np.isfinite(values).all(axis=1), "a value is missing, or the file is cut off", cells, rows)
    poses = np.tile(np.eye(4), (len(values), 1, 1))
    if kitti:
        form, times = "KITTI", None
        poses[:, :3] = values.reshape(-1, 3, 4)
        proper = is_orthogonal(poses[:, :3, :3]) & (np.linalg.det(poses[:, :3, :3]) > 0)
        _check(proper, "the matrix is not a rotation", cells, rows)
        poses[:, :3, :3] = Rotation.from_matrix(poses[:, :3, :3]).as_matrix()
    else:
        nanoseconds = values[0, 0] > NANOSECONDS
        order = _order(cells, nanoseconds, options.quaternion)
        form, times = f"quaternions {order}", values[:, 0] / (1e9 if nanoseconds else 1)
        unit = np.abs(np.linalg.norm(values[:, 4:], axis=1) - 1) < NORM_TOLERANCE
        _check(unit, "the quaternion does not have unit length", cells, rows)
        poses[:, :3, :3] = Rotation.from_quat(values[:, 4:], scalar_first=order == "wxyz").as_matrix()
        poses[:, :3, 3] = values[:, 1:4]

    notes = [f"Read {len(poses)} poses ({form}) from {path}."]
    if times is not None:
        times, first = np.unique(times, return_index=True)
        if repeats := len(poses) - len(first):
            notes.append(f"Dropped {repeats} rows of {path} that repeat an earlier time.")
        poses = poses[first]
    parts = {"pose": poses, "rotation": poses[:, :3, :3], "position": poses[:, :3, 3]}
    space = "euclidean" if options.part == "position" else options.part
    recipe = {"kind": "trajectory", "part": options.part}
    data = np.ascontiguousarray(parts[options.part])
    names = ("x", "y", "z") if options.part == "position" else ()
    return Samples(
        data, space, "trajectory", str(path), None, times, names, notes=tuple(notes), recipe=recipe
    )


def _start(cells: Cells) -> int:
    return int(any(map(is_text, cells.text[0])))


def _names_a_quaternion(headings: np.ndarray) -> bool:
    return set(map(quaternion_part, headings)) >= set("wxyz")


def _is_out_of_order(headings: np.ndarray) -> bool:
    """Say whether the headings put the quaternion or the position where no format has them."""
    position = "".join(name.partition("[")[0].strip()[-1:] for name in headings[1:4]).casefold()
    return _names_a_quaternion(headings) and not (position == "xyz" and quaternion_order(headings[4:8]))


def _is_kitti(values: np.ndarray) -> bool:
    return values.shape[1] == 12 and is_orthogonal(values.reshape(-1, 3, 4)[..., :3]).mean() > 0.5


def _check(good: np.ndarray, problem: str, cells: Cells, rows: np.ndarray) -> None:
    if not good.all():
        raise ValueError(f"{cells.path}, row {rows[good.argmin()]}: {problem}. Correct or delete the row.")


def _order(cells: Cells, nanoseconds: bool, named: str | None) -> str:
    """Take the order from the column names, the user or the format: the numbers can't tell."""
    comments = [" ".join(row).replace(",", " ").split() for row in cells.comments]
    orders = (quaternion_order(headings[4:8]) for headings in [list(cells.text[0]), *comments[::-1]])
    stated = next(filter(None, orders), None)
    if stated and named and stated != named:
        raise ValueError(
            f"The header of {cells.path} says {stated}, not {named}. Check the option `quaternion`."
        )
    if order := stated or named:
        return order
    width = cells.text.shape[1]
    numbered = any("q1" in headings for headings in comments)  # q0 to q3, or q1 to q4: either order.
    if not _start(cells) and not numbered:
        if not nanoseconds and width == 8 and cells.separator.isspace():
            return "xyzw"
        if nanoseconds and width == EUROC_WIDTH:
            return "wxyz"
    raise ValueError(
        f"The order of the quaternions in {cells.path} can't be known: it is not laid out as TUM or EuRoC, "
        "and has no columns named qw, qx, qy, qz. Set the option `quaternion` to wxyz or xyzw."
    )
