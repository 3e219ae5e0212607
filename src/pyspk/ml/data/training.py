"""A frame's columns as blocks to train on."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from pyspk.api.rdd import RDD
from pyspk.errors import BadRowError
from pyspk.ml.data import arrays, columns, training
from pyspk.ml.data.blocks import Block, BlockRDD, Instances
from pyspk.sql.api.dataframe import DataFrame
from pyspk.sql.logical.expressions import Expr

if TYPE_CHECKING:
    from pyspk.sql.api.dataframe import DataFrame


BLOCK_BYTES = 4 << 20
PARTITIONS_FOR_EACH_SLOT = 4  # with more, they are merged: the driver takes a summary from each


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
    rdd = frame._state.execution(columns.selected(frame, wanted)._plan).batches()
    if rdd.getNumPartitions() > (most := PARTITIONS_FOR_EACH_SLOT * frame._state.parallelism):
        rdd = rdd.coalesce(most)
    return rdd


def batches(frame: "DataFrame", *wanted: Expr) -> BlockRDD[Any]:
    """Arrow batches of some columns."""
    return BlockRDD(raw_batches(frame, *wanted).mapPartitions(_regrouped))


def finite(numbers: Any, column: str) -> Any:
    if not np.isfinite(numbers.data if arrays.is_sparse(numbers) else numbers).all():
        raise BadRowError.of(
            "ML_NOT_FINITE", f"The column {column} holds NaN or an infinity. Drop or fill those rows first."
        )
    return numbers


def weights(array: Any, column: str) -> Any:
    if ((found := finite(arrays.numbers(array, column), column)) < 0).any():
        raise BadRowError.of("ML_NEGATIVE_WEIGHT", f"The column {column} holds the weight {found.min()}.")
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
) -> Iterator[Instances]:
    """Cached while the context lasts. Nulls, NaNs, infinities and negative weights are refused."""
    numbers = [columns.number(frame, name) for name in (label, weight) if name]
    wanted = [features, *numbers, *others]
    make = functools.partial(_blocks, [column.text for column in wanted], bool(label), bool(weight))
    with Instances(
        batches(frame, *wanted).rdd.mapPartitionsWithIndex(make), features, numbers[0] if label else None
    ) as found:
        yield found


class _Matrix(NamedTuple):
    name: str

    def of(self, batch: Any) -> Any:
        return arrays.to_matrix(batch.column(0), self.name)


def matrices(frame: "DataFrame", name: str) -> BlockRDD[Any]:
    """A column of vectors, which may hold NaNs. It is not cached."""
    return training.batches(frame, columns.vector(frame, name)).map(_Matrix(name).of)
