"""Runs small plans in the driver, with no job."""

import datetime as dt
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from pyspk.sql import logical
from pyspk.sql.analysis.local_relations import one_row
from pyspk.sql.execution import physical
from pyspk.sql.execution.batches import one_batch
from pyspk.sql.execution.duckdb import engine
from pyspk.sql.execution.duckdb.lowering import lower
from pyspk.sql.logical import Plan
from pyspk.sql.logical.expressions import Expr


def current_time() -> dt.datetime:
    return dt.datetime.now(dt.UTC).replace(tzinfo=None)


def run_fragment(fragment: physical.Fragment) -> list[Any]:
    """Its inputs are scans of tables."""
    scans = [leaf.scan for leaf, _ in fragment.inputs if isinstance(leaf, logical.Relation) and leaf.scan]
    readers = [functools.partial(_read_all, scan.reader(), scan.partitions()) for scan in scans]
    found = engine.run_here(fragment.query, readers)
    for scan in scans:
        scan.after_read_in_driver()
    return found


def _read_all(read: Callable[[Any], Iterator[Any]], partitions: Sequence[Any]) -> Iterable[Any]:
    return itertools.chain.from_iterable(map(read, partitions))


def evaluate_local(plan: Plan) -> Any:
    """One batch, of a plan over rows that the driver holds."""
    query = lower(plan, lambda each, _: isinstance(each, logical.LocalRelation), current_time()).query
    return one_batch(engine.run_here(query), plan.output)


def evaluate_constants(expressions: Sequence[Expr]) -> Any:
    """A batch of one row."""
    return evaluate_local(logical.select(one_row(), expressions))
