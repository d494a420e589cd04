"""Subject ids: what a glob's wildcards matched, and when two ids are the same."""

import glob
import re
from collections.abc import Sequence
from pathlib import Path

WILDCARDS = re.compile(r"(\*\*/|(?:[*?]|\[[^]]+\])+)")


def id_key(subject: str) -> str:
    """Return the form in which ids are compared: letter case and a BIDS prefix don't count."""
    return subject.casefold().removeprefix("sub-")


def check_unique(ids: Sequence[str], places: Sequence[object], source: object, remedy: str) -> None:
    """Refuse an id that occurs twice, naming both places."""
    seen: dict[str, object] = {}
    for subject, place in zip(ids, places, strict=True):
        if (key := id_key(subject)) in seen:
            raise ValueError(f"{source}: the id {subject!r} is repeated ({seen[key]} and {place}). {remedy}")
        seen[key] = place


def find_subjects(pattern: str) -> tuple[list[str], list[Path]]:
    """Return the ids and files of a glob. Several wildcards that match the same text give it once."""
    pattern = Path(pattern).as_posix()
    paths = sorted(Path(name) for name in glob.glob(pattern, recursive=True))
    if not paths:
        raise FileNotFoundError(f"No file matches {pattern}. Check the pattern and the working folder.")
    expression = "".join(_expression(piece) for piece in WILDCARDS.split(pattern))
    ids = []
    for path in paths:
        match = re.fullmatch(expression, path.as_posix(), re.IGNORECASE)
        pieces = {id_key(piece): piece for piece in (match.groups() if match else ()) if piece}
        ids.append("_".join(pieces.values()) or file_id(path))
    check_unique(ids, paths, pattern, "Use a pattern that matches one file a subject.")
    return ids, paths


def file_id(path: Path) -> str:
    """Return the id of a file that stands alone: its BIDS subject, or else its name."""
    match = re.match(r"sub-[^_.]+", path.name)
    return match[0] if match else Path(path.name.removesuffix(".gz")).stem


def _expression(piece: str) -> str:
    if piece == "**/":
        return "(?:.*/)?"
    if not WILDCARDS.fullmatch(piece):
        return re.escape(piece)
    return "(" + piece.replace("[!", "[^").replace("?", "[^/]").replace("*", "[^/]*") + ")"
