"""Measures the rows that pass a point of a running query. Tasks send partial results, and the driver combines them."""

import datetime as dt
import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from pyspk.plan.steps import MapPartitions
from pyspk.runtime import accumulators
from pyspk.sql import logical
from pyspk.sql.execution.batches import one_batch
from pyspk.sql.execution.duckdb import engine
from pyspk.sql.execution.duckdb.lowering import lower
from pyspk.sql.execution.partial_aggregates import split
from pyspk.sql.logical import Plan, project
from pyspk.sql.logical.expressions import references_of
from pyspk.sql.types import values

Partials = dict[int, list[Any]]  # by partition


class _Latest(accumulators.AccumulatorParam[Partials]):
    """A partition that is computed twice, as for both sides of a join, counts once."""

    def zero(self, value: Partials) -> Partials:
        return {}

    def addInPlace(self, value1: Partials, value2: Partials) -> Partials:
        value1.update(value2)
        return value1


def observe(node: logical.Observe, now: dt.datetime) -> MapPartitions:
    """The step that passes a node's batches on unchanged, and measures them."""
    metrics, rows = node.metrics, logical.LocalRelation(node.child.output, values.batch_of([], 0), ())
    whole = metrics.aggregate.replace(child=rows, definitions=node.definitions)
    partial, finish = split(whole) or _unsplit(whole)
    partials = accumulators.create(Partials(), _Latest())

    def combine() -> Plan:
        sent = [batch for _, batches in sorted(partials.value.items()) for batch in batches]
        batch = one_batch(sent, partial.output)
        return metrics.projection.with_children(
            finish(logical.LocalRelation(partial.output, batch, [0, batch.num_rows]))
        )

    partials.after_updates = functools.partial(metrics.claim, combine)
    query = lower(partial, lambda each, _: each is rows, now, carries_local_rows=False).query
    return MapPartitions(functools.partial(_measured, query, partials), with_index=True)


def _unsplit(whole: logical.Aggregate) -> tuple[Plan, Callable[[Plan], Plan]]:
    """For a measure that needs all its values, such as a percentile, tasks send the columns that it reads."""
    used = references_of(whole.expressions)
    columns = {column.id: column for column in whole.child.output if column.id in used}
    return project(whole.child, columns.values()), whole.with_children


def _measured(
    query: engine.Query, partials: accumulators.Accumulator[Partials], index: int, batches: Iterable[Any]
) -> Iterator[Any]:
    found: list[Any] = []
    partials.add({index: found})  # now, since a limit may end the task at any batch
    for batch in batches:
        found += engine.run_here(query, [functools.partial(list, [batch])])
        yield batch
