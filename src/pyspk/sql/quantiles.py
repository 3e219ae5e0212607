"""Quantiles of columns of any length in bounded memory. They are exact until a column outgrows its room."""

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from pyspk.api.rdd import RDD
from pyspk.sql.physical.planner import unwrapping_errors

EXACT_VALUES = 1 << 21  # in all the columns together
ROOM_FOR_EACH_PART = 8  # at an error of one part in n, a level holds at least this many times n
MERGED_IN_DRIVER = 8


class Sketch:
    """A value on level h stands for 2**h of them. A full level is sorted, and every second value moves up."""

    def __init__(self, room: float) -> None:
        self._room = room
        self._levels: list[list[Any]] = []
        self._sizes: list[int] = []
        self._halvings: list[int] = []
        self._least, self._most = math.inf, -math.inf

    def add(self, numbers: Any) -> None:
        if len(numbers := numbers[~np.isnan(numbers)]):
            self._least, self._most = min(self._least, float(numbers.min())), max(self._most, float(numbers.max()))
            self._put(0, numbers)

    def merge(self, other: "Sketch") -> None:
        self._least, self._most = min(self._least, other._least), max(self._most, other._most)
        for height, level in enumerate(other._levels):
            self._put(height, np.concatenate(level))

    def _put(self, height: int, numbers: Any) -> None:
        if height == len(self._levels):
            self._levels.append([])
            self._sizes.append(0)
            self._halvings.append(0)
        self._levels[height].append(numbers)
        self._sizes[height] += len(numbers)
        if self._sizes[height] > self._room:
            ordered = np.sort(np.concatenate(self._levels[height]))
            odd = len(ordered) % 2
            self._levels[height], self._sizes[height] = [ordered[:odd].copy()], odd
            self._halvings[height] += 1  # taking each half in turn, the errors cancel
            self._put(height + 1, ordered[odd + self._halvings[height] % 2 :: 2].copy())

    def at(self, shares: Sequence[float], error: float) -> list[float]:
        """Nothing if it has no numbers. As in Spark, a share within the error of 0 or 1 gives an extreme."""
        if not self._levels:
            return []
        numbers = np.concatenate([part for level in self._levels for part in level])
        order = np.argsort(numbers)
        ranks = np.repeat(1 << np.arange(len(self._sizes)), self._sizes)[order].cumsum()
        found = numbers[order[np.searchsorted(ranks, np.ceil(np.multiply(shares, ranks[-1])))]].tolist()
        return [self._least if s <= error else self._most if s >= 1 - error else x for s, x in zip(shares, found)]


def _sketched(
    columns_of: Callable[[Any], Iterable[Any]], width: int, room: float, batches: Iterable[Any]
) -> list[list[Sketch]]:
    sketches = [Sketch(room) for _ in range(width)]
    for batch in batches:
        for sketch, numbers in zip(sketches, columns_of(batch)):
            sketch.add(numbers)
    return [sketches]


def _merged(parts: Iterable[list[Sketch]]) -> list[list[Sketch]]:
    parts = iter(parts)
    if (first := next(parts, None)) is None:
        return []
    for part in parts:
        for sketch, other in zip(first, part):
            sketch.merge(other)
    return [first]


def number_columns(batch: Any) -> list[Any]:
    """Of a batch of doubles, with NaN for null."""
    return [column.to_numpy(zero_copy_only=False) for column in batch.columns]


def quantiles(
    batches: RDD[Any], columns_of: Callable[[Any], Iterable[Any]], width: int, shares: Sequence[float], error: float
) -> list[list[float]]:
    """For each of the `width` arrays that `columns_of` finds in a batch. NaNs do not count."""
    room = max(EXACT_VALUES / max(width, 1), ROOM_FOR_EACH_PART / error) if error else math.inf
    sketches = batches.mapPartitions(functools.partial(_sketched, columns_of, width, room))
    if sketches.getNumPartitions() > MERGED_IN_DRIVER:
        sketches = sketches.repartition(MERGED_IN_DRIVER).mapPartitions(_merged)
    with unwrapping_errors():
        merged = _merged(sketches.collect())
    return [sketch.at(shares, error) for sketch in merged[0]] if merged else [[] for _ in range(width)]
