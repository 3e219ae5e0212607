"""Training data stays in the executors, as cached blocks of NumPy or SciPy. The driver gets only summaries."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Self, TypeVar

import numpy as np
import pyarrow as pa

from pyspk.api.rdd import RDD
from pyspk.errors import BadRowError, IllegalArgumentException
from pyspk.ml import arrays, columns
from pyspk.runtime.storage_level import StorageLevel
from pyspk.sql.expressions import Expr

if TYPE_CHECKING:
    from pyspk.sql.dataframe import DataFrame

T = TypeVar("T")
U = TypeVar("U")

BLOCK_BYTES = 4 << 20
PARTITIONS_FOR_EACH_SLOT = 4  # with more, they are merged: the driver takes a summary from each


def added(left: Any, right: Any) -> Any:
    """Numbers and arrays, or tuples of those part by part."""
    if not isinstance(left, tuple):
        return left + right
    parts = map(added, left, right)
    return left._make(parts) if hasattr(left, "_make") else tuple(parts)


def _folded(function: Callable[[Any], Any], combine: Callable[[Any, Any], Any], items: Iterable[Any]) -> list[Any]:
    results = map(function, items)
    return [functools.reduce(combine, results, first) for first in results]


class Spread(Generic[T]):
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

    def map(self, function: Callable[[T], U]) -> "Spread[U]":
        return Spread(self.rdd.mapPartitions(functools.partial(map, function)))

    def zip(self, other: "Spread[U]") -> "Spread[tuple[T, U]]":
        """With blocks that were mapped from these."""
        return Spread(self.rdd.zip(other.rdd))

    def each_partition(self, function: Callable[[Iterable[T]], Iterable[U]]) -> list[U]:
        from pyspk.sql.physical.planner import unwrapping_errors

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


def _regrouped(batches: Iterable[Any]) -> Iterator[Any]:
    """Into batches of about the size of a block, none of them empty."""
    held: list[Any] = []
    size = 0
    for batch in filter(len, batches):
        step = max(1, batch.num_rows * BLOCK_BYTES // max(batch.nbytes, BLOCK_BYTES))
        for piece in (batch.slice(start, step) for start in range(0, batch.num_rows, step)):
            held.append(piece)
            size += piece.nbytes
            if size > BLOCK_BYTES // 2:
                yield pa.concat_batches(held)
                held, size = [], 0
    yield from [pa.concat_batches(held)] if held else []


def raw_batches(frame: "DataFrame", *wanted: Expr) -> RDD[Any]:
    """Arrow batches of some columns, of any size and perhaps empty."""
    rdd = frame._state.planner().batches(columns.selected(frame, wanted)._plan)
    if rdd.getNumPartitions() > (most := PARTITIONS_FOR_EACH_SLOT * frame._state.parallelism):
        rdd = rdd.coalesce(most)
    return rdd


def batches(frame: "DataFrame", *wanted: Expr) -> Spread[Any]:
    """Arrow batches of some columns."""
    return Spread(raw_batches(frame, *wanted).mapPartitions(_regrouped))


class Block(NamedTuple):
    features: Any  # a matrix
    label: Any  # None where there is no label
    weight: Any
    others: Sequence[Any]  # an array for each further column
    place: tuple[int, int]  # its partition, and its number there

    def random(self, seed: int, *more: int) -> np.random.Generator:
        """The same for this block on each run. `more` tells draws apart, such as by iteration."""
        return np.random.default_rng([seed % (1 << 64), *self.place, *more])


class Facts(NamedTuple):
    rows: int
    width: int
    weight: float
    least_label: float
    most_label: float
    has_whole_labels: bool


class Examples(Spread[Block]):
    def __init__(self, rdd: RDD[Block], features: Expr, label: Expr | None) -> None:
        super().__init__(rdd)
        self.features, self.label = features, label

    @functools.cached_property
    def facts(self) -> Facts:
        merge: Callable[[Facts, Facts], Facts] = functools.partial(_merged_facts, self.features.text)
        return self.reduce(_facts, merge)


def _facts(block: Block) -> Facts:
    label = np.zeros(1) if block.label is None else block.label
    rows, width = block.features.shape
    return Facts(
        rows,
        width,
        float(block.weight.sum()),
        float(label.min()),
        float(label.max()),
        bool((label == np.floor(label)).all()),
    )


def _merged_facts(name: str, a: Facts, b: Facts) -> Facts:
    if a.width != b.width:
        raise BadRowError(f"[ML_VECTOR_SIZE] The column {name} has vectors of sizes {a.width} and {b.width}.")
    bounds = min(a.least_label, b.least_label), max(a.most_label, b.most_label)
    return Facts(a.rows + b.rows, a.width, a.weight + b.weight, *bounds, a.has_whole_labels and b.has_whole_labels)


def finite(numbers: Any, column: str) -> Any:
    if not np.isfinite(numbers.data if arrays.is_sparse(numbers) else numbers).all():
        raise BadRowError(
            f"[ML_NOT_FINITE] The column {column} holds NaN or an infinity. Drop or fill those rows first."
        )
    return numbers


def weights(array: Any, column: str) -> Any:
    if ((found := finite(arrays.numbers(array, column), column)) < 0).any():
        raise BadRowError(f"[ML_NEGATIVE_WEIGHT] The column {column} holds the weight {found.min()}.")
    return found


def _blocks(
    names: Sequence[str], has_label: bool, has_weight: bool, partition: int, batches: Iterable[Any]
) -> Iterator[Block]:
    for number, batch in enumerate(batches):
        rest = zip(batch.columns, names)
        features = finite(arrays.to_matrix(*next(rest)), names[0])
        label = finite(arrays.numbers(*next(rest)), names[1]) if has_label else None
        weight = weights(*next(rest)) if has_weight else np.ones(batch.num_rows)
        yield Block(
            features, label, weight, [finite(arrays.numbers(*each), each[1]) for each in rest], (partition, number)
        )


@contextmanager
def examples(
    frame: "DataFrame", features: Expr, label: str | None = None, weight: str | None = None, others: Sequence[Expr] = ()
) -> Iterator[Examples]:
    """Cached while the context lasts. Nulls, NaNs, infinities and negative weights are refused."""
    numbers = [columns.number(frame, name) for name in (label, weight) if name]
    wanted = [features, *numbers, *others]
    make = functools.partial(_blocks, [column.text for column in wanted], bool(label), bool(weight))
    with Examples(
        batches(frame, *wanted).rdd.mapPartitionsWithIndex(make), features, numbers[0] if label else None
    ) as found:
        yield found
