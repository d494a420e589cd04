"""BVH motion capture."""

import re
from pathlib import Path
from shutil import copyfile
from tempfile import TemporaryDirectory

import numpy as np

from .extras import require
from .messages import listing, reading
from .options import Options
from .samples import Samples

FROZEN = 1e-5  # Radians. Joints that were never animated jitter by 1e-6 degrees.
JUMP = 3  # An opening step this many times the 90th percentile is an added pose, not motion.
OPENING_FRAMES = 10


def read_motion(path: Path, options: Options) -> Samples:
    """Return (frames, joints, 3, 3) rotations, each relative to its parent, without the frozen joints."""
    pybvh = require("pybvh", path)
    with reading(path, "BVH motion"), TemporaryDirectory() as folder:
        # pybvh refuses ".BVH". Naming any axis as up skips a guess that can warn.
        named = path if path.suffix == ".bvh" else copyfile(path, Path(folder, f"{path.stem}.bvh"))
        motion = pybvh.read_bvh_file(named, world_up="+y")
        root, rotations = motion.to_rotmat()
    frames = _frames(options.frames, len(root), path)
    root, rotations = root[frames], rotations[frames]
    finite = np.isfinite(root).all(axis=1) & np.isfinite(rotations).all(axis=(1, 2, 3))
    if not finite.all():
        raise ValueError(
            f"{path}, frame {frames[finite.argmin()]}: a value is NaN. Correct it, or set `frames`."
        )

    names = list(motion.joint_names)
    notes = [f"Read frames {frames[0]} to {frames[-1]} of {path}, at {1 / motion.frame_time:.4g} Hz."]
    if options.joints is None:
        moving = np.ptp(rotations, axis=0).max(axis=(1, 2)) > FROZEN
        if not moving.any():
            raise ValueError(f"No joint of {path} moves in the frames that were read. Choose other frames.")
        if frozen := [name for name, moves in zip(names, moving, strict=True) if not moves]:
            notes.append(f"Dropped {len(frozen)} joints that never move: {', '.join(frozen)}.")
        kept = np.flatnonzero(moving).tolist()
    else:
        kept = [_find(names, joint, path) for joint in options.joints]
    if frames[0] == 0 and _opens_with_a_jump(rotations):
        notes.append(f"{path} opens with a jump, as from an added T-pose. Skip it with the option `frames`.")
    rotations = rotations[:, kept]

    joints = [names[index] for index in kept]
    return Samples(
        [("rotation", rotations), ("euclidean", root)] if options.root_position else rotations,
        None if options.root_position else "rotation",
        "motion",
        str(path),
        times=frames * motion.frame_time,
        names=(*joints, *(f"{names[0]} {axis}" for axis in "xyz" if options.root_position)),
        notes=tuple(notes),
        recipe={"kind": "motion", "joints": joints, "root_position": options.root_position},
    )


def _opens_with_a_jump(rotations: np.ndarray) -> bool:
    steps = np.linalg.norm(np.diff(rotations.reshape(len(rotations), -1), axis=0), axis=1)
    return bool(steps.size and steps[:OPENING_FRAMES].max() > JUMP * np.percentile(steps, 90))


def _frames(choice: str | None, count: int, path: Path) -> np.ndarray:
    match = re.fullmatch(r"(-?\d+)?:(-?\d+)?(?::([1-9]\d*)?)?", str(choice or ":").strip())
    frames = (
        np.arange(count)[slice(*(part and int(part) for part in match.groups()))] if match else np.empty(0)
    )
    if not frames.size:
        raise ValueError(
            f"{choice!r} chooses none of the {count} frames of {path}. "
            "Write the option `frames` as start:stop:step, such as 6: or 100:500:2."
        )
    return frames


def _find(names: list[str], joint: str, path: Path) -> int:
    for index, name in enumerate(names):
        if name.casefold() == joint.casefold():
            return index
    raise ValueError(f"{path} has no joint {joint!r}. Choose from: {listing(names, 80)}.")
