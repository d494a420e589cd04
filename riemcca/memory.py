"""How much memory a job may count on."""

from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil


@cache
def limit() -> int:
    """The machine's memory in bytes, or less if a container or a resource limit says so."""
    limits = [psutil.virtual_memory().total]
    for path in ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    if hasattr(psutil, "RLIMIT_AS"):
        limits.append(psutil.Process().rlimit(psutil.RLIMIT_AS)[0])
    return min(size for size in limits if size > 0)


def require(size: float, job: str, remedy: str) -> None:
    if size > limit():
        raise MemoryError(
            f"{job} needs about {size / 1e9:.3g} GB, but there are {limit() / 1e9:.3g} GB. {remedy}"
        )
