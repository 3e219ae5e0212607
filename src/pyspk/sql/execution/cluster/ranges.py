"""Cuts a sort's keys into ranges of about equal numbers of rows."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from pyspk.sql import types as t
from pyspk.sql.functions.ordering import rank_of
from pyspk.sql.logical.builders import call, joined, literal
from pyspk.sql.logical.expressions import Expr, SortKey

SAMPLES_FOR_EACH_RANGE = 100


def as_bytes(keys: Iterable[SortKey]) -> Expr:
    """Bytes that sort as the keys do."""
    parts = []
    for key in keys:
        parts += [
            rank_of(key.args[0]),
            literal(f"{'ASC' if key.ascending else 'DESC'} NULLS {'FIRST' if key.nulls_first else 'LAST'}"),
        ]
    # With text among the keys, DuckDB does not pack short ones into a number.
    return call("create_sort_key({0}, '', 'ASC NULLS LAST')", t.BINARY, joined(", ", parts), nullable=False)


def every(step: int, batches: Iterable[Any]) -> Iterator[bytes]:
    """A sample of the batches' one column."""
    start = 0
    for batch in batches:
        yield from batch.column(0)[start::step].to_pylist() if start < batch.num_rows else ()
        start = (start - batch.num_rows) % step


def bounds_of(sample: Sequence[bytes], ranges: int) -> list[bytes]:
    ordered = sorted(sample)
    return sorted({ordered[index * len(ordered) // ranges] for index in range(1, ranges)}) if ordered else []


def range_of(key: Expr, bounds: Sequence[bytes], first: int = 0) -> Expr:
    """By bisection. Equal keys fall in one range."""
    if not bounds:
        return literal(first)
    middle = len(bounds) // 2
    halves = range_of(key, bounds[:middle], first), range_of(key, bounds[middle + 1 :], first + middle + 1)
    return call("CASE WHEN {0} < {1} THEN {2} ELSE {3} END", t.INT, key, literal(bounds[middle]), *halves)
