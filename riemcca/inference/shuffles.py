"""The rearrangements of the samples that a null hypothesis allows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import gammaln

from .. import parameters
from .samples import Array, codes

# With fewer rearrangements than this, the unmoved one included, no p-value can reach 0.05.
FEWEST = 20


@dataclass(frozen=True)
class Random:
    """Groups of one kind swap places, and a group's samples of one block are shuffled."""

    count: int
    seed: int
    groups: Array
    blocks: Array
    kinds: Array  # Of each sample's group: alike if they have as many samples in each block.

    @classmethod
    def of(cls, count: int, seed: int, groups: Any, blocks: Any, n: int) -> Random:
        group = np.arange(n) if groups is None else codes(groups, "groups", n)
        block = np.zeros(n, int) if blocks is None else codes(blocks, "blocks", n)
        kinds = block
        if groups is not None:
            members = np.split(block[np.lexsort((block, group))], np.cumsum(np.bincount(group))[:-1])
            kinds = pd.factorize(np.array([str(some.tolist()) for some in members]))[0]
        cells = np.unique(group * n + block, return_counts=True)[1]
        distinct = round(np.exp(min(gammaln(np.append(np.bincount(kinds), cells) + 1).sum(), 40)))
        if distinct < max(FEWEST, count + 1):
            remedy = (
                f"Use n_permutations={distinct - 1} or fewer."
                if distinct >= FEWEST
                else "No p-value could reach 0.05: use more samples, or larger blocks."
            )
            raise ValueError(
                f"The design allows too few permutations: {n} samples in these groups and blocks can be put "
                f"in only {distinct} order(s). {remedy}"
            )
        return cls(count, seed, group, block, kinds[group])

    @property
    def free(self) -> bool:
        """Whether any order may come."""
        return bool(self.groups[-1] == len(self.groups) - 1 and not self.blocks.any())

    def orders(self, repeats: range) -> Array:
        rng, n = np.random.default_rng([self.seed, repeats.start]), len(self.groups)
        orders = np.tile(np.arange(n), (len(repeats), 1))
        shuffled = rng.permuted(orders, axis=1)
        if self.free:
            return shuffled
        places = rng.permuted(orders, axis=1)[:, self.groups]
        keys = np.broadcast_arrays(shuffled, self.blocks, places, self.kinds)
        orders[:, np.lexsort((self.blocks, self.groups, self.kinds))] = np.lexsort(keys)
        return orders


@dataclass(frozen=True)
class Given:
    """The user's own permutations, one a row."""

    table: Array

    @classmethod
    def of(cls, permutations: Any, n: int) -> Given:
        table = np.asarray(permutations)
        if table.ndim != 2 or n not in table.shape or not table.size or table.dtype.kind not in "iuf":
            raise ValueError(
                f"permutations must be an array of sample numbers with shape (n_permutations, {n}), but its "
                f"shape is {table.shape} and its type is {table.dtype}."
            )
        table = table - 1 if table.min() == 1 else table  # PALM counts from 1, in columns.
        if table.shape[1] != n or (len(table) == n and _invalid(table).any() and not _invalid(table.T).any()):
            table = table.T
        if (invalid := _invalid(table)).any():
            raise ValueError(
                f"permutations[{invalid.argmax()}] does not hold each of the {n} samples once. Give sample "
                "numbers, without repeats or flipped signs."
            )
        table = table[1:] if (table[0] == np.arange(n)).all() else table
        if (distinct := len(np.unique(np.vstack([np.arange(n), table]), axis=0))) < FEWEST:
            raise ValueError(
                f"There are too few permutations: with {distinct} distinct order(s), the unpermuted one "
                f"included, no p-value could reach 0.05. Give at least {FEWEST}."
            )
        return cls(table.astype(np.intp))

    @property
    def count(self) -> int:
        return len(self.table)

    def orders(self, repeats: range) -> Array:
        return self.table[repeats.start : repeats.stop]


def _invalid(table: Array) -> Array:
    return (np.sort(table, axis=1) != np.arange(table.shape[1])).any(axis=1)


@dataclass(frozen=True)
class Shifts:
    """Y slides by up to ``reach`` samples along X's middle, without wrapping (Yuan and Shou's test).

    Each recording has its own middle. ``rows`` lists one recording after another, and ``inner`` indexes it.
    """

    reach: int
    rows: Array
    inner: Array

    @classmethod
    def of(cls, max_shift: Any, n: int, groups: Any = None) -> Shifts:
        if (reach := parameters.count("max_shift", max_shift)) < FEWEST - 1:
            raise ValueError(
                f"max_shift={reach} allows too few shifts: no p-value could be below 1/{reach + 1}. Use "
                f"{FEWEST - 1} or more, and more than the number of samples over which the series is "
                "correlated."
            )
        recordings = np.zeros(n, int) if groups is None else codes(groups, "groups", n)
        rows = np.argsort(recordings, kind="stable")
        inner = reach + np.flatnonzero(recordings[rows[: -2 * reach]] == recordings[rows[2 * reach :]])
        if len(inner) < 3:
            raise ValueError(
                f"max_shift={reach} cuts {reach} samples from each end of a recording, which leaves too few "
                f"of the {n}. Lower it."
            )
        return cls(reach, rows, inner)

    @property
    def count(self) -> int:
        return 2 * self.reach

    @property
    def middle(self) -> Array:
        return self.rows[self.inner]

    def orders(self, repeats: range) -> Array:
        shifts = np.array(repeats) - self.reach
        return self.rows[self.inner + (shifts + (shifts >= 0))[:, None]]


Scheme = Random | Given | Shifts


def scheme_of(
    n: int, count: Any, seed: int, groups: Any, blocks: Any, permutations: Any, max_shift: Any
) -> Scheme:
    shuffled = blocks is not None or (groups is not None and max_shift is None)
    given = [shuffled, permutations is not None, max_shift is not None]
    if sum(given) > 1:
        raise ValueError(
            "groups and blocks, permutations, and max_shift are three ways to rearrange the samples. Give "
            "one, or max_shift with the recordings as groups."
        )
    if max_shift is not None:
        return Shifts.of(max_shift, n, groups)
    if permutations is not None:
        return Given.of(permutations, n)
    return Random.of(parameters.count("n_permutations", count), seed, groups, blocks, n)
