"""Measures the rows that pass a point of a running query. Tasks send partial results, and the driver combines them."""

import functools
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pyarrow as pa

from pyspk.plan.steps import MapPartitions
from pyspk.runtime import accumulators
from pyspk.sql import logical
from pyspk.sql.execution.duckdb import engine
from pyspk.sql.logical import Plan, project
from pyspk.sql.optimizer.split_aggregates import split
from pyspk.sql.types import values

Partials = dict[int, list[Any]]  # by partition


class _Latest(accumulators.AccumulatorParam[Partials]):
    """A partition that is computed twice, as for both sides of a join, counts once."""

    def zero(self, value: Partials) -> Partials:
        return {}

    def addInPlace(self, value1: Partials, value2: Partials) -> Partials:
        value1.update(value2)
        return value1


class Metrics:
    """What one observation measures, and the first query that did. `plan` is one aggregate under a projection."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._lock = threading.Lock()
        self._combine: Callable[[], Plan] | None = None

    def combined(self) -> Plan | None:
        """The plan of the metrics, over what tasks have sent. None if no query has measured them."""
        return self._combine() if self._combine else None

    def step(self, node: logical.Observe, lower: Callable[[Plan], engine.Fragment]) -> MapPartitions:
        """Passes a node's batches on unchanged. `lower` makes a fragment of a plan over one stream."""
        rows = logical.LocalRelation(made=node.child.output, batch=values.batch_of([], 0), bounds=())
        whole = self.plan.child.replace(children=(rows,), defined=node.defined)
        assert isinstance(whole, logical.Aggregate)
        partial, finished = split(whole, rows) or _unsplit(whole)
        partials = accumulators.create(Partials(), _Latest())

        def combine() -> Plan:
            sent = [batch for _, batches in sorted(partials.value.items()) for batch in batches]
            batch = pa.concat_batches(sent) if sent else values.empty_batch([a.type for a in partial.output])
            gathered = logical.LocalRelation(made=partial.output, batch=batch, bounds=[0, batch.num_rows])
            return self.plan.replace(children=(finished(gathered),))

        def claim() -> None:
            with self._lock:
                self._combine = self._combine or combine

        partials.after_updates = claim
        return MapPartitions(functools.partial(_measured, lower(partial), partials), with_index=True)


def _unsplit(whole: logical.Aggregate) -> tuple[Plan, Callable[[Plan], Plan]]:
    """For a measure that needs all its values, such as a percentile, tasks send the columns that it reads."""
    used = frozenset[int]().union(*(each.references for each in whole.defined.values()))
    columns = {column.id: column for column in whole.child.output if column.id in used}
    return project(whole.child, columns.values()), lambda rows: whole.replace(children=(rows,))


def _measured(
    fragment: engine.Fragment, partials: accumulators.Accumulator[Partials], index: int, batches: Iterable[Any]
) -> Iterator[Any]:
    found: list[Any] = []
    partials.add({index: found})  # now, since a limit may end the task at any batch
    for batch in batches:
        found += engine.run_here(fragment, [functools.partial(list, [batch])])
        yield batch
