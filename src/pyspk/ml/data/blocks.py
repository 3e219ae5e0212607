"""Training data stays in the executors, as cached blocks of NumPy or SciPy. The driver gets only summaries."""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np

from pyspk.api.rdd import RDD
from pyspk.errors import BadRowError, IllegalArgumentException
from pyspk.runtime.storage_level import StorageLevel
from pyspk.sql.logical.expressions import Expr

T = TypeVar("T")
U = TypeVar("U")


def added(left: Any, right: Any) -> Any:
    """Numbers and arrays, or tuples of those part by part."""
    if not isinstance(left, tuple):
        return left + right
    parts = map(added, left, right)
    return left._make(parts) if hasattr(left, "_make") else tuple(parts)


def _folded(function: Callable[[Any], Any], combine: Callable[[Any, Any], Any], items: Iterable[Any]) -> list[Any]:
    results = map(function, items)
    return [functools.reduce(combine, results, first) for first in results]


class BlockRDD(Generic[T]):
    """Blocks of any kind. Those of a partition, and the partitions, are always combined in order.

    As a context it is cached until the context ends. Functions must not change the blocks that they are given.
    """

    def __init__(self, rdd: RDD[T]) -> None:
        self.rdd = rdd

    def __enter__(self) -> Self:
        self.rdd.persist(StorageLevel.MEMORY_AND_DISK)
        return self

    def __exit__(self, *_: object) -> None:
        self.rdd.unpersist()

    def map(self, function: Callable[[T], U]) -> "BlockRDD[U]":
        return BlockRDD(self.rdd.mapPartitions(functools.partial(map, function)))

    def zip(self, other: "BlockRDD[U]") -> "BlockRDD[tuple[T, U]]":
        """With blocks that were mapped from these."""
        return BlockRDD(self.rdd.zip(other.rdd))

    def each_partition(self, function: Callable[[Iterable[T]], Iterable[U]]) -> list[U]:
        from pyspk.sql.execution.errors import unwrapping_errors

        with unwrapping_errors():
            return self.rdd.mapPartitions(function).collect()

    def collect(self, function: Callable[[T], U]) -> list[U]:
        return self.each_partition(functools.partial(map, function))

    def reduce(self, function: Callable[[T], U], combine: Callable[[U, U], U]) -> U:
        """It refuses data with no rows."""
        if not (results := self.each_partition(functools.partial(_folded, function, combine))):
            raise IllegalArgumentException("The dataset is empty, and there is nothing to learn or measure.")
        result: U = functools.reduce(combine, results)
        return result

    def sum(self, function: Callable[[T], U]) -> U:
        combine: Callable[[U, U], U] = added
        return self.reduce(function, combine)

    def sum_if_any(self, function: Callable[[T], U]) -> U | None:
        results: list[U] = self.each_partition(functools.partial(_folded, function, added))
        return functools.reduce(added, results) if results else None


class Block(NamedTuple):
    features: Any  # a matrix
    label: Any  # None where there is no label
    weight: Any
    others: Sequence[Any]  # an array for each further column
    place: tuple[int, int]  # its partition, and its number there

    def random(self, seed: int, *more: int) -> np.random.Generator:
        """The same for this block on each run. `more` tells draws apart, such as by iteration."""
        return np.random.default_rng([seed % (1 << 64), *self.place, *more])


class Summary(NamedTuple):
    rows: int
    width: int
    weight: float
    least_label: float
    most_label: float
    has_whole_labels: bool


class Instances(BlockRDD[Block]):
    def __init__(self, rdd: RDD[Block], features: Expr, label: Expr | None) -> None:
        super().__init__(rdd)
        self.features, self.label = features, label

    @functools.cached_property
    def summary(self) -> Summary:
        merge: Callable[[Summary, Summary], Summary] = functools.partial(_merged_summaries, self.features.text)
        return self.reduce(_summary, merge)


def _summary(block: Block) -> Summary:
    label = np.zeros(1) if block.label is None else block.label
    rows, width = block.features.shape
    return Summary(
        rows,
        width,
        float(block.weight.sum()),
        float(label.min()),
        float(label.max()),
        bool((label == np.floor(label)).all()),
    )


def _merged_summaries(name: str, a: Summary, b: Summary) -> Summary:
    if a.width != b.width:
        raise BadRowError.of("ML_VECTOR_SIZE", f"The column {name} has vectors of sizes {a.width} and {b.width}.")
    bounds = min(a.least_label, b.least_label), max(a.most_label, b.most_label)
    return Summary(a.rows + b.rows, a.width, a.weight + b.weight, *bounds, a.has_whole_labels and b.has_whole_labels)
