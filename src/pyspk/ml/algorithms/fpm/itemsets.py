"""Frequent sets of items, shared out as in parallel FP-growth (Li and others, 2008).

A group of items gets the front of each basket that has one of them, and finds the sets whose rarest item is its own.
There, the baskets that hold a set are the bits of an integer, so that growing a set is one `&`.
"""

import functools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from pyspk.api.rdd import RDD
from pyspk.errors import BadRowError
from pyspk.ml.algorithms.fpm import items
from pyspk.ml.data.blocks import BlockRDD
from pyspk.runtime.broadcast import Broadcast
from pyspk.sql.types import DataType

Found = Iterator[tuple[tuple[int, ...], int]]


def _census(column: str, baskets: Any) -> items.Census:
    owners, flat = items.owners_of(baskets)
    if (found := items.census(len(baskets), owners, flat)).counts.sum() < len(flat):
        raise BadRowError.of(
            "ML_REPEATED_ITEM", f"A row of the column {column} has an item twice. array_distinct mends that."
        )
    return found


def census(baskets: BlockRDD[Any], column: str, item_type: DataType) -> items.Census:
    """Of Arrow arrays of lists."""
    return items.whole_census(baskets, functools.partial(_census, column), item_type)


def basket_matrix(known: Any, baskets: Any) -> Any:
    owners, flat = items.owners_of(baskets)
    return items.incidence(owners, items.ranks_of(flat, known), (len(baskets), len(known)))


def _fronts(known: Broadcast[Any], groups: int, baskets: Any) -> Iterator[tuple[int, Any]]:
    matrix = basket_matrix(known.value, baskets)
    rows, ranks = np.repeat(np.arange(len(baskets)), np.diff(matrix.indptr)), matrix.indices
    homes = ranks % groups
    for group in np.flatnonzero(np.bincount(homes)).tolist():
        last = np.full(len(baskets), -1, ranks.dtype)
        np.maximum.at(last, rows[homes == group], ranks[homes == group])
        yield group, items.incidence(rows, np.where(ranks <= last[rows], ranks, -1), matrix.shape)[last >= 0]


def _bits(rows: Any, size: int) -> int:
    flags = np.zeros(size, bool)
    flags[rows] = True
    return int.from_bytes(np.packbits(flags).tobytes())


def _grown(start: tuple[int, ...], candidates: list[tuple[int, int]], least: int) -> Found:
    """The candidates are items, the rarest first, each with the baskets that hold it and the start."""
    for at, (item, baskets) in enumerate(candidates):
        yield (*start, item), baskets.bit_count()
        narrowed = ((other, baskets & theirs) for other, theirs in candidates[at + 1 :])
        yield from _grown((*start, item), [each for each in narrowed if each[1].bit_count() >= least], least)


def _sets_from(item: int, baskets: Any, least: int) -> Found:
    """Of the baskets that hold the item."""
    yield (item,), baskets.shape[0]
    others = np.flatnonzero(np.bincount(baskets.indices)[:item] >= least)[::-1]
    holders = baskets[:, others].tocsc()
    bits = (_bits(rows, baskets.shape[0]) for rows in np.split(holders.indices, holders.indptr[1:-1]))
    yield from _grown((item,), list(zip(others.tolist(), bits)), least)


def _mined(known: Broadcast[Any], groups: int, least: int, group: int, pieces: Iterable[Any]) -> Iterator[Any]:
    from scipy.sparse import vstack

    if not (held := [piece for _, piece in pieces]):
        return
    holders = (matrix := vstack(held, "csr")).tocsc()
    patterns = (
        found
        for item in range(group, matrix.shape[1], groups)
        for found in _sets_from(item, matrix[holders.indices[holders.indptr[item] : holders.indptr[item + 1]]], least)
    )
    for sets, counts in items.in_batches(patterns):
        yield items.named(known.value, sets), counts


def frequent_sets(baskets: BlockRDD[Any], frequent: Any, least: int, groups: int) -> RDD[Any]:
    """Pieces of an Arrow array of sets, the rarest item of each first, and their counts."""
    known = baskets.rdd.context.broadcast(frequent)
    fronts = baskets.rdd.flatMap(functools.partial(_fronts, known, groups)).partitionBy(groups)
    return fronts.mapPartitionsWithIndex(functools.partial(_mined, known, groups, least))
