"""A view cut into chunks of factors, each with all the samples."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..geometry.base import Array, Need
from ..geometry.block import Block
from ..geometry.reader import Reader
from ..geometry.view import Evaluation, Moments, View
from .lazy import LazyView
from .tasks import Piece, results


class Summary(NamedTuple):
    """All that a first read yields. ``grams`` holds the Gram matrix, and for a table its standardised one."""

    moments: Moments
    grams: Array


def summarise(block: Block, table: bool) -> Summary:
    view = View([block])
    return Summary(
        view.moments, np.array([v.gram() for v in (view, *([view.standardised()] if table else []))])
    )


class Total:
    """Adds summaries as they come."""

    def __init__(self) -> None:
        self.moments: list[Moments] = []
        self.grams: Any = 0

    def add(self, summary: Summary) -> None:
        self.moments.append(summary.moments)
        self.grams += summary.grams

    def summary(self) -> Summary:
        return Summary(Moments.joined(self.moments), self.grams)


@dataclass(frozen=True)
class Chunk:
    """Stands in for a `Block`."""

    piece: Piece
    shape: tuple[int, int, int]
    flat: bool

    def then(self, function: Any, *arguments: Any) -> Chunk:
        return replace(self, piece=self.piece.then(function, *arguments))


def _scalars(block: Block, w: Array, times: Array, need: Need) -> tuple[Array, Array]:
    return block.primitive(w, times, need)[:2]


def _jacobian(block: Block, w: Array, times: Array) -> Block:
    return block.primitive(w, times, Need.JACOBIAN)[2]


class FactorChunks(LazyView):
    def __init__(self, blocks: list[Chunk], lost: int = 1, summary: Summary | None = None) -> None:
        super().__init__(blocks, lost)
        if summary is not None:
            self._summary = summary

    @property
    def wide(self) -> bool:
        """The covariance would pair every chunk with every other."""
        return True

    def _chunks(self, function: Any, *arguments: Any) -> list[Chunk]:
        return [chunk.then(function, *values) for chunk, values in self._calls(arguments)]

    def _map(self, name: str, *arguments: Any) -> list[Any]:
        return list(results([chunk.piece for chunk in self._chunks(getattr(Block, name), *arguments)]))

    def _sum(self, name: str, *arguments: Any) -> Array:
        pieces = [chunk.piece for chunk in self._chunks(getattr(Block, name), *arguments)]
        return sum(results(pieces), np.zeros(()))

    def _derive(self, name: str, *arguments: Any, lost: int | None = None) -> FactorChunks:
        return FactorChunks(
            self._chunks(getattr(Block, name), *arguments), self.lost if lost is None else lost
        )

    @cached_property
    def _summary(self) -> Summary:
        total = Total()
        for summary in results([c.piece for c in self._chunks(summarise, False)], self.n_samples**2):
            total.add(summary)
        return total.summary()

    @property
    def moments(self) -> Moments:  # type: ignore[override]
        return self._summary.moments

    def gram(self, other: View | None = None) -> Array:
        if other is None:
            return self._summary.grams[0].copy()
        pieces = [
            Piece((a.piece.task(), b.piece.task()), (_cross_gram,))
            for a, b in zip(self.blocks, other.blocks, strict=True)
        ]
        return sum(results(pieces, self.n_samples**2), np.zeros(()))

    def squared_norms(self) -> Array:
        return self._summary.grams[0].diagonal().copy()

    def _read_tdot(self, scores: Array) -> Array:
        return View.tdot(self, scores)

    def evaluate(self, w: Array, times: Array, need: Need = Need.JACOBIAN) -> Evaluation:
        found = results(
            [chunk.piece for chunk in self._chunks(_scalars, self._cut(w), times, min(need, Need.PULL))]
        )
        scalars, pulls = zip(*found, strict=True)
        psi, slope, curvature = sum(scalars)  # type: ignore[misc]
        jacobian = FactorChunks(self._chunks(_jacobian, self._cut(w), times))
        return Evaluation(times, psi, slope, curvature, np.concatenate(pulls), jacobian)

    def rows(self, index: Array) -> View:
        chunks = self._chunks(Block.rows, index)
        return FactorChunks([replace(c, shape=(*c.shape[:2], len(index))) for c in chunks], self.lost)

    def factors(self, kept: Array) -> View:
        """In memory, if little is left."""
        masks = self._cut(kept, True)
        pairs = zip(self._chunks(Block.factors, masks), masks, strict=True)
        view = FactorChunks(
            [replace(c, shape=(int(m.sum()), *c.shape[1:])) for c, m in pairs if m.any()], self.lost
        )
        return (
            view if view.size > 20_000_000 else View(list(results([c.piece for c in view.blocks])), self.lost)
        )

    def standardised(self) -> View:
        return _Standardised(self) if len(self._summary.grams) > 1 else super().standardised()


def _cross_gram(blocks: tuple[Block, Block]) -> Array:
    return blocks[0].gram(blocks[1])


class _Standardised(FactorChunks):
    """Shares the reads of the table that it came from."""

    def __init__(self, table: FactorChunks) -> None:
        summary = Summary(
            table.moments.rescaled(table.standardising, table.factor_dims), table._summary.grams[1:]
        )
        super().__init__(
            table._chunks(Block.rescaled, table._cut(table.standardising, True)), table.lost, summary
        )
        self.table = table

    def expect(self, scores: Array) -> None:
        self.table.expect(scores)

    def tdot(self, scores: Array) -> Array:
        return (self.table.tdot(scores).T * self.table.standardising.repeat(self.factor_dims)).T


def _shaped(raw: Array, reader: Reader) -> Array:
    return np.asarray(raw).reshape(len(raw), len(reader.weights), *reader.point.spelt)


def _fit(
    raw: Array, reader: Reader, like: Reader | None, design: Array | None, table: bool
) -> tuple[Any, ...]:
    reader, block = reader.fit(_shaped(raw, reader), False, like)
    residuals, slopes = View([block]).without(design)
    return reader, slopes, summarise(residuals.blocks[0], table)


def _block(raw: Array, reader: Reader, exact: bool) -> Block:
    return reader.block(_shaped(raw, reader), exact)


def _cuts(array: Any, reader: Reader, first: int) -> list[tuple[Piece, slice]]:
    """Of one part's ``(N, ...)`` array, which is chunked along its second axis alone."""
    ends = np.cumsum((0, *array.chunks[1])) * len(reader.weights) // array.shape[1]
    sources = zip(array.to_delayed().ravel(), ends, ends[1:], strict=False)
    return [(Piece(source, (), (0, first + a)), slice(a, b)) for source, a, b in sources if b > a]


