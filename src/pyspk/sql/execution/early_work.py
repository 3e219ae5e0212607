"""Finds the work of a whole fragment that is better done before its input's partitions are gathered.

Filters and partial aggregates leave less to gather. Kernels run in one process at a time within a fragment, since each
call takes the GIL, and in all of them beside the partitions.
"""

from collections.abc import Callable
from dataclasses import dataclass

from pyspk.sql import logical
from pyspk.sql.execution import partial_aggregates
from pyspk.sql.execution.duckdb.common_parts import calls_kernel
from pyspk.sql.logical import SMALL_BYTES, Plan, ids
from pyspk.sql.logical.builders import conjuncts
from pyspk.sql.logical.expressions import Subquery, references_of


@dataclass(eq=False)
class ForEachPartition(logical.PassThrough):
    """The nodes between it and `source` run on each of that one's partitions."""

    source: Plan


def with_early_work(plan: Plan, is_gathered: Callable[[Plan], bool]) -> Plan:
    """`is_gathered` tells the nodes whose rows would come through a shuffle."""

    def is_worth_spreading(source: Plan, chain: list[Plan]) -> bool:
        if source.size <= SMALL_BYTES:
            return False
        return is_gathered(source) or (isinstance(source, logical.Relation) and any(map(calls_kernel, chain)))

    def visit(node: Plan, tested: frozenset[int]) -> Plan:
        """A filter above tests the columns in `tested`. DuckDB moves it down, where it spares rows that would raise."""
        if node.computes(Subquery) or node.outer_references or isinstance(node, logical.Recursion):
            return node
        if isinstance(node, logical.Aggregate) and (halves := _halves(node)) and not _tested_below(node, tested):
            chain, source = _chain(node.child, with_generators=True)
            if is_worth_spreading(source, [node, *chain]):
                return halves.finish(ForEachPartition(halves.partial, source))
        chain, source = _chain(node, with_generators=False)
        is_useful = any(isinstance(each, logical.Filter) or calls_kernel(each) for each in chain)
        if is_useful and tested.isdisjoint(ids(node.output)) and is_worth_spreading(source, chain):
            return ForEachPartition(node, source)
        if isinstance(node, logical.Limit) and not _chain(node.child, with_generators=True)[1].children:
            return node  # it may stop early
        if not isinstance(node, WITHIN_FRAGMENT) or is_gathered(node):
            return node
        below = _tested_below(node, tested)
        children = tuple([visit(child, below) for child in node.children])
        return node if children == node.children else node.with_children(*children)

    return visit(plan, frozenset())


WITHIN_FRAGMENT = (
    *(logical.Project, logical.Filter, logical.Generate, logical.Aggregate, logical.Window, logical.Join),
    *(logical.Sort, logical.Limit, logical.Ordinal, logical.Union),
)


def _chain(node: Plan, with_generators: bool) -> tuple[list[Plan], Plan]:
    """The nodes that work row by row from this one down, and the first below them."""
    kinds = (logical.Project, logical.Filter, *[logical.Generate] * with_generators)
    chain = []
    while isinstance(node, kinds) and not node.computes(Subquery):
        chain.append(node)
        node = node.children[0]
    return chain, node


def _halves(plan: logical.Aggregate) -> partial_aggregates.SplitAggregate | None:
    """Not for `distinct` and `dropDuplicates`, which mostly keep too many rows for a second pass to pay."""
    if not plan.measures or any(measure.follows_order for measure in plan.aggregates):
        return None
    return partial_aggregates.split(plan)


def _tested_below(node: Plan, tested: frozenset[int]) -> frozenset[int]:
    match node:
        case logical.Filter():
            return tested | node.condition.references
        case logical.Project():
            return tested | references_of(node.definitions[key] for key in tested & node.definitions.keys())
        case logical.Aggregate():
            return references_of(node.definitions[key] for key in tested & ids(node.keys))
        case logical.Union():
            places = [place for place, column in enumerate(node.output) if column.id in tested]
            return ids(child.output[place] for child in node.inputs for place in places)
        case logical.Join():  # a test of one key holds for its partner too
            sides = [ids(child.output) for child in node.children]
            one_sided = (test for test in conjuncts(node.condition) if any(test.references <= side for side in sides))
            tested |= references_of(one_sided)
            return tested if tested.isdisjoint(node.condition.references) else tested | node.condition.references
    return tested
