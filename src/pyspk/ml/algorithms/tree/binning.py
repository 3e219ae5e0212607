"""Chooses each feature's bins from a sample, and turns blocks of examples into blocks of bins."""

import functools
import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from pyspk._native.java_random import JavaRandom, XorShift
from pyspk._native.ml import tree_bins
from pyspk._native.ml.tree_draws import Bernoulli, Poisson
from pyspk.errors import BadRowError, IllegalArgumentException
from pyspk.ml.algorithms.tree.routes import NONE, Cells, cells_of
from pyspk.ml.data import arrays
from pyspk.ml.data.blocks import Block, BlockRDD, Instances
from pyspk.ml.data.training import BLOCK_BYTES

CONTINUOUS, ORDERED, UNORDERED = range(3)
LEAST_SAMPLE = 10_000
LEAST_TASK_CELLS = 200_000
DENSE_BYTES_FOR_EACH_ENTRY = 16  # a large sparse block is kept sparse if its bins would take more


class Binning(NamedTuple):
    """A feature that cannot be split has no column. The first five arrays have an item for each column."""

    features: Any
    kinds: Any
    sizes: Any  # how many bins
    absent: Any  # the bin of zero
    starts: Any  # of its thresholds
    thresholds: Any
    categories: Mapping[int, int]  # how many each categorical feature has
    width: int  # how many features
    weight: float  # of all the examples
    partitions: int

    def columns(self) -> Any:
        """Each feature's column, or NONE."""
        found = np.full(self.width, NONE, np.int32)
        found[self.features] = np.arange(len(self.features))
        return found


class Binned(NamedTuple):
    cells: Cells
    label: Any
    weight: Any  # None if all are 1
    copies: Any  # how often each tree takes each row; one row of it may serve all the trees
    partition: int  # of the examples; it seeds the draws and orders the sums


class Bagging(NamedTuple):
    trees: int = 1
    rate: float = 1.0
    replaces: bool = False
    seed: int = 0

    def drawer(self, partition: int) -> Bernoulli | Poisson | None:
        if not self.replaces and self.rate == 1:
            return None
        return (Poisson if self.replaces else Bernoulli)(self.seed + partition + 1, self.rate)

    def copies(self, drawer: Bernoulli | Poisson | None, rows: int) -> Any:
        found = np.ones((self.trees if drawer else 1, rows), np.uint8)
        if drawer:
            drawer.fill(found)
        return found


