"""What every resampling run shares: its seed, its threads and its progress bar."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from tqdm.auto import tqdm

from .. import parameters
from ..estimator import RiemannianCCA
from ..threads import cores, spread

T = TypeVar("T")


def seed_of(model: RiemannianCCA, random_state: Any, default: int | None = None) -> int:
    """From the argument, or else from the model."""
    state = next((s for s in (random_state, model.random_state) if s is not None), default)
    if isinstance(state, np.random.RandomState):
        return int(state.randint(2**31))
    return int(parameters.generator(state).integers(2**31))


@contextmanager
def running(model: RiemannianCCA, n_jobs: int | None) -> Iterator[None]:
    """Share the cores as the argument says, or else as the model does."""
    if not isinstance(model, RiemannianCCA):
        raise ValueError(f"model must be a RiemannianCCA, fitted or not, but it is a {type(model).__name__}.")
    with cores(parameters.jobs(model.n_jobs if n_jobs is None else n_jobs)):
        yield


@dataclass(frozen=True)
class Progress:
    advance: Callable[[int], object]

    def map(self, function: Callable[[range], T], batches: Sequence[range], work: float) -> list[T]:
        """Call ``function`` on each batch of repeats. Threads help only if one takes enough ``work``."""

        def counted(batch: range) -> T:
            result = function(batch)
            self.advance(len(batch))
            return result

        return spread(counted, batches, work=work)


@contextmanager
def progress(model: RiemannianCCA, verbose: bool | None, total: int, title: str) -> Iterator[Progress]:
    if model.verbose if verbose is None else verbose:
        with tqdm(total=total, desc=title, unit=" fits") as bar:
            yield Progress(bar.update)
    else:
        yield Progress(lambda _: None)


def batched(repeats: range, size: int) -> list[range]:
    return [repeats[start : start + size] for start in range(0, len(repeats), size)]
