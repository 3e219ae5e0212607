"""The items that are frequent. Mining knows each by its rank, which is 0 for the most frequent."""

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pyspk.errors import NotSupportedError
from pyspk.ml.data import arrays
from pyspk.ml.data.blocks import BlockRDD
from pyspk.sql import types as t
from pyspk.sql.types import values

T = TypeVar("T")

PATTERNS_IN_A_BATCH = 8192


class Census(NamedTuple):
    records: int
    items: Any  # an Arrow array
    counts: Any  # of the records that have each

    def least(self, support: float) -> int:
        return max(1, math.ceil(support * self.records))

    def frequent(self, support: float) -> Any:
        """In order of rank."""
        table = pa.table({"item": self.items, "count": self.counts}).filter(self.counts >= self.least(support))
        return table.sort_by([("count", "descending"), ("item", "ascending")])["item"].combine_chunks()


def owners_of(lists: Any) -> tuple[Any, Any]:
    """The row of each of the lists' items, and the items."""
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    return np.repeat(np.arange(len(lists)), lengths), lists.flatten()


def incidence(rows: Any, columns: Any, shape: tuple[int, int]) -> Any:
    """A sparse matrix of how often each pair occurs, without those whose column is negative."""
    starts = np.concatenate([[0], np.cumsum(np.bincount(rows[columns >= 0], minlength=shape[0]))])
    matrix = arrays.sparse_matrix(np.ones(starts[-1], np.int32), columns[columns >= 0], starts, shape[1])
    matrix.sum_duplicates()
    return matrix


def ranks_of(items: Any, known: Any) -> Any:
    """-1 for the others."""
    return pc.index_in(items, known).fill_null(-1).to_numpy()


def census(records: int, owners: Any, items: Any) -> Census:
    distinct = items.unique()
    matrix = incidence(owners, ranks_of(items, distinct), (records, len(distinct)))
    return Census(records, distinct, np.bincount(matrix.indices, minlength=len(distinct)))


def _merged(left: Census, right: Census) -> Census:
    distinct = (items := pa.concat_arrays([left.items, right.items])).unique()
    counts = np.bincount(ranks_of(items, distinct), np.concatenate([left.counts, right.counts]), len(distinct))
    return Census(left.records + right.records, distinct, counts.astype(np.int64))


def _partition_census(count: Callable[[Any], Census], empty: Census, blocks: Iterable[Any]) -> list[Census]:
    return [functools.reduce(_merged, map(count, blocks), empty)]


def whole_census(blocks: BlockRDD[Any], count: Callable[[Any], Census], item_type: t.DataType) -> Census:
    if isinstance(item_type, t.ArrayType | t.MapType | t.StructType | t.UserDefinedType | t.NullType):
        raise NotSupportedError(f"mining patterns of items that are {item_type.simpleString()}")
    empty = Census(0, pa.array([], values.arrow_type(item_type)), np.zeros(0, np.int64))
    return functools.reduce(_merged, blocks.each_partition(functools.partial(_partition_census, count, empty)), empty)


def in_batches(patterns: Iterable[tuple[T, int]]) -> Iterator[tuple[list[T], list[int]]]:
    rest = iter(patterns)
    while batch := list(itertools.islice(rest, PATTERNS_IN_A_BATCH)):
        yield [pattern for pattern, _ in batch], [count for _, count in batch]


def nested(lists: Sequence[Sequence[Any]], flat: Any) -> Any:
    """An Arrow array cut into lists as long as these."""
    return pa.ListArray.from_arrays(np.cumsum([0, *map(len, lists)], dtype=np.int32), flat)


def named(known: Any, sets: Sequence[Sequence[int]]) -> Any:
    return nested(sets, known.take(np.fromiter(itertools.chain.from_iterable(sets), np.int64)))


def present(batch: Any) -> Any:
    """The records in a batch of one column. Nulls do not count."""
    return batch.column(0).drop_null()
