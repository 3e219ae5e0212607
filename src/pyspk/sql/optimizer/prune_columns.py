"""Columns that nothing uses are neither read, nor computed, nor carried between fragments."""

from pyspk.sql import logical
from pyspk.sql.logical import Attributes, Definitions, Plan, ids, project
from pyspk.sql.logical.expressions import references_of
from pyspk.sql.logical.traversal import map_subqueries
from pyspk.sql.optimizer.goal import Goal

# All the columns of their input leave DuckDB.
BETWEEN_FRAGMENTS = logical.EvalPython | logical.Repartition | logical.Observe | logical.Ordinal


def prune_columns(plan: Plan, goal: Goal) -> Plan:
    return without_unused_columns(plan)


def without_unused_columns(plan: Plan) -> Plan:
    return _exactly(plan, plan.output)


def _exactly(plan: Plan, wanted: Attributes) -> Plan:
    pruned = _at_least(plan, ids(wanted))
    return pruned if [a.id for a in pruned.output] == [a.id for a in wanted] else project(pruned, wanted)


def _at_least(plan: Plan, needed: frozenset[int]) -> Plan:
    """A plan that has the needed columns, and perhaps others."""
    if isinstance(plan, logical.Union):
        kept = [index for index, attribute in enumerate(plan.output) if attribute.id in needed]
        inputs = [_exactly(child, tuple(child.output[index] for index in kept)) for child in plan.inputs]
        return logical.Union(tuple(inputs), tuple(plan.output[index] for index in kept))
    if isinstance(plan, logical.MapBatches | logical.Recursion):
        return plan.with_children(*map(without_unused_columns, plan.children))
    plan = _making_only(plan, needed)
    if isinstance(plan, logical.Window | logical.EvalPython) and not plan.added:
        return _at_least(plan.child, needed)
    below = references_of(plan.expressions)
    if not isinstance(plan, logical.Aggregate):
        below |= needed
    if isinstance(plan, logical.Join):
        below |= plan.right.outer_references
    if isinstance(plan, BETWEEN_FRAGMENTS):
        return plan.with_children(
            _exactly(plan.child, tuple({a.id: a for a in _among(plan.child.output, below)}.values()))
        )
    children = tuple([_at_least(child, below) for child in plan.children])
    return map_subqueries(plan if children == plan.children else plan.with_children(*children), without_unused_columns)


def _making_only(plan: Plan, needed: frozenset[int]) -> Plan:
    """The node without the columns of its own that are not needed."""
    match plan:
        case logical.Relation() if len(output := _among(plan.output, needed)) < len(plan.output):
            return plan.replace(output=output)
        case logical.Project() if len(output := _among(plan.output, needed)) < len(plan.output):
            return plan.replace(output=output, definitions=_defining(output, plan.definitions))
        case logical.Aggregate() if len(measures := _among(plan.measures, needed)) < len(plan.measures):
            return plan.replace(measures=measures, definitions=_defining(plan.keys + measures, plan.definitions))
        case logical.Window() | logical.EvalPython() if len(added := _among(plan.added, needed)) < len(plan.added):
            if not added and isinstance(plan, logical.Window) and plan.is_pinned:
                added = plan.added[:1]
            return plan.replace(added=added, definitions=_defining(added, plan.definitions))
    return plan


def _among(attributes: Attributes, needed: frozenset[int]) -> Attributes:
    return tuple([a for a in attributes if a.id in needed])


def _defining(attributes: Attributes, definitions: Definitions) -> Definitions:
    return {a.id: definitions[a.id] for a in attributes if a.id in definitions}