def choose(examples: Instances, categories: Mapping[int, int], most_bins: int, classes: int, seed: int) -> Binning:
    facts = examples.summary
    fraction, most_bins = min(1.0, max(most_bins**2, LEAST_SAMPLE) / facts.rows), min(most_bins, facts.rows)
    _check_room(categories, most_bins, examples)
    is_continuous = np.ones(facts.width, bool)
    is_continuous[list(categories)] = False
    counts, thresholds = _thresholds(examples, is_continuous, fraction, most_bins, seed)
    sizes = counts + 1
    sizes[list(categories)] = list(categories.values())
    most_unordered = math.floor(math.log(most_bins // 2 + 1) / math.log(2) + 1) if classes > 2 else 0
    kinds = np.where(is_continuous, CONTINUOUS, np.where(sizes <= most_unordered, UNORDERED, ORDERED))
    features = np.flatnonzero(sizes > 1).astype(np.int32)
    starts = np.append(0, counts[features].cumsum())
    absent = np.diff(np.append(0, (thresholds < 0).cumsum())[starts])
    kinds, sizes, absent = (each.astype(np.int32) for each in (kinds[features], sizes[features], absent))
    totals = facts.width, facts.weight, examples.rdd.getNumPartitions()
    return Binning(features, kinds, sizes, absent, starts, thresholds, categories, *totals)


def _check_room(categories: Mapping[int, int], most_bins: int, examples: Instances) -> None:
    name, width = examples.features.text, examples.summary.width
    if width <= max(categories, default=0):
        raise BadRowError.of("ML_VECTOR_SIZE", f"The column {name} has too few features: {width}.")
    for feature, count in categories.items():
        if count > most_bins:
            raise IllegalArgumentException(
                f"Feature {feature} of the column {name} has {count} categories, so maxBins and the number of rows "
                f"have to be at least that. The lesser of them is {most_bins}."
            )


def _thresholds(examples: Instances, wanted: Any, fraction: float, most_bins: int, seed: int) -> tuple[Any, Any]:
    sample = functools.partial(_sampled, fraction, XorShift(seed).integer())
    parts = BlockRDD(examples.rdd.mapPartitionsWithIndex(sample)).each_partition(iter)
    features, values, weights = map(np.concatenate, zip(*parts))
    order = features.argsort(kind="stable")
    order = order[wanted[features[order]]]
    starts = features[order].searchsorted(np.arange(len(wanted) + 1))
    return tree_bins.thresholds(
        values[order], weights[order], starts, fraction * examples.summary.weight, most_bins - 1
    )


def _sampled(fraction: float, seed: int, partition: int, blocks: Iterable[Block]) -> Iterator[tuple[Any, Any, Any]]:
    """The features, values and weights of the entries that are not zero."""
    drawer = Bernoulli(JavaRandom(seed).nth_long(partition), fraction)
    for block in blocks:
        drawer.sample(taken := np.empty(len(block.weight), np.uint8))
        matrix, weight = block.features[chosen := np.flatnonzero(taken)], block.weight[chosen]
        if arrays.is_sparse(matrix):
            matrix.eliminate_zeros()
            yield matrix.indices, matrix.data, weight.repeat(np.diff(matrix.indptr))
        else:
            features, rows = matrix.T.nonzero()
            yield features.astype(np.int32), matrix[rows, features], weight[rows]


def binned(examples: Instances, binning: Binning, bagging: Bagging) -> BlockRDD[Binned]:
    make = functools.partial(_binned, examples.features.text, binning, bagging)
    rdd = examples.rdd.mapPartitionsWithIndex(make)
    # Passes are many and short, so that a further task costs more than it saves.
    tasks = min(
        rdd.context.defaultParallelism,
        1 + examples.summary.rows * len(binning.features) * bagging.trees // LEAST_TASK_CELLS,
    )
    return BlockRDD(rdd.coalesce(tasks) if tasks < rdd.getNumPartitions() else rdd)


def _binned(name: str, binning: Binning, bagging: Bagging, partition: int, blocks: Iterable[Block]) -> Iterator[Binned]:
    drawer = bagging.drawer(partition)
    for block in blocks:
        _check_block(name, binning, block.features)
        cells = _bins_of(cells_of(block.features), binning)
        weight = None if (block.weight == 1).all() else block.weight
        yield Binned(cells, block.label, weight, bagging.copies(drawer, cells.height), partition)


def _check_block(name: str, binning: Binning, matrix: Any) -> None:
    if matrix.shape[1] != binning.width:
        raise BadRowError.of(
            "ML_VECTOR_SIZE", f"The column {name} has vectors of sizes {binning.width} and {matrix.shape[1]}."
        )
    if not binning.categories:
        return
    features, counts = map(np.array, zip(*binning.categories.items()))
    least, most = (arrays.densified(each).ravel()[features] for each in (matrix.min(axis=0), matrix.max(axis=0)))
    for at in np.flatnonzero((least < 0) | (most >= counts)):
        raise BadRowError.of(
            "ML_INVALID_CATEGORY",
            f"Feature {features[at]} of the column {name} is marked as categories from 0 to "
            f"{counts[at] - 1}, and it holds {least[at] if least[at] < 0 else most[at]}.",
        )


def _bins_of(cells: Cells, binning: Binning) -> Cells:
    height, width = cells.height, len(binning.features)
    kind = np.dtype(np.uint8 if binning.sizes.max(initial=0) <= 256 else np.int32)
    if cells.starts is None:
        bins = np.empty((height, width), kind)
        tree_bins.bin_rows(cells.values, binning.features, binning.thresholds, binning.starts, bins)
        return Cells(height, width, bins)
    columns = binning.columns()[cells.columns]
    starts = np.append(0, (are_kept := columns != NONE).cumsum())[cells.starts]
    columns = columns[are_kept]
    entries = np.empty(len(columns), kind)
    tree_bins.bin_entries(cells.values[are_kept], columns, binning.thresholds, binning.starts, entries)
    if height * width * kind.itemsize > max(BLOCK_BYTES, DENSE_BYTES_FOR_EACH_ENTRY * len(entries)):
        return Cells(height, width, entries, columns, starts, binning.absent)
    bins = np.tile(binning.absent.astype(kind), (height, 1))
    bins[np.arange(height).repeat(np.diff(starts)), columns] = entries
    return Cells(height, width, bins)
