"""Running a function on each chunk, on Dask's threads or on the active cluster."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import dask
from tqdm.auto import tqdm

from ..chunks import cluster_threads
from ..geometry.base import BadPoint
from ..threads import check_abandoned, cores, showing_progress, workers


@dataclass(frozen=True)
class Piece:
    """A chunk that has not been read, and what to make of it. ``corner`` is its first sample and factor."""

    source: Any
    steps: tuple[Callable[[Any], Any], ...]
    corner: tuple[int, int] = (0, 0)

    def then(self, function: Callable[..., Any], *arguments: Any) -> Piece:
        return Piece(self.source, (*self.steps, partial(_apply, function, arguments)), self.corner)

    def task(self) -> Any:
        return dask.delayed(partial(_run, self.steps, self.corner), name="riemcca", pure=False)(self.source)


def _apply(function: Callable[..., Any], arguments: tuple[Any, ...], value: Any) -> Any:
    return function(value, *arguments)


def _run(steps: Sequence[Callable[[Any], Any]], corner: tuple[int, int], value: Any) -> Any:
    try:
        with cores(1):
            for step in steps:
                value = step(value)
    except BadPoint as error:
        sample = error.sample + corner[0] * (error.sample >= 0)
        return BadPoint(sample, error.factor + corner[1], error.problem)
    return value


def results(pieces: Sequence[Piece], result_size: int = 0) -> Iterator[Any]:
    """In order, a batch at a time, so that large results (``result_size`` numbers) are added as they come."""
    slots = max(workers(), cluster_threads())
    batch = slots * max(1, min(16, 8_000_000 // (slots * result_size + 1)))
    with tqdm(
        total=len(pieces), desc="Reading", unit=" chunks", leave=False, disable=not showing_progress.get()
    ) as bar:
        for start in range(0, len(pieces), batch):
            check_abandoned()
            for result in dask.compute(
                *(p.task() for p in pieces[start : start + batch]), num_workers=workers()
            ):
                if isinstance(result, BadPoint):
                    raise result
                bar.update()
                yield result
