"""Samples of blocks' rows. For a seed and the same partitions they are the rows that Spark's Scala RDDs take."""

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from pyspk._native.java_random import JavaRandom, XorShift
from pyspk._native.ml.tree_draws import Bernoulli
from pyspk.ml.algorithms.distributions import Draws
from pyspk.ml.data import arrays
from pyspk.ml.data.blocks import Block, BlockRDD

MOST_FOR_GAPS = 0.4  # up to this fraction, a sample draws the gaps between the rows that it takes
LEAST_UNIFORM = 5e-11
RISK = 1e-4  # that a sample is too small, and has to be drawn again

Copies = Callable[[int], Any]  # how often each of the next so many rows is taken


def _once(fraction: float, seed: int) -> Copies:
    draws = Bernoulli(seed, fraction)

    def copies(rows: int) -> Any:
        draws.sample(taken := np.empty(rows, np.uint8))
        return taken

    return copies


def _counts_between_gaps(fraction: float, seed: int) -> Iterator[Iterable[int]]:
    draws, chance_of_none = XorShift(seed), math.exp(-fraction)
    while True:
        gap, first = draws.uniform(), draws.uniform()
        yield itertools.repeat(0, int(math.log(max(gap, LEAST_UNIFORM)) / -fraction))
        count, product = 1, chance_of_none + (1 - chance_of_none) * first
        while (product := product * draws.uniform()) > chance_of_none:
            count += 1
        yield [count]


def _replacing(fraction: float, seed: int) -> Copies:
    if fraction <= MOST_FOR_GAPS:
        return functools.partial(np.fromiter, itertools.chain.from_iterable(_counts_between_gaps(fraction, seed)), int)
    return functools.partial(np.fromiter, map(Draws(seed).poisson, itertools.repeat(fraction)), int)


def _sampled_blocks(
    way: Callable[[float, int], Copies], fraction: float, seed: int, partition: int, blocks: Iterable[Block]
) -> Iterator[Block]:
    copies = way(fraction, JavaRandom(seed).nth_long(partition))
    for block in blocks:
        counts = copies(len(block.weight))
        taken = np.flatnonzero(counts)
        if len(rows := np.repeat(taken, counts[taken])):
            label = None if block.label is None else block.label[rows]
            others = [other[rows] for other in block.others]
            yield Block(block.features[rows], label, block.weight[rows], others, block.place)


def sampled(blocks: BlockRDD[Block], fraction: float, seed: int, with_replacement: bool = False) -> BlockRDD[Block]:
    """It may have no rows."""
    if fraction >= 1 and not with_replacement:
        return blocks
    sample = functools.partial(_sampled_blocks, _replacing if with_replacement else _once, fraction, seed)
    return BlockRDD(blocks.rdd.mapPartitionsWithIndex(sample))


def _fraction(count: int, total: int, with_replacement: bool) -> float:
    """Enough to give `count` rows nearly always."""
    if with_replacement:
        deviations = next(deviations for below, deviations in ((6, 12), (16, 9), (math.inf, 6)) if count < below)
        return (count + deviations * math.sqrt(count)) / total
    share, margin = count / total, -math.log(RISK) / total
    return min(1, max(1e-10, share + margin + math.sqrt(margin * margin + 2 * margin * share)))


def _size(block: Block) -> int:
    return len(block.weight)


def _rows(block: Block) -> list[tuple[Any, float]]:
    return [(block.features[row : row + 1], weight) for row, weight in enumerate(block.weight)]


def take(blocks: BlockRDD[Block], count: int, seed: int, with_replacement: bool = False) -> tuple[Any, Any]:
    """So many dense points in a random order, or all if there are fewer to take, and their weights."""
    total, random = blocks.sum(_size), JavaRandom(seed)
    rows = list(itertools.chain(*blocks.collect(_rows))) if count >= total and not with_replacement else []
    while len(rows) < (count if with_replacement else min(count, total)):
        sample = sampled(blocks, _fraction(count, total, with_replacement), random.integer(), with_replacement)
        rows = list(itertools.chain(*sample.collect(_rows)))
    for last in range(len(rows) - 1, 0, -1):
        other = random.below(last + 1)
        rows[last], rows[other] = rows[other], rows[last]
    points, weights = zip(*rows[:count])
    return np.concatenate([arrays.densified(point) for point in points]), np.array(weights)
