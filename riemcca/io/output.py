"""Write results without harming what is already there."""

import csv
import json
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

import pandas as pd

from .messages import reading

FORMULA_STARTS = ("=", "+", "-", "@")
ROWS = 50_000  # Written at a time: as Python objects, a whole brain's loadings would take gigabytes.


def write_csv(path: str | PathLike[str], table: pd.DataFrame) -> None:
    """Write a table without its index. Text is quoted, and gets an apostrophe if it looks like a formula."""

    def as_text(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(FORMULA_STARTS) else cell

    with Path(path).open("w", encoding="utf-8", newline="") as file:
        for start in range(0, len(table) or 1, ROWS):
            safe = table.iloc[start : start + ROWS].astype(object).map(as_text).rename(columns=as_text)
            safe.to_csv(
                file, header=not start, index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n"
            )


@contextmanager
def replace_results(
    folder: str | PathLike[str], command: str = "fit", expected: Sequence[str] = ()
) -> Iterator[Path]:
    """Yield an empty folder whose files, if the block ends well, replace the command's earlier results.

    A hidden list in ``folder`` records which files are results. No other file is deleted or overwritten.
    One that is in the way of the ``expected`` names is refused at once, before the block does its work.
    """
    folder, record = Path(folder), f".riemcca-{command}.json"
    _earlier(folder, record, expected)
    existed = folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        work = Path(tempfile.mkdtemp(prefix=".riemcca-", dir=folder))  # The same disk, so moves are atomic.
    except OSError as error:
        raise ValueError(
            f"Results can't be written to {folder} ({error.strerror}). Choose another folder."
        ) from error
    new, old = work / "new", work / "old"
    try:
        new.mkdir()
        yield new
        _swap(folder, new, old, record)
        shutil.rmtree(old, ignore_errors=True)
    finally:
        # If even the way back failed, the only copy of the earlier results is here.
        if not _files(old):
            shutil.rmtree(work, ignore_errors=True)
        if not existed and not any(folder.iterdir()):
            folder.rmdir()


def _files(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def _earlier(folder: Path, record: str, fresh: Sequence[str]) -> list[str]:
    """List the earlier results, and refuse any other file that has a fresh one's name."""
    earlier = []
    if (folder / record).exists():
        with reading(folder / record, "a list of results"):
            listed = set(json.loads((folder / record).read_text(encoding="utf-8")))
        inside = (name for name in listed if (folder / name).resolve().is_relative_to(folder.resolve()))
        earlier = [name for name in sorted(inside) if (folder / name).is_file()] + [record]
    for name in fresh:
        if (folder / name).exists() and name not in earlier:
            raise ValueError(
                f"{folder / name} is not an earlier result of this command, so it was not overwritten. "
                "Move it, or choose another folder."
            )
    return earlier


def _swap(folder: Path, new: Path, old: Path, record: str) -> None:
    fresh = _files(new)
    earlier = _earlier(folder, record, fresh)
    (new / record).write_text(json.dumps(fresh), encoding="utf-8")
    # Every old file leaves before a new one arrives, so that even a killed process never mixes two runs.
    moves = [(folder / name, old / name) for name in earlier]
    moves += [(new / name, folder / name) for name in (record, *fresh)]
    done = []
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            source.replace(target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            target.replace(source)
        raise
