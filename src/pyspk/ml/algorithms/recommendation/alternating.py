"""Alternating least squares. The ratings stay in the executors, and the factors go round as broadcasts."""

import functools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from pyspk._native.java_random import XorShift
from pyspk._native.ml.factors import solve_factors
from pyspk.errors import NotSupportedError
from pyspk.ml.data import ids
from pyspk.ml.data.blocks import BlockRDD
from pyspk.ml.data.ids import Ids
from pyspk.runtime.broadcast import Broadcast

MOST_FACTOR_BYTES = 512 << 20  # of the users, and of the items
RATINGS_IN_A_BLOCK = 1 << 20
DRAWS_AT_A_TIME = 1 << 16
MIXER = 0x9E3775CD9E3775CD
USERS, ITEMS = 0, 1


class Ratings(NamedTuple):
    users: Any  # int32
    items: Any
    values: Any  # float32


class Factors(NamedTuple):
    ids: Ids
    values: Any  # float32, with a row for each


class Method(NamedTuple):
    penalty: float  # for each rating that a user or an item has
    alpha: float
    is_implicit: bool
    is_nonnegative: bool


class _Rows(NamedTuple):
    """All the ratings of some users, or of some items, as a sparse matrix."""

    places: slice
    starts: Any
    others: Any
    values: Any


def _census(ratings: Ratings) -> tuple[Any, Any, int]:
    return ids.distinct(ratings.users), ids.distinct(ratings.items), len(ratings.values)


def _merged_census(rank: int, a: tuple[Any, Any, int], b: tuple[Any, Any, int]) -> tuple[Any, Any, int]:
    users, items = ids.merged(a[USERS], b[USERS]), ids.merged(a[ITEMS], b[ITEMS])
    _require_room(max(len(users), len(items)), rank)
    return users, items, a[2] + b[2]


def _require_room(count: int, rank: int) -> None:
    if 4 * rank * count > MOST_FACTOR_BYTES:
        raise NotSupportedError(
            f"ALS with more than {MOST_FACTOR_BYTES >> 20} MiB of factors for the users or for the items",
            f"There are at least {count} of them, and each takes 4 bytes times the rank, which is {rank}.",
        )


def _dealt(side: int, count: int, known: Broadcast[list[Ids]], ratings: Ratings) -> Iterator[tuple[int, Any]]:
    """Places are dealt round the blocks, because neighbouring ids are often alike in popularity."""
    own, others = (known.value[each].places(ratings[each]) for each in (side, 1 - side))
    rows, blocks = np.divmod(own, count)
    order = np.argsort(blocks.astype(np.min_scalar_type(count)), kind="stable")
    for block, chosen in enumerate(np.split(order, np.cumsum(np.bincount(blocks)))):
        if len(chosen):
            yield block, (rows[chosen], others[chosen], ratings.values[chosen])


def _gathered(count: int, block: int, pieces: Iterable[tuple[int, Any]]) -> Iterator[_Rows]:
    if held := [piece for _, piece in pieces]:
        rows, others, values = map(np.concatenate, zip(*held))
        order = np.sort(rows.astype(np.int64) << 32 | np.arange(len(rows))) & 0xFFFFFFFF  # sooner than argsort
        starts = np.concatenate([[0], np.cumsum(np.bincount(rows))])
        yield _Rows(slice(block, None, count), starts, others[order], values[order])


def _grouped(ratings: BlockRDD[Ratings], side: int, count: int, known: Broadcast[list[Ids]]) -> BlockRDD[_Rows]:
    pieces = ratings.rdd.flatMap(functools.partial(_dealt, side, count, known)).partitionBy(count)
    return BlockRDD(pieces.mapPartitionsWithIndex(functools.partial(_gathered, count)))


def _solved(fixed: Broadcast[Any], base: Any, method: Method, rows: _Rows) -> tuple[slice, Any]:
    return rows.places, solve_factors(rows.starts, rows.others, rows.values, fixed.value, base, *method)


def _half_step(blocks: BlockRDD[_Rows], fixed: Any, solved: Any, method: Method) -> None:
    base = np.zeros((fixed.shape[1], fixed.shape[1]))
    if method.is_implicit:
        for part in np.array_split(fixed, 1 + fixed.size // RATINGS_IN_A_BLOCK):
            base += part.T.astype(float) @ part
    shared = blocks.rdd.context.broadcast(fixed)
    for places, values in blocks.collect(functools.partial(_solved, shared, base, method)):
        solved[places] = values
    shared.destroy()


def _mixed(seed: int) -> int:
    """Scala's `byteswap64`."""
    return int.from_bytes((seed * MIXER % 2**64).to_bytes(8, "little"), "big") * MIXER


def _normals(seed: int, count: int) -> Any:
    draws, found = XorShift(seed), np.empty(count, np.float32)
    for start in range(0, count, DRAWS_AT_A_TIME):
        found[start : start + DRAWS_AT_A_TIME] = draws.normals(min(count - start, DRAWS_AT_A_TIME))
    return found


def _random_factors(known: Ids, rank: int, blocks: int, seed: int) -> Factors:
    """Spark's, which deals the ids into blocks, and draws for each block on its own."""
    _require_room(len(known), rank)
    values, homes = np.empty((len(known), rank), np.float32), known.ordered % blocks
    order, start = np.argsort(homes, kind="stable"), 0
    for block, size in zip(*np.unique(homes, return_counts=True)):
        values[order[start : start + size]] = _normals(_mixed(seed ^ int(block)), size * rank).reshape(size, rank)
        start += size
    values *= 1 / np.linalg.norm(values, axis=1, keepdims=True).clip(np.finfo(np.float32).tiny)
    return Factors(known, values)


def factorize(
    ratings: BlockRDD[Ratings], rank: int, most: int, method: Method, seed: int, blocks: tuple[int, int]
) -> tuple[Factors, Factors]:
    """The users' and the items'. The ratings are read three times, and should be cached.

    `blocks` are Spark's for the two sides, and shape only the random start.
    """
    *found, size = ratings.reduce(_census, functools.partial(_merged_census, rank))
    context, words = ratings.rdd.context, XorShift(seed).integers(4).tolist()
    users, items = (
        _random_factors(Ids(found[side]), rank, blocks[side], (words[2 * side] << 32) + words[2 * side + 1])
        for side in (USERS, ITEMS)
    )
    known, slots = context.broadcast([users.ids, items.ids]), context.defaultParallelism
    count = slots * (1 + size // (slots * RATINGS_IN_A_BLOCK))
    with _grouped(ratings, USERS, count, known) as by_user, _grouped(ratings, ITEMS, count, known) as by_item:
        for _ in range(most):
            _half_step(by_item, users.values, items.values, method)
            _half_step(by_user, items.values, users.values, method)
    return users, items
