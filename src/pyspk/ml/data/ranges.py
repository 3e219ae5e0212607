"""Sorts arrays that are too long for the driver into ranges, one for each partition."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from pyspk.ml.data.blocks import BlockRDD

T = TypeVar("T")
Arrays = Sequence[Any]  # of one length, and sorted by the first

RANGE_ROWS = 1 << 19
SAMPLES_IN_RANGE = 64


def firsts_of_runs(ordered: Any) -> Any:
    return np.flatnonzero(np.r_[True, ordered[1:] != ordered[:-1]])


def _sample(step: int, block: Arrays) -> Any:
    return block[0][min(step, len(block[0])) // 2 :: step].copy()


def _cut(bounds: Any, block: Arrays) -> Iterator[tuple[int, Arrays]]:
    edges = np.r_[0, np.searchsorted(block[0], bounds), len(block[0])]
    for index in np.flatnonzero(np.diff(edges)).tolist():
        yield index, [array[edges[index] : edges[index + 1]] for array in block]


def _gathered(pairs: Iterable[tuple[int, Arrays]]) -> list[list[Arrays]]:
    pieces = [piece for _, piece in pairs]
    return [pieces] if pieces else []


def by_first(blocks: BlockRDD[Any], rows: int) -> BlockRDD[list[Arrays]]:
    """Each partition has the pieces of one range, unless that is empty. Equal keys are in one range."""
    step = max(1, RANGE_ROWS // SAMPLES_IN_RANGE)
    sample = np.sort(np.concatenate(blocks.collect(functools.partial(_sample, step))))
    count = -(-rows // RANGE_ROWS)
    bounds = np.unique(sample[np.arange(1, count) * len(sample) // count])
    pieces = blocks.rdd.flatMap(functools.partial(_cut, bounds)).partitionBy(len(bounds) + 1, int)
    return BlockRDD(pieces.mapPartitions(_gathered))


def _total(size: Callable[[T], int], blocks: Iterable[T]) -> list[int]:
    return [sum(map(size, blocks))]


def counts_before(blocks: BlockRDD[T], size: Callable[[T], int]) -> list[int]:
    """For each partition, and then the count in all."""
    return [0, *itertools.accumulate(blocks.each_partition(functools.partial(_total, size)))]
