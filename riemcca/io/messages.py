"""Wording that the readers share."""

import errno
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


def listing(items: Iterable[object], limit: int = 12) -> str:
    """Join the first few items, and count the rest."""
    words = [str(item) for item in items]
    rest = f" and {len(words) - limit} more" if len(words) > limit else ""
    return ", ".join(words[:limit]) + rest


def gigabytes(size: float) -> str:
    return f"{size / 1e9:,.0f} GB" if size >= 1e11 else f"{size / 1e9:.3g} GB"


def is_full(error: OSError) -> bool:
    """Say whether a write failed for want of space."""
    return error.errno in (errno.ENOSPC, errno.EDQUOT)


@contextmanager
def reading(path: Path, form: str) -> Iterator[None]:
    """Turn whatever a library raises on a missing or damaged file into an error that names the file."""
    if not path.is_file():
        raise FileNotFoundError(f"There is no file {path}. Check the path.")
    try:
        yield
    except (ImportError, MemoryError):
        raise
    except Exception as error:  # Each parser has its own: EOFError, zlib.error, BadZipFile, IndexError...
        reason = str(error).partition("\n")[0]
        raise ValueError(
            f"{path} cannot be read as {form} ({reason}). If it is cut off or damaged, copy or save it again."
        ) from error
