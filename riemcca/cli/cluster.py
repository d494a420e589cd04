"""Running a command on a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..io.extras import require
from .terminal import say


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Within the block, data on disk is read by the workers of the scheduler at this address."""
    distributed = require("distributed", "--scheduler")
    try:
        client = distributed.Client(address)
    except (OSError, ValueError) as error:
        raise OSError(
            f"No Dask scheduler answers at {address} ({error}). Give --scheduler the address that "
            "'dask scheduler' printed, such as tcp://HOST:8786."
        ) from error
    with client:
        if not client.nthreads():
            say(f"Waiting for a worker to join {address}.")
            client.wait_for_workers(1)
        say(f"Running on {len(client.nthreads())} worker(s) of {address}.")
        try:
            yield
        except distributed.KilledWorker as error:
            raise OSError(
                f"Workers of {address} died on the same chunk again and again, most likely for want of "
                "memory. See their logs, and give each more memory or fewer threads."
            ) from error