def _all_cuts(arrays: list[Any], readers: list[Reader]) -> list[list[tuple[Piece, slice]]]:
    return list(map(_cuts, arrays, readers, np.cumsum([0, *(len(reader.weights) for reader in readers)])))


def view(arrays: list[Any], readers: list[Reader], exact: bool) -> FactorChunks:
    return FactorChunks(
        [
            Chunk(
                piece.then(_block, reader.some(s), exact),
                (s.stop - s.start, reader.dim, len(arrays[0])),
                reader.geometry.flat,
            )
            for reader, cuts in zip(readers, _all_cuts(arrays, readers), strict=True)
            for piece, s in cuts
        ]
    )


def fit(
    arrays: list[Any], readers: list[Reader], exact: bool, likes: list[Any], design: Array | None, table: bool
) -> tuple[list[Reader], View, Array | None]:
    """In one read: the means, the confounds' slopes, and the summary of the residuals."""
    total, fitted, slopes = Total(), [], []
    for reader, like, cuts in zip(readers, likes, _all_cuts(arrays, readers), strict=True):
        pieces = [piece.then(_fit, reader.some(s), like and like.some(s), design, table) for piece, s in cuts]
        found = []
        for some, slope, summary in results(pieces, 2 * len(arrays[0]) ** 2):
            found.append(some)
            slopes.append(slope)
            total.add(summary)
        fitted.append(Reader.joined(found))
    whole: View = view(arrays, fitted, exact)
    if design is not None:
        whole = whole.minus(stacked := np.concatenate(slopes), design)
    return (
        fitted,
        FactorChunks(whole.blocks, whole.lost, total.summary()),
        None if design is None else stacked,
    )
