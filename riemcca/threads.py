"""Sharing the cores between our kernels, BLAS and joblib.

Work is cut into pieces by its size alone and BLAS stays on one thread, so ``n_jobs`` never changes a result.
"""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

import joblib
import scipy.linalg  # noqa: F401  Loads SciPy's own BLAS before the controller looks for it.
from threadpoolctl import ThreadpoolController

T = TypeVar("T")

# Starting a thread costs about as much as this many multiplications.
WORTH_A_THREAD = 4e6
LONG = 1e9

_workers: ContextVar[int | None] = ContextVar("workers", default=None)
_abandoned: ContextVar[tuple[threading.Event, ...]] = ContextVar("abandoned", default=())
# Whether reads of data on disk draw a progress bar.
showing_progress: ContextVar[bool] = ContextVar("showing_progress", default=False)


class _SerialBlas:
    """Holds BLAS to one thread for as long as any fit runs, in any thread."""

    def __init__(self) -> None:
        self.lock, self.users = threading.Lock(), 0

    def __enter__(self) -> None:
        with self.lock:
            if not self.users:
                self.limit = _blas().limit(limits=1)
            self.users += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.users -= 1
            if not self.users:
                self.limit.restore_original_limits()


_serial_blas = _SerialBlas()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: setattr(_serial_blas, "lock", threading.Lock()))


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


@cache
def _cores() -> int:
    return joblib.cpu_count()


def workers() -> int:
    """The threads that the caller may use. Inside a joblib process, that is the share that joblib gave it."""
    return _workers.get() or min(_cores(), int(os.environ.get("NUMBA_NUM_THREADS", _cores())))


@contextmanager
def cores(n_jobs: int | None, verbose: bool = False) -> Iterator[None]:
    """Run a block on ``n_jobs`` threads: None for all that are free, and negative as in joblib."""
    count = workers() if n_jobs is None else n_jobs if n_jobs > 0 else max(1, _cores() + 1 + n_jobs)
    token, shown = _workers.set(count), showing_progress.set(verbose or showing_progress.get())
    try:
        with _serial_blas:
            yield
    finally:
        _workers.reset(token)
        showing_progress.reset(shown)


def spread(function: Callable[..., T], *arguments: Iterable[Any], work: float = float("inf")) -> list[T]:
    """`map` on threads, if ``work`` multiplications justify them. The calls share the caller's cores."""
    calls = list(zip(*arguments, strict=True))
    count = min(workers(), len(calls))
    # A long call into LAPACK gets a thread even alone, which leaves the main one free to hear Ctrl-C.
    alone = count < 2 and not (work > LONG and threading.current_thread() is threading.main_thread())
    if work < WORTH_A_THREAD or alone:
        return [_unless_abandoned(function, call) for call in calls]
    jobs: list[Future[T]] = [Future() for _ in calls]
    share, abandoned, queue = (
        workers() // max(count, 1),
        threading.Event(),
        iter(list(zip(jobs, calls, strict=True))),
    )

    def serve() -> None:
        _workers.set(share)
        _abandoned.set((*_abandoned.get(), abandoned))
        for job, call in queue:
            try:
                job.set_result(_unless_abandoned(function, call))
            except BaseException as error:
                job.set_exception(error)

    # Unlike an executor's, these threads don't hold up the interpreter's exit.
    threads = [threading.Thread(target=copy_context().run, args=(serve,), daemon=True) for _ in range(count)]
    try:
        for thread in threads:
            thread.start()
        results = [job.result() for job in jobs]
        for thread in threads:
            thread.join()
        return results
    finally:
        # After Ctrl-C or an error nobody waits, and threads that still run stop at their next piece of work.
        abandoned.set()


def check_abandoned() -> None:
    if any(event.is_set() for event in _abandoned.get()):
        raise CancelledError


def _unless_abandoned(function: Callable[..., T], call: tuple[Any, ...]) -> T:
    check_abandoned()
    return function(*call)


def both(function: Callable[..., T], sizes: tuple[float, float], *arguments: Iterable[Any]) -> list[T]:
    """Call ``function`` for two views: side by side if they are alike in size, or else each on all cores."""
    return spread(function, *arguments, work=40 * min(sizes) if max(sizes) < 2 * min(sizes) else 0)


def pieces(size: int, work: float, multiple: int = 1, most: int = 32) -> list[slice]:
    """Cut ``range(size)`` into slices that are each worth a thread."""
    count = max(1, min(most, int(work / WORTH_A_THREAD)))
    step = max(1, -(-size // (count * multiple))) * multiple
    return [slice(start, min(size, start + step)) for start in range(0, size, step)]
